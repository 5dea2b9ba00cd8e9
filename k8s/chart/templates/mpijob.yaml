{{- $values := dict }}
{{- range $name, $value := .Values }}{{ $values = set $values $name $value }}{{ end }}
{{- range $name, $amount := .Values.limits }}
  {{- /* A job that holds a GPU measures it, however it asked for one. */}}
  {{- if and (eq $name "nvidia.com/gpu") (ne (print $amount) "0") }}{{ $values = set $values "gpus" $amount }}{{ end }}
{{- end }}
{{- template "osu.checks" dict "Release" .Release "Values" $values }}
{{- with $values }}
{{- $slots := int .ranksPerWorker }}
{{- if eq .placement "same-pod" }}{{ $slots = int .ranks }}{{ end }}
{{- $isVolcano := eq .schedulerName "volcano" }}
{{- $labels := dict }}
{{- range $name, $value := .labels }}{{ $labels = set $labels $name $value }}{{ end }}
{{- if and .queue (not $isVolcano) }}{{ $labels = set $labels "kueue.x-k8s.io/queue-name" .queue }}{{ end }}
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: {{ toJson $.Release.Name }}
  labels: {{ set $labels "app.kubernetes.io/name" "osu-rs" | toJson }}
spec:
  mpiImplementation: {{ index (dict "openmpi" "OpenMPI" "mpich" "MPICH" "intel" "Intel") .mpi }}
  slotsPerWorker: {{ $slots }}
  sshAuthMountPath: /home/mpiuser/.ssh
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    # A second attempt would hide that the first one failed.
    backoffLimit: 0
    cleanPodPolicy: {{ if .keepRecord }}None{{ else }}Running{{ end }}
    {{- if or .suspend (and .queue (not $isVolcano)) }}
    # Where Kueue is absent, a job with a queue waits, rather than run out of turn.
    suspend: true
    {{- end }}
    {{- if and $isVolcano (or .queue .priorityClassName) }}
    schedulingPolicy: {queue: {{ toJson .queue }}, priorityClass: {{ toJson .priorityClassName }}}
    {{- end }}
    activeDeadlineSeconds: {{ add .waitSeconds .deadlineSeconds }}
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      # With OnFailure, a failed launcher's pod would be deleted with its log.
      restartPolicy: Never
      template:
        {{- template "osu.metadata" dict "values" . "own" (dict) }}
        {{- template "osu.pod" . }}
          {{- with .affinity }}
          affinity: {{ toJson . }}
          {{- end }}
          containers:
            - name: launcher
              {{- template "osu.container" . }}
                - {name: OSU_MPI, value: {{ .mpi }}}
                - {name: OSU_PLACEMENT, value: {{ .placement }}}
                - {name: OSU_FORMAT, value: {{ .format }}}
                - {name: OSU_PROFILE, value: "{{ .profile }}"}
                - {name: OSU_WAIT_TIMEOUT, value: "{{ int .waitSeconds }}"}
                - {name: OSU_STALL_TIMEOUT, value: "{{ int .stallSeconds }}"}
                {{- if .keepRecord }}
                - {name: OSU_RECORD, value: /tmp/record.jsonl}
                {{- end }}
              resources: {{ toJson .launcherResources }}
              args:
                - launcher
                - bash
                - -c
                - {{ index $.Files "launch.sh" | toString | toJson }}
                - launch
                {{- range .mpirunArgs }}
                - {{ template "osu.text" . }}
                {{- end }}
                - --
                - {{ template "osu.text" .benchmark }}
                {{- if .gpus }}
                - --accelerator=cuda
                {{- end }}
                {{- range .args }}
                - {{ template "osu.text" . }}
                {{- end }}
    Worker:
      replicas: {{ div .ranks $slots }}
      restartPolicy: Never
      template:
        {{- template "osu.metadata" dict "values" . "own" .workerAnnotations }}
        {{- template "osu.pod" . }}
          # Frees the nodes even if the launcher never starts. It outlasts the launcher's deadline.
          activeDeadlineSeconds: {{ add .waitSeconds .waitSeconds .deadlineSeconds }}
          {{- if .hostNetwork }}
          hostNetwork: true
          dnsPolicy: ClusterFirstWithHostNet
          {{- end }}
          {{- if eq .placement "host-ipc" }}
          hostIPC: true
          # UCX looks for a peer's process before it shares memory with it.
          hostPID: true
          {{- end }}
          {{- $affinity := dict }}
          {{- range $kind, $rules := .affinity }}{{ $affinity = set $affinity $kind $rules }}{{ end }}
          {{- if ne .placement "same-pod" }}
            {{- $kind := or (and (eq .placement "across-nodes") "podAntiAffinity") "podAffinity" }}
            {{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
            {{- $workers := dict "training.kubeflow.org/job-name" $.Release.Name "training.kubeflow.org/job-role" "worker" }}
            {{- $own := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" $workers) }}
            {{- $rules := dict $required (list) }}
            {{- if hasKey $affinity $kind }}
              {{- range $name, $terms := index $affinity $kind }}{{ $rules = set $rules $name $terms }}{{ end }}
            {{- end }}
            {{- $affinity = set $affinity $kind (set $rules $required (append (index $rules $required) $own)) }}
          {{- end }}
          {{- with $affinity }}
          affinity: {{ toJson . }}
          {{- end }}
          containers:
            - name: worker
              {{- template "osu.container" . }}
                - name: OSU_WORKER
                  valueFrom:
                    fieldRef: {fieldPath: metadata.name}
                - name: OSU_NODE_NAME
                  valueFrom:
                    fieldRef: {fieldPath: spec.nodeName}
                {{- if and .hostNetwork (not .interface) }}
                # Or Open MPI would try every interface of the node, its container bridge too.
                - name: OSU_NODE_ADDRESS
                  valueFrom:
                    fieldRef: {fieldPath: status.hostIP}
                {{- end }}
              args: [worker]
              # On a host network, this keeps another job's worker off the node.
              ports:
                - {name: ssh, containerPort: {{ int .sshPort }}}
              # Holds back readiness like a readiness probe, but does not go on while the ranks measure.
              startupProbe:
                tcpSocket: {port: ssh}
                periodSeconds: 1
                failureThreshold: {{ int .waitSeconds }}
              {{- $requests := dict }}
              {{- if not (hasKey .limits "cpu") }}
                {{- /* Nearly a CPU a rank: a node never has all of its CPUs to give. */}}
                {{- $requests = set $requests "cpu" (printf "%dm" (mul $slots 750)) }}
              {{- end }}
              {{- range $name, $amount := .requests }}{{ $requests = set $requests $name $amount }}{{ end }}
              {{- $limits := dict }}
              {{- with .gpus }}{{ $limits = set $limits "nvidia.com/gpu" . }}{{ end }}
              {{- range $name, $amount := .limits }}{{ $limits = set $limits $name $amount }}{{ end }}
              resources:
                requests: {{ toJson $requests }}
                limits: {{ toJson $limits }}
{{- end }}
