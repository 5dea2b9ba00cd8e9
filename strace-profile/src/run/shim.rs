//! The step between strace and the program.
//!
//! strace runs with signals blocked, or a `SIGUSR1` sent to the job would kill it, and with a
//! standard error of its own, so that its failures can be explained. The shim undoes both and then
//! becomes the program. Its own syscalls never reach the profile.

use std::ffi::OsString;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};

use super::sys;
use crate::message::say;

const WORD: &str = "--become-the-program";

/// What strace is to run. The shim takes over `stderr` and closes `pipe`.
pub fn command(stderr: RawFd, pipe: RawFd, program: &[OsString]) -> Result<Vec<OsString>> {
    let own_path = std::env::current_exe()
        .context("cannot find this program's own path; is /proc mounted?")?;
    let mut words = vec![
        own_path.into(),
        WORD.into(),
        stderr.to_string().into(),
        pipe.to_string().into(),
    ];
    words.extend_from_slice(program);
    Ok(words)
}

/// `None` unless this process was started by [`command`].
pub fn as_shim() -> Option<Result<ExitCode>> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == WORD)?;
    let mut descriptor = || words.next()?.to_str()?.parse::<RawFd>().ok();
    let (stderr, pipe) = (descriptor()?, descriptor()?);
    let mut program = Command::new(words.next()?);
    Some(become_program(stderr, pipe, program.args(words)))
}

fn become_program(stderr: RawFd, pipe: RawFd, program: &mut Command) -> Result<ExitCode> {
    sys::restore_descriptors(stderr, pipe)?;
    // Killing the wrapper kills strace, and this carries it on to the program.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    SigSet::empty().thread_set_mask()?;
    let error = program.exec();
    say(
        "error",
        format_args!("cannot run {}: {error}", program.get_program().display()),
    );
    // As a shell does.
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound {
        127
    } else {
        126
    }))
}
