//! Each cause of a slow run is really created, under a real MPI launcher, and must be named.

mod cgroup;
mod facts;
mod job;
mod placement;
mod stalls;
