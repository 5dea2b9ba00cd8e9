//! `osu-lab`: from benchmark runs to a verdict. Nothing here needs MPI.

mod error;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Parses, compares and plots OSU benchmark results, and runs whole studies.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}

fn main() -> ExitCode {
    Cli::try_parse().map_or_else(
        |refusal| refusal.exit(),
        |cli| cli.command.run().unwrap_or_else(error::report),
    )
}
