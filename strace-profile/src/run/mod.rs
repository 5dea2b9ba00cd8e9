//! `run`: one rank under strace.
//!
//! The wrapper starts strace, which starts the [`shim`], which becomes the program. strace writes
//! into a pipe, so that the wrapper notices a full disk and can keep a summary in place of lines.

mod filter;
mod launch;
mod shim;
mod signals;
mod sink;
mod strace;
mod sys;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use osu_model::launcher::Launch;

pub use filter::Filter;
pub use shim::as_shim;

use crate::message::say;
use crate::saved::{Begin, End, FORMAT};
use signals::Relay;
use sink::Sink;
use strace::Strace;

/// How long the program's children may outlive it and still be traced.
const PATIENCE_WITH_CHILDREN: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Options {
    /// The folder for the profiles; ranks and repeats can share it
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Save counts by phase and size in place of every call
    #[arg(long, visible_alias = "summary-only")]
    summary: bool,
    /// Trace only these calls, as in strace -e trace=; the others keep their native speed
    #[arg(long, visible_alias = "syscalls", value_name = "CALLS", value_parser = Filter::parse)]
    filter: Option<Filter>,
    /// Keep the first N bytes of buffers and arguments, which may be secret
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "summary",
          value_parser = clap::value_parser!(u32).range(..=1 << 20))]
    strings: u32,
    /// Ranks with the same ID are one run [default: what the launcher says]
    #[arg(long, value_name = "ID")]
    launch_id: Option<String>,
    /// The strace to use
    #[arg(long, value_name = "PATH", default_value = "strace")]
    strace: PathBuf,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let started = Instant::now();
    let mut relay = Relay::start()?;
    let mut sink = Sink::create(&options.out, &describe(options), options.summary)?;
    let mut strace = Strace::start(options)?;
    let status = follow(&mut strace, &mut relay, &mut sink, options.filter.is_some())?;
    if !strace.program_started() {
        drop(sink);
        if !strace.shim_started() && status.signal().is_none() {
            return Err(strace.why_it_failed(options, status));
        }
        return Ok(relay.leave_as(status));
    }
    if let Some(complaint) = strace.complaint() {
        say("warning", format_args!("strace said: {complaint}"));
    }
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let saved = sink.finish(End {
        exit_code: status.code(),
        signal: status.signal(),
        wall_seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6,
    });
    Ok(if saved || !status.success() {
        relay.leave_as(status)
    } else {
        ExitCode::FAILURE
    })
}

/// Moves the trace and passes signals on until the program has ended, and returns how it did.
fn follow(
    strace: &mut Strace,
    relay: &mut Relay,
    sink: &mut Sink,
    filtered: bool,
) -> Result<ExitStatus> {
    let mut status = None;
    loop {
        let signal = relay.next()?;
        let moved = strace.read(|text| sink.write(text))?;
        if let Some(signal) = signal {
            if signal != libc::SIGCHLD {
                // Launchers follow up with SIGKILL, which leaves no time to save.
                sink.checkpoint();
            }
            relay.pass_on(
                signal,
                strace
                    .program()
                    .filter(|_| strace.program_ended().is_none()),
            );
            if let Some(signal) = relay.asked_to_end().filter(|_| !strace.shim_started()) {
                status = Some(ExitStatus::from_raw(signal));
                strace.kill()?;
            }
            if let Some(own_status) = strace.status()? {
                while strace.read(|text| sink.write(text))? > 0 {}
                return Ok(status.unwrap_or(own_status));
            }
            continue;
        }
        // Without its tracer, a process under a seccomp filter fails every filtered call.
        let may_let_go = status.is_none() && (!filtered || relay.asked_to_end().is_some());
        let mut patience = None;
        if let Some((since, ending)) = strace.program_ended().filter(|_| may_let_go) {
            patience = PATIENCE_WITH_CHILDREN.checked_sub(since.elapsed());
            if patience.is_none() {
                say(
                    "warning",
                    "the program has ended; processes that it left running are traced no further",
                );
                status = Some(ending);
                strace.kill()?;
            }
        }
        strace.wait(
            moved,
            &*relay,
            patience.into_iter().chain(sink.checkpoint_if_due()).min(),
        )?;
    }
}

fn describe(options: &Options) -> Begin {
    let launch = Launch::detect();
    let program = Path::new(&options.command[0]);
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let identity =
        (options.launch_id.clone()).or_else(|| launch::identity(launch.as_ref()?.launcher));
    Begin {
        format: FORMAT,
        launch: identity.as_deref().map(launch::digest),
        launcher: launch.as_ref().map(|launch| launch.launcher.to_owned()),
        rank: launch.as_ref().map_or(0, |launch| launch.rank),
        ranks: launch.as_ref().map_or(Some(1), |launch| launch.size),
        host: nix::unistd::gethostname()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        program: program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        started_unix_us: since_1970.as_micros() as u64,
        filter: options.filter.as_ref().map(Filter::to_string),
        hidden: options
            .filter
            .as_ref()
            .map(Filter::hidden)
            .unwrap_or_default(),
    }
}
