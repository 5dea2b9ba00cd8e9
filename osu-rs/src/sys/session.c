/* MPI 4's sessions. The handle's type differs between libraries, and older ones have none. */
#include <mpi.h>

#ifdef MPI_SESSION_NULL
/* Weak, so that the program still loads with an older library of the same ABI. */
#pragma weak MPI_Session_init
#pragma weak MPI_Session_finalize
#pragma weak MPI_Session_get_info
#pragma weak MPI_Group_from_session_pset
#pragma weak MPI_Comm_create_from_group

#include <string.h>

static MPI_Session session;

int osu_has_sessions(void)
{
    return MPI_Session_init != 0;
}

/* `threads` says whether MPI_THREAD_MULTIPLE is wanted, and then whether it was granted. */
int osu_session_open(int *threads, MPI_Comm *comm)
{
    static const char key[] = "thread_level", multiple[] = "MPI_THREAD_MULTIPLE";
    char level[32] = "";
    int code, found;
    MPI_Group world;
    MPI_Info info = MPI_INFO_NULL;

    if (*threads && ((code = MPI_Info_create(&info)) || (code = MPI_Info_set(info, key, multiple))))
        return code;
    if ((code = MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session)))
        return code;
    if (*threads) {
        if ((code = MPI_Info_free(&info)) || (code = MPI_Session_get_info(session, &info)) ||
            (code = MPI_Info_get(info, key, sizeof level - 1, level, &found)) ||
            (code = MPI_Info_free(&info)))
            return code;
        *threads = !found || !strcmp(level, multiple);
    }
    if ((code = MPI_Group_from_session_pset(session, "mpi://WORLD", &world)) ||
        (code = MPI_Comm_create_from_group(world, "osu-rs", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, comm)))
        return code;
    return MPI_Group_free(&world);
}

int osu_session_close(void)
{
    return MPI_Session_finalize(&session);
}
#else
int osu_has_sessions(void)
{
    return 0;
}

int osu_session_open(int *threads, MPI_Comm *comm)
{
    (void)threads, (void)comm;
    return MPI_ERR_OTHER;
}

int osu_session_close(void)
{
    return MPI_ERR_OTHER;
}
#endif
