//! Gets each signal to the program exactly once, and ends the wrapper as the program ended.
//!
//! Launchers and terminals signal a whole process group or job step, which reaches the program by
//! itself. `kill` and container runtimes signal the wrapper alone. To tell the two apart, an idle
//! witness process stands in the same group: what it did not receive is passed on.

use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, getpid};

use super::sys;

/// Slurm signals a step's processes one after another.
const WITNESS_PATIENCE: Duration = Duration::from_millis(50);

pub struct Relay {
    signals: SignalFd,
    witness: Pid,
    line_to_witness: UnixStream,
    asked_to_end: Option<i32>,
}

/// Everything but the stops that a terminal sends to a background job.
pub fn blocked() -> SigSet {
    let mut set = SigSet::all();
    set.remove(Signal::SIGTTIN);
    set.remove(Signal::SIGTTOU);
    set
}

impl Relay {
    pub fn start() -> Result<Self> {
        // A parent that ignores SIGCHLD would make the program's status vanish.
        sys::restore_default_action(libc::SIGCHLD);
        blocked().thread_block()?;
        let (line_to_witness, line) = UnixStream::pair()?;
        let witness = sys::fork_witness(line, WITNESS_PATIENCE);
        Ok(Self {
            witness: witness.context("cannot start a process")?,
            signals: SignalFd::with_flags(
                &blocked(),
                SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC,
            )?,
            line_to_witness,
            asked_to_end: None,
        })
    }

    pub fn next(&mut self) -> Result<Option<i32>> {
        Ok(self
            .signals
            .read_signal()?
            .map(|info| info.ssi_signo as i32))
    }

    fn witness_saw(&mut self, signal: i32) -> bool {
        let mut answer = [0];
        let line = &mut self.line_to_witness;
        let asked = line
            .write_all(&[signal as u8])
            .and_then(|()| line.read_exact(&mut answer));
        asked.is_ok() && answer == [1]
    }

    pub fn pass_on(&mut self, signal: i32, program: Option<Pid>) {
        match signal {
            // These are about the wrapper's own children and writes.
            libc::SIGCHLD | libc::SIGPIPE | libc::SIGXFSZ => return,
            libc::SIGHUP | libc::SIGINT | libc::SIGQUIT | libc::SIGTERM => {
                self.asked_to_end = Some(signal)
            }
            _ => {}
        }
        if let (false, Some(program)) = (self.witness_saw(signal), program) {
            // It may have just ended.
            let _ = sys::kill(program, signal);
        }
        if signal == libc::SIGTSTP {
            // A shell takes its terminal back only when its own child stops.
            let _ = sys::kill(getpid(), libc::SIGSTOP);
        }
    }

    /// The last signal of a kind that ends a job, if there was one.
    pub fn asked_to_end(&self) -> Option<i32> {
        self.asked_to_end
    }

    /// Dies of the signal in `status`, or returns its exit code.
    pub fn leave_as(self, status: ExitStatus) -> ExitCode {
        drop(self);
        let Some(signal) = status.signal() else {
            return ExitCode::from(status.code().unwrap_or(1) as u8);
        };
        // A core file of the wrapper would replace the program's.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        sys::restore_default_action(signal);
        let _ = sys::kill(getpid(), signal);
        let _ = match Signal::try_from(signal) {
            Ok(signal) => SigSet::from(signal).thread_unblock(),
            Err(_) => SigSet::empty().thread_set_mask(),
        };
        // A container's first process cannot kill itself.
        ExitCode::from(128 + signal as u8)
    }
}

impl AsFd for Relay {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = sys::kill(self.witness, libc::SIGKILL);
        let _ = waitpid(self.witness, None);
    }
}
