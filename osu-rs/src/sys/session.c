/* MPI 4's sessions. They are looked up at run time, so that a build for an older library has them
 * on a newer one of the same ABI. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

#ifdef MPI_SESSION_NULL
typedef MPI_Session osu_session;
#else
/* Each ABI has one size for its handles: a pointer's in Open MPI, and an int's in MPICH. */
typedef MPI_Comm osu_session;
#endif

#define FIND(local, name, ...) int (*local)(__VA_ARGS__) = (int (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, #name)

static osu_session session;

int osu_has_sessions(void)
{
    return dlsym(RTLD_DEFAULT, "MPI_Session_init") != NULL;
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
    FIND(init, MPI_Session_init, MPI_Info, MPI_Errhandler, osu_session *);
    FIND(get_info, MPI_Session_get_info, osu_session, MPI_Info *);
    FIND(group_of, MPI_Group_from_session_pset, osu_session, const char *, MPI_Group *);
    FIND(comm_of, MPI_Comm_create_from_group, MPI_Group, const char *, MPI_Info, MPI_Errhandler, MPI_Comm *);

    if (*level >= 0 && ((code = MPI_Info_create(&info)) || (code = MPI_Info_set(info, key, levels[*level]))))
        return code;
    if ((code = init(info, MPI_ERRORS_ARE_FATAL, &session)) ||
        (*level >= 0 && (code = MPI_Info_free(&info))) || (code = get_info(session, &info)) ||
        (code = MPI_Info_get(info, key, sizeof granted - 1, granted, &found)) || (code = MPI_Info_free(&info)))
        return code;
    if (found)
        for (*level = 3; *level >= 0 && strcmp(granted, levels[*level]);)
            --*level;
    if ((code = group_of(session, "mpi://WORLD", &world)) ||
        (code = comm_of(world, "osu-rs", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, comm)))
        return code;
    return MPI_Group_free(&world);
}

int osu_session_close(void)
{
    FIND(finalize, MPI_Session_finalize, osu_session *);
    return finalize(&session);
}
