//! Cores, NUMA nodes and caches. The only module that calls hwloc.
//!
//! hwloc2 panics when it lists NUMA nodes and crashes in `name()` and `Display`, so everything is
//! reached from the processing units (PUs), through `nodeset()` and `parent()`.

mod loading;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use hwloc2::{ObjectType, TopologyObject};
use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;
use osu_model::record::Rank;
use serde::{Deserialize, Serialize};

use crate::{cpu_list, files};

/// Where each of a machine's CPUs lies. Reading it takes some forty files a CPU, so one rank does
/// that for its whole host.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Topology {
    units: Vec<Unit>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Unit {
    cpu: u32,
    /// Named by its lowest CPU.
    core: Option<u32>,
    numa_nodes: Vec<u32>,
    #[serde(skip)]
    cache_bytes: Option<u64>,
    #[serde(skip)]
    has_level_3: bool,
}

impl Topology {
    /// The first call is several times quicker before any thread starts.
    pub fn own() -> &'static Self {
        static OWN: OnceLock<Topology> = OnceLock::new();
        OWN.get_or_init(|| {
            let mut units = Vec::new();
            loading::for_each_unit(|unit| units.push(Unit::of(unit)));
            Self { units }
        })
    }

    /// Fills in the physical cores and the NUMA nodes of a rank's CPUs.
    pub fn locate(&self, rank: &mut Rank) {
        let cpus = cpu_list::parse(&rank.cpu_set);
        rank.cores = cpu_list::format(self.of(&cpus).filter_map(|unit| unit.core));
        let numa_nodes = self.of(&cpus).flat_map(|unit| &unit.numa_nodes);
        rank.numa_nodes = Vec::from_iter(BTreeSet::from_iter(numa_nodes.copied()));
    }

    fn of(&self, cpus: &BTreeSet<u32>) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| cpus.contains(&unit.cpu))
    }
}

impl Unit {
    fn of(unit: &TopologyObject) -> Self {
        use ObjectType::{Core, L1Cache, L2Cache, L3Cache, L4Cache, L5Cache};
        let mut own = Self {
            cpu: unit.os_index(),
            numa_nodes: unit.nodeset().into_iter().flatten().collect(),
            ..Self::default()
        };
        for object in std::iter::successors(unit.parent(), |object| object.parent()) {
            match object.object_type() {
                Core => own.core = object.complete_cpuset().into_iter().flatten().min(),
                L1Cache | L2Cache | L3Cache | L4Cache | L5Cache => {
                    own.has_level_3 |= object.object_type() == L3Cache;
                    let bytes = object.cache_attributes().map(|cache| cache.size());
                    own.cache_bytes = own.cache_bytes.max(bytes.filter(|&bytes| bytes > 0));
                }
                _ => {}
            }
        }
        own
    }
}

fn allowed_units() -> impl Iterator<Item = &'static Unit> {
    Topology::own().of(allowed_cpus())
}

/// The size of the largest cache that one of this process's CPUs uses.
pub fn last_level_cache_bytes() -> Option<u64> {
    allowed_units().filter_map(|unit| unit.cache_bytes).max()
}

/// Whether perf's `cache-references`, `cache-misses` and `LLC-load-misses` count the L3 cache.
/// Linux maps the first two to the last level on Intel, but to L2 on AMD and to L1 on Arm.
pub fn generic_cache_events_are_level_3() -> bool {
    let cpus = files::text("/proc/cpuinfo").unwrap_or_default();
    files::value(&cpus, "vendor_id") == Some("GenuineIntel")
        && allowed_units().any(|unit| unit.has_level_3)
}

/// As they are at the first call, which must follow `MPI_Init`, since that may bind the process.
pub fn allowed_cpus() -> &'static BTreeSet<u32> {
    static ALLOWED: OnceLock<BTreeSet<u32>> = OnceLock::new();
    ALLOWED.get_or_init(read_allowed_cpus)
}

/// The kernel's answer, because given a topology from a file, hwloc reports every CPU.
fn read_allowed_cpus() -> BTreeSet<u32> {
    match sched_getaffinity(Pid::from_raw(0)) {
        Ok(set) => (0..CpuSet::count())
            .filter(|&cpu| set.is_set(cpu) == Ok(true))
            .map(|cpu| cpu as u32)
            .collect(),
        // The machine has more CPUs than the C library's set holds.
        Err(_) => {
            let status = files::text("/proc/thread-self/status").unwrap_or_default();
            cpu_list::parse(files::value(&status, "Cpus_allowed_list").unwrap_or_default())
        }
    }
}
