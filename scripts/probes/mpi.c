/* Proves that an MPI links, and that a launcher starts its ranks as one job. */
#include <mpi.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    int rank, ranks;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0)
        printf("ranks: %d\n", ranks);
    return MPI_Finalize();
}
