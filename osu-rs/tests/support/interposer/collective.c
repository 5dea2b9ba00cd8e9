/* Collective calls. */
#include "interposer.h"

int MPI_Barrier(MPI_Comm comm)
{
    struct call call = {.name = "Barrier"};
    return leave(&call, enter(&call) ? PMPI_Barrier(comm) : 0);
}

int MPI_Allreduce(const void *input, void *output, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm)
{
    const void *sent = input == MPI_IN_PLACE ? output : input;
    struct call call = {"Allreduce", bytes_of(count, type), .sent = sent, .received = output};
    return leave(&call, enter(&call) ? PMPI_Allreduce(input, output, count, type, op, comm) : 0);
}

int MPI_Reduce(const void *input, void *output, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm)
{
    is_bookkeeping(comm, "Reduce", bytes_of(count, type));
    return PMPI_Reduce(input, output, count, type, op, root, comm);
}

int MPI_Gatherv(const void *input, int count, MPI_Datatype type, void *output, const int counts[],
                const int starts[], MPI_Datatype output_type, int root, MPI_Comm comm)
{
    is_bookkeeping(comm, "Gatherv", bytes_of(count, type));
    return PMPI_Gatherv(input, count, type, output, counts, starts, output_type, root, comm);
}
