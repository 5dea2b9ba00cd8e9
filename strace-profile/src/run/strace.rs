//! The strace process and the pipe from it.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use osu_model::phase::MARKS_VARIABLE;

use super::{Options, shim, signals, sys};
use crate::message::Usage;
use crate::trace::line::{self, Ending};

/// Pipes count against a limit for each user, 64 MiB by default, which all ranks of a node share.
const PIPE_BYTES: usize = 256 << 10;
/// More than strace can write in a millisecond.
const BYTES_PER_MILLISECOND: usize = 24 << 10;
/// A summary needs only these calls' arguments; decoding the others would waste time.
const UNDECODED: &str =
    "raw=!?open,?creat,?openat,?openat2,?access,?faccessat,?faccessat2,?clone,?clone3,?fork,?vfork";

pub struct Strace {
    child: Child,
    pipe: PipeReader,
    /// Held open so that the pipe never reports an end before strace has opened it.
    _inlet: PipeWriter,
    buffer: Vec<u8>,
    stderr: File,
    /// Text from before the program's `execve`.
    prelude: Vec<u8>,
    pid: Option<Pid>,
    program_started: bool,
    program_ended: Option<(Instant, ExitStatus)>,
}

fn arguments(options: &Options) -> Vec<String> {
    let mut words = vec!["-f", "-T"];
    words.extend(match options.summary {
        true => &["-a1", "-e", UNDECODED][..],
        false => &["-ttt"],
    });
    let mut words: Vec<String> = words.into_iter().map(str::to_owned).collect();
    words.push(format!("-s{}", options.strings));
    if let Some(filter) = &options.filter {
        words.extend([
            "--seccomp-bpf".to_owned(),
            "-e".to_owned(),
            filter.expression(),
        ]);
    }
    words
}

impl Strace {
    pub fn start(options: &Options) -> Result<Self> {
        let (pipe, inlet) = io::pipe()?;
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        fcntl(&inlet, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let capacity = fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32))
            .or_else(|_| fcntl(&pipe, FcntlArg::F_GETPIPE_SZ))?;
        let stderr = File::from(memfd_create(c"strace-errors", MFdFlags::MFD_CLOEXEC)?);
        let program_stderr = nix::unistd::dup(io::stderr())?;

        let mut command = Command::new(&options.strace);
        command
            .args(arguments(options))
            .args(["-o", &format!("/proc/self/fd/{}", inlet.as_raw_fd()), "--"])
            .args(shim::command(
                program_stderr.as_raw_fd(),
                inlet.as_raw_fd(),
                &options.command,
            )?)
            .env(MARKS_VARIABLE, "1")
            .stderr(stderr.try_clone()?);
        sys::tie_to_parent(&mut command, signals::blocked());
        let strace = options.strace.display();
        let child = command.spawn().map_err(|error| {
            anyhow!("cannot run {strace}: {error}; install strace on every node or in the image (apt-get install strace, dnf install strace), or give its path with --strace")
        })?;
        Ok(Self {
            child,
            pipe,
            _inlet: inlet,
            buffer: vec![0; capacity as usize],
            stderr,
            prelude: Vec::new(),
            pid: None,
            program_started: false,
            program_ended: None,
        })
    }

    /// Empties the pipe once, gives `keep` what belongs to the program, and returns the bytes read.
    pub fn read(&mut self, mut keep: impl FnMut(&[u8])) -> Result<usize> {
        let length = match self.pipe.read(&mut self.buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(0),
            result => result.context("cannot read from strace")?,
        };
        // strace writes such a line in one piece, and the pipe was emptied, so it is not split.
        let text = &self.buffer[..length];
        for at in memchr::memmem::find_iter(text, b" +++\n") {
            let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
            if let Some(status) = self.pid.and_then(|pid| exit_of(pid, &text[start..at])) {
                self.program_ended.get_or_insert((Instant::now(), status));
            }
        }
        if self.program_started {
            keep(&self.buffer[..length]);
            return Ok(length);
        }
        self.prelude.extend_from_slice(&self.buffer[..length]);
        while let Some(end) = memchr::memchr(b'\n', &self.prelude) {
            match (successful_execve(&self.prelude[..end]), self.pid) {
                (Some(pid), None) => self.pid = Some(pid),
                (Some(pid), Some(shim)) if pid == shim => {
                    self.program_started = true;
                    keep(&std::mem::take(&mut self.prelude));
                    break;
                }
                _ => {}
            }
            self.prelude.drain(..=end);
        }
        Ok(length)
    }

    /// Sleeps until there is work, or for `limit`. A wrapper woken by every line would take the
    /// rank's core from it, so while lines flow it lets the pipe fill.
    pub fn wait(
        &self,
        last_read: usize,
        signals: impl AsFd,
        limit: Option<Duration>,
    ) -> Result<()> {
        let mut sources =
            [signals.as_fd(), self.pipe.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let nap = Duration::from_millis((self.buffer.len() / BYTES_PER_MILLISECOND) as u64);
        let (sources, limit) = match last_read {
            0 => (&mut sources[..], limit),
            _ if last_read > self.buffer.len() / 2 => return Ok(()),
            _ => (&mut sources[..1], Some(nap)),
        };
        // Rounded up, since the timeout is in whole milliseconds.
        let limit = limit.map(|limit| limit + Duration::from_micros(999));
        poll(
            sources,
            limit.map_or(Ok(PollTimeout::NONE), PollTimeout::try_from)?,
        )?;
        Ok(())
    }

    pub fn shim_started(&self) -> bool {
        self.pid.is_some()
    }

    pub fn program_started(&self) -> bool {
        self.program_started
    }

    /// The process that is, or is about to become, the program.
    pub fn program(&self) -> Option<Pid> {
        self.pid
    }

    /// When and how the program ended. strace itself stays until the program's children end too.
    pub fn program_ended(&self) -> Option<(Instant, ExitStatus)> {
        self.program_ended
    }

    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.child.kill()
    }

    /// The start of what strace wrote to its standard error, as one line.
    pub fn complaint(&self) -> Option<String> {
        let mut text = [0; 1000];
        let length = self.stderr.read_at(&mut text, 0).ok()?;
        let text = String::from_utf8_lossy(&text[..length]);
        let lines: Vec<&str> = (text.lines())
            .filter(|line| !line.starts_with("Try '"))
            .map(|line| {
                line.split_once("strace: ")
                    .map_or(line, |(_, message)| message)
            })
            .collect();
        (!lines.is_empty()).then(|| lines.join("; "))
    }

    pub fn why_it_failed(&self, options: &Options, status: ExitStatus) -> anyhow::Error {
        let said = self
            .complaint()
            .unwrap_or_else(|| format!("it said nothing, and its {status}"));
        let mentions = |words: &[&str]| words.iter().any(|word| said.contains(word));
        // Older ones take the `?` that marks a call as optional for a part of its name.
        if mentions(&["invalid system call '?open'"]) && options.summary {
            anyhow!("strace could not start ({said}); --summary needs strace 4.17 or later")
        } else if mentions(&["invalid system call", "regcomp", "incorrect personality"]) {
            Usage(format!("--filter: {said}")).into()
        } else if mentions(&["PTRACE_", "ptrace("]) {
            anyhow!(
                "ptrace is denied here, so strace cannot work ({said}). In a container, add the SYS_PTRACE capability or use a seccomp profile that allows ptrace; on a host, set kernel.yama.ptrace_scope to 0 or 1. A program that is already traced cannot be traced again"
            )
        } else if mentions(&["--seccomp-bpf", "invalid option"]) {
            anyhow!("strace could not start ({said}); --filter needs strace 5.3 or later")
        } else {
            anyhow!("strace traced nothing: {said}")
        }
    }
}

fn successful_execve(text: &[u8]) -> Option<Pid> {
    let (leader, rest) = line::leader(text);
    let returned = matches!(line::ending(rest)?, Ending::Returned(end) if end.value == b"0");
    (returned && leader.thread > 0 && rest.starts_with(b"execve("))
        .then(|| Pid::from_raw(leader.thread as i32))
}

/// Reads `PID +++ exited with 3` or `PID +++ killed by SIGTERM`.
fn exit_of(pid: Pid, text: &[u8]) -> Option<ExitStatus> {
    let (leader, rest) = line::leader(text);
    let words: Vec<&str> = std::str::from_utf8(rest).ok()?.split(' ').collect();
    let raw = match words[..] {
        _ if i64::from(leader.thread) != i64::from(pid.as_raw()) => return None,
        ["+++", "exited", "with", code] => i32::from(code.parse::<u8>().ok()?) << 8,
        ["+++", "killed", "by", signal, ..] => signal.parse::<Signal>().ok()? as i32,
        _ => return None,
    };
    Some(ExitStatus::from_raw(raw))
}
