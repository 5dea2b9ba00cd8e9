/* Prints what a program takes over from mpi.h. names.h has a line SHOW(NAME) for each constant. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* An address differs from run to run, so it is given by the name of what lies there. */
static void show(const char *name, intptr_t value)
{
    Dl_info place;
    if (dladdr((void *)value, &place))
        printf("%s &%s\n", name, place.dli_sname ? place.dli_sname : "private");
    else
        printf("%s %jd\n", name, (intmax_t)value);
}

#define SHOW(name) show(#name, (intptr_t)(name));
#define LAYOUT(type) SHOW(sizeof(type)) SHOW(_Alignof(type))

int main(void)
{
#include "names.h"
    LAYOUT(MPI_Aint) LAYOUT(MPI_Count) LAYOUT(MPI_Fint) LAYOUT(MPI_Comm) LAYOUT(MPI_Datatype) LAYOUT(MPI_Errhandler)
    LAYOUT(MPI_Group) LAYOUT(MPI_Info) LAYOUT(MPI_Message) LAYOUT(MPI_Op) LAYOUT(MPI_Request) LAYOUT(MPI_Win)
    LAYOUT(MPI_T_enum) LAYOUT(MPI_T_cvar_handle) LAYOUT(MPI_Status)
    SHOW(offsetof(MPI_Status, MPI_SOURCE)) SHOW(offsetof(MPI_Status, MPI_TAG)) SHOW(offsetof(MPI_Status, MPI_ERROR))
#ifdef MPI_SESSION_NULL
    _Static_assert(sizeof(MPI_Session) == sizeof(MPI_Comm), "session.c takes the two for one size");
#endif
    return 0;
}
