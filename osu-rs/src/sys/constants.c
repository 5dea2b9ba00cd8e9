/* What Rust cannot see: MPI's macros, and the process before Rust's runtime starts. */
#include <fcntl.h>
#include <mpi.h>

const MPI_Datatype OSU_CHAR = MPI_CHAR;
const MPI_Datatype OSU_SIGNED_CHAR = MPI_SIGNED_CHAR;
const MPI_Datatype OSU_INT = MPI_INT;
void *const OSU_IN_PLACE = MPI_IN_PLACE;
const int OSU_LOCK_SHARED = MPI_LOCK_SHARED;
const int OSU_LOCK_EXCLUSIVE = MPI_LOCK_EXCLUSIVE;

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

/* Whether the ranks can have a window at all. Where no transport offers one, the error is fatal
 * unless it is asked for. */
int osu_has_windows(MPI_Comm comm, int allocated)
{
    static char memory[16];
    void *start;
    MPI_Win window;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int code = allocated ? MPI_Win_allocate(sizeof memory, 1, MPI_INFO_NULL, comm, &start, &window)
                         : MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, comm, &window);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    return code == MPI_SUCCESS && MPI_Win_free(&window) == MPI_SUCCESS;
}
