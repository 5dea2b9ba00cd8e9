//! What may explain a failure: the run's warnings, and how it differs from the baseline.

use std::collections::BTreeMap;

use osu_model::cause;

use super::measured::Measured;
use crate::compare;
use crate::data::{Log, Shape};
use crate::load::facts::Facts;

/// One warning of each cause. A record files a cause under its worst table alone, so those of
/// other tables count too, and those of `shape` are preferred.
pub fn warnings(logs: &[Log], shape: &Shape) -> Vec<String> {
    let tables = logs.iter().flat_map(|log| &log.tables);
    let own = tables.clone().filter(|table| table.shape == *shape);
    let mut messages = BTreeMap::new();
    for warning in own.chain(tables).flat_map(|table| &table.warnings) {
        if warning.cause != cause::EMPTY_CALL.name {
            messages.entry(&warning.cause).or_insert(&warning.message);
        }
    }
    let line = |(cause, message)| format!("warning: {cause}: {message}");
    messages.into_iter().map(line).collect()
}

pub fn differences(saved: &Measured, found: &Measured) -> Vec<String> {
    let complete = saved.facts.from_records && found.facts.from_records;
    let mut all = compare::differences(&saved.kind, &found.kind, complete);
    all.extend(Facts::differences(&saved.facts, &found.facts));
    let lines = all.into_iter().map(|one| match one.baseline.is_empty() {
        true => format!("differs: {}", one.what),
        false => format!(
            "differs: {}: {} now, {} in the baseline",
            one.what, one.candidate, one.baseline
        ),
    });
    let mut lines = Vec::from_iter(lines);
    if lines.is_empty() && complete {
        lines.push("nothing else that the records state differs from the baseline".to_owned());
    }
    lines
}
