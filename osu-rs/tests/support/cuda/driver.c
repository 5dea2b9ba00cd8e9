/* A stand-in for the CUDA driver, and for the part of MPI that is CUDA-aware. Its variables:
 *   CUDA_GPUS=2            how many GPUs it has; an empty CUDA_VISIBLE_DEVICES hides them all
 *   CUDA_LOG=FOLDER        appends a line for each call of note to FOLDER/cuda.RANK
 *   CUDA_GUARD=1           device addresses fault on the host, as real ones do; only the three MPI
 *                          calls below can use them then
 *   CUDA_AWARE=0           what MPI says when it is asked
 *   CUDA_FAULT=drop|prefetch  loses what is copied to the GPU, or cannot move managed pages
 *   CUDA_FAULT=query|ask   MPIX_Query_cuda_support aborts, as in MPICH 3.4; or any question does
 *   CUDA_FREE=BYTES        the memory that a GPU has free */
#define _GNU_SOURCE
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SUCCESS, INVALID_VALUE, NO_DEVICE = 100, INVALID_DEVICE, INVALID_CONTEXT = 201, MOST = 16 };

static struct block { char *address, *bytes; size_t len; const char *kind; } blocks[MOST];
static __thread void *context;

static long number(const char *name, long otherwise)
{
    return getenv(name) ? atol(getenv(name)) : otherwise;
}

static int are_visible(void)
{
    return !getenv("CUDA_VISIBLE_DEVICES") || *getenv("CUDA_VISIBLE_DEVICES");
}

static int has_fault(const char *name)
{
    return getenv("CUDA_FAULT") && !strcmp(getenv("CUDA_FAULT"), name);
}

static void note(const char *format, ...)
{
    char path[4096];
    va_list arguments;
    if (!getenv("CUDA_LOG"))
        return;
    snprintf(path, sizeof path, "%s/cuda.%ld", getenv("CUDA_LOG"),
             number("OMPI_COMM_WORLD_RANK", number("PMI_RANK", 0)));
    FILE *log = fopen(path, "a");
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fclose(log);
}

static struct block *block_of(const void *address, size_t len)
{
    const char *start = address;
    for (struct block *block = blocks; block < blocks + MOST; block++)
        if (block->address && start >= block->address && len <= block->len &&
            (size_t)(start - block->address) <= block->len - len && address != MPI_IN_PLACE)
            return block;
    return NULL;
}

/* Where the bytes behind a device address really are. */
static char *behind(const void *address, size_t len)
{
    struct block *block = block_of(address, len);
    return block ? block->bytes + ((const char *)address - block->address) : NULL;
}

static int allocate(char **address, size_t len, const char *kind)
{
    struct block *block = blocks;
    if (!context || !len)
        return context ? INVALID_VALUE : INVALID_CONTEXT;
    while (block->address)
        if (++block == blocks + MOST)
            abort(); /* a leak */
    char *bytes = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *address = getenv("CUDA_GUARD") ? mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : bytes;
    *block = (struct block){*address, bytes, len, kind};
    return SUCCESS;
}

int cuInit(unsigned flags) { return number("CUDA_GPUS", 2) && are_visible() ? SUCCESS : NO_DEVICE; }
int cuDeviceGetCount(int *count) { return *count = number("CUDA_GPUS", 2), SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDeviceGetName(char *name, int len, int device) { return snprintf(name, len, "Stand-in %d", device), SUCCESS; }
int cuDeviceGetUuid_v2(char *uuid, int device) { return memset(uuid, device, 16), SUCCESS; }
int cuCtxSetCurrent(void *current) { return context = current, SUCCESS; }
int cuCtxSynchronize(void) { return note("synchronize\n"), context ? SUCCESS : INVALID_CONTEXT; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = number("CUDA_FREE", 1L << 34), SUCCESS; }
int cuMemAlloc_v2(char **address, size_t len) { return allocate(address, len, "device"); }
int cuMemAllocManaged(char **address, size_t len, unsigned flags) { return allocate(address, len, "managed"); }

int cuDevicePrimaryCtxRetain(void **primary, int device)
{
    int has_started;
    MPI_Initialized(&has_started);
    note("open %d %s MPI_Init\n", device, has_started ? "after" : "before");
    *primary = blocks;
    return SUCCESS;
}

int cuMemFree_v2(char *address)
{
    struct block *block = block_of(address, 1);
    if (!block || block->address != address)
        return INVALID_VALUE;
    munmap(block->bytes, block->len);
    if (address != block->bytes)
        munmap(address, block->len);
    block->address = NULL;
    return SUCCESS;
}

int cuMemcpyDtoH_v2(void *to, char *from, size_t len)
{
    return behind(from, len) ? memcpy(to, behind(from, len), len), SUCCESS : INVALID_VALUE;
}

int cuMemcpyHtoD_v2(char *to, const void *from, size_t len)
{
    if (!behind(to, len))
        return INVALID_VALUE;
    note("write %zu\n", len);
    if (!has_fault("drop"))
        memcpy(behind(to, len), from, len);
    return SUCCESS;
}

int cuMemPrefetchAsync(char *address, size_t len, int device, void *stream)
{
    struct block *block = block_of(address, len);
    if (!block || !len || strcmp(block->kind, "managed"))
        return INVALID_VALUE;
    note("prefetch %zu to %d\n", len, device);
    return has_fault("prefetch") ? INVALID_DEVICE : SUCCESS;
}

int MPIX_Query_cuda_support(void)
{
    if (has_fault("query") || has_fault("ask"))
        abort();
    return number("CUDA_AWARE", 1);
}

#ifdef MPICH
int MPIX_GPU_query_support(int kind, int *answer)
{
    if (has_fault("ask"))
        abort();
    return *answer = kind == MPIX_GPU_SUPPORT_CUDA && number("CUDA_AWARE", 1), MPI_SUCCESS;
}
#endif

/* Like a CUDA-aware library, which also needs a context in the calling thread. */
static void *reach(const char *call, const void *buffer, int count)
{
    struct block *block = block_of(buffer, 1);
    if (block && !context)
        abort();
    if (buffer != MPI_IN_PLACE && getenv("CUDA_LOG"))
        note("%s %d %s %02x\n", call, count, block ? block->kind : "host",
             *(const unsigned char *)(block ? behind(buffer, 1) : buffer));
    return block ? behind(buffer, 1) : (void *)buffer;
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    /* The ranks keep their books in messages with this tag. */
    return PMPI_Send(tag == 31998 ? buffer : reach("Send", buffer, count), count, type, to, tag, comm);
}

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status *status)
{
    return PMPI_Recv(reach("Recv", buffer, count), count, type, from, tag, comm, status);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    return PMPI_Allreduce(reach("Allreduce", in, count), reach("Allreduce", out, count), count, type, op, comm);
}
