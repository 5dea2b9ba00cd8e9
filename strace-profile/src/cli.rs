//! The command line.

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use osu_model::manuals::Manual;

use crate::message::{Usage, say};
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
    #[command(flatten)]
    Manual(Manual),
}

/// The `strace-profile` command.
pub fn main() -> ExitCode {
    let result = run::as_shim().unwrap_or_else(|| match Arguments::parse().command {
        Command::Run(options) => run::run(&options),
        Command::Report(options) => report::report(&options).map(|()| ExitCode::SUCCESS),
        Command::Diff(options) => diff::diff(&options).map(|()| ExitCode::SUCCESS),
        Command::Manual(manual) => {
            manual.produce(Arguments::command())?;
            Ok(ExitCode::SUCCESS)
        }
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
