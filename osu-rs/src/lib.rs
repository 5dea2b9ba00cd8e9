//! An independent Rust port of the OSU MPI Micro-Benchmarks.
//!
//! The product is the programs; this library only holds what they share. Each module uses only
//! those after it: `cli`, `doctor`, `job`, `plan`, `benchmarks`, `output`, `engine`, `sheet`,
//! `options`, `ranks`, `sys`, `data`, `failure`. `docs/architecture.md` says what each is for.

mod benchmarks;
mod cli;
/// Reachable for the criterion benchmarks only; not an interface.
#[doc(hidden)]
pub mod data;
mod doctor;
mod engine;
mod failure;
mod job;
mod options;
mod output;
mod plan;
mod ranks;
mod sheet;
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
