//! `osu-lab`: from benchmark runs to a verdict. Nothing here needs MPI.

mod error;
mod k8s;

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
enum Command {
    /// Write or run benchmark jobs for Kubernetes
    K8s(k8s::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::K8s(args) => k8s::run(args),
        }
    }
}

fn main() -> ExitCode {
    Cli::try_parse().map_or_else(
        |refusal| refusal.exit(),
        |cli| cli.command.run().unwrap_or_else(error::report),
    )
}
