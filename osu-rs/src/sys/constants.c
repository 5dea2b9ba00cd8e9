/* What Rust cannot see: MPI's macros, and the process before Rust's runtime starts. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

const MPI_Datatype OSU_CHAR = MPI_CHAR;
const MPI_Datatype OSU_SIGNED_CHAR = MPI_SIGNED_CHAR;
const MPI_Datatype OSU_INT = MPI_INT;
void *const OSU_IN_PLACE = MPI_IN_PLACE;
const int OSU_LOCK_SHARED = MPI_LOCK_SHARED;
const int OSU_LOCK_EXCLUSIVE = MPI_LOCK_EXCLUSIVE;
const int OSU_THREAD_LEVELS[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                                 MPI_THREAD_MULTIPLE};

/* A variable in some libraries. */
const int *osu_unweighted(void)
{
    return MPI_UNWEIGHTED;
}

/* Rust's runtime replaces a closed standard output with /dev/null, where results would vanish. */
int osu_stdout_was_closed;

__attribute__((constructor)) static void note_standard_output(void)
{
    osu_stdout_was_closed = fcntl(1, F_GETFD) == -1;
}

/* The download's chooser preloads the MPI library, which the rank's children are not to inherit. */
__attribute__((constructor)) static void restore_users_preload(void)
{
    const char *users = getenv("OSU_CHOOSER_PRELOAD");
    if (!users)
        return;
    if (*users)
        setenv("LD_PRELOAD", users, 1);
    else
        unsetenv("LD_PRELOAD");
    unsetenv("OSU_CHOOSER_PRELOAD");
}

int osu_return_errors(MPI_Comm comm)
{
    return MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
}

/* Whether the ranks can have a window of this kind (create, allocate, dynamic), and the name that
 * the library gives it. Where no transport offers one, the error is fatal unless it is asked for.
 * The trial is no part of a benchmark, so it stays out of a profiler's sight. */
int osu_try_window(MPI_Comm comm, int kind, char *name, size_t room)
{
    static char memory[16];
    char given[MPI_MAX_OBJECT_NAME] = "";
    int length;
    void *start;
    MPI_Win window;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int code = kind == 0   ? PMPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, comm, &window)
               : kind == 1 ? PMPI_Win_allocate(sizeof memory, 1, MPI_INFO_NULL, comm, &start, &window)
                           : PMPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    if (code != MPI_SUCCESS)
        return 0;
    PMPI_Win_get_name(window, given, &length);
    snprintf(name, room, "%s", given);
    return PMPI_Win_free(&window) == MPI_SUCCESS;
}
