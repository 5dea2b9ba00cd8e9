//! All of the crate's `unsafe` code.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{ForkResult, Pid};

/// Runs `body` in a copy of this process, which must have only one thread.
pub fn fork(body: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the wrapper starts no threads, so the child inherits no lock that another holds.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            body();
            // SAFETY: `_exit` has no preconditions; it skips the parent's buffers and destructors.
            unsafe { libc::_exit(0) }
        }
    }
}

/// Makes the command's process start with `blocked` signals, and die when this one does.
pub fn tie_to_parent(command: &mut Command, blocked: SigSet) {
    let prepare = move || {
        blocked.thread_set_mask()?;
        Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)
    };
    // SAFETY: `prepare` makes two async-signal-safe calls and does not allocate.
    unsafe { command.pre_exec(prepare) };
}

/// Moves `stderr` to descriptor 2 and closes `pipe`.
pub fn restore_descriptors(stderr: RawFd, pipe: RawFd) -> io::Result<()> {
    // SAFETY: the descriptors were inherited, so nothing in this process owns them, and a wrong
    // number only makes a call fail.
    unsafe {
        Errno::result(libc::dup2(stderr, libc::STDERR_FILENO))?;
        libc::close(stderr);
        libc::close(pipe);
    }
    Ok(())
}

// The rest take signals by number, because nix has no names for the real-time ones.

pub fn kill(process: Pid, signal: i32) -> nix::Result<()> {
    // SAFETY: `kill` touches no memory of this process.
    Errno::result(unsafe { libc::kill(process.as_raw(), signal) }).map(drop)
}

pub fn restore_default_action(signal: i32) {
    // SAFETY: the default action runs no code in this process.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Takes a blocked `signal` if it is pending or arrives within `patience`, which is under a second.
pub fn take_signal(signal: i32, patience: Duration) -> bool {
    let mut set = *SigSet::empty().as_ref();
    let timeout = libc::timespec {
        tv_sec: 0,
        tv_nsec: patience.subsec_nanos() as _,
    };
    // SAFETY: both pointers are to initialised locals, and the place for details may be null.
    unsafe {
        libc::sigaddset(&mut set, signal);
        libc::sigtimedwait(&set, std::ptr::null_mut(), &timeout) == signal
    }
}
