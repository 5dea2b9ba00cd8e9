//! The names of the figures in a [`Row`](crate::record::Row) and in tidy CSV.
//!
//! A name ends in its unit: `_us` microseconds, `_mb_s` 10^6 bytes a second, `_pct` per cent.

/// The mean latency: the figure of OMB's latency tables.
pub const LATENCY: &str = "latency_us";
/// The figure of OMB's bandwidth tables.
pub const BANDWIDTH: &str = "bandwidth_mb_s";
pub const MESSAGE_RATE: &str = "messages_s";
/// A collective's bandwidth as nccl-tests defines it, which can be held against a link's.
pub const BUS_BANDWIDTH: &str = "bus_bandwidth_mb_s";
/// The ranks that `init` and `hello` found.
pub const PROCESSES: &str = "processes";
/// The mean sample. A sample is a latency, or the time of one window of a bandwidth test.
pub const MEAN: &str = "mean_us";
/// The shortest sample.
pub const MIN: &str = "min_us";
pub const P50: &str = "p50_us";
pub const P90: &str = "p90_us";
pub const P99: &str = "p99_us";
/// The longest sample.
pub const MAX: &str = "max_us";
/// The very first iteration of a size, which is a warm-up iteration unless there are none.
pub const FIRST_ITERATION: &str = "first_iteration_us";
/// The lowest of the ranks' means: OMB's `Min Latency` and `Min Comm.` columns.
pub const RANK_MIN: &str = "rank_min_us";
/// The highest of the ranks' means: OMB's `Max Latency` and `Max Comm.` columns.
pub const RANK_MAX: &str = "rank_max_us";
/// The rank with the highest mean.
pub const SLOWEST_RANK: &str = "slowest_rank";
pub const ITERATIONS: &str = "iterations";
pub const WARMUP_ITERATIONS: &str = "warmup_iterations";
/// The width of the median's 95% interval, relative to the median.
pub const PRECISION: &str = "precision_pct";
/// The number of samples that were stalls.
pub const STALLS: &str = "stalls";
/// The share of the timed loop that went to stalls.
pub const STALL_SHARE: &str = "stall_share_pct";
/// Summed over ranks.
pub const PAGE_FAULTS_WARMUP: &str = "page_faults_warmup";
/// Summed over ranks.
pub const PAGE_FAULTS_TIMED: &str = "page_faults_timed";
pub const INVOLUNTARY_SWITCHES: &str = "involuntary_switches";
pub const THROTTLED: &str = "throttled_us";
/// 1 if `-c` passed, 0 if it failed.
pub const VALIDATION_PASSED: &str = "validation_passed";
/// The bytes that one derived-datatype element carries.
pub const TRANSMIT_SIZE: &str = "transmit_bytes";

/// In a soak run, when the row was finished, in seconds since 1970.
pub const TIME: &str = "unix_time_s";

// The columns of `osu train-step`, beside `COMPUTE` and `PURE_COMMUNICATION`.
/// The mean time of a training step.
pub const STEP: &str = "step_us";
/// The part of a step that the computation does not hide.
pub const EXPOSED_COMMUNICATION: &str = "exposed_comm_us";
/// The computation's share of a step: throughput against that of as many lone ranks.
pub const SCALING_EFFICIENCY: &str = "scaling_efficiency_pct";

// The summary of `osu link-map`, beside `LATENCY` and `BANDWIDTH`, which are the median link's.
pub const LINKS: &str = "links";
/// The slow links and nodes of the whole map, so that CSV tells of them too.
pub const SLOW_FINDINGS: &str = "slow_findings";
pub const WORST_LATENCY: &str = "worst_latency_us";
pub const WORST_BANDWIDTH: &str = "worst_bandwidth_mb_s";

// The columns of the non-blocking collectives.
pub const OVERALL: &str = "overall_us";
pub const COMPUTE: &str = "compute_us";
pub const COLLECTIVE_INIT: &str = "init_us";
pub const TEST: &str = "test_us";
pub const WAIT: &str = "wait_us";
pub const PURE_COMMUNICATION: &str = "pure_comm_us";
pub const OVERLAP: &str = "overlap_pct";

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
