# AWS's Elastic Fabric Adapter through libfabric. Pod Security must be privileged.
hostNetwork: true
fabric: efa
limits:
  vpc.amazonaws.com/efa: 1
  hugepages-2Mi: 5120Mi
  memory: 8Gi
env:
  # Without a device, Open MPI then fails at once. `fabric` holds every MPI to it at the end.
  FI_PROVIDER: efa
  OMPI_MCA_pml: cm
  OMPI_MCA_mtl: ofi
