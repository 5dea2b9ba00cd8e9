//! Starting and ending MPI, as a whole or as a session.

use std::cell::RefCell;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::OnceLock;

use mpi::ffi::{self, MPI_Comm};
use mpi::raw::FromRaw;
use mpi::topology::SimpleCommunicator;

use super::succeed;

unsafe extern "C" {
    safe static OSU_THREAD_LEVELS: [c_int; 4];
    safe fn osu_has_sessions() -> c_int;
    fn osu_session_open(level: *mut c_int, comm: *mut MPI_Comm) -> c_int;
    fn osu_session_close() -> c_int;
}

/// How freely threads may call MPI, in the order of `OSU_THREAD_LEVELS`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThreadLevel {
    Single,
    Funneled,
    Serialized,
    Multiple,
}

impl ThreadLevel {
    const ALL: [Self; 4] = [
        Self::Single,
        Self::Funneled,
        Self::Serialized,
        Self::Multiple,
    ];

    pub fn name(self) -> &'static str {
        ["single", "funneled", "serialized", "multiple"][self as usize]
    }
}

static GRANTED: OnceLock<Option<ThreadLevel>> = OnceLock::new();

/// What MPI granted when it started, if it says.
pub fn thread_level() -> Option<ThreadLevel> {
    *GRANTED.get()?
}

pub fn has_threads() -> bool {
    thread_level() == Some(ThreadLevel::Multiple)
}

pub fn has_sessions() -> bool {
    osu_has_sessions() != 0
}

thread_local! {
    static KEPT: RefCell<Vec<Rc<SimpleCommunicator>>> = RefCell::default();
}

/// Frees the communicator no sooner than when MPI ends.
pub(super) fn keep(comm: &Rc<SimpleCommunicator>) {
    KEPT.with_borrow_mut(|kept| kept.push(Rc::clone(comm)));
}

/// Sets a variable that MPI reads as it starts, unless the process has begun a second thread.
pub fn set_start_up_variable(name: &str, value: &str) {
    if std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1) {
        // SAFETY: there is no other thread that could read the environment meanwhile.
        unsafe { std::env::set_var(name, value) };
    }
}

/// MPI, until this is dropped.
pub struct Runtime {
    /// All ranks. It comes first, so that it is freed before MPI ends.
    pub world: Rc<SimpleCommunicator>,
    _model: Model,
}

enum Model {
    World,
    Session,
}

impl Runtime {
    /// Without a `level` the library chooses one, by its own variables. A library without
    /// sessions starts as a whole, so that its ranks can say so.
    pub fn start(wants_session: bool, level: Option<ThreadLevel>) -> Self {
        assert!(GRANTED.get().is_none(), "MPI is started once");
        let (world, granted, _model) = if wants_session && has_sessions() {
            let mut index = level.map_or(-1, |level| level as c_int);
            // SAFETY: the call writes a number and a new communicator, which nothing else owns.
            let world = unsafe {
                let mut raw = ffi::RSMPI_COMM_NULL;
                succeed("MPI_Session_init", osu_session_open(&mut index, &mut raw));
                SimpleCommunicator::from_raw(raw)
            };
            (world, usize::try_from(index).ok(), Model::Session)
        } else {
            let mut raw = 0;
            // SAFETY: MPI has not been started, and each call writes at most one number.
            unsafe {
                let code = match level.map(|level| OSU_THREAD_LEVELS[level as usize]) {
                    None => ffi::MPI_Init(null_mut(), null_mut()),
                    Some(level) => ffi::MPI_Init_thread(null_mut(), null_mut(), level, &mut raw),
                };
                succeed("MPI_Init", code);
                succeed("MPI_Query_thread", ffi::MPI_Query_thread(&mut raw));
            }
            let index = OSU_THREAD_LEVELS.iter().position(|level| *level == raw);
            (SimpleCommunicator::world(), index, Model::World)
        };
        GRANTED.get_or_init(|| granted.map(|index| ThreadLevel::ALL[index]));
        Self {
            world: Rc::new(world),
            _model,
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        KEPT.take();
        // SAFETY: MPI was started in this way, and a session's communicator has been freed.
        unsafe {
            match self {
                Self::World => succeed("MPI_Finalize", ffi::MPI_Finalize()),
                Self::Session => succeed("MPI_Session_finalize", osu_session_close()),
            }
        }
    }
}
