{{- /*
osu-lab runs these templates too, so they may use only the functions in
osu-rs/lab/src/k8s/functions.rs. Text from users always goes through toJson.
*/ -}}

{{- /* An argument or variable, in which Kubernetes would expand $(NAME). */ -}}
{{- define "osu.text" }}
  {{- if kindIs "string" . }}{{ replace "$" "$$" . | toJson }}{{ else }}"{{ int . }}"{{ end }}
{{- end }}

{{- /* A pod's metadata, given the values and its own annotations. A mesh would carry the traffic that is measured. */ -}}
{{- define "osu.metadata" }}
  {{- $labels := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" }}
  {{- range $name, $value := .values.labels }}{{ $labels = set $labels $name $value }}{{ end }}
  {{- $annotations := dict "linkerd.io/inject" "disabled" }}
  {{- range $name, $value := .values.annotations }}{{ $annotations = set $annotations $name $value }}{{ end }}
  {{- range $name, $value := .own }}{{ $annotations = set $annotations $name $value }}{{ end }}
        metadata:
          labels: {{ set $labels "app.kubernetes.io/name" "osu-rs" | toJson }}
          annotations: {{ toJson $annotations }}
{{- end }}

{{- /* What the launcher's and the workers' specs share. It ends inside the spec. */ -}}
{{- define "osu.pod" }}
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 5
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          {{- if not .openshift }}
            runAsUser: 10001
            runAsGroup: 10001
          {{- end }}
          {{- with or .serviceAccountName (and .openshift "osu-rs") }}
          serviceAccountName: {{ toJson . }}
          {{- end }}
          {{- with .schedulerName }}
          schedulerName: {{ toJson . }}
          {{- end }}
          {{- with .priorityClassName }}
          priorityClassName: {{ toJson . }}
          {{- end }}
          {{- with .runtimeClassName }}
          runtimeClassName: {{ toJson . }}
          {{- end }}
          {{- with .imagePullSecrets }}
          imagePullSecrets:
            {{- range . }}
            - name: {{ toJson . }}
            {{- end }}
          {{- end }}
          {{- with .nodeSelector }}
          nodeSelector: {{ toJson . }}
          {{- end }}
          {{- if or .tolerations .gpus }}
          tolerations:
            {{- range .tolerations }}
            - {{ toJson . }}
            {{- end }}
            {{- if .gpus }}
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            {{- end }}
          {{- end }}
          volumes:
            - name: tmp
              emptyDir: {}
            # The runtime's own /dev/shm holds 64 MB.
            - name: shm
              emptyDir: {medium: Memory}
            {{- range .volumes }}
            - {{ toJson . }}
            {{- end }}
{{- end }}

{{- /* What their containers share. It ends inside the list of variables. */ -}}
{{- define "osu.container" }}
  {{- $image := .image }}
  {{- if not (contains ":" (base $image)) }}
    {{- $image = print $image ":" .mpi (or (and .gpus "-cuda") "") }}
  {{- end }}
  {{- $env := dict "OSU_SSH_PORT" (print (int .sshPort)) }}
  {{- if eq .mpi "intel" }}
    {{- /* Pinned, the first ranks of two pods on a node would share cores. */}}
    {{- $env = set $env "I_MPI_PIN" "0" }}
  {{- end }}
  {{- $fabric := .fabric }}
  {{- range $name, $amount := .limits }}
    {{- if and (not $fabric) (ne (print $amount) "0") }}
      {{- if hasPrefix "rdma/" $name }}{{ $fabric = "rdma" }}{{ end }}
      {{- if eq $name "vpc.amazonaws.com/efa" }}{{ $fabric = "efa" }}{{ end }}
    {{- end }}
  {{- end }}
  {{- with $fabric }}{{ $env = set $env "OSU_EXPECT_FABRIC" . }}{{ end }}
  {{- with .interface }}
    {{- $env = set $env "OMPI_MCA_btl_tcp_if_include" . }}
    {{- $env = set $env "FI_TCP_IFACE" . }}
    {{- $env = set $env "FI_SOCKETS_IFACE" . }}
    {{- /* This names all of UCX's devices, so it would switch RDMA off. */}}
    {{- if eq $fabric "" "any" }}{{ $env = set $env "UCX_NET_DEVICES" . }}{{ end }}
  {{- end }}
  {{- if eq .placement "host-ipc" }}
    {{- /* MPICH takes each pod for a machine. UCX below it does not, and may not fall back on TCP. */}}
    {{- $env = set $env "UCX_TLS" "self,sysv" }}
  {{- end }}
  {{- range $name, $value := .env }}
    {{- $env = set $env $name $value }}
  {{- end }}
              image: {{ toJson $image }}
              imagePullPolicy: {{ .imagePullPolicy }}
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: shm, mountPath: /dev/shm}
                {{- range .volumeMounts }}
                - {{ toJson . }}
                {{- end }}
              env:
                {{- range $name, $value := $env }}
                - name: {{ toJson $name }}
                  value: {{ template "osu.text" $value }}
                {{- end }}
{{- end }}
