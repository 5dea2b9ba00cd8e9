/* Preloaded into a rank, this disturbs MPI_Send and MPI_Allreduce through the profiling interface.
 *
 * DISTURB names the action, DISTURB_AMOUNT its microseconds or pages, and DISTURB_EVERY how many
 * calls lie between two of them. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const char *action = "";
static long amount, every = 1, calls, lingered_us;

static int is(const char *name) { return strcmp(action, name) == 0; }

/* What a container runtime's seccomp profile does. */
static void deny_single_copy(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        abort();
}

__attribute__((constructor)) static void configure(void) {
    if (getenv("DISTURB")) action = getenv("DISTURB");
    if (getenv("DISTURB_AMOUNT")) amount = atol(getenv("DISTURB_AMOUNT"));
    if (getenv("DISTURB_EVERY")) every = atol(getenv("DISTURB_EVERY"));
    if (is("deny-single-copy")) deny_single_copy();
}

static double now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void spin(void) {
    for (double end = now_us() + amount; now_us() < end;) {}
}

static void touch_new_pages(void) {
    long page = sysconf(_SC_PAGESIZE), length = amount * page;
    char *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) abort();
    madvise(pages, length, MADV_NOHUGEPAGE);
    for (long offset = 0; offset < length; offset += page) pages[offset] = 1;
    munmap(pages, length);
}

/* Moves to another allowed CPU, as a load balancer would, and stays unbound. */
static void migrate(void) {
    cpu_set_t allowed, others;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) abort();
    others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    if (sched_setaffinity(0, sizeof others, &others)) abort();
    if (sched_setaffinity(0, sizeof allowed, &allowed)) abort();
}

static void before_call(void) {
    if (++calls % every) return;
    if (is("spin")) spin();
    if (is("sleep")) usleep(amount);
    if (is("fault")) touch_new_pages();
    if (is("migrate")) migrate();
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    before_call();
    return PMPI_Send(buffer, count, type, peer, tag, comm);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
    before_call();
    int status = PMPI_Allreduce(in, out, count, type, op, comm);
    if (is("linger")) lingered_us += amount;
    return status;
}

/* Lingering only moves the clock, so it can dwarf whatever else delays the ranks. */
double MPI_Wtime(void) { return PMPI_Wtime() + lingered_us / 1e6; }
