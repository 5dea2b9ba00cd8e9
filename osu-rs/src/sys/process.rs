//! The clock, forks, and ways to end a rank.

use std::ffi::c_int;
use std::time::Duration;

use mpi::environment::{is_finalized, is_initialized};
use mpi::ffi;
use mpi::topology::{Communicator, SimpleCommunicator};

unsafe extern "C" {
    static osu_stdout_was_closed: c_int;
}

/// `MPI_Wtime`, in seconds.
#[inline(always)]
pub fn now() -> f64 {
    // SAFETY: the call takes no arguments and touches no memory of ours.
    unsafe { ffi::MPI_Wtime() }
}

/// The CPU time that this thread has used, in the kernel too.
pub fn thread_cpu_time() -> Duration {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the call writes one `timespec`, of which zeroes are a valid one too.
    let (code, time) = unsafe {
        let code = libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, time.as_mut_ptr());
        (code, time.assume_init())
    };
    assert!(code == 0, "the thread's CPU time cannot be read");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Whether the process was started with standard output closed.
pub fn stdout_was_closed() -> bool {
    // SAFETY: written once, before `main`.
    unsafe { osu_stdout_was_closed != 0 }
}

/// Ends every rank of the job.
pub fn abort_job(status: u8) -> ! {
    if is_initialized() && !is_finalized() {
        SimpleCommunicator::world().abort(status.into());
    }
    exit_now(status)
}

/// Asks a launcher that speaks PMI to end the job, for a rank that cannot start MPI. Hydra takes
/// no notice of a rank that only exits, and the others would wait for it for ever.
pub fn abort_launch() {
    let socket = std::env::var("PMI_FD").ok();
    let Some(socket) = socket.and_then(|number| number.parse().ok()) else {
        return;
    };
    for request in [
        "cmd=init pmi_version=1 pmi_subversion=1\n",
        "cmd=abort exitcode=1\n",
    ] {
        // The launcher has then passed on this rank's message, and taken the last request.
        std::thread::sleep(Duration::from_millis(100));
        // SAFETY: the call reads only the request, and fails if the number is no socket's.
        unsafe {
            libc::send(
                socket,
                request.as_ptr().cast(),
                request.len(),
                libc::MSG_NOSIGNAL,
            )
        };
    }
    std::thread::sleep(Duration::from_millis(100));
}

/// Ends this process without exit handlers, which could wait on an MPI call in another thread.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}

/// Whether this process was started with `signal` ignored.
pub fn is_ignored(signal: c_int) -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only writes the old one, and zeroes are a valid one too.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// A forked copy of this process that only sleeps. Dropping it ends it.
pub struct Sleeper(libc::pid_t);

impl Sleeper {
    pub fn fork(seconds: u32) -> std::io::Result<Self> {
        // SAFETY: the child makes only calls that are safe after a fork in a threaded process.
        unsafe {
            match libc::fork() {
                -1 => Err(std::io::Error::last_os_error()),
                0 => {
                    libc::sleep(seconds);
                    libc::_exit(0)
                }
                child => Ok(Self(child)),
            }
        }
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        // SAFETY: the calls touch no memory. A child that the first finds running is still ours.
        unsafe {
            if libc::waitpid(self.0, std::ptr::null_mut(), libc::WNOHANG) == 0 {
                libc::kill(self.0, libc::SIGKILL);
                libc::waitpid(self.0, std::ptr::null_mut(), 0);
            }
        }
    }
}
