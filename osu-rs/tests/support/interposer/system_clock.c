/* Lets time pass for the program at a chosen call, as if it had computed. The MPI library keeps
 * the true time, since it hands deadlines to the kernel. */
#define _GNU_SOURCE
#include "interposer.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <time.h>

_Atomic long skipped_nanoseconds;

static int is_in_program(void *address)
{
    Dl_info caller, program;
    return dladdr(address, &caller) && dladdr((void *)getauxval(AT_ENTRY), &program) &&
           caller.dli_fbase == program.dli_fbase;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);
    if (!real)
        real = dlsym(RTLD_NEXT, "clock_gettime");
    int status = real(clock, time);
    if (skipped_nanoseconds && is_in_program(__builtin_return_address(0))) {
        long nanoseconds = time->tv_nsec + skipped_nanoseconds;
        time->tv_sec += nanoseconds / 1000000000;
        time->tv_nsec = nanoseconds % 1000000000;
    }
    return status;
}

int getrusage(__rusage_who_t who, struct rusage *usage)
{
    static int (*real)(__rusage_who_t, struct rusage *);
    if (!real)
        real = dlsym(RTLD_NEXT, "getrusage");
    int status = real(who, usage);
    usage->ru_utime.tv_sec += skipped_nanoseconds / 1000000000;
    return status;
}
