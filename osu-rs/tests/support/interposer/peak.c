/* With SPY_PEAK=FILE, each rank adds a line with its peak memory in KiB to FILE as it exits. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

__attribute__((destructor)) static void note_peak(void)
{
    struct rusage usage;
    if (!getenv("SPY_PEAK"))
        return;
    FILE *file = fopen(getenv("SPY_PEAK"), "a");
    if (!file || getrusage(RUSAGE_SELF, &usage))
        abort();
    fprintf(file, "%ld\n", usage.ru_maxrss);
    fclose(file);
}
