//! The data that the osu-rs tools share. Nothing here needs MPI.

pub mod catalog;
pub mod cause;
pub mod completeness;
pub mod files;
pub mod host_list;
pub mod known_fault;
pub mod launcher;
pub mod library;
pub mod links;
pub mod manuals;
pub mod metric;
pub mod peer;
pub mod phase;
pub mod record;
pub mod rules;
pub mod stats;
pub mod tidy;
pub mod tuning;
pub mod units;
pub mod words;
