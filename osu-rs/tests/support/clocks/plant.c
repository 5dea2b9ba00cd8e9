/* Gives each rank a wrong clock, and lets rank 1 out of every barrier and agreement late.
 * For each broadcast, the file RANK gets the true times of the clock's readings round it. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double OFFSET = 1000, DRIFT = 200e-6;
enum { SKEW_MICROSECONDS = 5000 };

static double first, latest, before_call;

static int rank(void)
{
    int own;
    PMPI_Comm_rank(MPI_COMM_WORLD, &own);
    return own;
}

double MPI_Wtime(void)
{
    static FILE *log;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    latest = time.tv_sec + time.tv_nsec / 1e9;
    if (!first) {
        first = latest;
        log = fopen(rank() ? "1" : "0", "w");
    }
    if (before_call)
        fprintf(log, "%.9f %.9f\n", before_call, latest);
    before_call = 0;
    return (latest - first) * (1 + DRIFT * rank()) + OFFSET * (1 + rank());
}

static int late(int code)
{
    if (rank() == 1)
        usleep(SKEW_MICROSECONDS);
    return code;
}

int MPI_Barrier(MPI_Comm comm)
{
    return late(PMPI_Barrier(comm));
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    return late(PMPI_Allreduce(in, out, count, type, op, comm));
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    before_call = latest;
    return PMPI_Bcast(data, count, type, root, comm);
}
