/* Collective calls. A call's bytes are one block's, and its peer is the root. */
#include "interposer.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define INIT(name) MPI_##name##_init
#define PROFILED_INIT(name) PMPI_##name##_init
#else
#include <mpi-ext.h>
#define INIT(name) MPIX_##name##_init
#define PROFILED_INIT(name) PMPIX_##name##_init
#endif

#define LIST(...) __VA_ARGS__
#define DESCRIBE(label, bytes, root)                                                               \
    struct call call = {label, bytes, root, .sent = in == MPI_IN_PLACE ? out : in,                 \
                        .received = out == MPI_IN_PLACE ? 0 : out,                                 \
                        .tag = in == MPI_IN_PLACE || out == MPI_IN_PLACE}

#define TWO_FORMS(name, immediate, parameters, arguments, bytes_each, root)                        \
    int MPI_##name(LIST parameters MPI_Comm comm)                                                  \
    {                                                                                              \
        DESCRIBE(#name, bytes_each, root);                                                         \
        if (is_bookkeeping(comm, #name, call.bytes))                                               \
            return PMPI_##name(LIST arguments comm);                                               \
        return leave(&call, enter(&call) ? PMPI_##name(LIST arguments comm) : 0);                  \
    }                                                                                              \
    int MPI_##immediate(LIST parameters MPI_Comm comm, MPI_Request *request)                       \
    {                                                                                              \
        DESCRIBE(#immediate, bytes_each, root);                                                    \
        return leave_pending(&call, enter(&call) ? PMPI_##immediate(LIST arguments comm, request) : 0); \
    }

#define THREE_FORMS(name, immediate, parameters, arguments, bytes, root)                           \
    TWO_FORMS(name, immediate, parameters, arguments, bytes, root)                                 \
    int INIT(name)(LIST parameters MPI_Comm comm, MPI_Info info, MPI_Request *request)             \
    {                                                                                              \
        DESCRIBE(#name "_init", bytes, root);                                                      \
        int code = enter(&call) ? PROFILED_INIT(name)(LIST arguments comm, info, request) : 0;     \
        return leave_bound(&call, *request, code);                                                 \
    }

/* For the calls that have no such parameter. */
static void *const in = 0, *const out = 0;

#define IN const void *in
#define OUT void *out
#define TYPE MPI_Datatype
#define SUM IN, OUT, int n, TYPE t, MPI_Op op
#define EVEN IN, int n, TYPE t, OUT, int m, TYPE u
#define GATHERV IN, int n, TYPE t, OUT, const int *m, const int *at, TYPE u
#define BOTH(start, type) IN, const int *n, const start *from, type t, OUT, const int *m, const start *at, type u

THREE_FORMS(Barrier, Ibarrier, (), (), 0, 0)
THREE_FORMS(Bcast, Ibcast, (OUT, int n, TYPE t, int root,), (out, n, t, root,), bytes_of(n, t), root)
THREE_FORMS(Reduce, Ireduce, (SUM, int root,), (in, out, n, t, op, root,), bytes_of(n, t), root)
THREE_FORMS(Allreduce, Iallreduce, (SUM,), (in, out, n, t, op,), bytes_of(n, t), 0)
THREE_FORMS(Reduce_scatter, Ireduce_scatter, (IN, OUT, const int *n, TYPE t, MPI_Op op,),
            (in, out, n, t, op,), bytes_of(*n, t), 0)
TWO_FORMS(Reduce_scatter_block, Ireduce_scatter_block, (SUM,), (in, out, n, t, op,), bytes_of(n, t), 0)
THREE_FORMS(Gather, Igather, (EVEN, int root,), (in, n, t, out, m, u, root,), bytes_of(n, t), root)
THREE_FORMS(Gatherv, Igatherv, (GATHERV, int root,), (in, n, t, out, m, at, u, root,), bytes_of(n, t), root)
THREE_FORMS(Scatter, Iscatter, (EVEN, int root,), (in, n, t, out, m, u, root,), bytes_of(m, u), root)
THREE_FORMS(Scatterv, Iscatterv, (IN, const int *n, const int *from, TYPE t, OUT, int m, TYPE u, int root,),
            (in, n, from, t, out, m, u, root,), bytes_of(m, u), root)

#define EXCHANGES(forms, gather, igather, all, iall, w_start)                                      \
    forms(gather, igather, (EVEN,), (in, n, t, out, m, u,), bytes_of(n, t), 0)                     \
    forms(gather##v, igather##v, (GATHERV,), (in, n, t, out, m, at, u,), bytes_of(n, t), 0)        \
    forms(all, iall, (EVEN,), (in, n, t, out, m, u,), bytes_of(m, u), 0)                           \
    forms(all##v, iall##v, (BOTH(int, TYPE),), (in, n, from, t, out, m, at, u,), bytes_of(*m, u), 0) \
    forms(all##w, iall##w, (BOTH(w_start, const TYPE *),), (in, n, from, t, out, m, at, u,),       \
          bytes_of(*m, *u), 0)

EXCHANGES(THREE_FORMS, Allgather, Iallgather, Alltoall, Ialltoall, int)
EXCHANGES(TWO_FORMS, Neighbor_allgather, Ineighbor_allgather, Neighbor_alltoall, Ineighbor_alltoall, MPI_Aint)

#if MPI_VERSION >= 4
int MPI_Gatherv_c(IN, MPI_Count n, TYPE t, OUT, const MPI_Count *m, const MPI_Aint *at, TYPE u, int root,
                  MPI_Comm comm)
{
    int ranks;
    PMPI_Comm_size(comm, &ranks);
    /* The bytes are where the last block ends. */
    struct call call = {"Gatherv_c", bytes_of(at[ranks - 1] + m[ranks - 1], u), root};
    return leave(&call, enter(&call) ? PMPI_Gatherv_c(in, n, t, out, m, at, u, root, comm) : 0);
}
#endif
