/* Point-to-point calls and their completion. */
#include "interposer.h"

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    struct call call = {"Send", bytes_of(count, type), to, tag, .sent = buffer};
    return leave(&call, enter(&call) ? PMPI_Send(buffer, count, type, to, tag, comm) : 0);
}

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    struct call call = {"Recv", bytes_of(count, type), from, tag, .received = buffer};
    return leave(&call, enter(&call) ? PMPI_Recv(buffer, count, type, from, tag, comm, status) : 0);
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    struct call call = {"Isend", bytes_of(count, type), to, tag, .sent = buffer};
    return leave(&call, enter(&call) ? PMPI_Isend(buffer, count, type, to, tag, comm, request) : 0);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    struct call call = {"Irecv", bytes_of(count, type), from, tag, .received = buffer};
    int code = enter(&call) ? PMPI_Irecv(buffer, count, type, from, tag, comm, request) : 0;
    return leave_pending(&call, code);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
    struct call call = {"Waitall", .bytes = count};
    int code = enter(&call) ? PMPI_Waitall(count, requests, statuses) : 0;
    complete_pending();
    return leave(&call, code);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    struct call call = {.name = "Wait"};
    int code = enter(&call) ? PMPI_Wait(request, status) : 0;
    complete_pending();
    return leave(&call, code);
}
