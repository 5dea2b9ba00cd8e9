/* Watches and tampers with a rank's MPI calls through the profiling interface.
 * Every C file in this folder goes into one library, which the tests preload. */
#include <mpi.h>

/* A measured call. Fields that do not apply stay zero. */
struct call {
    const char *name; /* without MPI_ */
    long bytes;
    int peer;
    int tag; /* of a collective: whether it is in place */
    const void *sent;
    void *received;
};

/* Whether the call whose `bytes_of` was just taken is bookkeeping; if so, logs it as that. */
int is_bookkeeping(MPI_Comm comm, const char *name, long bytes);

/* Logs the call, moves the fake clock and strikes a fault. Says whether to call MPI at all. */
int enter(const struct call *call);

/* Ends what `enter` began. Damages `received` if asked to, and gives the code to return. */
int leave(const struct call *call, int code);

/* For a non-blocking call: has `received` damaged, if asked to, when the next wait returns. */
int leave_pending(const struct call *call, int code);
void complete_pending(void);

/* For a persistent request: remembers its call, and treats each start as that call. */
int leave_bound(const struct call *call, MPI_Request request, int code);
void start_bound(MPI_Request request);

/* Damages `received` at once, if asked to. */
void damage(const struct call *call);

void note_books(const char *name, long bytes);

long bytes_of(MPI_Count count, MPI_Datatype type);

/* How far the system clocks are ahead, for the program but not for its libraries. */
extern _Atomic long skipped_nanoseconds;

/* With SPY_WIRE, moves those clocks on by the time that a message takes. */
void cross_wire(long bytes);
