# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: replace
        path: /spec/mpiImplementation
        value: Intel
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: I_MPI_PIN
          value: "0"
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/1/value
        value: intel
      - op: replace
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/image
        value: localhost/osu-rs:intel
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: I_MPI_PIN
          value: "0"
      - op: replace
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/image
        value: localhost/osu-rs:intel
