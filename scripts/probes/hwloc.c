/* Proves that hwloc 2 links and loads. */
#include <hwloc.h>
#include <stdio.h>

int main(void)
{
    unsigned major = hwloc_get_api_version() >> 16;
    if (major != 2)
        printf("The hwloc that was loaded has version %u.\n", major);
    return major != 2;
}
