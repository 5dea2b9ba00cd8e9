//! The benchmark programs whose logs `osu-lab` reads, and where they measure what OMB does.
//!
//! ```
//! use osu_model::peer::{self, Tool};
//!
//! assert_eq!(Tool::of("nccl_all_gather"), Tool::NcclTests);
//! let counterpart = peer::counterparts("nccl_all_gather").next().unwrap();
//! assert_eq!(counterpart.omb, "allgather");
//! // nccl-tests states what all 8 ranks gather, and OMB what one rank gives.
//! assert_eq!(counterpart.omb_size(8192, Some(8)), Some(1024));
//! ```

use Size::{Block, Same, Total};

use crate::{catalog, metric};

/// A family of benchmark programs. The results of two tools are never pooled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Tool {
    /// C OMB and osu-rs.
    Omb,
    OmbPy,
    NcclTests,
    RcclTests,
    Imb,
}

/// What stands for a benchmark's own name where the log does not state it.
const UNNAMED: &str = "unknown";

/// The passes of nccl-tests and rccl-tests.
pub const OUT_OF_PLACE: &str = "out-of-place";
pub const IN_PLACE: &str = "in-place";

impl Tool {
    pub const ALL: &[Self] = &[
        Self::Omb,
        Self::OmbPy,
        Self::NcclTests,
        Self::RcclTests,
        Self::Imb,
    ];

    fn facts(self) -> (&'static str, &'static str) {
        match self {
            Self::Omb => ("OMB", ""),
            Self::OmbPy => ("OMB-Py", "omb_py_"),
            Self::NcclTests => ("nccl-tests", "nccl_"),
            Self::RcclTests => ("rccl-tests", "rccl_"),
            Self::Imb => ("IMB", "imb_"),
        }
    }

    /// As people write it, such as `nccl-tests`.
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    /// How the names of its benchmarks start. OMB's have no prefix.
    pub fn prefix(self) -> &'static str {
        self.facts().1
    }

    /// The tool that a benchmark such as `imb_pingpong` belongs to.
    pub fn of(benchmark: &str) -> Self {
        let has_it = |tool: &Self| benchmark.starts_with(tool.prefix());
        Self::ALL.iter().copied().rfind(has_it).unwrap_or(Self::Omb)
    }

    /// Our name for what the tool calls `own_name`: IMB's `Multi-PingPong` is `imb_multi_pingpong`.
    pub fn benchmark(self, own_name: &str) -> String {
        self.prefix().to_owned() + &own_name.to_lowercase().replace('-', "_")
    }

    /// Our name for a table of this tool whose log does not say what it measured.
    pub fn unnamed(self) -> String {
        self.benchmark(UNNAMED)
    }

    /// Its benchmark that measures what OMB's `omb` does on so many ranks.
    pub fn equivalent(self, omb: &str, ranks: u32) -> Option<(String, Counterpart)> {
        let own_names = NCCL.iter().chain(IMB).map(|(own, _)| *own).chain([omb]);
        own_names.map(|own| self.benchmark(own)).find_map(|name| {
            let fits = |found: &Counterpart| {
                found.omb == omb && found.only_ranks.is_none_or(|only| only == ranks)
            };
            let counterpart = counterparts(&name).find(fits)?;
            Some((name, counterpart))
        })
    }
}

/// A benchmark's name without its tool's prefix.
pub fn own_name(benchmark: &str) -> &str {
    &benchmark[Tool::of(benchmark).prefix().len()..]
}

/// Whether `benchmark` is a tool's [`Tool::unnamed`]. Two such tables may measure different things.
pub fn is_unnamed(benchmark: &str) -> bool {
    own_name(benchmark) == UNNAMED
}

/// How a tool's message size relates to OMB's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Size {
    Same,
    /// It is the total over the ranks, where OMB's is one block.
    Total,
    /// It is one block, where OMB's is the total over the ranks.
    Block,
}

/// The OMB benchmark that measures the same thing as another tool's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterpart {
    /// A name in the [`catalog`].
    pub omb: &'static str,
    /// The figure that means the same in both.
    pub metric: &'static str,
    pub size: Size,
    /// The only rank count at which the two do the same.
    pub only_ranks: Option<u32>,
}

impl Counterpart {
    /// The size under which OMB lists the same transfer. It is `None` if that takes a rank count
    /// that is unknown, or that does not divide `size`.
    pub fn omb_size(&self, size: u64, ranks: Option<u32>) -> Option<u64> {
        let ranks = ranks.map(u64::from);
        match self.size {
            Same => Some(size),
            Total => ranks.and_then(|ranks| (size.checked_rem(ranks)? == 0).then(|| size / ranks)),
            Block => size.checked_mul(ranks?),
        }
    }
}

const fn time(omb: &'static str, size: Size) -> Counterpart {
    Counterpart {
        omb,
        metric: metric::LATENCY,
        size,
        only_ranks: None,
    }
}

const fn rate(omb: &'static str, only_ranks: Option<u32>) -> Counterpart {
    Counterpart {
        metric: metric::BANDWIDTH,
        only_ranks,
        ..time(omb, Same)
    }
}

/// The collectives of nccl-tests and rccl-tests, which print the larger of a rank's two buffers.
/// OMB has nothing like `sendrecv`, which is a ring, or `hypercube`, and its `alltoallv` has equal
/// blocks.
static NCCL: &[(&str, Counterpart)] = &[
    ("all_gather", time("allgather", Total)),
    ("all_reduce", time("allreduce", Same)),
    ("alltoall", time("alltoall", Total)),
    ("broadcast", time("bcast", Same)),
    ("gather", time("gather", Total)),
    ("reduce", time("reduce", Same)),
    ("reduce_scatter", time("reduce_scatter", Same)),
    ("scatter", time("scatter", Total)),
];

/// Left out are `Reduce_scatter`, whose size was the total and has been one block since 2019; multi
/// mode, which pairs other ranks than `multi_lat`; IMB-NBC, which defines overlap in another way;
/// and IMB-RMA, whose synchronization depends on its mode.
static IMB: &[(&str, Counterpart)] = &[
    ("pingpong", time("latency", Same)),
    ("pingpongspecificsource", time("latency", Same)),
    // Both keep a window of messages in flight, and add up all pairs.
    ("uniband", rate("bw", Some(2))),
    ("uniband", rate("mbw_mr", None)),
    ("biband", rate("bibw", Some(2))),
    ("allgather", time("allgather", Same)),
    ("allgatherv", time("allgatherv", Same)),
    ("allreduce", time("allreduce", Same)),
    ("alltoall", time("alltoall", Same)),
    ("alltoallv", time("alltoallv", Same)),
    ("barrier", time("barrier", Same)),
    ("bcast", time("bcast", Same)),
    ("gather", time("gather", Same)),
    ("gatherv", time("gatherv", Same)),
    ("reduce", time("reduce", Same)),
    ("reduce_scatter_block", time("reduce_scatter_block", Block)),
    ("scatter", time("scatter", Same)),
    ("scatterv", time("scatterv", Same)),
];

/// OMB-Py keeps OMB's names and sizes.
fn namesake(name: &str) -> Option<Counterpart> {
    let name = catalog::find(name)?.name;
    Some(match name {
        "bw" | "bibw" | "mbw_mr" => rate(name, None),
        _ => time(name, Same),
    })
}

/// The OMB benchmarks that measure what another tool's `benchmark` does, the closest first.
pub fn counterparts(benchmark: &str) -> impl Iterator<Item = Counterpart> {
    let name = own_name(benchmark);
    let (table, namesake) = match Tool::of(benchmark) {
        Tool::Omb => (&[][..], None),
        Tool::OmbPy => (&[][..], namesake(name)),
        Tool::NcclTests | Tool::RcclTests => (NCCL, None),
        Tool::Imb => (IMB, None),
    };
    let listed = table.iter().filter(move |(own, _)| *own == name);
    listed.map(|&(_, counterpart)| counterpart).chain(namesake)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_its_tool() {
        for &tool in Tool::ALL {
            assert_eq!(Tool::of(&tool.benchmark("Multi-PingPong")), tool);
            assert!(is_unnamed(&tool.unnamed()));
            assert_eq!(counterparts(&tool.unnamed()).next(), None);
        }
        let mut ours = catalog::BENCHMARKS.iter().chain(catalog::CLUSTER_CHECKS);
        assert!(ours.all(|entry| Tool::of(entry.name) == Tool::Omb));
    }

    #[test]
    fn every_counterpart_is_in_the_catalog() {
        for (own, counterpart) in NCCL.iter().chain(IMB) {
            assert!(catalog::find(counterpart.omb).is_some(), "{own}");
        }
    }

    #[test]
    fn sizes_become_those_of_omb() {
        for (benchmark, ranks, size) in [
            ("rccl_alltoall", Some(4), Some(12)),
            ("nccl_alltoall", Some(5), None),
            ("nccl_alltoall", Some(0), None),
            ("nccl_alltoall", None, None),
            ("nccl_reduce_scatter", None, Some(48)),
            ("imb_reduce_scatter_block", Some(4), Some(192)),
            ("omb_py_allgather", Some(4), Some(48)),
        ] {
            let counterpart = counterparts(benchmark).next().unwrap();
            assert_eq!(counterpart.omb_size(48, ranks), size, "{benchmark}");
        }
    }
}
