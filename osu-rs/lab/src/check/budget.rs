//! A suite with a budget chooses its sizes and benchmarks by the clock, so it may lack any of them.

use crate::data::Log;

pub const LEFT_OUT: &str = "not compared: the results come from a suite with a budget, and lack it";

/// Whether all these results come from such suites.
pub fn limited(logs: &[Log]) -> bool {
    let is_flag = |word: &String| word == "--budget" || word.starts_with("--budget=");
    let mut runs = logs
        .iter()
        .flat_map(|log| &log.tables)
        .map(|table| &table.run);
    runs.clone().next().is_some()
        && runs.all(|run| (run.as_ref()).is_some_and(|run| run.arguments.iter().any(is_flag)))
}
