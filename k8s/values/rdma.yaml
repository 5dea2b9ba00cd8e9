# InfiniBand or RoCE through UCX. Pod Security must be privileged.
hostNetwork: true
fabric: rdma
limits:
  # The name is set in the RDMA device plugin's configuration.
  rdma/rdma_shared_device_a: 1
env:
  # Without a device, Open MPI then fails at once. `fabric` holds every MPI to it at the end.
  OMPI_MCA_pml: ucx
  UCX_TLS: ^tcp
