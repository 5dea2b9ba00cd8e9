{{- /*
osu-lab runs these templates too, so they may use only the functions in
osu-rs/lab/src/k8s/functions.rs. Text from users always goes through toJson.
*/ -}}

{{- /* An argument or variable, in which Kubernetes would expand $(NAME). */ -}}
{{- define "osu.text" }}{{ replace "$" "$$" . | toJson }}{{ end }}

{{- /* What the launcher's and the workers' pods share. It ends inside the pod's spec. */ -}}
{{- define "osu.pod" }}
        metadata:
          labels:
            app.kubernetes.io/name: osu-rs
            # A sidecar would carry the traffic that is measured.
            sidecar.istio.io/inject: "false"
          {{- with .annotations }}
          annotations: {{ toJson . }}
          {{- end }}
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 5
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          {{- if .openshift }}
          serviceAccountName: osu-rs
          {{- else }}
            runAsUser: 10001
            runAsGroup: 10001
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
  {{- with .interface }}
    {{- $env = set $env "OMPI_MCA_btl_tcp_if_include" . }}
    {{- $env = set $env "FI_TCP_IFACE" . }}
    {{- $env = set $env "FI_SOCKETS_IFACE" . }}
    {{- $env = set $env "UCX_NET_DEVICES" . }}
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
              env:
                {{- range $name, $value := $env }}
                - name: {{ toJson $name }}
                  value: {{ template "osu.text" $value }}
                {{- end }}
{{- end }}
