//! The names and titles of the OSU MPI benchmarks.

use Family::{
    Blocking, Cluster, Neighborhood, NonBlocking, OneSided, Persistent, PointToPoint, Startup,
};

/// The kind of MPI operation that a benchmark measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    PointToPoint,
    /// Blocking collectives.
    Blocking,
    /// Non-blocking collectives.
    NonBlocking,
    /// Persistent collectives.
    Persistent,
    /// Neighborhood collectives, blocking or not.
    Neighborhood,
    OneSided,
    Startup,
    /// The checks that osu-rs adds to OMB's benchmarks.
    Cluster,
}

/// One OSU benchmark.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The short name, as in `osu_<name>`.
    pub name: &'static str,
    pub family: Family,
    /// What stands between `# OSU ` and the version in the title line.
    pub title: &'static str,
}

const fn entry(name: &'static str, family: Family, title: &'static str) -> Entry {
    Entry {
        name,
        family,
        title,
    }
}

/// The benchmarks of OMB 7.4, and 7.5's `partitioned_latency`.
#[rustfmt::skip]
pub static BENCHMARKS: &[Entry] = &[
    entry("latency", PointToPoint, "MPI Latency Test"),
    entry("multi_lat", PointToPoint, "MPI Multi Latency Test"),
    entry("latency_mt", PointToPoint, "MPI Multi-threaded Latency Test"),
    entry("latency_mp", PointToPoint, "MPI Multi-process Latency Test"),
    entry("bw", PointToPoint, "MPI Bandwidth Test"),
    entry("bibw", PointToPoint, "MPI Bi-Directional Bandwidth Test"),
    entry("mbw_mr", PointToPoint, "MPI Multiple Bandwidth / Message Rate Test"),
    entry("latency_persistent", PointToPoint, "MPI Latency Persistent Test"),
    entry("bw_persistent", PointToPoint, "MPI Bandwidth Persistent Test"),
    entry("bibw_persistent", PointToPoint, "MPI Bi-Directional Bandwidth Persistent Test"),
    entry("bw_fan_in", PointToPoint, "MPI Bandwidth Test"),
    entry("bw_fan_out", PointToPoint, "MPI Bandwidth Test"),
    entry("partitioned_latency", PointToPoint, "MPI Partitioned Latency Test"),
    entry("allgather", Blocking, "MPI Allgather Latency Test"),
    entry("allgatherv", Blocking, "MPI Allgatherv Latency Test"),
    entry("allreduce", Blocking, "MPI Allreduce Latency Test"),
    entry("alltoall", Blocking, "MPI All-to-All Personalized Exchange Latency Test"),
    entry("alltoallv", Blocking, "MPI All-to-Allv Personalized Exchange Latency Test"),
    entry("alltoallw", Blocking, "MPI All-to-Allw Personalized Exchange Latency Test"),
    entry("barrier", Blocking, "MPI Barrier Latency Test"),
    entry("bcast", Blocking, "MPI Broadcast Latency Test"),
    entry("gather", Blocking, "MPI Gather Latency Test"),
    entry("gatherv", Blocking, "MPI Gatherv Latency Test"),
    entry("reduce", Blocking, "MPI Reduce Latency Test"),
    entry("reduce_scatter", Blocking, "MPI Reduce_scatter Latency Test"),
    entry("reduce_scatter_block", Blocking, "MPI Reduce_scatter_block Latency Test"),
    entry("scatter", Blocking, "MPI Scatter Latency Test"),
    entry("scatterv", Blocking, "MPI Scatterv Latency Test"),
    entry("iallgather", NonBlocking, "MPI Non-blocking Allgather Latency Test"),
    entry("iallgatherv", NonBlocking, "MPI Non-blocking Allgatherv Latency Test"),
    entry("iallreduce", NonBlocking, "MPI Non-blocking Allreduce Latency Test"),
    entry("ialltoall", NonBlocking, "MPI Non-blocking All-to-All Latency Test"),
    entry("ialltoallv", NonBlocking, "MPI Non-blocking All-to-Allv Personalized Exchange Latency Test"),
    entry("ialltoallw", NonBlocking, "MPI Non-blocking All-to-Allw Personalized Exchange Latency Test"),
    entry("ibarrier", NonBlocking, "MPI Non-blocking Barrier Latency Test"),
    entry("ibcast", NonBlocking, "MPI Non-Blocking Broadcast Latency Test"),
    entry("igather", NonBlocking, "MPI Non-blocking Gather Latency Test"),
    entry("igatherv", NonBlocking, "MPI Non-blocking Gatherv Latency Test"),
    entry("ireduce", NonBlocking, "MPI Non-blocking Reduce Latency Test"),
    entry("ireduce_scatter", NonBlocking, "MPI Non-blocking Reduce_scatter Latency Test"),
    entry("ireduce_scatter_block", NonBlocking, "MPI Non-blocking Reduce_scatter_block Latency Test"),
    entry("iscatter", NonBlocking, "MPI Non-blocking Scatter Latency Test"),
    entry("iscatterv", NonBlocking, "MPI Non-blocking Scatterv Latency Test"),
    entry("allgather_persistent", Persistent, "MPI Allgather Persistent Latency Test"),
    entry("allgatherv_persistent", Persistent, "MPI Allgatherv Persistent Latency Test"),
    entry("allreduce_persistent", Persistent, "MPI Allreduce Persistent Latency Test"),
    entry("alltoall_persistent", Persistent, "MPI All-to-All Personalized Exchange Persistent Latency Test"),
    entry("alltoallv_persistent", Persistent, "MPI All-to-Allv Personalized Exchange Persistent Latency Test"),
    entry("alltoallw_persistent", Persistent, "MPI All-to-Allw Personalized Exchange Persistent Latency Test"),
    entry("barrier_persistent", Persistent, "MPI Barrier Persistent Latency Test"),
    entry("bcast_persistent", Persistent, "MPI Broadcast Persistent Latency Test"),
    entry("gather_persistent", Persistent, "MPI Gather Persistent Latency Test"),
    entry("gatherv_persistent", Persistent, "MPI Gatherv Persistent Latency Test"),
    entry("reduce_persistent", Persistent, "MPI Reduce Persistent Latency Test"),
    entry("reduce_scatter_persistent", Persistent, "MPI Reduce_scatter Persistent Latency Test"),
    entry("scatter_persistent", Persistent, "MPI Scatter Persistent Latency Test"),
    entry("scatterv_persistent", Persistent, "MPI Scatterv Persistent Latency Test"),
    entry("ineighbor_allgather", Neighborhood, "MPI Non-blocking Neighborhood Allgather Latency Test"),
    entry("ineighbor_allgatherv", Neighborhood, "MPI Non-blocking Neighborhood Allgatherv Latency Test"),
    entry("ineighbor_alltoall", Neighborhood, "MPI Non-blocking Neighborhood Alltoall Latency Test"),
    entry("ineighbor_alltoallv", Neighborhood, "MPI Non-blocking Neighborhood Alltoallv Latency Test"),
    entry("ineighbor_alltoallw", Neighborhood, "MPI Non-blocking Neighborhood Alltoallw Latency Test"),
    entry("neighbor_allgather", Neighborhood, "MPI Neighborhood Allgather Latency Test"),
    entry("neighbor_allgatherv", Neighborhood, "MPI Neighborhood Allgatherv Latency Test"),
    entry("neighbor_alltoall", Neighborhood, "MPI Neighborhood Alltoall Latency Test"),
    entry("neighbor_alltoallv", Neighborhood, "MPI Neighborhood All-to-Allv Latency Test"),
    entry("neighbor_alltoallw", Neighborhood, "MPI Neighborhood All-to-Allw Latency Test"),
    entry("put_latency", OneSided, "MPI_Put Latency Test"),
    entry("get_latency", OneSided, "MPI_Get latency Test"),
    entry("acc_latency", OneSided, "MPI_Accumulate latency Test"),
    entry("get_acc_latency", OneSided, "MPI_Get_accumulate latency Test"),
    entry("fop_latency", OneSided, "MPI_Fetch_and_op latency Test"),
    entry("cas_latency", OneSided, "MPI_Compare_and_swap latency Test"),
    entry("put_bw", OneSided, "MPI_Put Bandwidth Test"),
    entry("get_bw", OneSided, "MPI_Get Bandwidth Test"),
    entry("put_bibw", OneSided, "MPI_Put Bi-directional Bandwidth Test"),
    entry("hello", Startup, "MPI Hello World Test"),
    entry("init", Startup, "MPI Init Test"),
];

/// The jobs of `osu` that OMB does not have.
#[rustfmt::skip]
pub static CLUSTER_CHECKS: &[Entry] = &[
    entry("suite", Cluster, "MPI Suite Test"),
    entry("link_map", Cluster, "MPI Link Map Test"),
    entry("train_step", Cluster, "MPI Training Step Test"),
];

/// The short name in any spelling: `osu-mbw-mr`, `osu_mbw_mr` and `mbw-mr` all give `mbw_mr`.
pub fn short_name(spelling: &str) -> String {
    let name = spelling.replace('-', "_");
    name.strip_prefix("osu_").unwrap_or(&name).to_owned()
}

/// Looks a benchmark or a cluster check up by any spelling of its name.
pub fn find(spelling: &str) -> Option<&'static Entry> {
    let name = short_name(spelling);
    let mut entries = BENCHMARKS.iter().chain(CLUSTER_CHECKS);
    entries.find(|entry| entry.name == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_finds_the_benchmark() {
        for spelling in ["mbw_mr", "mbw-mr", "osu-mbw-mr", "osu_mbw_mr", "osu-mbw_mr"] {
            assert_eq!(find(spelling).map(|entry| entry.name), Some("mbw_mr"));
        }
        assert_eq!(find("osu"), None);
    }

    #[test]
    fn names_are_unique() {
        let names: std::collections::HashSet<_> = BENCHMARKS.iter().map(|b| b.name).collect();
        assert_eq!((names.len(), BENCHMARKS.len()), (78, 78));
    }
}
