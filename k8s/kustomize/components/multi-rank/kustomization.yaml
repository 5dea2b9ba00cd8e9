# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: replace
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/resources/requests/cpu
        value: 3000m
      - op: replace
        path: /spec/slotsPerWorker
        value: 4
