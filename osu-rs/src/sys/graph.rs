//! The communicator of the neighborhood collectives.

use std::ffi::c_int;

use mpi::ffi;

use super::{Comm, succeed};

unsafe extern "C" {
    safe fn osu_unweighted() -> *const c_int;
}

/// The extents that `MPI_Dims_create` gives a grid.
pub fn grid_extents(ranks: u32, dimensions: u32) -> Vec<u32> {
    let mut extents: Vec<c_int> = vec![0; dimensions as usize];
    // SAFETY: the array holds `dimensions` numbers.
    let code =
        unsafe { ffi::MPI_Dims_create(ranks as c_int, dimensions as c_int, extents.as_mut_ptr()) };
    succeed("MPI_Dims_create", code);
    extents.into_iter().map(|extent| extent as u32).collect()
}

/// A distributed graph, with the ranks in their old order.
pub struct Graph {
    pub(super) comm: Comm,
    sources: Vec<u32>,
    destinations: Vec<u32>,
}

impl Graph {
    /// All ranks make it together, and drop it together.
    pub fn new(mut comm: Comm, sources: Vec<u32>, destinations: Vec<u32>) -> Self {
        // SAFETY: each array holds as many ranks as is said, and a rank fits an int.
        let code = unsafe {
            ffi::MPI_Dist_graph_create_adjacent(
                comm.raw,
                sources.len() as c_int,
                sources.as_ptr().cast(),
                osu_unweighted(),
                destinations.len() as c_int,
                destinations.as_ptr().cast(),
                osu_unweighted(),
                ffi::RSMPI_INFO_NULL,
                0,
                &mut comm.raw,
            )
        };
        succeed("MPI_Dist_graph_create_adjacent", code);
        Self {
            comm,
            sources,
            destinations,
        }
    }

    pub fn sources(&self) -> &[u32] {
        &self.sources
    }

    pub fn destinations(&self) -> &[u32] {
        &self.destinations
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the communicator is this graph's own.
        succeed("MPI_Comm_free", unsafe {
            ffi::MPI_Comm_free(&mut self.comm.raw)
        });
    }
}
