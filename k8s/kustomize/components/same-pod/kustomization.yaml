# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/2/value
        value: same-pod
      - op: replace
        path: /spec/mpiReplicaSpecs/Worker/replicas
        value: 1
      - op: replace
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/resources/requests/cpu
        value: 1500m
      - op: remove
        path: /spec/mpiReplicaSpecs/Worker/template/spec/affinity
      - op: replace
        path: /spec/slotsPerWorker
        value: 2
