/* One-sided calls. An operation's tag is its displacement. */
#include "interposer.h"

#define TARGET int to, MPI_Aint at

/* The target makes no call, so what is put is damaged before it leaves. */
#define WRITES(name, parameters, ...)                                                              \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        struct call call = {#name, bytes_of(n, t), to, at, in, (void *)in};                        \
        damage(&call);                                                                             \
        call.received = 0;                                                                         \
        return leave(&call, enter(&call) ? PMPI_##name(__VA_ARGS__) : 0);                          \
    }

#define FETCHES(name, count, parameters, ...)                                                      \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        struct call call = {#name, bytes_of(count, t), to, at, .received = out};                   \
        return leave_pending(&call, enter(&call) ? PMPI_##name(__VA_ARGS__) : 0);                  \
    }

#define SYNCHRONIZES(name, label, parameters, ...)                                                 \
    int MPI_Win_##name parameters                                                                  \
    {                                                                                              \
        struct call call = {label};                                                                \
        int code = enter(&call) ? PMPI_Win_##name(__VA_ARGS__) : 0;                                \
        complete_pending();                                                                        \
        return leave(&call, code);                                                                 \
    }

WRITES(Put, (const void *in, int n, MPI_Datatype t, TARGET, int m, MPI_Datatype u, MPI_Win win),
       in, n, t, to, at, m, u, win)
WRITES(Accumulate,
       (const void *in, int n, MPI_Datatype t, TARGET, int m, MPI_Datatype u, MPI_Op op, MPI_Win win),
       in, n, t, to, at, m, u, op, win)
FETCHES(Get, n, (void *out, int n, MPI_Datatype t, TARGET, int m, MPI_Datatype u, MPI_Win win),
        out, n, t, to, at, m, u, win)
FETCHES(Get_accumulate, n,
        (const void *in, int n, MPI_Datatype t, void *out, int k, MPI_Datatype v, TARGET, int m,
         MPI_Datatype u, MPI_Op op, MPI_Win win),
        in, n, t, out, k, v, to, at, m, u, op, win)
FETCHES(Fetch_and_op, 1, (const void *in, void *out, MPI_Datatype t, TARGET, MPI_Op op, MPI_Win win),
        in, out, t, to, at, op, win)
FETCHES(Compare_and_swap, 1,
        (const void *in, const void *expected, void *out, MPI_Datatype t, TARGET, MPI_Win win),
        in, expected, out, t, to, at, win)

SYNCHRONIZES(lock, kind == MPI_LOCK_SHARED ? "lock" : "lock_exclusive",
             (int kind, int rank, int flags, MPI_Win win), kind, rank, flags, win)
SYNCHRONIZES(unlock, "unlock", (int rank, MPI_Win win), rank, win)
SYNCHRONIZES(lock_all, "lock_all", (int flags, MPI_Win win), flags, win)
SYNCHRONIZES(unlock_all, "unlock_all", (MPI_Win win), win)
SYNCHRONIZES(flush, "flush", (int rank, MPI_Win win), rank, win)
SYNCHRONIZES(flush_local, "flush_local", (int rank, MPI_Win win), rank, win)
SYNCHRONIZES(fence, "fence", (int flags, MPI_Win win), flags, win)
SYNCHRONIZES(post, "post", (MPI_Group group, int flags, MPI_Win win), group, flags, win)
SYNCHRONIZES(start, "start", (MPI_Group group, int flags, MPI_Win win), group, flags, win)
SYNCHRONIZES(complete, "complete", (MPI_Win win), win)
SYNCHRONIZES(wait, "wait", (MPI_Win win), win)
