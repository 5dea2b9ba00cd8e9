//! What MPI libraries are known to get wrong. Plain C programs meet the same faults.
//!
//! Single benchmarks refuse to run into one, the suite skips it, the tests set its way round, and
//! the manual's table is made from this one.

use std::ops::Range;

use crate::library::Vendor::{self, IntelMpi, Mpich, Mvapich, OpenMpi};
use crate::library::{Mpi, Version};

/// Something about one run of a benchmark without which a fault does not strike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Circumstance {
    OneByteAtomicOverUcx,
    EightByteSwapInSharedMemory,
    LargeInPlaceAwayFromRankZero,
    UnevenGraph,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct KnownFault {
    /// A range ends at the first version that is mended, or that has not been tried.
    pub libraries: &'static [(Vendor, Range<Version>)],
    pub benchmarks: &'static [&'static str],
    pub circumstance: Option<Circumstance>,
    /// What goes wrong, and when.
    pub effect: &'static str,
    /// A variable and its value, with which the library takes a sound path.
    pub setting: Option<(&'static str, &'static str)>,
    /// Another way round it.
    pub advice: Option<&'static str>,
}

const ALWAYS: KnownFault = KnownFault {
    libraries: &[],
    benchmarks: &[],
    circumstance: None,
    effect: "",
    setting: None,
    advice: None,
};

#[rustfmt::skip]
pub static ALL: &[KnownFault] = &[
    KnownFault {
        libraries: &[(Mpich, [4, 0, 0]..[4, 1, 1])],
        benchmarks: &["allgather_persistent"],
        effect: "the other ranks' blocks are stale from the second start on",
        setting: Some(("MPIR_CVAR_IALLGATHER_INTRA_ALGORITHM", "tsp_ring")),
        ..ALWAYS
    },
    KnownFault {
        libraries: &[(Mpich, [4, 0, 0]..[4, 2, 3])],
        benchmarks: &["gather_persistent"],
        effect: "the root's own block is stale from the second start on",
        setting: Some(("MPIR_CVAR_IGATHER_INTRA_ALGORITHM", "tsp_tree")),
        ..ALWAYS
    },
    KnownFault {
        libraries: &[(Mpich, [4, 0, 0]..[4, 3, 2]), (Mvapich, [4, 0, 0]..[4, 2, 0])],
        benchmarks: &["scatter_persistent"],
        effect: "the second start delivers wrong data or aborts",
        setting: Some(("MPIR_CVAR_ISCATTER_INTRA_ALGORITHM", "tsp_tree")),
        ..ALWAYS
    },
    KnownFault {
        libraries: &[(IntelMpi, [2021, 0, 0]..[2022, 0, 0])],
        benchmarks: &["allgather_persistent", "gather_persistent", "scatter_persistent"],
        effect: "it delivers stale data or crashes",
        ..ALWAYS
    },
    KnownFault {
        libraries: &[(Mpich, [4, 0, 0]..[4, 1, 0])],
        benchmarks: &["reduce"],
        circumstance: Some(Circumstance::LargeInPlaceAwayFromRankZero),
        effect: "it crashes in place above 2 KiB on a root other than 0",
        setting: Some(("MPIR_CVAR_REDUCE_DEVICE_COLLECTIVE", "0")),
        ..ALWAYS
    },
    KnownFault {
        libraries: &[(Mpich, [4, 0, 0]..[4, 1, 0])],
        benchmarks: &["neighbor_alltoallw", "ineighbor_alltoallw"],
        circumstance: Some(Circumstance::UnevenGraph),
        effect: "it delivers wrong data where a rank has unequally many sources and destinations",
        ..ALWAYS
    },
    KnownFault {
        libraries: &[(OpenMpi, [4, 0, 0]..[5, 0, 0])],
        benchmarks: &["fop_latency", "cas_latency"],
        circumstance: Some(Circumstance::OneByteAtomicOverUcx),
        effect: "its UCX component drops atomics of one byte and reports success",
        advice: Some("use -T mpi_int"),
        ..ALWAYS
    },
    KnownFault {
        libraries: &[(OpenMpi, [4, 1, 4]..[4, 1, 5])],
        benchmarks: &["cas_latency"],
        circumstance: Some(Circumstance::EightByteSwapInSharedMemory),
        effect: "its rdma component crashes in a swap of 8 bytes within a host",
        advice: Some("add --mca osc sm"),
        ..ALWAYS
    },
];

impl KnownFault {
    pub fn is_in(&self, library: &Mpi) -> bool {
        let holds = |(vendor, versions): &(Vendor, Range<Version>)| {
            *vendor == library.vendor && versions.contains(&library.version)
        };
        self.libraries.iter().any(holds)
    }

    /// Such as `set NAME=VALUE`.
    pub fn remedy(&self) -> String {
        match (self.setting, self.advice) {
            (Some((name, value)), _) => format!("set {name}={value}"),
            (None, advice) => advice.unwrap_or("use another library").to_owned(),
        }
    }
}

/// The fault that a run would meet, in the environment that `variable` reads.
pub fn find(
    library: &Mpi,
    benchmark: &str,
    circumstance: Option<Circumstance>,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<&'static KnownFault> {
    let is_set = |(name, value)| variable(name).as_deref() == Some(value);
    ALL.iter().find(|fault| {
        fault.is_in(library)
            && fault.benchmarks.contains(&benchmark)
            && (fault.circumstance.is_none() || fault.circumstance == circumstance)
            && !fault.setting.is_some_and(is_set)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_persistent_collective_is_refused_until_the_release_that_mends_it() {
        for (library, expected) in [
            ("MPICH 4.1", "allgather gather scatter"),
            ("MPICH 4.1.1", "gather scatter"),
            ("MPICH 4.2.2", "gather scatter"),
            ("MPICH 4.2.3", "scatter"),
            ("MPICH 4.3.1", "scatter"),
            ("MPICH 4.3.2", ""),
            ("MVAPICH 4.0", "scatter"),
            ("MVAPICH 4.1", "scatter"),
            ("Open MPI 4.1.4", ""),
        ] {
            let library = Mpi::identify(library);
            let mut faulty = vec!["allgather", "gather", "scatter"];
            faulty.retain(|name| {
                find(&library, &format!("{name}_persistent"), None, |_| None).is_some()
            });
            assert_eq!(faulty.join(" "), expected, "{library}");
        }
    }

    #[test]
    fn only_the_sound_value_of_a_setting_avoids_a_fault() {
        let library = Mpi::identify("MPICH 4.0.2");
        let with = |value: &str| find(&library, "gather_persistent", None, |_| Some(value.into()));
        assert!(with("tsp_tree").is_none() && with("auto").is_some());
    }
}
