/* A made-up network for `osu congestion`. Each reading of MPI_Wtime takes a second, times:
 *   PLANT_QUEUE="FACTOR [RANK]"  while any rank sends a load, on that rank or on all
 *   PLANT_BUSY=FACTOR            while any rank polls for a load, whether or not one is sent
 * Each rank lists the receivers of its load in the file load-RANK. */
#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SENDS, POLLS };
static int is_doing[2];

/* How many ranks do each, in a file that all of them map. */
static atomic_int *ranks_doing(void)
{
    static atomic_int *counts;
    if (!counts) {
        int file = open("plant", O_RDWR | O_CREAT, 0600);
        if (ftruncate(file, 4096))
            abort();
        counts = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    return counts;
}

static void set_doing(int what, int does)
{
    ranks_doing()[what] += does - is_doing[what];
    is_doing[what] = does;
}

static int own_rank(void)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int MPI_Issend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    static unsigned long listed;
    char path[32];
    if (!(listed >> to & 1)) {
        snprintf(path, sizeof path, "load-%d", own_rank());
        FILE *list = fopen(path, "a");
        fprintf(list, "%d\n", to);
        fclose(list);
        listed |= 1ul << to;
    }
    set_doing(SENDS, 1);
    return PMPI_Issend(buffer, count, type, to, tag, comm, request);
}

int MPI_Testsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[])
{
    set_doing(POLLS, 1);
    return PMPI_Testsome(count, requests, done, indices, statuses);
}

int MPI_Cancel(MPI_Request *request)
{
    set_doing(SENDS, 0);
    set_doing(POLLS, 0);
    return PMPI_Cancel(request);
}

double MPI_Wtime(void)
{
    static double seconds;
    const char *queue = getenv("PLANT_QUEUE"), *busy = getenv("PLANT_BUSY");
    double factor = 1;
    int rank = own_rank();
    if (queue && ranks_doing()[SENDS] && sscanf(queue, "%lf %d", &factor, &rank) && rank != own_rank())
        factor = 1;
    return seconds += factor * (busy && ranks_doing()[POLLS] ? atof(busy) : 1);
}
