//! An independent Rust port of the OSU MPI Micro-Benchmarks.
//!
//! The product is the programs; this library only holds what they share. Data flows one way:
//! arguments (`cli`), a checked `plan`, a prepared kernel (`benchmarks`), samples (`engine`),
//! record lines, then text (`output`). `job` keeps the ranks together throughout.

mod benchmarks;
mod cli;
/// Reachable for the criterion benchmarks only; not an interface.
#[doc(hidden)]
pub mod data;
mod engine;
mod failure;
mod job;
mod output;
mod plan;
mod sys;

use std::process::ExitCode;

/// The `osu` program.
pub fn main() -> ExitCode {
    cli::run().into()
}

/// The program `osu-<benchmark>`.
pub fn main_as(benchmark: &str) -> ExitCode {
    cli::run_benchmark(benchmark).into()
}
