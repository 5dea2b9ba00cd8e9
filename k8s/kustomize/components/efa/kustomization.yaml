# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: FI_PROVIDER
          value: efa
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: OMPI_MCA_mtl
          value: ofi
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: OMPI_MCA_pml
          value: cm
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: OSU_EXPECT_FABRIC
          value: efa
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: FI_PROVIDER
          value: efa
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OMPI_MCA_mtl
          value: ofi
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OMPI_MCA_pml
          value: cm
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OSU_EXPECT_FABRIC
          value: efa
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OSU_NODE_ADDRESS
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
      - op: add
        path: >-
          /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/resources/limits/hugepages-2Mi
        value: 5120Mi
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/resources/limits/memory
        value: 8Gi
      - op: add
        path: >-
          /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/resources/limits/vpc.amazonaws.com~1efa
        value: 1
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/dnsPolicy
        value: ClusterFirstWithHostNet
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/hostNetwork
        value: true
