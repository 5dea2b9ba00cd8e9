# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -allreduce-multi-rank
resources:
  - ../../base
components:
  - ../../components/allreduce
  - ../../components/multi-rank
  - ../../site
