//! The communicator that is measured, and blocking point-to-point calls on it.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Comm};
use mpi::raw::AsRaw;
use mpi::topology::{Communicator, SimpleCommunicator};

use super::{Message, succeed};

/// A communicator that lasts as long as the job, with its rank and size looked up once.
#[derive(Clone, Copy)]
pub struct Comm {
    pub(super) raw: MPI_Comm,
    pub rank: u32,
    pub size: u32,
}

impl Comm {
    pub fn world(_initialized: &mpi::environment::Universe) -> Self {
        let world = SimpleCommunicator::world();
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

    #[inline(always)]
    pub fn send(&self, message: &Message, to: u32, tag: c_int) {
        let (address, element) = (message.address(), message.element.raw);
        // SAFETY: the message's memory outlives this blocking call.
        let code =
            unsafe { ffi::MPI_Send(address, message.count, element, to as c_int, tag, self.raw) };
        succeed("MPI_Send", code);
    }

    #[inline(always)]
    pub fn receive(&self, message: &Message, from: u32, tag: c_int) {
        let (address, element) = (message.address(), message.element.raw);
        // SAFETY: the message's memory outlives this blocking call, and Rust holds no reference
        // to it outside `with_bytes`.
        let code = unsafe {
            ffi::MPI_Recv(
                address,
                message.count,
                element,
                from as c_int,
                tag,
                self.raw,
                ffi::RSMPI_STATUS_IGNORE,
            )
        };
        succeed("MPI_Recv", code);
    }
}
