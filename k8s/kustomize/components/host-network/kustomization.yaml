# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: MPIJob
    patch: |
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/containers/0/env/-
        value:
          name: OSU_NODE_ADDRESS
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/dnsPolicy
        value: ClusterFirstWithHostNet
      - op: add
        path: /spec/mpiReplicaSpecs/Worker/template/spec/hostNetwork
        value: true
