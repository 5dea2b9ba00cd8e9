//! The engine, through latency, bw and allreduce on real MPI.

mod bad_input;
mod buffers;
mod calls;
mod command;
mod faults;
mod formulas;
mod record;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod validation;
