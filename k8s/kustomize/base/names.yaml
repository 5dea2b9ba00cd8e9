# Generated from k8s/chart: see docs/kubernetes.md.
nameReference:
  - kind: MPIJob
    fieldSpecs:
      - kind: MPIJob
        path: spec/mpiReplicaSpecs/Worker/template/spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels/training.kubeflow.org\/job-name
      - kind: MPIJob
        path: spec/mpiReplicaSpecs/Worker/template/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels/training.kubeflow.org\/job-name
