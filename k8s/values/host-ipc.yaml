# Two pods on one node, through its shared memory. Pod Security must be privileged.
placement: host-ipc
mpi: mpich
