//! Collective calls.

use std::ffi::c_void;

use mpi::ffi;

use super::{Comm, Message, succeed};

unsafe extern "C" {
    static OSU_IN_PLACE: *mut c_void;
}

/// The arguments of a sum over ranks.
pub struct Reduction {
    /// `None` for `MPI_IN_PLACE`.
    input: Option<Message>,
    output: Message,
}

impl Reduction {
    pub fn new(input: Option<Message>, output: Message) -> Self {
        let alike = |input: &Message| {
            input.count == output.count && input.element.raw == output.element.raw
        };
        assert!(input.as_ref().is_none_or(alike), "input and output differ");
        Self { input, output }
    }

    /// Where this rank's addends go.
    pub fn input(&self) -> &Message {
        self.input.as_ref().unwrap_or(&self.output)
    }

    pub fn output(&self) -> &Message {
        &self.output
    }

    #[inline(always)]
    pub fn allreduce(&self, comm: Comm) {
        let output = &self.output;
        // SAFETY: both messages have this count and type, and outlive this blocking call.
        let code = unsafe {
            let input = self.input.as_ref().map_or(OSU_IN_PLACE, Message::address);
            ffi::MPI_Allreduce(
                input,
                output.address(),
                output.count,
                output.element.raw,
                ffi::RSMPI_SUM,
                comm.raw,
            )
        };
        succeed("MPI_Allreduce", code);
    }
}
