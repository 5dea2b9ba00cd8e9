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

/* `level` is the thread level that is wanted, and then the one that was granted: an index into
 * `levels`, or -1 for none. A library that does not say is taken to grant what was wanted. */
int osu_session_open(int *level, MPI_Comm *comm)
{
    static const char *const levels[] = {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                         "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};
    static const char key[] = "thread_level";
    char granted[32] = "";
    int code, found;
    MPI_Group world;
    MPI_Info info = MPI_INFO_NULL;

    if (*level >= 0 && ((code = MPI_Info_create(&info)) || (code = MPI_Info_set(info, key, levels[*level]))))
        return code;
    if ((code = MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session)) ||
        (*level >= 0 && (code = MPI_Info_free(&info))) || (code = MPI_Session_get_info(session, &info)) ||
        (code = MPI_Info_get(info, key, sizeof granted - 1, granted, &found)) || (code = MPI_Info_free(&info)))
        return code;
    if (found)
        for (*level = 3; *level >= 0 && strcmp(granted, levels[*level]);)
            --*level;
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

int osu_session_open(int *level, MPI_Comm *comm)
{
    (void)level, (void)comm;
    return MPI_ERR_OTHER;
}

int osu_session_close(void)
{
    return MPI_ERR_OTHER;
}
#endif
