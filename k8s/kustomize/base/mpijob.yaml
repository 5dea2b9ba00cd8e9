# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  labels:
    app.kubernetes.io/name: osu-rs
  name: osu
spec:
  launcherCreationPolicy: WaitForWorkersReady
  mpiImplementation: OpenMPI
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        metadata:
          annotations:
            linkerd.io/inject: disabled
          labels:
            app.kubernetes.io/name: osu-rs
            istio.io/dataplane-mode: none
            sidecar.istio.io/inject: "false"
        spec:
          automountServiceAccountToken: false
          containers:
          - args:
            - launcher
            - bash
            - -c
            - |
              #!/bin/bash
              # launch [MPIRUN_ARGUMENT...] -- BENCHMARK [ARGUMENT...]
              set -euo pipefail
              hostfile=/etc/mpi/hostfile
              mapfile -t hosts < <(sed 's/[: ].*//' $hostfile)
              slots=$(sed -n '1s/.*[:=]//p' $hostfile)
              ranks=$((${#hosts[@]} * slots))
              nodes=1
              [ "$OSU_PLACEMENT" != across-nodes ] || nodes=${#hosts[@]}

              mpirun=(mpirun)
              while [ "$1" != -- ]; do
                  mpirun+=("$1")
                  shift
              done
              if [ "$OSU_MPI" = openmpi ]; then
                  # Open MPI 5 ignores the operator's hostfile variable. Bound, each pod's first rank takes core 0.
                  [[ ${mpirun[*]} = *-bind-to* ]] || mpirun+=(--bind-to none)
                  # Open MPI 4 crashes as it shortens a host name that has no digit in its first 56 characters.
                  export OMPI_MCA_regx=${OMPI_MCA_regx:-naive}
                  mpirun+=(--hostfile "$hostfile" -np "$ranks")
              else
                  # Ranks keep their own pod's environment: the launcher's hides the GPUs.
                  mpirun+=(-genvnone -f "$hostfile" -ppn "$slots" -n "$ranks")
              fi

              # Only workers have OSU_WORKER, so this shows where mpirun puts the ranks.
              wanted=$(for host in "${hosts[@]}"; do echo "$slots in ${host%%.*}"; done | sort)
              # shellcheck disable=SC2016
              found=$(timeout "$OSU_WAIT_TIMEOUT" "${mpirun[@]}" sh -c 'echo "${OSU_WORKER:-the launcher}"' |
                  sort | uniq -c | sed -E 's/^ *([0-9]+)/\1 in/' | sort) || {
                  echo "launch: mpirun could not start a process on every worker" >&2
                  exit 1
              }
              if [ "$found" != "$wanted" ]; then
                  echo "launch: ranks are misplaced: wanted ${wanted//$'\n'/, }; found ${found//$'\n'/, }" >&2
                  exit 1
              fi

              osu=(osu "$2" --format "$OSU_FORMAT" --expect-nodes "$nodes" --timeout "$OSU_STALL_TIMEOUT")
              osu+=(${OSU_RECORD:+--output "$OSU_RECORD"} "${@:3}")
              [ "$OSU_PROFILE" = true ] || exec "${mpirun[@]}" "${osu[@]}"

              "${mpirun[@]}" strace-profile run --out /tmp/profile -- "${osu[@]}"
              for host in "${hosts[@]}"; do
                  ssh -n "$host" tar -C /tmp -c profile | tar -C /tmp -x
              done
              strace-profile report /tmp/profile >&2
            - launch
            - --
            - latency
            env:
            - name: OSU_SSH_PORT
              value: "2222"
            - name: OSU_MPI
              value: openmpi
            - name: OSU_PLACEMENT
              value: across-nodes
            - name: OSU_FORMAT
              value: table
            - name: OSU_PROFILE
              value: "false"
            - name: OSU_WAIT_TIMEOUT
              value: "300"
            - name: OSU_STALL_TIMEOUT
              value: "120"
            image: localhost/osu-rs:openmpi
            imagePullPolicy: IfNotPresent
            name: launcher
            resources:
              requests:
                cpu: 100m
                memory: 64Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - mountPath: /tmp
              name: tmp
            - mountPath: /dev/shm
              name: shm
          enableServiceLinks: false
          securityContext:
            runAsGroup: 10001
            runAsNonRoot: true
            runAsUser: 10001
            seccompProfile:
              type: RuntimeDefault
          terminationGracePeriodSeconds: 5
          volumes:
          - emptyDir: {}
            name: tmp
          - emptyDir:
              medium: Memory
            name: shm
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        metadata:
          annotations:
            linkerd.io/inject: disabled
          labels:
            app.kubernetes.io/name: osu-rs
            istio.io/dataplane-mode: none
            sidecar.istio.io/inject: "false"
        spec:
          activeDeadlineSeconds: 4200
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - labelSelector:
                  matchLabels:
                    training.kubeflow.org/job-name: osu
                    training.kubeflow.org/job-role: worker
                topologyKey: kubernetes.io/hostname
          automountServiceAccountToken: false
          containers:
          - args:
            - worker
            env:
            - name: OSU_SSH_PORT
              value: "2222"
            - name: OSU_WORKER
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: OSU_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            image: localhost/osu-rs:openmpi
            imagePullPolicy: IfNotPresent
            name: worker
            ports:
            - containerPort: 2222
              name: ssh
            resources:
              limits: {}
              requests:
                cpu: 750m
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            startupProbe:
              failureThreshold: 300
              periodSeconds: 1
              tcpSocket:
                port: ssh
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - mountPath: /tmp
              name: tmp
            - mountPath: /dev/shm
              name: shm
          enableServiceLinks: false
          securityContext:
            runAsGroup: 10001
            runAsNonRoot: true
            runAsUser: 10001
            seccompProfile:
              type: RuntimeDefault
          terminationGracePeriodSeconds: 5
          volumes:
          - emptyDir: {}
            name: tmp
          - emptyDir:
              medium: Memory
            name: shm
  runPolicy:
    activeDeadlineSeconds: 3900
    backoffLimit: 0
    cleanPodPolicy: Running
  slotsPerWorker: 1
  sshAuthMountPath: /home/mpiuser/.ssh
