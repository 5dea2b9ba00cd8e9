# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/2/value
        value: same-node
      - from: /spec/mpiReplicaSpecs/Worker/template/spec/affinity/podAntiAffinity
        op: move
        path: /spec/mpiReplicaSpecs/Worker/template/spec/affinity/podAffinity
