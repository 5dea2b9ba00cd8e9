/* The floor: the barest loops of the calls that osu-latency, osu-bw and osu-allreduce make.
 * usage: floor latency|bw|allreduce BYTES ITERATIONS WARMUP; prints "BYTES FIGURE". */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 64 };

static int rank, bytes;
static char *out, *in;

/* Each loop gives the seconds that its iterations took. */
static double ping_pong(int iterations)
{
    double start = MPI_Wtime();
    if (rank == 0)
        while (iterations--) {
            MPI_Send(out, bytes, MPI_CHAR, 1, 1, MPI_COMM_WORLD);
            MPI_Recv(in, bytes, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    else
        while (iterations--) {
            MPI_Recv(in, bytes, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(out, bytes, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
        }
    return MPI_Wtime() - start;
}

static double stream(int iterations)
{
    MPI_Request window[WINDOW];
    double start = MPI_Wtime();
    if (rank == 0)
        while (iterations--) {
            for (int slot = 0; slot < WINDOW; slot++)
                MPI_Isend(out, bytes, MPI_CHAR, 1, 100, MPI_COMM_WORLD, &window[slot]);
            MPI_Waitall(WINDOW, window, MPI_STATUSES_IGNORE);
            MPI_Recv(in, 1, MPI_CHAR, 1, 101, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    else
        while (iterations--) {
            for (int slot = 0; slot < WINDOW; slot++)
                MPI_Irecv(in, bytes, MPI_CHAR, 0, 100, MPI_COMM_WORLD, &window[slot]);
            MPI_Waitall(WINDOW, window, MPI_STATUSES_IGNORE);
            MPI_Send(out, 1, MPI_CHAR, 0, 101, MPI_COMM_WORLD);
        }
    return MPI_Wtime() - start;
}

/* The barriers are no part of the figure, so even this loop must time each call. */
static double sum(int iterations)
{
    double seconds = 0;
    while (iterations--) {
        double start = MPI_Wtime();
        MPI_Allreduce(out, in, bytes / (int)sizeof(int), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        seconds += MPI_Wtime() - start;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return seconds;
}

static char *filled(int byte)
{
    void *memory;
    if (posix_memalign(&memory, 4096, bytes))
        MPI_Abort(MPI_COMM_WORLD, 1);
    return memset(memory, byte, bytes);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: floor latency|bw|allreduce BYTES ITERATIONS WARMUP\n", stderr);
        return 2;
    }
    double (*loop)(int) = !strcmp(argv[1], "latency") ? ping_pong : !strcmp(argv[1], "bw") ? stream : sum;
    int iterations = atoi(argv[3]), ranks;
    bytes = atoi(argv[2]);

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    out = filled(1);
    in = filled(0);
    MPI_Barrier(MPI_COMM_WORLD);
    loop(atoi(argv[4]));
    double microseconds = loop(iterations) * 1e6 / iterations, all_ranks;
    MPI_Reduce(&microseconds, &all_ranks, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);

    if (rank == 0)
        printf("%d %.6f\n", bytes,
               loop == ping_pong ? microseconds / 2
               : loop == stream  ? (double)bytes * WINDOW / microseconds
                                 : all_ranks / ranks);
    return MPI_Finalize();
}
