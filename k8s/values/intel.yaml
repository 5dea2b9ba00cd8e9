# Intel MPI in place of Open MPI.
mpi: intel
