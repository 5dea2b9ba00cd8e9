# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: replace
        path: /spec/mpiImplementation
        value: MPICH
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: UCX_TLS
          value: self,sysv
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/1/value
        value: mpich
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/2/value
        value: host-ipc
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/image
        value: localhost/osu-rs:mpich
      - from: /spec/mpiReplicaSpecs/Worker/template/spec/affinity/podAntiAffinity
        op: move
        path: /spec/mpiReplicaSpecs/Worker/template/spec/affinity/podAffinity
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: UCX_TLS
          value: self,sysv
      - op: replace
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/image
        value: localhost/osu-rs:mpich
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/hostIPC
        value: true
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/hostPID
        value: true
