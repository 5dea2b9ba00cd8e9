# AWS's Elastic Fabric Adapter through libfabric. Pod Security must be privileged.
hostNetwork: true
limits:
  vpc.amazonaws.com/efa: 1
  hugepages-2Mi: 5120Mi
  memory: 8Gi
env:
  # Without a device the job fails, rather than measure TCP.
  FI_PROVIDER: efa
  OMPI_MCA_pml: cm
  OMPI_MCA_mtl: ofi
