/* MPICH polls without ever giving up its core, so with more ranks than cores each message would
 * cost a time slice. This yields whenever UCX, on which Debian's MPICH runs, has nothing to do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*real)(void *);
    /* Open MPI loads UCX privately, where RTLD_NEXT would not find it. */
    if (!real)
        real = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");
    unsigned events = real(worker);
    if (!events)
        sched_yield();
    return events;
}
