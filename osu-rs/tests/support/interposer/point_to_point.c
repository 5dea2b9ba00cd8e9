/* Point-to-point calls and their completion. */
#include "interposer.h"

/* The barrier in which a link map's ranks sleep is made of messages with tags from this one up.
 * Each barrier counts as one call, an Ibarrier with this tag. */
enum { FIRST_STEP_TAG = 32001 };
/* The ranks keep their books along a tree, in messages with this tag. */
enum { TREE_TAG = 31998 };

int MPI_Mprobe(int from, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    int bytes, code = PMPI_Mprobe(from, tag, comm, message, status);
    PMPI_Get_count(status, MPI_BYTE, &bytes);
    is_bookkeeping(comm, "Recv", bytes_of(bytes, MPI_UINT8_T));
    return code;
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    if (tag == TREE_TAG) {
        is_bookkeeping(comm, "Send", bytes_of(bytes_of(count, type), MPI_UINT8_T));
        return PMPI_Send(buffer, count, type, to, tag, comm);
    }
    struct call call = {"Send", bytes_of(count, type), to, tag, .sent = buffer};
    return leave(&call, enter(&call) ? PMPI_Send(buffer, count, type, to, tag, comm) : 0);
}

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    struct call call = {"Recv", bytes_of(count, type), from, tag, .received = buffer};
    return leave(&call, enter(&call) ? PMPI_Recv(buffer, count, type, from, tag, comm, status) : 0);
}

int MPI_Sendrecv(const void *in, int count, MPI_Datatype type, int to, int tag, void *out, int room,
                 MPI_Datatype out_type, int from, int out_tag, MPI_Comm comm, MPI_Status *status)
{
    note_books("Sendrecv", bytes_of(count, type));
    cross_wire(bytes_of(count, type));
    return PMPI_Sendrecv(in, count, type, to, tag, out, room, out_type, from, out_tag, comm, status);
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (tag >= FIRST_STEP_TAG)
        return PMPI_Isend(buffer, count, type, to, tag, comm, request);
    struct call call = {"Isend", bytes_of(count, type), to, tag, .sent = buffer};
    return leave(&call, enter(&call) ? PMPI_Isend(buffer, count, type, to, tag, comm, request) : 0);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (tag == FIRST_STEP_TAG) {
        struct call barrier = {"Ibarrier", .tag = tag};
        enter(&barrier);
        leave(&barrier, 0);
    }
    if (tag >= FIRST_STEP_TAG)
        return PMPI_Irecv(buffer, count, type, from, tag, comm, request);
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

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    struct call call = {.name = "Test"};
    return leave(&call, enter(&call) ? PMPI_Test(request, done, status) : 0);
}

int MPI_Send_init(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    struct call call = {"Send_init", bytes_of(count, type), to, tag, .sent = buffer};
    int code = enter(&call) ? PMPI_Send_init(buffer, count, type, to, tag, comm, request) : 0;
    return leave_bound(&call, *request, code);
}

int MPI_Recv_init(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    struct call call = {"Recv_init", bytes_of(count, type), from, tag, .received = buffer};
    int code = enter(&call) ? PMPI_Recv_init(buffer, count, type, from, tag, comm, request) : 0;
    return leave_bound(&call, *request, code);
}

int MPI_Start(MPI_Request *request)
{
    struct call call = {.name = "Start"};
    start_bound(*request);
    return leave(&call, enter(&call) ? PMPI_Start(request) : 0);
}

int MPI_Startall(int count, MPI_Request requests[])
{
    struct call call = {"Startall", .bytes = count};
    for (int index = 0; index < count; index++)
        start_bound(requests[index]);
    return leave(&call, enter(&call) ? PMPI_Startall(count, requests) : 0);
}

#if MPI_VERSION >= 4
int MPI_Isend_c(const void *buffer, MPI_Count count, MPI_Datatype type, int to, int tag,
                MPI_Comm comm, MPI_Request *request)
{
    struct call call = {"Isend_c", bytes_of(count, type), to, tag};
    return leave(&call, enter(&call) ? PMPI_Isend_c(buffer, count, type, to, tag, comm, request) : 0);
}

int MPI_Irecv_c(void *buffer, MPI_Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    struct call call = {"Irecv_c", bytes_of(count, type), from, tag};
    return leave(&call, enter(&call) ? PMPI_Irecv_c(buffer, count, type, from, tag, comm, request) : 0);
}

int MPI_Psend_init(const void *buffer, int parts, MPI_Count count, MPI_Datatype type, int to, int tag,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    struct call call = {"Psend_init", parts * bytes_of(count, type), to, tag};
    int code = enter(&call) ? PMPI_Psend_init(buffer, parts, count, type, to, tag, comm, info, request) : 0;
    return leave_bound(&call, *request, code);
}

int MPI_Precv_init(void *buffer, int parts, MPI_Count count, MPI_Datatype type, int from, int tag,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    struct call call = {"Precv_init", parts * bytes_of(count, type), from, tag, .received = buffer};
    int code = enter(&call) ? PMPI_Precv_init(buffer, parts, count, type, from, tag, comm, info, request) : 0;
    return leave_bound(&call, *request, code);
}

int MPI_Pready(int part, MPI_Request request)
{
    struct call call = {"Pready", .tag = part};
    return leave(&call, enter(&call) ? PMPI_Pready(part, request) : 0);
}
#endif
