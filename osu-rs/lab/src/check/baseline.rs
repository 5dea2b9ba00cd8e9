//! Results against those that were saved. Unlike `compare`, this needs only one launch a side.

use std::collections::HashSet;
use std::path::Path;

use osu_model::metric;

use super::{Case, read_logs};
use crate::compare::pair;
use crate::data::Log;
use crate::error::Usage;
use crate::load::{Cell, Collector, Kind, Selection, Series, Side};
use crate::{stats, words};

fn side(logs: Vec<Log>) -> Side {
    let selection = Selection::default();
    let mut collector = Collector::new(String::new(), &selection);
    collector.with_medians = true;
    logs.into_iter().for_each(|log| collector.add(log));
    collector.finish()
}

pub fn read(path: &Path) -> Result<Side, Usage> {
    let saved = side(read_logs(path).map_err(|error| Usage(format!("the baseline: {error:#}")))?);
    match saved.failures.first() {
        Some(failure) => Err(Usage(format!(
            "the baseline must be of healthy runs: {failure}"
        ))),
        None if saved.series.is_empty() => Err(Usage(format!(
            "the baseline {} has no figures",
            path.display()
        ))),
        None => Ok(saved),
    }
}

/// A case for each table of the baseline. Tables that it lacks are no fault.
pub fn cases(saved: &Side, logs: Vec<Log>, tolerance: f64) -> Vec<Case> {
    let found = side(logs);
    let pairs = pair(
        &Vec::from_iter(saved.series.keys()),
        &Vec::from_iter(found.series.keys()),
        false,
    );
    // A single stall moves a mean, so medians are used where both sides have them.
    let is_median = |kind: &Kind| kind.metric == metric::P50;
    let matched = pairs.iter().filter_map(|[saved, found]| found.and(*saved));
    let with_medians: HashSet<_> = (matched.filter(|kind| is_median(kind)))
        .map(|kind| (&kind.shape, kind.position))
        .collect();
    let has_medians = |kind: &Kind| with_medians.contains(&(&kind.shape, kind.position));
    let case = |&[old, new]: &[Option<&Kind>; 2]| {
        let old = old.filter(|kind| is_median(kind) == has_medians(kind))?;
        let faults = match new {
            Some(new) => faults(
                &saved.series[old],
                &found.series[new],
                &old.metric,
                tolerance,
            ),
            None => vec!["the results have no such table".to_owned()],
        };
        Some(Case::new("baseline", old.title(), faults))
    };
    pairs.iter().filter_map(case).collect()
}

fn faults(saved: &Series, found: &Series, metric: &str, tolerance: f64) -> Vec<String> {
    let fault = |(size, cell): (&Option<u64>, &Cell)| {
        let place = size.map_or_else(String::new, |size| format!("at {}: ", words::size(size)));
        let Some(new) = found
            .cells
            .get(size)
            .map(|cell| stats::median(&cell.values))
        else {
            return Some(format!("{place}the results have no such row"));
        };
        let (old, slowdown) = match (metric::higher_is_better(metric), &cell.values[..]) {
            (true, &[lowest, ..]) => (lowest, stats::ratio(new, lowest)),
            (false, &[.., highest]) => (highest, stats::ratio(highest, new)),
            (_, []) => return None,
        };
        (slowdown > 1.0 + tolerance / 100.0).then(|| {
            let [new, old] = [new, old].map(|value| words::amount(value, metric));
            format!(
                "{place}{} is {new} against {old}, {slowdown:.2}× slower",
                words::quantity(metric).0
            )
        })
    };
    saved.cells.iter().filter_map(fault).collect()
}
