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
          name: OMPI_MCA_pml
          value: ucx
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: OSU_EXPECT_FABRIC
          value: rdma
      - op: add
        path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/env/-
        value:
          name: UCX_TLS
          value: ^tcp
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OMPI_MCA_pml
          value: ucx
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OSU_EXPECT_FABRIC
          value: rdma
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: UCX_TLS
          value: ^tcp
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OSU_NODE_ADDRESS
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
      - op: add
        path: >-
          /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/resources/limits/rdma~1rdma_shared_device_a
        value: 1
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/dnsPolicy
        value: ClusterFirstWithHostNet
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/hostNetwork
        value: true
