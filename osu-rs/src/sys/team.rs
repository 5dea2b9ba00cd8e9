//! Some of the ranks as a communicator, and a barrier that a rank can work through.

use mpi::ffi::{self, MPI_Request};

use super::requests::null_request;
use super::{Comm, Message, succeed};

pub struct Team(Comm);

impl Team {
    /// All ranks call this together, and each gets the team of those that chose its `side`.
    pub fn split(comm: Comm, side: bool) -> Self {
        let mut raw = comm.raw;
        // SAFETY: the call writes one new communicator.
        let code = unsafe { ffi::MPI_Comm_split(comm.raw, side.into(), 0, &mut raw) };
        succeed("MPI_Comm_split", code);
        Self(Comm::of(raw))
    }

    /// As [`Comm::sum`].
    #[inline(always)]
    pub fn sum(&self, message: &Message) {
        self.0.sum(message);
    }

    /// As [`Comm::least`].
    pub fn least(&self, number: u32) -> u32 {
        self.0.least(number)
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        // SAFETY: the communicator is this team's own, and no copy of it was handed out.
        succeed("MPI_Comm_free", unsafe {
            ffi::MPI_Comm_free(&mut self.0.raw)
        });
    }
}

/// It opens once every rank has reached it. Dropping it waits for that.
pub struct Gate(MPI_Request);

impl Gate {
    pub fn reach(comm: Comm) -> Self {
        let mut request = null_request();
        // SAFETY: the call writes one request, which uses no memory of ours.
        succeed("MPI_Ibarrier", unsafe {
            ffi::MPI_Ibarrier(comm.raw, &mut request)
        });
        Self(request)
    }

    pub fn is_open(&mut self) -> bool {
        let mut done = 0;
        // SAFETY: the request is valid or null.
        let code = unsafe { ffi::MPI_Test(&mut self.0, &mut done, ffi::RSMPI_STATUS_IGNORE) };
        succeed("MPI_Test", code);
        done != 0
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        // SAFETY: the request is valid or null.
        succeed("MPI_Wait", unsafe {
            ffi::MPI_Wait(&mut self.0, ffi::RSMPI_STATUS_IGNORE)
        });
    }
}
