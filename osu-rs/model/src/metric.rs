//! The figures in a [`Row`](crate::record::Row) and in tidy CSV, each declared once.
//!
//! ```
//! use osu_model::metric::{self, Unit};
//!
//! assert_eq!(metric::BANDWIDTH, "bandwidth_mb_s");
//! assert_eq!(metric::unit_of(metric::BANDWIDTH), Unit::MegabytesPerSecond);
//! assert!(metric::higher_is_better(metric::BANDWIDTH));
//! ```

use Better::{Higher, Lower, Neither};
use Pool::{Least, Median, Most};
use Unit::{
    Bytes, Count, Flag, MegabytesPerSecond, Microseconds, Nanoseconds, PerSecond, Percent, Seconds,
};

use crate::stats;

/// Declares a constant for each name, and a row of [`ALL`].
macro_rules! metrics {
    ($($constant:ident = $name:literal, $unit:ident, $better:ident, $meaning:literal
       $(, $trait:ident($($value:expr),*))*;)*) => {
        $(#[doc = $meaning] pub const $constant: &str = $name;)*

        /// Every metric with a fixed name, in the order in which summaries show them.
        pub static ALL: &[Metric] =
            &[$(Metric::new($name, $unit, $better, $meaning)$(.$trait($($value),*))*),*];
    };
}

metrics! {
    LATENCY = "latency_us", Microseconds, Lower,
        "Mean latency; in a link map, that of the median link.",
        main(4), in_summary(), gauge("latency_seconds", Median),
        titled(&["Avg Latency(us)", "Latency (us)"]);
    WORST_LATENCY = "worst_latency_us", Microseconds, Lower,
        "Latency of the worst link.",
        in_summary(), gauge("worst_link_latency_seconds", Most);
    BANDWIDTH = "bandwidth_mb_s", MegabytesPerSecond, Higher,
        "Bandwidth; in a link map, that of the median link.",
        main(1), in_summary(), gauge("bandwidth_bytes_per_second", Median),
        titled(&["Bandwidth (MB/s)", "Bi-Bandwidth (MB/s)", "MB/s"]);
    WORST_BANDWIDTH = "worst_bandwidth_mb_s", MegabytesPerSecond, Higher,
        "Bandwidth of the worst link.",
        in_summary(), gauge("worst_link_bandwidth_bytes_per_second", Least);
    BISECTION = "bisection_mb_s", MegabytesPerSecond, Higher,
        "What all hosts of a link map move at once, each to or from a random partner: the sum over the pairs, in the median pairing.",
        in_summary(), gauge("bisection_bytes_per_second", Median);
    OVERSUBSCRIPTION = "oversubscription", Count, Lower,
        "How many times slower the links across a link map's worst bottleneck are together than alone. It is 1 if the map found none.",
        in_summary(), gauge("oversubscription", Most);
    IMPACT_P50 = "impact_p50", Count, Lower,
        "In a congestion test, the victims' median time under load, over that alone.",
        main(6), in_summary(), gauge("congestion_impact_p50", Median);
    IMPACT_P99 = "impact_p99", Count, Lower,
        "In a congestion test, the victims' 99th percentile under load, over that alone.",
        in_summary(), gauge("congestion_impact_p99", Median);
    STEP = "step_us", Microseconds, Lower,
        "Mean time of a training step with simulated compute.",
        main(3), in_summary(), gauge("step_seconds", Median), titled(&["Step(us)"]);
    EXPOSED_COMMUNICATION = "exposed_comm_us", Microseconds, Lower,
        "Part of a training step that compute does not hide.",
        in_summary(), gauge("exposed_communication_seconds", Median), titled(&["Exposed(us)"]);
    SCALING_EFFICIENCY = "scaling_efficiency_pct", Percent, Higher,
        "Share of a training step that is compute.",
        in_summary(), gauge("scaling_efficiency_ratio", Median), titled(&["Efficiency(%)"]);
    MESSAGE_RATE = "messages_s", PerSecond, Higher,
        "Message rate.",
        main(5), in_summary(), gauge("messages_per_second", Median), titled(&["Messages/s"]);
    OVERALL = "overall_us", Microseconds, Lower,
        "Mean time of a non-blocking operation with its computation.",
        main(2), in_summary(), gauge("overall_seconds", Median), titled(&["Overall(us)"]);
    OVERLAP = "overlap_pct", Percent, Higher,
        "Share of the communication that computation hides.",
        in_summary(), gauge("overlap_ratio", Median), titled(&["Overlap(%)"]);
    P50 = "p50_us", Microseconds, Lower,
        "Median time of an iteration.",
        in_summary(), gauge("p50_seconds", Median);
    P90 = "p90_us", Microseconds, Lower,
        "90th percentile of the time of an iteration.";
    P99 = "p99_us", Microseconds, Lower,
        "99th percentile of the time of an iteration.",
        in_summary(), gauge("p99_seconds", Median);
    MAX = "max_us", Microseconds, Lower,
        "Longest iteration.",
        in_summary(), gauge("max_seconds", Most);
    MIN = "min_us", Microseconds, Lower,
        "Shortest iteration.";
    MEAN = "mean_us", Microseconds, Lower,
        "Mean time of an iteration, which in a bandwidth test is one window of messages.";
    VALIDATION_PASSED = "validation_passed", Flag, Neither,
        "1 if every checked byte was right.",
        in_summary(), gauge("validation_passed", Least), titled(&["Validation"]);
    EMPTY_CALL = "empty_call", Flag, Neither,
        "1 if the size is too small for the timed call to move any data. Other rows do not have it.";
    BUS_BANDWIDTH = "bus_bandwidth_mb_s", MegabytesPerSecond, Higher,
        "A collective's bandwidth as nccl-tests defines it, over the slowest rank's time. It can be compared with a link's rate.";
    LINE_RATE = "line_rate_pct", Percent, Higher,
        "A bandwidth between nodes, as a share of the rate of the devices that carried it. A row has it only where that rate is known.",
        gauge("line_rate_ratio", Median);
    FIRST_ITERATION = "first_iteration_us", Microseconds, Lower,
        "Time of a size's very first iteration, which belongs to the warm-up if there is one.";
    RANK_MIN = "rank_min_us", Microseconds, Lower,
        "Lowest mean time of any rank.",
        titled(&["Min Latency(us)", "Min Comm.(us)"]);
    RANK_MAX = "rank_max_us", Microseconds, Lower,
        "Highest mean time of any rank.",
        titled(&["Max Latency(us)", "Max Comm.(us)"]);
    SLOWEST_RANK = "slowest_rank", Count, Neither,
        "The rank with the highest mean time.";
    SLOWEST_MEAN = "slowest_mean_us", Microseconds, Lower,
        "Mean time of each iteration's slowest rank, which is what a collective costs a program.",
        gauge("slowest_mean_seconds", Median), titled(&["Slowest(us)"]);
    SLOWEST_P50 = "slowest_p50_us", Microseconds, Lower,
        "Median time of each iteration's slowest rank.";
    SLOWEST_P99 = "slowest_p99_us", Microseconds, Lower,
        "99th percentile of the time of each iteration's slowest rank.";
    LAST_RANK = "last_rank", Count, Neither,
        "The rank that was the slowest in most iterations of a collective.";
    LAST_RANK_SHARE = "last_rank_share_pct", Percent, Neither,
        "Share of the iterations in which `last_rank` was the slowest.";
    CLOCK_ERROR = "clock_error_us", Microseconds, Lower,
        "With `--start clock`, the most by which any rank's idea of a start can have differed from rank 0's.",
        titled(&["Clock Error(us)"]);
    MISSED_STARTS = "missed_starts", Count, Lower,
        "With `--start clock`, the starts for which some rank was late. Such an iteration is run again.",
        titled(&["Missed Starts"]);
    LATE_ITERATIONS = "late_iterations", Count, Lower,
        "The iterations that count although their start was missed, because that happened five times in a row.";
    SWEEP_RANKS = "sweep_ranks", Count, Neither,
        "With `--min-ranks`, the ranks that took part in the row.",
        titled(&["Ranks"]);
    GAIN = "gain", Count, Higher,
        "In `osu tune`, the default algorithm's time over the chosen one's, in the samples that confirmed it. It is 1 where the default stays.",
        main(7), in_summary();
    DEFAULT_TIME = "default_us", Microseconds, Lower,
        "In `osu tune`, the slowest rank's median time with the library's own choice.",
        in_summary(), titled(&["Default(us)"]);
    TUNED_TIME = "tuned_us", Microseconds, Lower,
        "The same with the chosen algorithm.",
        in_summary(), titled(&["Tuned(us)"]);
    ITERATIONS = "iterations", Count, Neither,
        "Timed iterations that were run.",
        titled(&["Iterations"]);
    WARMUP_ITERATIONS = "warmup_iterations", Count, Neither,
        "Warm-up iterations that were run.";
    PRECISION = "precision_pct", Percent, Lower,
        "Width of the median's 95% interval, relative to the median.";
    STALLS = "stalls", Count, Lower,
        "Iterations that took over five times the median, and over 100 µs more than it.";
    STALL_SHARE = "stall_share_pct", Percent, Lower,
        "Share of the time that went to stalls.",
        gauge("stall_ratio", Most);
    PAGE_FAULTS_WARMUP = "page_faults_warmup", Count, Lower,
        "Page faults in the warm-up, summed over ranks.";
    PAGE_FAULTS_TIMED = "page_faults_timed", Count, Lower,
        "Page faults in the timed loop, summed over ranks.";
    INVOLUNTARY_SWITCHES = "involuntary_switches", Count, Lower,
        "How often the kernel took the CPU from a rank in the timed loop.";
    THROTTLED = "throttled_us", Microseconds, Lower,
        "Time for which a CPU quota held the ranks back.";
    STEAL = "steal_us", Microseconds, Lower,
        "Longest time for which a hypervisor kept a rank's CPU from it, warm-up included. The kernel counts it in steps of 10 ms.";
    CORE_DISTANCE = "core_round_trip_ns", Nanoseconds, Neither,
        "Time that a cache line took from one rank's core to the other's and back, without MPI, just before the row. Only the records of two ranks on one node have it.";
    RETRANSMISSIONS = "retransmissions", Count, Lower,
        "TCP segments between hosts that were lost and sent again, warm-up included. Only rows that TCP carried between hosts have it.";
    COMPUTE = "compute_us", Microseconds, Lower,
        "Mean time of the computation beside a non-blocking operation, or in a training step.",
        titled(&["Compute(us)"]);
    COLLECTIVE_INIT = "init_us", Microseconds, Lower,
        "Mean time of the call that starts a non-blocking operation.",
        titled(&["Coll. Init(us)"]);
    TEST = "test_us", Microseconds, Lower,
        "Mean time that an iteration spends in `MPI_Test`.",
        titled(&["MPI_Test(us)"]);
    WAIT = "wait_us", Microseconds, Lower,
        "Mean time that an iteration spends in `MPI_Wait`.",
        titled(&["MPI_Wait(us)"]);
    PURE_COMMUNICATION = "pure_comm_us", Microseconds, Lower,
        "Mean time of the communication with no computation beside it.",
        titled(&["Pure Comm.(us)"]);
    CPU_TIME = "cpu_time_us", Microseconds, Lower,
        "Mean time for which starting an operation keeps the CPU, as nccl-tests prints it under `-C 1`.";
    LINKS = "links", Count, Neither,
        "Links of one class that a link map measured.";
    SLOW_FINDINGS = "slow_findings", Count, Lower,
        "Slow links, nodes and uplinks that a link map named.";
    UNCONFIRMED_LINKS = "unconfirmed_links", Count, Lower,
        "Links that looked slow, and that a link map had no time to measure again. A map without any does not have it.";
    IMPACT_P50_LOW = "impact_p50_low", Count, Lower,
        "Lower end of the interval of `impact_p50`.";
    IMPACT_P50_HIGH = "impact_p50_high", Count, Lower,
        "Upper end of the interval of `impact_p50`.";
    IMPACT_P99_LOW = "impact_p99_low", Count, Lower,
        "Lower end of the interval of `impact_p99`.";
    IMPACT_P99_HIGH = "impact_p99_high", Count, Lower,
        "Upper end of the interval of `impact_p99`.";
    NET_IMPACT_P50 = "net_impact_p50", Count, Lower,
        "The part of `impact_p50` that busy CPUs do not explain: the time under load, over the longer of those alone and in the control.";
    NET_IMPACT_P99 = "net_impact_p99", Count, Lower,
        "The part of `impact_p99` that busy CPUs do not explain.";
    WORST_HOST_IMPACT = "worst_host_impact_p50", Count, Lower,
        "The highest `impact_p50` of any one victim host, in its median cycle.";
    CONGESTED = "congested", Flag, Neither,
        "1 if a congestion test showed that the network slows the victims.",
        gauge("congested", Most);
    UNAFFECTED = "unaffected", Flag, Neither,
        "1 if it showed that the load does not slow them. Where it cannot tell, this and `congested` are both 0.";
    ALONE_P50 = "alone_p50_us", Microseconds, Lower,
        "Median of the victims' times while the congestors sleep.";
    ALONE_P99 = "alone_p99_us", Microseconds, Lower,
        "99th percentile of the victims' times while the congestors sleep.";
    ALONE_MEAN = "alone_mean_us", Microseconds, Lower,
        "Mean of the victims' times while the congestors sleep.";
    CONTROL_P50 = "control_p50_us", Microseconds, Lower,
        "Median of the victims' times while the congestors only use their CPUs.";
    CONTROL_P99 = "control_p99_us", Microseconds, Lower,
        "99th percentile of the victims' times while the congestors only use their CPUs.";
    CONTROL_MEAN = "control_mean_us", Microseconds, Lower,
        "Mean of the victims' times while the congestors only use their CPUs.";
    LOADED_P50 = "loaded_p50_us", Microseconds, Lower,
        "Median of the victims' times while the congestors send.";
    LOADED_P99 = "loaded_p99_us", Microseconds, Lower,
        "99th percentile of the victims' times while the congestors send.";
    LOADED_MEAN = "loaded_mean_us", Microseconds, Lower,
        "Mean of the victims' times while the congestors send.";
    ALONE_BANDWIDTH = "alone_mb_s", MegabytesPerSecond, Higher,
        "The bandwidth of a pair of victims alone, from their median time.";
    LOADED_BANDWIDTH = "loaded_mb_s", MegabytesPerSecond, Higher,
        "The same under load.";
    LOAD = "load_mb_s", MegabytesPerSecond, Neither,
        "What all congestors together delivered while they sent.";
    LOADED_SAMPLES = "loaded_samples", Count, Neither,
        "Times that all victims together took under load.";
    CYCLES = "cycles", Count, Neither,
        "How often a congestion test measured alone, in the control and under load.";
    TRANSMIT_SIZE = "transmit_bytes", Bytes, Neither,
        "Bytes that one element of a derived datatype carries.",
        titled(&["Transmit Size"]);
    PROCESSES = "processes", Count, Neither,
        "Ranks that `init` or `hello` found.";
    TIME = "unix_time_s", Seconds, Neither,
        "When a row of a soak run was finished, in seconds since 1970.",
        titled(&["Unix Time(s)"]);
}

/// What is known about one metric.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metric {
    /// It ends in the unit's [suffix](Unit::suffix).
    pub name: &'static str,
    pub unit: Unit,
    pub better: Better,
    /// One sentence, for the manual and for Prometheus's help text.
    pub meaning: &'static str,
    /// A table's main figure is the one with the lowest such number among those that it has.
    pub main: Option<u8>,
    /// Whether a short summary of a row shows it.
    pub in_summary: bool,
    /// Its name in Prometheus after `osu_`, and how several launches become one sample.
    pub gauge: Option<(&'static str, Pool)>,
    /// The titles of its column in text tables, across OMB's versions.
    pub titles: &'static [&'static str],
}

impl Metric {
    const fn new(name: &'static str, unit: Unit, better: Better, meaning: &'static str) -> Self {
        Self {
            name,
            unit,
            better,
            meaning,
            main: None,
            in_summary: false,
            gauge: None,
            titles: &[],
        }
    }

    const fn main(mut self, place: u8) -> Self {
        self.main = Some(place);
        self
    }

    const fn in_summary(mut self) -> Self {
        self.in_summary = true;
        self
    }

    const fn gauge(mut self, name: &'static str, pool: Pool) -> Self {
        self.gauge = Some((name, pool));
        self
    }

    const fn titled(mut self, titles: &'static [&'static str]) -> Self {
        self.titles = titles;
        self
    }
}

/// What a metric's values are measured in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    Microseconds,
    Seconds,
    /// Of 10^6 bytes.
    MegabytesPerSecond,
    PerSecond,
    Percent,
    Bytes,
    /// A plain number.
    Count,
    /// 1 or 0.
    Flag,
    Nanoseconds,
}

impl Unit {
    /// How the name of a metric in this unit ends.
    pub fn suffix(self) -> &'static str {
        self.facts().0
    }

    /// As people read it, such as `µs`. It is empty for plain numbers.
    pub fn symbol(self) -> &'static str {
        self.facts().1
    }

    /// The factor that turns a value into seconds, bytes or a ratio.
    pub fn to_base(self) -> f64 {
        self.facts().2
    }

    pub fn is_rate(self) -> bool {
        matches!(self, MegabytesPerSecond | PerSecond)
    }

    fn facts(self) -> (&'static str, &'static str, f64) {
        match self {
            Nanoseconds => ("_ns", "ns", 1e-9),
            Microseconds => ("_us", "µs", 1e-6),
            Seconds => ("_s", "s", 1.0),
            MegabytesPerSecond => ("_mb_s", "MB/s", 1e6),
            PerSecond => ("_s", "per s", 1.0),
            Percent => ("_pct", "%", 0.01),
            Bytes => ("_bytes", "B", 1.0),
            Count | Flag => ("", "", 1.0),
        }
    }
}

/// Which values of a metric are the good ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Better {
    Lower,
    Higher,
    /// It describes the run, and says nothing about its speed.
    Neither,
}

/// How the values of several launches become one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pool {
    Median,
    Most,
    Least,
}

impl Pool {
    /// `None` if there are no values.
    pub fn of(self, values: impl IntoIterator<Item = f64>) -> Option<f64> {
        match self {
            Median => stats::median_of(values),
            Most => values.into_iter().reduce(f64::max),
            Least => values.into_iter().reduce(f64::min),
        }
    }
}

/// The declaration of a metric with a fixed name.
pub fn find(name: &str) -> Option<&'static Metric> {
    ALL.iter().find(|metric| metric.name == name)
}

/// A name that is not in [`ALL`], such as `p99.9_us` or one from a later release, states its unit
/// in its ending.
pub fn unit_of(name: &str) -> Unit {
    let mut units = [Microseconds, MegabytesPerSecond, PerSecond, Percent, Bytes].into_iter();
    let declared = find(name).map(|metric| metric.unit);
    declared
        .or_else(|| units.find(|unit| name.ends_with(unit.suffix())))
        .unwrap_or(Count)
}

/// Among the names that are not in [`ALL`], this holds for the rates.
pub fn higher_is_better(name: &str) -> bool {
    find(name).map_or_else(|| unit_of(name).is_rate(), |metric| metric.better == Higher)
}

/// The name of a percentile of the samples: `p50_us`, `p99.9_us`.
pub fn time_percentile(percent: impl std::fmt::Display) -> String {
    format!("p{percent}_us")
}

/// The name of a percentile of the iterations' bandwidths: `p50_mb_s`.
pub fn bandwidth_percentile(percent: impl std::fmt::Display) -> String {
    format!("p{percent}_mb_s")
}

/// The name of a count of `-P`, summed over ranks: `event_cycles`.
pub fn event(name: &str) -> String {
    format!("event_{name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_unique_and_ends_in_its_unit() {
        for metric in ALL {
            assert_eq!(find(metric.name), Some(metric));
            assert!(metric.name.ends_with(metric.unit.suffix()), "{metric:?}");
        }
    }

    #[test]
    fn the_table_decides_before_the_ending_does() {
        for (name, symbol, higher) in [
            (TIME, "s", false),
            (OVERLAP, "%", true),
            (STALL_SHARE, "%", false),
            ("p99.9_us", "µs", false),
            ("p50_mb_s", "MB/s", true),
            ("window64_messages_s", "per s", true),
            ("event_cycles", "", false),
        ] {
            let found = (unit_of(name).symbol(), higher_is_better(name));
            assert_eq!(found, (symbol, higher), "{name}");
        }
    }
}
