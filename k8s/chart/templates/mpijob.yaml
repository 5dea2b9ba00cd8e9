{{- template "osu.checks" . }}
{{- with .Values }}
{{- $slots := int .ranksPerWorker }}
{{- if eq .placement "same-pod" }}{{ $slots = int .ranks }}{{ end }}
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: {{ toJson $.Release.Name }}
  labels:
    app.kubernetes.io/name: osu-rs
spec:
  mpiImplementation: {{ index (dict "openmpi" "OpenMPI" "mpich" "MPICH" "intel" "Intel") .mpi }}
  slotsPerWorker: {{ $slots }}
  sshAuthMountPath: /home/mpiuser/.ssh
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    # A second attempt would hide that the first one failed.
    backoffLimit: 0
    cleanPodPolicy: Running
    activeDeadlineSeconds: {{ add .waitSeconds .deadlineSeconds }}
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      # With OnFailure, a failed launcher's pod would be deleted with its log.
      restartPolicy: Never
      template:
        {{- template "osu.pod" . }}
          containers:
            - name: launcher
              {{- template "osu.container" . }}
                - {name: OSU_MPI, value: {{ .mpi }}}
                - {name: OSU_PLACEMENT, value: {{ .placement }}}
                - {name: OSU_FORMAT, value: {{ .format }}}
                - {name: OSU_PROFILE, value: "{{ .profile }}"}
                - {name: OSU_WAIT_TIMEOUT, value: "{{ int .waitSeconds }}"}
                - {name: OSU_STALL_TIMEOUT, value: "{{ int .stallSeconds }}"}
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
        {{- template "osu.pod" . }}
          # Frees the nodes even if the launcher never starts. It outlasts the launcher's deadline.
          activeDeadlineSeconds: {{ add .waitSeconds .waitSeconds .deadlineSeconds }}
          {{- if .hostNetwork }}
          hostNetwork: true
          dnsPolicy: ClusterFirstWithHostNet
          {{- end }}
          {{- if eq .placement "host-ipc" }}
          hostIPC: true
          {{- end }}
          {{- if ne .placement "same-pod" }}
          affinity:
            {{ if eq .placement "across-nodes" }}podAntiAffinity{{ else }}podAffinity{{ end }}:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      training.kubeflow.org/job-name: {{ toJson $.Release.Name }}
                      training.kubeflow.org/job-role: worker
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
