# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/args/6
        value: train-step
