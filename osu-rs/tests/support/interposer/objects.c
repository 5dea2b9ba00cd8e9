/* Notes the MPI objects that are made and freed, as bookkeeping. */
#include "interposer.h"

#define NOTED(name, parameters, ...)                                                               \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        note_books(#name, 0);                                                                      \
        return PMPI_##name(__VA_ARGS__);                                                           \
    }

NOTED(Win_create, (void *base, MPI_Aint len, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win),
      base, len, unit, info, comm, win)
NOTED(Win_allocate, (MPI_Aint len, int unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win),
      len, unit, info, comm, base, win)
NOTED(Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win), info, comm, win)
NOTED(Win_free, (MPI_Win *win), win)
NOTED(Request_free, (MPI_Request *request), request)
NOTED(Type_commit, (MPI_Datatype *type), type)
NOTED(Type_free, (MPI_Datatype *type), type)
NOTED(Comm_free, (MPI_Comm *comm), comm)
