# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/args/-
        value: --accelerator=cuda
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/image
        value: localhost/osu-rs:openmpi-cuda
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/tolerations
        value:
        - effect: NoSchedule
          key: nvidia.com/gpu
          operator: Exists
      - op: replace
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/image
        value: localhost/osu-rs:openmpi-cuda
      - op: add
        path: >-
          /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/resources/limits/nvidia.com~1gpu
        value: 1
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/tolerations
        value:
        - effect: NoSchedule
          key: nvidia.com/gpu
          operator: Exists
