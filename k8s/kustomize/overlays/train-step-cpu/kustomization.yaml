# Generated from k8s/chart: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -train-step-cpu
resources:
  - ../../base
components:
  - ../../components/train-step
  - ../../site
