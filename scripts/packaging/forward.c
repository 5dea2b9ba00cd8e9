/* Stands for a symbolic link to WAY, since a wheel cannot hold one. The program's name is kept. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words)
{
    char path[PATH_MAX + sizeof WAY] = "";
    (void)count;
    if (readlink("/proc/self/exe", path, PATH_MAX) > 0) {
        strcpy(strrchr(path, '/') + 1, WAY);
        execv(path, words);
    }
    fprintf(stderr, "osu: error: cannot run %s: %s\n", *path ? path : WAY, strerror(errno));
    return 1;
}
