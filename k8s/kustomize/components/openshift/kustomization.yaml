# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: remove
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/securityContext/runAsGroup
      - op: remove
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/securityContext/runAsUser
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/serviceAccountName
        value: osu-rs
      - op: remove
        path: /spec/mpiReplicaSpecs/Worker/template/spec/securityContext/runAsGroup
      - op: remove
        path: /spec/mpiReplicaSpecs/Worker/template/spec/securityContext/runAsUser
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/serviceAccountName
        value: osu-rs
