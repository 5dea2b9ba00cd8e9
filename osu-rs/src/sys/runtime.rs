//! Starting and ending MPI, as a whole or as a session.

use std::ffi::c_int;
use std::rc::Rc;

use mpi::Threading;
use mpi::environment::Universe;
use mpi::ffi::{self, MPI_Comm};
use mpi::raw::FromRaw;
use mpi::topology::SimpleCommunicator;

use super::succeed;

unsafe extern "C" {
    safe fn osu_has_sessions() -> c_int;
    fn osu_session_open(threads: *mut c_int, comm: *mut MPI_Comm) -> c_int;
    fn osu_session_close() -> c_int;
}

pub fn has_sessions() -> bool {
    osu_has_sessions() != 0
}

/// MPI, until this is dropped.
pub struct Runtime {
    /// All ranks. It comes first, so that it is freed before MPI ends.
    pub world: Rc<SimpleCommunicator>,
    /// Whether several threads may call MPI at once.
    pub has_threads: bool,
    _model: Model,
}

enum Model {
    World { _universe: Universe },
    Session,
}

impl Runtime {
    /// Call it once. A library without sessions starts as a whole, so that its ranks can say so.
    pub fn start(wants_session: bool, wants_threads: bool) -> Self {
        if wants_session && has_sessions() {
            let mut threads = c_int::from(wants_threads);
            // SAFETY: the call writes a new communicator, which nothing else owns.
            let world = unsafe {
                let mut raw = ffi::RSMPI_COMM_NULL;
                succeed("MPI_Session_init", osu_session_open(&mut threads, &mut raw));
                SimpleCommunicator::from_raw(raw)
            };
            return Self {
                world: Rc::new(world),
                has_threads: threads != 0,
                _model: Model::Session,
            };
        }
        let level = if wants_threads {
            Threading::Multiple
        } else {
            Threading::Single
        };
        let (universe, granted) =
            mpi::initialize_with_threading(level).expect("MPI is started once");
        Self {
            world: Rc::new(universe.world()),
            has_threads: granted == Threading::Multiple,
            _model: Model::World {
                _universe: universe,
            },
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if matches!(self, Self::Session) {
            // SAFETY: the session is open, and its communicator has been freed.
            succeed("MPI_Session_finalize", unsafe { osu_session_close() });
        }
    }
}
