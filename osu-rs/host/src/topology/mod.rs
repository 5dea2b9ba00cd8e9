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

use crate::{cpu_list, files};

/// The part of the machine that this process may run on.
#[derive(Debug, Default)]
pub struct Binding {
    pub cpus: BTreeSet<u32>,
    /// The physical cores of those CPUs, each named by its lowest CPU.
    pub cores: BTreeSet<u32>,
    pub numa_nodes: BTreeSet<u32>,
    cache_bytes: Option<u64>,
    has_level_3: bool,
}

/// The size of the largest cache that one of this process's CPUs uses.
pub fn last_level_cache_bytes() -> Option<u64> {
    binding().cache_bytes
}

/// Whether perf's `cache-references`, `cache-misses` and `LLC-load-misses` count the L3 cache.
/// Linux maps the first two to the last level on Intel, but to L2 on AMD and to L1 on Arm.
pub fn generic_cache_events_are_level_3() -> bool {
    let cpus = files::text("/proc/cpuinfo").unwrap_or_default();
    files::value(&cpus, "vendor_id") == Some("GenuineIntel") && binding().has_level_3
}

/// Call it before any thread starts, when it is several times quicker.
pub fn load_topology() {
    units();
}

/// What a process that is bound to one CPU would have, for each CPU.
fn units() -> &'static [Binding] {
    static UNITS: OnceLock<Vec<Binding>> = OnceLock::new();
    UNITS.get_or_init(|| {
        let mut units = Vec::new();
        loading::for_each_unit(|unit| {
            let mut binding = Binding::default();
            binding.add(unit);
            units.push(binding);
        });
        units
    })
}

/// As it is at the first call, which must follow `MPI_Init`, since that may bind the process.
pub fn binding() -> &'static Binding {
    static BINDING: OnceLock<Binding> = OnceLock::new();
    BINDING.get_or_init(|| {
        let mut all = Binding {
            cpus: allowed_cpus(),
            ..Binding::default()
        };
        for unit in units().iter().filter(|unit| unit.cpus.is_subset(&all.cpus)) {
            all.cores.extend(&unit.cores);
            all.numa_nodes.extend(&unit.numa_nodes);
            all.cache_bytes = all.cache_bytes.max(unit.cache_bytes);
            all.has_level_3 |= unit.has_level_3;
        }
        all
    })
}

impl Binding {
    fn add(&mut self, unit: &TopologyObject) {
        use ObjectType::{Core, L1Cache, L2Cache, L3Cache, L4Cache, L5Cache};
        self.cpus.insert(unit.os_index());
        self.numa_nodes.extend(unit.nodeset().into_iter().flatten());
        for object in std::iter::successors(unit.parent(), |object| object.parent()) {
            match object.object_type() {
                // The complete set also holds the threads that a cpuset cgroup withholds.
                Core => (self.cores).extend(object.complete_cpuset().into_iter().flatten().min()),
                L1Cache | L2Cache | L3Cache | L4Cache | L5Cache => {
                    self.has_level_3 |= object.object_type() == L3Cache;
                    let bytes = object.cache_attributes().map(|cache| cache.size());
                    self.cache_bytes = self.cache_bytes.max(bytes.filter(|&bytes| bytes > 0));
                }
                _ => {}
            }
        }
    }
}

/// The kernel's answer, because given a topology from a file, hwloc reports every CPU.
fn allowed_cpus() -> BTreeSet<u32> {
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
