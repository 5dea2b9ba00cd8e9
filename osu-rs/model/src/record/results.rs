//! The lines that hold figures.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The start of one sweep over message sizes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    /// Counts the run's tables from 1.
    pub table: u32,
    /// The short name, such as `allreduce`.
    pub benchmark: String,
    /// The `--passes` entry, such as `untouched`; a repeated entry reads `zero#2`.
    pub pass: Option<String>,
    /// Such as `MPI_INT`.
    pub datatype: Option<String>,
    /// In a soak run, which repeats its tables, the repetition that this one belongs to, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u64>,
    /// The options that change what is measured, such as `window` and `recv_init`.
    pub settings: BTreeMap<String, String>,
}

/// What the library or the machine chose. Unlike settings, these do not tell tables apart.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Observed {
    /// The [`Table`] that they hold for, if not the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<u32>,
    /// Such as `thread_level` and `osc`.
    pub facts: BTreeMap<String, String>,
}

impl Observed {
    pub fn new(table: Option<u32>, facts: BTreeMap<String, String>) -> Self {
        Self { table, facts }
    }
}

/// The result at one message size.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    /// The [`Table`] it belongs to.
    pub table: u32,
    /// Bytes; `None` for barriers.
    pub size: Option<u64>,
    /// When it was finished, in seconds since 1970.
    pub time: f64,
    /// Finite figures, under the names in [`metric`](crate::metric).
    pub metrics: BTreeMap<String, f64>,
    /// Whether the percentiles come from a histogram and not from every sample.
    pub histogram: bool,
    /// One entry a rank, in rank order.
    pub ranks: Vec<RankRow>,
}

impl Row {
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.get(name).copied()
    }
}

/// One rank's share of a [`Row`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RankRow {
    pub rank: u32,
    /// `None` on a rank that takes no times, such as the one that answers a ping-pong.
    pub mean_us: Option<f64>,
    pub max_us: Option<f64>,
    pub first_iteration_us: Option<f64>,
    pub counters: Counters,
    /// With `--samples`, every timed iteration in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples_us: Option<Vec<f64>>,
}

/// What the kernel counted for one rank at one size. `None` means that it does not tell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub page_faults_warmup: u64,
    pub page_faults_timed: u64,
    /// In the timed loop.
    pub voluntary_switches: u64,
    /// In the timed loop.
    pub involuntary_switches: u64,
    /// The wall time of the timed loop.
    pub timed_us: f64,
    /// The CPU time of the rank's threads in the timed loop.
    pub timed_cpu_us: f64,
    /// The wall time that the counters below cover: the size's barrier, warm-up and timed loop.
    pub span_us: f64,
    pub run_queue_wait_us: Option<f64>,
    pub migrations: Option<u64>,
    /// The time that a hypervisor took from the CPU that the rank ended on.
    pub steal_us: Option<f64>,
    /// The idle time of the CPUs that the rank may run on, summed.
    pub idle_us: Option<f64>,
    /// Summed over the CPUs that the rank's cgroups were using.
    pub throttled_us: Option<f64>,
    /// `throttled_us` by the [id](super::CpuLimit::id) of each cgroup that was throttled.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub throttled_by_cgroup_us: BTreeMap<String, f64>,
    /// The CPU that the rank was on when the loop ended.
    pub last_cpu: Option<u32>,
}
