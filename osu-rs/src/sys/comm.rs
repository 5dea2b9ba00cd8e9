//! The communicator that is measured, and blocking calls on it.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::rc::Rc;

use mpi::ffi::{self, MPI_Comm};
use mpi::raw::AsRaw;
use mpi::topology::{Communicator, SimpleCommunicator};

use super::optional::call_counted;
use super::{Message, OSU_IN_PLACE, Runtime, has_threads, runtime, succeed};

unsafe extern "C" {
    fn osu_return_errors(comm: MPI_Comm) -> c_int;
}

/// A communicator that lasts as long as the job, with its rank and size looked up once.
#[derive(Clone, Copy)]
pub struct Comm {
    pub(super) raw: MPI_Comm,
    rank: u32,
    size: u32,
    /// Other threads get a [`Line`]. In MPICH the handle alone would be a sendable number.
    stays_in_thread: PhantomData<*const ()>,
}

impl Comm {
    pub fn world(Runtime { world, .. }: &Runtime) -> Self {
        Self {
            raw: world.as_raw(),
            rank: world.rank() as u32,
            size: world.size() as u32,
            stays_in_thread: PhantomData,
        }
    }

    /// It keeps the communicator until MPI ends, since copies of the result may live so long.
    pub fn kept(comm: &Rc<SimpleCommunicator>) -> Self {
        runtime::keep(comm);
        Self::of(comm.as_raw())
    }

    /// Has calls on it return their errors, and not end the job.
    pub fn return_errors(&self) {
        // SAFETY: the communicator is valid.
        succeed("MPI_Comm_set_errhandler", unsafe {
            osu_return_errors(self.raw)
        });
    }

    /// `raw` must be valid for as long as the result is used.
    pub(super) fn of(raw: MPI_Comm) -> Self {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the communicator is valid, and each call writes one number.
        unsafe {
            succeed("MPI_Comm_rank", ffi::MPI_Comm_rank(raw, &mut rank));
            succeed("MPI_Comm_size", ffi::MPI_Comm_size(raw, &mut size));
        }
        Self {
            raw,
            rank: rank as u32,
            size: size as u32,
            stays_in_thread: PhantomData,
        }
    }

    #[inline(always)]
    pub fn rank(&self) -> u32 {
        self.rank
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.size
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

    /// Receives a message with any tag, and gives that tag.
    pub fn receive_any(&self, message: &Message, from: u32) -> c_int {
        let (at, element, from) = (message.address(), message.element.raw, from as c_int);
        let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed();
        // SAFETY: as in `receive`; a status is numbers only, so zeroes are a valid one.
        unsafe {
            let (tag, written) = (ffi::RSMPI_ANY_TAG, status.as_mut_ptr());
            call_counted!(MPI_Recv, message.count, |n| (
                at, n, element, from, tag, self.raw, written
            ));
            status.assume_init().MPI_TAG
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
    /// Hands `work` a line for each outgoing and incoming message.
    pub fn lend(comm: Comm, pairs: &[[Message; 2]], work: impl FnOnce(Vec<Line>)) {
        assert!(has_threads(), "MPI was not started for threads");
        let buffers = || pairs.iter().flatten().map(|message| &message.buffer);
        let line = |[outgoing, incoming]: [_; 2]| Line {
            comm,
            outgoing,
            incoming,
        };
        buffers().for_each(|buffer| buffer.begin_transfer());
        work(pairs.iter().map(|pair| line(pair.each_ref())).collect());
        buffers().for_each(|buffer| buffer.end_transfer());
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
