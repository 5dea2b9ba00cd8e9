//! When the results were measured. A job that is refused leaves the last record where it was.

use std::time::Duration;

use super::Case;
use crate::data::Log;
use crate::words;

/// One line for each launch in the log that states its time. `now` is in seconds since 1970.
pub fn starts(log: &Log, now: f64) -> Vec<String> {
    let starts = log.starts().into_iter();
    starts.map(|start| sentence(start, now)).collect()
}

pub fn case(log: &Log, max_age: Duration, now: f64) -> Case {
    // A start far in the future comes from a wrong clock, and shows as little as an old one.
    let is_stale = |start: &f64| (now - start).abs() > max_age.as_secs_f64();
    let starts = log.starts();
    let stale = starts.iter().copied().filter(is_stale);
    let mut faults: Vec<_> = stale.map(|start| sentence(start, now)).collect();
    if starts.is_empty() || log.tables.iter().any(|table| table.start().is_none()) {
        faults.push(
            "it does not say when it was measured; save a record with `osu --output`".to_owned(),
        );
    }
    let limit = words::duration(max_age);
    let name = format!("{} is at most {limit} old", log.source);
    Case::new("run", name, faults)
}

fn sentence(start: f64, now: f64) -> String {
    let gap = Duration::try_from_secs_f64((now - start).abs()).unwrap_or(Duration::MAX);
    let direction = if start > now { "from now" } else { "ago" };
    let (moment, gap) = (words::moment(start), words::duration(gap));
    format!("started {moment}, {gap} {direction}")
}
