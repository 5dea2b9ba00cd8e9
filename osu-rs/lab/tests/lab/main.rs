//! `osu-lab parse`, `compare`, `report` and `study`, run as a user runs them.

mod compare;
mod parse;
mod public_data;
mod report;
mod study;
mod study_with_mpi;
mod support;
