//! `osu-lab`: from benchmark runs to a verdict. Nothing here needs MPI.

mod check;
mod compare;
mod data;
mod error;
mod explain;
mod grid;
mod health;
mod k8s;
mod link_map;
mod load;
mod network;
mod pair_map;
mod parse;
mod prometheus;
mod read;
mod report;
mod soak;
mod stats;
mod study;
mod study_folder;
mod version;
mod words;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use osu_model::manuals::Manual;

/// Parses, compares and plots OSU benchmark results, and runs whole studies.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Turn OSU output, however it was saved, into tidy CSV or JSON
    Parse(parse::Args),
    /// Say whether results are good, and why not, with no baseline
    Explain(explain::Args),
    /// Say whether candidates are worse than a baseline, size by size
    Compare(compare::Args),
    /// Hold results against limits or a baseline, with an exit status
    Check(check::Args),
    /// Write one HTML file with the verdict, the figures and the causes
    Report(report::Args),
    /// Run a study file's launches in random order, and report on them
    Study(study::Args),
    /// Test the rules that `osu tune` wrote against the default, in fresh launches
    Confirm(study::confirm::Args),
    /// Write or run benchmark jobs for Kubernetes
    K8s(Box<k8s::Args>),
    #[command(flatten)]
    Manual(Manual),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Parse(args) => parse::run(args),
            Self::Explain(args) => explain::run(&args),
            Self::Compare(args) => compare::run(args),
            Self::Check(args) => check::run(&args),
            Self::Report(args) => report::run(args),
            Self::Study(args) => study::run(&args),
            Self::Confirm(args) => study::confirm::run(&args),
            Self::K8s(args) => k8s::run(*args),
            Self::Manual(manual) => {
                manual.produce(Cli::command())?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

fn main() -> ExitCode {
    Cli::try_parse().map_or_else(
        |refusal| refusal.exit(),
        |cli| cli.command.run().unwrap_or_else(error::report),
    )
}
