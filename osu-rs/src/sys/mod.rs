//! Safe wrappers round the MPI calls that are timed, and the memory they move.
//!
//! All of the crate's `unsafe` is here. Timed calls go straight to `mpi::ffi`, because rsmpi's
//! request types and several of its collectives add work to every call.
#![allow(unsafe_code)]

mod buffer;
pub mod collective;
mod comm;
mod datatype;
mod events;
mod gpu;
mod graph;
mod message;
mod one_sided;
mod optional;
mod process;
mod requests;
mod runtime;
mod settings;
mod shared_lines;
mod streams;
mod team;

use std::ffi::{c_int, c_void};

pub use buffer::{Buffer, Mapping, Pages, is_working_on_memory, page_size};
pub use comm::{Comm, Line};
pub use datatype::Type;
pub use events::open_counter;
pub use gpu::{Gpu, Memory, mpi_takes_gpu_memory};
pub use graph::{Graph, grid_extents};
pub use message::{MAX_COUNT, Message};
pub use one_sided::{Exposure, Lock, Operation, Origin, RemoteWindow, WindowKind};
pub use optional::has_call;
pub use process::{
    Sleeper, abort_job, abort_launch, exit_now, is_ignored, now, stdout_was_closed, thread_cpu_time,
};
pub use requests::{Partitioned, Pending, Request, Window};
pub use runtime::{
    Runtime, ThreadLevel, has_sessions, has_threads, set_start_up_variable, thread_level,
};
pub use settings::{Knob, Variables};
pub use shared_lines::SharedLines;
pub use streams::Streams;
pub use team::{Gate, Team};

unsafe extern "C" {
    safe static OSU_IN_PLACE: *mut c_void;
}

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
