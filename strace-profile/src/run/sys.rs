//! All of the crate's `unsafe` code.

#![allow(unsafe_code)]

use std::io::{self, Read, Write};
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{ForkResult, Pid};

/// Starts an idle copy of this process. For each signal number that it reads from `line`, it
/// writes back whether that signal is pending or arrives within `patience`, which is under a second.
pub fn fork_witness(mut line: UnixStream, patience: Duration) -> io::Result<Pid> {
    // SAFETY: the child makes only system calls, and never allocates, locks, panics or returns.
    // So it needs nothing that another thread may have held at the fork.
    if let ForkResult::Parent { child } = unsafe { nix::unistd::fork() }? {
        return Ok(child);
    }
    // Under its own name, `pkill strace-profile` does not reach it.
    let _ = prctl::set_name(c"signal-witness");
    let mut is_wanted = prctl::set_pdeathsig(Signal::SIGKILL).is_ok();
    let mut signal = [0];
    while is_wanted && line.read_exact(&mut signal).is_ok() {
        let seen = take_signal(signal[0].into(), patience);
        is_wanted = line.write_all(&[seen.into()]).is_ok();
    }
    // SAFETY: `_exit` has no preconditions; it skips the parent's buffers and destructors.
    unsafe { libc::_exit(0) }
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

/// Makes the inherited `stderr` descriptor 2, and keeps it and `pipe` from the next program.
///
/// Nothing is closed before that program starts, so no owner of a descriptor can be left with a
/// stale number. Rust marks all that it opens as close-on-exec, and such descriptors are refused.
pub fn restore_descriptors(stderr: RawFd, pipe: RawFd) -> io::Result<()> {
    for descriptor in [stderr, pipe] {
        // SAFETY: these calls touch no memory, and a wrong number only makes them fail.
        let was_inherited = descriptor > libc::STDERR_FILENO
            && unsafe {
                libc::fcntl(descriptor, libc::F_GETFD) == 0
                    && libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) == 0
            };
        if !was_inherited {
            return Err(io::Error::other(format!(
                "descriptor {descriptor} was not passed on by strace"
            )));
        }
    }
    // SAFETY: descriptor 2 has no owner, and stays open while it is replaced.
    Errno::result(unsafe { libc::dup2(stderr, libc::STDERR_FILENO) })?;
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

/// Takes a blocked `signal` if it is pending or arrives within `patience`.
fn take_signal(signal: i32, patience: Duration) -> bool {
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

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn descriptors_that_this_process_owns_are_refused_and_stay_open() {
        let (mut reader, mut writer) = io::pipe().unwrap();
        for stderr in [writer.as_raw_fd(), libc::STDOUT_FILENO, -1] {
            let error = restore_descriptors(stderr, reader.as_raw_fd()).unwrap_err();
            assert!(
                error
                    .to_string()
                    .starts_with(&format!("descriptor {stderr} "))
            );
        }
        let mut byte = [0];
        writer.write_all(b"x").unwrap();
        reader.read_exact(&mut byte).unwrap();
        assert_eq!(&byte, b"x");
    }
}
