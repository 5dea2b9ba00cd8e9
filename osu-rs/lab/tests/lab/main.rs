//! `osu-lab parse`, `explain`, `compare`, `check`, `report`, `study` and `k8s`, run as a user runs them.

mod across_tools;
mod browser;
mod check;
mod cluster_report;
mod compare;
mod congestion;
mod damage;
mod explain;
mod fabric;
mod frames;
mod gate;
mod imb;
mod k8s;
mod nccl;
mod network;
mod pair_runs;
mod parse;
mod public_data;
mod report;
mod report_reading;
mod study;
mod study_with_mpi;
mod suites;
mod support;
mod tuning;
