//! The suite, soak runs, the link map, congestion, the training step and GPU buffers, on real MPI.

mod budget;
mod congestion;
mod gpu;
mod link_map;
mod scale;
mod soak;
mod suite;
#[path = "../support/mod.rs"]
mod support;
mod train_step;
mod tune;
