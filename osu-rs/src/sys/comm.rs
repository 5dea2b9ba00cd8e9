//! The communicator that is measured, and blocking calls on it.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Comm};
use mpi::raw::AsRaw;
use mpi::topology::Communicator;

use super::optional::call_counted;
use super::{Message, OSU_IN_PLACE, Runtime, succeed};

/// A communicator that lasts as long as the job, with its rank and size looked up once.
#[derive(Clone, Copy)]
pub struct Comm {
    pub(super) raw: MPI_Comm,
    pub rank: u32,
    pub size: u32,
}

impl Comm {
    pub fn world(Runtime { world, .. }: &Runtime) -> Self {
        Self {
            raw: world.as_raw(),
            rank: world.rank() as u32,
            size: world.size() as u32,
        }
    }

    #[inline(always)]
    pub fn barrier(&self) {
        // SAFETY: the communicator is valid.
        succeed("MPI_Barrier", unsafe { ffi::MPI_Barrier(self.raw) });
    }

    /// Adds the message up over all ranks, in place.
    #[inline(always)]
    pub fn sum(&self, message: &Message) {
        let (at, element) = (message.address(), message.element.raw);
        // SAFETY: as in `receive`.
        unsafe {
            call_counted!(MPI_Allreduce, message.count, |n| (
                OSU_IN_PLACE,
                at,
                n,
                element,
                ffi::RSMPI_SUM,
                self.raw
            ))
        }
    }

    /// The lowest of all ranks' numbers.
    pub fn least(&self, mut number: u32) -> u32 {
        // SAFETY: the number outlives this blocking call.
        let code = unsafe {
            let at = (&raw mut number).cast();
            ffi::MPI_Allreduce(
                OSU_IN_PLACE,
                at,
                1,
                ffi::RSMPI_UINT32_T,
                ffi::RSMPI_MIN,
                self.raw,
            )
        };
        succeed("MPI_Allreduce", code);
        number
    }

    #[inline(always)]
    pub fn send(&self, message: &Message, to: u32, tag: c_int) {
        let (at, element, to) = (message.address(), message.element.raw, to as c_int);
        // SAFETY: the message's memory outlives this blocking call.
        unsafe {
            call_counted!(MPI_Send, message.count, |n| (
                at, n, element, to, tag, self.raw
            ))
        }
    }

    #[inline(always)]
    pub fn receive(&self, message: &Message, from: u32, tag: c_int) {
        let (at, element, from) = (message.address(), message.element.raw, from as c_int);
        // SAFETY: the message's memory outlives this blocking call, and Rust holds no reference
        // to it outside `with_bytes`.
        unsafe {
            let status = ffi::RSMPI_STATUS_IGNORE;
            call_counted!(MPI_Recv, message.count, |n| (
                at, n, element, from, tag, self.raw, status
            ));
        }
    }
}

/// What another thread needs to exchange a pair of messages.
pub struct Line<'a> {
    comm: Comm,
    outgoing: &'a Message,
    incoming: &'a Message,
}

// SAFETY: a line only reads its messages' addresses and counts, and its thread changes no
// reference count. `Line::lend` keeps the owning thread from sliding or touching the memory.
unsafe impl Send for Line<'_> {}

impl Line<'_> {
    /// Hands `work` a line for each outgoing and incoming message. `Send` keeps the buffers
    /// themselves out of it. MPI must have been started for threads.
    pub fn lend(comm: Comm, pairs: &[[Message; 2]], work: impl FnOnce(Vec<Line>) + Send) {
        work(
            pairs
                .iter()
                .map(|[outgoing, incoming]| Line {
                    comm,
                    outgoing,
                    incoming,
                })
                .collect(),
        );
    }

    pub fn barrier(&self) {
        self.comm.barrier();
    }

    #[inline(always)]
    pub fn send(&self, to: u32, tag: c_int) {
        self.comm.send(self.outgoing, to, tag);
    }

    #[inline(always)]
    pub fn receive(&self, from: u32, tag: c_int) {
        self.comm.receive(self.incoming, from, tag);
    }
}
