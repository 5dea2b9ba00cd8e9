//! Figures and records that would mislead, and results that would be lost, on real MPI.

mod collectives;
mod files;
mod last_rank;
mod libraries;
mod machine;
mod stalls;
#[path = "../support/mod.rs"]
mod support;
mod sweeps;
mod verdicts;
