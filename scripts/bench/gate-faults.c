/* Preloaded by scripts/bench/gate: every MPI_Alltoall takes three times as long, and every 25th
 * MPI_Allgatherv forty times. */
#include <mpi.h>

static void stretch(double start, double factor)
{
    double end = start + factor * (PMPI_Wtime() - start);
    while (PMPI_Wtime() < end)
        ;
}

int MPI_Alltoall(const void *input, int count, MPI_Datatype type, void *output, int output_count,
                 MPI_Datatype output_type, MPI_Comm comm)
{
    double start = PMPI_Wtime();
    int code = PMPI_Alltoall(input, count, type, output, output_count, output_type, comm);
    stretch(start, 3);
    return code;
}

int MPI_Allgatherv(const void *input, int count, MPI_Datatype type, void *output, const int counts[],
                   const int starts[], MPI_Datatype output_type, MPI_Comm comm)
{
    static long calls;
    double start = PMPI_Wtime();
    int code = PMPI_Allgatherv(input, count, type, output, counts, starts, output_type, comm);
    if (++calls % 25 == 0)
        stretch(start, 40);
    return code;
}
