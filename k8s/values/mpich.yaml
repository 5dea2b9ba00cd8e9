# MPICH in place of Open MPI.
mpi: mpich
