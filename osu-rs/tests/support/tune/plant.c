/* Decides which of the library's algorithms is the fastest, by these variables:
 *   PLANT_FAST="NUMBER:BYTES ..."  MPI_Wtime moves only in collectives: by 100 ms, and by 50 ms with
 *                                  such an algorithm at such a size, on the last rank alone
 *   PLANT_AFTER="NUMBER:BYTES ..." after such a barrier, a call of that size takes 10 ms longer
 *   PLANT_WRONG="NUMBER:BYTES ..." such an allreduce delivers a wrong bit to rank 1
 *   PLANT_EQUAL=1                  no choice reaches the library, so that all run its default */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_algorithm, chosen, last_barrier;
static double seconds;
/* In Open MPI, a communicator keeps what was chosen when it was made. */
static struct { MPI_Comm comm; int algorithm; } made[512];
static int communicators;

int MPI_T_cvar_handle_alloc(int index, void *object, MPI_T_cvar_handle *handle, int *count)
{
    char name[256] = "";
    int room = sizeof name, no_room = 0, unused;
    MPI_Datatype type;
    MPI_T_enum choices;
    PMPI_T_cvar_get_info(index, name, &room, &unused, &type, &choices, NULL, &no_room, &unused, &unused);
    is_algorithm = strrchr(name, '_') && !strcasecmp(strrchr(name, '_'), "_algorithm");
    return PMPI_T_cvar_handle_alloc(index, object, handle, count);
}

int MPI_T_cvar_write(MPI_T_cvar_handle handle, const void *value)
{
    if (is_algorithm)
        chosen = *(const int *)value;
    return getenv("PLANT_EQUAL") ? MPI_SUCCESS : PMPI_T_cvar_write(handle, value);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    int code = PMPI_Comm_dup(comm, copy);
    made[communicators].comm = *copy;
    made[communicators++].algorithm = chosen;
    return code;
}

static int algorithm_of(MPI_Comm comm)
{
    int algorithm = chosen;
    for (int index = 0; index < communicators; index++)
        if (made[index].comm == comm)
            algorithm = made[index].algorithm;
    return algorithm;
}

static int is_listed(const char *variable, int algorithm, int count, MPI_Datatype type)
{
    char list[512], entry[32];
    int size;
    PMPI_Type_size(type, &size);
    snprintf(list, sizeof list, " %s ", getenv(variable) ? getenv(variable) : "");
    snprintf(entry, sizeof entry, " %d:%d ", algorithm, count * size);
    return strstr(list, entry) != NULL;
}

/* The fast algorithm is the slower one for all other ranks, so that their mean would pass it over. */
static int timed(int code, MPI_Comm comm, int count, MPI_Datatype type)
{
    int rank, ranks, is_fast = is_listed("PLANT_FAST", algorithm_of(comm), count, type);
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &ranks);
    seconds += is_fast ? 0.05 : rank == ranks - 1 ? 0.1 : 1e-6;
    seconds += is_listed("PLANT_AFTER", last_barrier, count, type) ? 0.01 : 0;
    return code;
}

double MPI_Wtime(void)
{
    return getenv("PLANT_FAST") ? seconds : PMPI_Wtime();
}

int MPI_Allreduce(const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm comm)
{
    int rank, code = timed(PMPI_Allreduce(in, out, n, t, op, comm), comm, n, t);
    PMPI_Comm_rank(comm, &rank);
    if (rank == 1 && t == MPI_INT && is_listed("PLANT_WRONG", algorithm_of(comm), n, t))
        *(char *)out ^= 1;
    return code;
}

int MPI_Bcast(void *data, int n, MPI_Datatype t, int root, MPI_Comm comm)
{
    return timed(PMPI_Bcast(data, n, t, root, comm), comm, n, t);
}

int MPI_Reduce(const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm comm)
{
    return timed(PMPI_Reduce(in, out, n, t, op, root, comm), comm, n, t);
}

int MPI_Allgather(const void *in, int n, MPI_Datatype t, void *out, int m, MPI_Datatype u, MPI_Comm comm)
{
    return timed(PMPI_Allgather(in, n, t, out, m, u, comm), comm, n, t);
}

int MPI_Alltoall(const void *in, int n, MPI_Datatype t, void *out, int m, MPI_Datatype u, MPI_Comm comm)
{
    return timed(PMPI_Alltoall(in, n, t, out, m, u, comm), comm, n, t);
}

int MPI_Reduce_scatter(const void *in, void *out, const int *counts, MPI_Datatype t, MPI_Op op, MPI_Comm comm)
{
    int ranks, all = 0;
    PMPI_Comm_size(comm, &ranks);
    while (ranks--)
        all += counts[ranks];
    return timed(PMPI_Reduce_scatter(in, out, counts, t, op, comm), comm, all, t);
}

int MPI_Barrier(MPI_Comm comm)
{
    last_barrier = algorithm_of(comm);
    return timed(PMPI_Barrier(comm), comm, 0, MPI_CHAR);
}
