//! The command line.

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{diff, report, run};

/// Per-rank syscall profiles of MPI programs, by benchmark phase, from the real strace
#[derive(Parser)]
#[command(name = "strace-profile", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Trace one rank: LAUNCHER strace-profile run --out DIR -- PROGRAM ARGS…
    Run(run::Options),
    /// Summarise profiles, strace's own output or its -c tables
    Report(report::Options),
    /// Show what changed between two profiles
    Diff(diff::Options),
}

/// A mistake in the arguments that clap cannot see. It ends in exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Writes a line to standard error in one piece, so that ranks' messages do not mingle.
pub fn say(kind: &str, message: impl fmt::Display) {
    let line = format!(
        "strace-profile: {kind}: {}\n",
        report::printable(&message.to_string())
    );
    // With standard error closed there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// The `strace-profile` command.
pub fn main() -> ExitCode {
    let result = run::as_shim().unwrap_or_else(|| match Arguments::parse().command {
        Command::Run(options) => run::run(&options),
        Command::Report(options) => report::report(&options).map(|()| ExitCode::SUCCESS),
        Command::Diff(options) => diff::diff(&options).map(|()| ExitCode::SUCCESS),
    });
    result.unwrap_or_else(|error| {
        let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if kind == Some(io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        say("error", format_args!("{error:#}"));
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    })
}
