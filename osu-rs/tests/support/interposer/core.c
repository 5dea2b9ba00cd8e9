/* The interposer's behaviour, set by these variables:
 *   SPY_LOG=FOLDER                    writes a line per call to FOLDER/RANK
 *   SPY_CLOCK="Send=2 Recv=4+1"       MPI_Wtime moves only in those calls: by 4 us, then 5, ...,
 *                                     times (rank + 1); "Wtime=1" gives a reading a cost too
 *   SPY_HOSTS=abab                    each rank's processor name
 *   SPY_DAMAGE="RANK BYTES NTH OFFSET" flips a bit of the NTH received message of that size, or
 *                                     with an NTH of -1, of all
 *   SPY_FAULT="RANK CALL NTH error|kill|stop|nap|hour"
 *                                     at "hour", the program's clocks and CPU time jump by an hour
 *   SPY_DELAY="RANK PEER MICROSECONDS [MOST]" holds up sends between the two, or MOST of them;
 *                                     a PEER of -1 is every rank; with SPY_CLOCK, only that
 *                                     clock is held up, at the send and at the receive
 *   SPY_WIRE="MICROSECONDS BYTES_A_SECOND" each call that carries data moves all the program's
 *                                     clocks on, as a network of that latency and rate would
 *   SPY_ROOT_ALONE=1                  SPY_CLOCK moves only on a collective's root
 *   SPY_NO_LOCKS=1                    no file system has locks
 *   SPY_HOLLOW=1                      measured calls return at once, without MPI */
#define _GNU_SOURCE
#include "interposer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank = -1, log_file = -1;
static __thread int is_main_thread, depth, injected_error;
static __thread double fake_microseconds;
static __thread unsigned char *pending_damage;

static void note(const char *format, ...)
{
    char line[160];
    va_list arguments;
    if (log_file < 0)
        return;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (write(log_file, line, length) != length)
        abort();
}

static void begin(MPI_Comm comm)
{
    char path[4096];
    if (rank >= 0)
        return;
    PMPI_Comm_rank(comm, &rank);
    is_main_thread = 1;
    if (getenv("SPY_LOG")) {
        snprintf(path, sizeof path, "%s/%d", getenv("SPY_LOG"), rank);
        log_file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    }
}

/* How often this call was made before. */
static long count_call(const char *name)
{
    static __thread struct { const char *name; long count; } seen[64];
    int slot = 0;
    while (seen[slot].name && strcmp(seen[slot].name, name))
        slot++;
    seen[slot].name = name;
    return seen[slot].count++;
}

static void move_clock(const char *name, long earlier)
{
    size_t length = strlen(name);
    for (const char *cost = getenv("SPY_CLOCK"); cost; cost = strchr(cost, ' ')) {
        double base = 0, step = 0;
        cost += *cost == ' ';
        if (!strncmp(cost, name, length) && sscanf(cost + length, "=%lf+%lf", &base, &step) > 0)
            fake_microseconds += (base + step * earlier) * (rank + 1);
    }
}

static void strike(const char *name, long earlier)
{
    char call[32], action[8];
    int victim;
    long nth;
    const char *fault = getenv("SPY_FAULT");
    if (!fault || sscanf(fault, "%d %31s %ld %7s", &victim, call, &nth, action) != 4)
        return;
    if (victim != rank || strcmp(call, name) || earlier + 1 != nth)
        return;
    if (!strcmp(action, "error"))
        injected_error = MPI_ERR_OTHER;
    else if (!strcmp(action, "nap"))
        sleep(3);
    else if (!strcmp(action, "hour"))
        skipped_nanoseconds += 3600 * 1000000000L;
    else
        raise(strcmp(action, "stop") ? SIGKILL : SIGSTOP);
}

static void delay(const struct call *call)
{
    static __thread long delayed;
    long microseconds, most = -1;
    int one, other;
    const char *delay = getenv("SPY_DELAY");
    if (!delay || sscanf(delay, "%d %d %ld %ld", &one, &other, &microseconds, &most) < 3)
        return;
    int is_fake = getenv("SPY_CLOCK") != NULL;
    if (strcmp(call->name, "Send") && !(is_fake && !strcmp(call->name, "Recv")))
        return;
    int far_end = rank == one ? call->peer : call->peer == one ? rank : -1;
    if (far_end < 0 || (other >= 0 && other != far_end) || (most >= 0 && delayed++ >= most))
        return;
    if (is_fake)
        fake_microseconds += microseconds;
    else
        usleep(microseconds);
}

void cross_wire(long bytes)
{
    double microseconds, rate;
    const char *wire = getenv("SPY_WIRE");
    if (wire && sscanf(wire, "%lf %lf", &microseconds, &rate) == 2)
        skipped_nanoseconds += (long)(microseconds * 1e3 + bytes / rate * 1e9);
}

static unsigned char *byte_to_damage(const struct call *call)
{
    static __thread long matching;
    long bytes, nth, offset;
    int victim;
    const char *damage = getenv("SPY_DAMAGE");
    if (!damage || sscanf(damage, "%d %ld %ld %ld", &victim, &bytes, &nth, &offset) != 4)
        return NULL;
    if (!call->received || victim != rank || call->bytes != bytes || (++matching != nth && nth > 0))
        return NULL;
    return (unsigned char *)call->received + offset;
}

/* The benchmarks keep their books in fixed-width integers, which they never measure. */
static __thread MPI_Datatype described_type;

int is_bookkeeping(MPI_Comm comm, const char *name, long bytes)
{
    MPI_Datatype type = bytes ? described_type : MPI_DATATYPE_NULL;
    begin(comm);
    int is_in_books = type == MPI_UINT8_T || type == MPI_INT32_T || type == MPI_UINT64_T;
    if (is_in_books)
        note_books(name, bytes);
    return is_in_books;
}

void note_books(const char *name, long bytes)
{
    note("books:%s %ld 0 0 0 0 0\n", name, bytes);
}

int MPI_Get_processor_name(char *name, int *length)
{
    if (!getenv("SPY_HOSTS"))
        return PMPI_Get_processor_name(name, length);
    *length = sprintf(name, "%c", getenv("SPY_HOSTS")[rank]);
    return 0;
}

int enter(const struct call *call)
{
    long earlier = count_call(call->name);
    depth++;
    if (log_file >= 0)
        note("%s %ld %d %d %ld %ld %d\n", call->name, call->bytes, call->peer, call->tag,
             (long)call->sent, (long)call->received,
             call->sent && call->bytes ? *(const unsigned char *)call->sent : 0);
    if (!getenv("SPY_ROOT_ALONE") || call->peer == rank)
        move_clock(call->name, earlier);
    strike(call->name, earlier);
    delay(call);
    if (call->sent || call->received)
        cross_wire(call->bytes);
    return !injected_error && !getenv("SPY_HOLLOW");
}

int leave_pending(const struct call *call, int code)
{
    unsigned char *byte = byte_to_damage(call);
    if (byte)
        pending_damage = byte;
    depth--;
    return injected_error ? injected_error : code;
}

void complete_pending(void)
{
    if (pending_damage)
        *pending_damage ^= 1;
    pending_damage = NULL;
}

/* The latest persistent requests. A freed one's handle can come back, so the newest counts. */
enum { REMEMBERED = 256 };
static struct { MPI_Request request; struct call call; } bound[REMEMBERED];
static int bindings;

int leave_bound(const struct call *call, MPI_Request request, int code)
{
    bound[bindings % REMEMBERED].request = request;
    bound[bindings++ % REMEMBERED].call = *call;
    depth--;
    return injected_error ? injected_error : code;
}

void start_bound(MPI_Request request)
{
    for (int index = bindings - 1; index >= 0 && index >= bindings - REMEMBERED; index--) {
        if (bound[index % REMEMBERED].request == request) {
            depth++;
            leave_pending(&bound[index % REMEMBERED].call, 0);
            return;
        }
    }
}

void damage(const struct call *call)
{
    unsigned char *byte = byte_to_damage(call);
    if (byte)
        *byte ^= 1;
}

int leave(const struct call *call, int code)
{
    damage(call);
    depth--;
    return injected_error ? injected_error : code;
}

long bytes_of(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size;
    described_type = type;
    PMPI_Type_size_x(type, &size);
    return count * size;
}

double MPI_Wtime(void)
{
    note("Wtime 0 0 0 0 0 0\n");
    move_clock("Wtime", 0);
    return getenv("SPY_CLOCK") ? fake_microseconds / 1e6 : PMPI_Wtime() + skipped_nanoseconds / 1e9;
}

/* Allocations outside the measured calls go in the log too. */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static void note_allocation(size_t bytes)
{
    if (is_main_thread && !depth)
        note("malloc %zu 0 0 0 0 0\n", bytes);
}

void *malloc(size_t bytes)
{
    note_allocation(bytes);
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    note_allocation(count * bytes);
    return __libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
    note_allocation(bytes);
    return __libc_realloc(old, bytes);
}
