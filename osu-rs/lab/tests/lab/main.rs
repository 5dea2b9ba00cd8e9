//! `osu-lab parse`, `compare`, `report`, `study` and `k8s`, run as a user runs them.

mod check;
mod cluster_report;
mod compare;
mod k8s;
mod parse;
mod public_data;
mod report;
mod study;
mod study_with_mpi;
mod support;
