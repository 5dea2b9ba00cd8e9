//! The data that the osu-rs tools share. Nothing here needs MPI.

pub mod catalog;
pub mod launcher;
pub mod links;
pub mod metric;
pub mod phase;
pub mod record;
pub mod tidy;
