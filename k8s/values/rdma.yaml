# InfiniBand or RoCE through UCX. Pod Security must be privileged.
hostNetwork: true
limits:
  # The name is set in the RDMA device plugin's configuration.
  rdma/rdma_shared_device_a: 1
env:
  # Without a device the job fails, rather than measure TCP.
  OMPI_MCA_pml: ucx
  UCX_TLS: ^tcp
