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

/// How a benchmark calls its operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    Blocking,
    NonBlocking,
    Persistent,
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
    /// What it shares with its other forms: `bcast` for `ibcast` and `bcast_persistent`.
    pub operation: &'static str,
    pub form: Form,
    /// The folder of its program in OMB's tree.
    pub folder: &'static str,
    /// Whether a root does other work than the rest. Otherwise all timed ranks do the same.
    pub is_rooted: bool,
    /// Whether threads do the work, while each rank's main thread sleeps.
    pub is_threaded: bool,
    /// Whether it measures or changes how the processes start, so that no suite can hold it.
    pub needs_own_launch: bool,
    /// Whether its rows sum up classes of links, and are not message sizes.
    pub maps_links: bool,
}

const fn entry(name: &'static str, family: Family, title: &'static str) -> Entry {
    Entry {
        name,
        family,
        title,
        operation: name,
        form: Form::Blocking,
        folder: match family {
            PointToPoint => "pt2pt",
            OneSided => "one-sided",
            Startup => "startup",
            Blocking | NonBlocking | Persistent | Neighborhood | Cluster => "collective",
        },
        is_rooted: false,
        is_threaded: false,
        needs_own_launch: matches!(family, Startup),
        maps_links: false,
    }
}

#[rustfmt::skip]
impl Entry {
    const fn begins(self, operation: &'static str) -> Self { Self { operation, form: Form::NonBlocking, ..self } }
    const fn restarts(self, operation: &'static str) -> Self { Self { operation, form: Form::Persistent, ..self } }
    const fn within(self, folder: &'static str) -> Self { Self { folder, ..self } }
    const fn rooted(self) -> Self { Self { is_rooted: true, ..self } }
    const fn alone(self) -> Self { Self { needs_own_launch: true, ..self } }
    const fn threaded(self) -> Self { Self { is_threaded: true, ..self.alone() } }

    /// Whether OMB has it too.
    pub const fn is_ombs(&self) -> bool { !matches!(self.family, Cluster) }
}

/// The benchmarks of OMB 7.4, and 7.5's `partitioned_latency`.
#[rustfmt::skip]
pub static BENCHMARKS: &[Entry] = &[
    entry("latency", PointToPoint, "MPI Latency Test"),
    entry("multi_lat", PointToPoint, "MPI Multi Latency Test"),
    entry("latency_mt", PointToPoint, "MPI Multi-threaded Latency Test").threaded(),
    entry("latency_mp", PointToPoint, "MPI Multi-process Latency Test").alone(),
    entry("bw", PointToPoint, "MPI Bandwidth Test"),
    entry("bibw", PointToPoint, "MPI Bi-Directional Bandwidth Test"),
    entry("mbw_mr", PointToPoint, "MPI Multiple Bandwidth / Message Rate Test"),
    entry("latency_persistent", PointToPoint, "MPI Latency Persistent Test").restarts("latency").within("pt2pt/persistent"),
    entry("bw_persistent", PointToPoint, "MPI Bandwidth Persistent Test").restarts("bw").within("pt2pt/persistent"),
    entry("bibw_persistent", PointToPoint, "MPI Bi-Directional Bandwidth Persistent Test").restarts("bibw").within("pt2pt/persistent"),
    entry("bw_fan_in", PointToPoint, "MPI Bandwidth Test").within("congestion"),
    entry("bw_fan_out", PointToPoint, "MPI Bandwidth Test").within("congestion"),
    entry("partitioned_latency", PointToPoint, "MPI Partitioned Latency Test"),
    entry("allgather", Blocking, "MPI Allgather Latency Test"),
    entry("allgatherv", Blocking, "MPI Allgatherv Latency Test"),
    entry("allreduce", Blocking, "MPI Allreduce Latency Test"),
    entry("alltoall", Blocking, "MPI All-to-All Personalized Exchange Latency Test"),
    entry("alltoallv", Blocking, "MPI All-to-Allv Personalized Exchange Latency Test"),
    entry("alltoallw", Blocking, "MPI All-to-Allw Personalized Exchange Latency Test"),
    entry("barrier", Blocking, "MPI Barrier Latency Test"),
    entry("bcast", Blocking, "MPI Broadcast Latency Test").rooted(),
    entry("gather", Blocking, "MPI Gather Latency Test").rooted(),
    entry("gatherv", Blocking, "MPI Gatherv Latency Test").rooted(),
    entry("reduce", Blocking, "MPI Reduce Latency Test").rooted(),
    entry("reduce_scatter", Blocking, "MPI Reduce_scatter Latency Test"),
    entry("reduce_scatter_block", Blocking, "MPI Reduce_scatter_block Latency Test"),
    entry("scatter", Blocking, "MPI Scatter Latency Test").rooted(),
    entry("scatterv", Blocking, "MPI Scatterv Latency Test").rooted(),
    entry("iallgather", NonBlocking, "MPI Non-blocking Allgather Latency Test").begins("allgather"),
    entry("iallgatherv", NonBlocking, "MPI Non-blocking Allgatherv Latency Test").begins("allgatherv"),
    entry("iallreduce", NonBlocking, "MPI Non-blocking Allreduce Latency Test").begins("allreduce"),
    entry("ialltoall", NonBlocking, "MPI Non-blocking All-to-All Latency Test").begins("alltoall"),
    entry("ialltoallv", NonBlocking, "MPI Non-blocking All-to-Allv Personalized Exchange Latency Test").begins("alltoallv"),
    entry("ialltoallw", NonBlocking, "MPI Non-blocking All-to-Allw Personalized Exchange Latency Test").begins("alltoallw"),
    entry("ibarrier", NonBlocking, "MPI Non-blocking Barrier Latency Test").begins("barrier"),
    entry("ibcast", NonBlocking, "MPI Non-Blocking Broadcast Latency Test").begins("bcast").rooted(),
    entry("igather", NonBlocking, "MPI Non-blocking Gather Latency Test").begins("gather").rooted(),
    entry("igatherv", NonBlocking, "MPI Non-blocking Gatherv Latency Test").begins("gatherv").rooted(),
    entry("ireduce", NonBlocking, "MPI Non-blocking Reduce Latency Test").begins("reduce").rooted(),
    entry("ireduce_scatter", NonBlocking, "MPI Non-blocking Reduce_scatter Latency Test").begins("reduce_scatter"),
    entry("ireduce_scatter_block", NonBlocking, "MPI Non-blocking Reduce_scatter_block Latency Test").begins("reduce_scatter_block"),
    entry("iscatter", NonBlocking, "MPI Non-blocking Scatter Latency Test").begins("scatter").rooted(),
    entry("iscatterv", NonBlocking, "MPI Non-blocking Scatterv Latency Test").begins("scatterv").rooted(),
    entry("allgather_persistent", Persistent, "MPI Allgather Persistent Latency Test").restarts("allgather"),
    entry("allgatherv_persistent", Persistent, "MPI Allgatherv Persistent Latency Test").restarts("allgatherv"),
    entry("allreduce_persistent", Persistent, "MPI Allreduce Persistent Latency Test").restarts("allreduce"),
    entry("alltoall_persistent", Persistent, "MPI All-to-All Personalized Exchange Persistent Latency Test").restarts("alltoall"),
    entry("alltoallv_persistent", Persistent, "MPI All-to-Allv Personalized Exchange Persistent Latency Test").restarts("alltoallv"),
    entry("alltoallw_persistent", Persistent, "MPI All-to-Allw Personalized Exchange Persistent Latency Test").restarts("alltoallw"),
    entry("barrier_persistent", Persistent, "MPI Barrier Persistent Latency Test").restarts("barrier"),
    entry("bcast_persistent", Persistent, "MPI Broadcast Persistent Latency Test").restarts("bcast").rooted(),
    entry("gather_persistent", Persistent, "MPI Gather Persistent Latency Test").restarts("gather").rooted(),
    entry("gatherv_persistent", Persistent, "MPI Gatherv Persistent Latency Test").restarts("gatherv").rooted(),
    entry("reduce_persistent", Persistent, "MPI Reduce Persistent Latency Test").restarts("reduce").rooted(),
    entry("reduce_scatter_persistent", Persistent, "MPI Reduce_scatter Persistent Latency Test").restarts("reduce_scatter"),
    entry("scatter_persistent", Persistent, "MPI Scatter Persistent Latency Test").restarts("scatter").rooted(),
    entry("scatterv_persistent", Persistent, "MPI Scatterv Persistent Latency Test").restarts("scatterv").rooted(),
    entry("ineighbor_allgather", Neighborhood, "MPI Non-blocking Neighborhood Allgather Latency Test").begins("neighbor_allgather"),
    entry("ineighbor_allgatherv", Neighborhood, "MPI Non-blocking Neighborhood Allgatherv Latency Test").begins("neighbor_allgatherv"),
    entry("ineighbor_alltoall", Neighborhood, "MPI Non-blocking Neighborhood Alltoall Latency Test").begins("neighbor_alltoall"),
    entry("ineighbor_alltoallv", Neighborhood, "MPI Non-blocking Neighborhood Alltoallv Latency Test").begins("neighbor_alltoallv"),
    entry("ineighbor_alltoallw", Neighborhood, "MPI Non-blocking Neighborhood Alltoallw Latency Test").begins("neighbor_alltoallw"),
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
    Entry { maps_links: true, ..entry("link_map", Cluster, "MPI Link Map Test") },
    entry("train_step", Cluster, "MPI Training Step Test"),
    entry("congestion", Cluster, "MPI Congestion Test"),
    entry("tune", Cluster, "MPI Collective Tuning Test"),
];

pub static SUITE: &Entry = &CLUSTER_CHECKS[0];
pub static LINK_MAP: &Entry = &CLUSTER_CHECKS[1];
pub static TRAIN_STEP: &Entry = &CLUSTER_CHECKS[2];
pub static CONGESTION: &Entry = &CLUSTER_CHECKS[3];
pub static TUNE: &Entry = &CLUSTER_CHECKS[4];

/// The setting of a rank sweep's table that says how many of the job's ranks took part.
pub const RANKS_SETTING: &str = "ranks";

/// The comment under the title of a table whose gaps are intended, and so are no lost rows.
pub const THINNED_TABLE: &str = "--budget may leave out sizes.";
/// The same for a table whose sizes follow no progression.
pub const LISTED_TABLE: &str = "The sizes were given as a list.";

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
