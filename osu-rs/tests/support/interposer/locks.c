/* Stands in for a file system without locks, such as Lustre mounted without them. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int file, int operation)
{
    if (!getenv("SPY_NO_LOCKS"))
        return syscall(SYS_flock, file, operation);
    fputs("flock refused\n", stderr);
    errno = ENOSYS;
    return -1;
}
