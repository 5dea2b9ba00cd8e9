//! The lines that hold figures.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::stats::quantile;

/// For each of the two times by which a rank can stand out.
const MOST_OUTLIERS: usize = 8;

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
    /// In rank order: one entry a rank, or after [`keep_outliers`](Self::keep_outliers) only some.
    pub ranks: Vec<RankRow>,
}

impl Row {
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.get(name).copied()
    }

    /// Keeps only the ranks whose mean or longest time lies far above the others': by more than
    /// three interquartile ranges above the third quartile, and by more than a tenth.
    pub fn keep_outliers(&mut self) {
        let times: [fn(&RankRow) -> Option<f64>; 2] = [|rank| rank.mean_us, |rank| rank.max_us];
        let mut kept = Vec::new();
        for time in times {
            let timed = self.ranks.iter();
            let mut timed = Vec::from_iter(timed.filter_map(|own| Some((time(own)?, own.rank))));
            if timed.is_empty() {
                continue;
            }
            timed.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (sorted, ranks): (Vec<_>, Vec<_>) = timed.into_iter().unzip();
            let [low, high] = [0.25, 0.75].map(|share| quantile(&sorted, share));
            let fence = (high + 3.0 * (high - low)).max(1.1 * high);
            let beyond = &ranks[sorted.partition_point(|time| *time <= fence)..];
            kept.extend(beyond.iter().rev().take(MOST_OUTLIERS).copied());
        }
        self.ranks.retain(|own| kept.contains(&own.rank));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn outliers(times: impl Fn(u32) -> (f64, f64)) -> Vec<u32> {
        let rank = |rank| RankRow {
            rank,
            mean_us: (rank > 0).then(|| times(rank).0),
            max_us: (rank > 0).then(|| times(rank).1),
            ..RankRow::default()
        };
        let mut row = Row {
            ranks: (0..1000).map(rank).collect(),
            ..Row::default()
        };
        row.keep_outliers();
        row.ranks.iter().map(|own| own.rank).collect()
    }

    #[test]
    fn only_the_worst_ranks_that_stand_out_are_kept() {
        assert_eq!(outliers(|rank| (f64::from(rank), 10.0)), [0; 0]);
        let planted = |rank| match rank {
            7 => (10.5, 20.0),
            70 => (12.0, 20.0),
            700 => (10.0, 90.0),
            _ => (10.0, 20.0),
        };
        assert_eq!(outliers(planted), [70, 700]);
        let many = |rank| {
            (
                if rank < 50 {
                    100.0 - f64::from(rank)
                } else {
                    10.0
                },
                200.0,
            )
        };
        assert_eq!(outliers(many), Vec::from_iter(1..=8));
    }
}
