//! Each cause of a slow run is really created, under a real MPI launcher, and must be named.

mod cgroup;
mod facts;
mod network;
mod placement;
mod scene;
mod stalls;
#[path = "../support/mod.rs"]
mod support;
