//! Safe wrappers round the MPI calls that are timed, and the memory they move.
//!
//! All of the crate's `unsafe` is here. Timed calls go straight to `mpi::ffi`, because rsmpi's
//! request types and several of its collectives add work to every call.
#![allow(unsafe_code)]

mod buffer;
mod collective;
mod comm;
mod message;
mod process;
mod requests;

use std::ffi::c_int;

pub use buffer::{Buffer, Mapping, Pages, page_size};
pub use collective::Reduction;
pub use comm::Comm;
pub use message::{MAX_COUNT, Message, Type};
pub use process::{abort_job, exit_now, is_ignored, now, stdout_was_closed};
pub use requests::Window;

/// Stops at an error code. The panic hook turns that into `MPI_Abort`.
#[inline(always)]
fn succeed(call: &'static str, code: c_int) {
    #[cold]
    #[inline(never)]
    fn fail(call: &'static str, code: c_int) -> ! {
        panic!("{call} failed with MPI error code {code}");
    }
    if code != 0 {
        fail(call, code);
    }
}
