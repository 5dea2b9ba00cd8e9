//! What must hold of any run: it finished, its data was right, and it named no slow link or node.

use osu_model::{cause, metric};

use super::{Case, age};
use crate::data::Log;

pub fn cases(log: &Log, now: f64) -> Vec<Case> {
    let case = |claim: &str, faults| Case::new("run", format!("{} {claim}", log.source), faults);
    let mut faults: Vec<_> = log.failure_reports().collect();
    let values = |name| {
        let rows = log
            .tables
            .iter()
            .flat_map(|table| table.rows.iter().map(move |row| (table, row)));
        rows.filter_map(move |(table, row)| Some((table, row.value(name)?)))
    };
    // CSV has no closing line to say so.
    let invalid = values(metric::VALIDATION_PASSED)
        .filter(|(table, passed)| *passed == 0.0 && table.failure.is_none());
    faults.extend(invalid.map(|(table, _)| format!("{} failed validation", table.shape.title())));
    if faults.is_empty() && !log.has_rows() {
        faults.push("it has no rows".to_owned());
    }
    let mut cases = vec![Case {
        details: age::starts(log, now),
        ..case("is complete", faults)
    }];

    let counted = values(metric::SLOW_FINDINGS)
        .map(|(_, count)| count)
        .reduce(f64::max);
    let mut faults: Vec<_> = log.findings().map(ToString::to_string).collect();
    if let Some(count) = counted.filter(|count| *count > 0.0 && faults.is_empty()) {
        faults.push(format!(
            "the map had {count} finding(s), which its record or standard error names"
        ));
    }
    let mut warnings = log.tables.iter().flat_map(|table| &table.warnings);
    let unconfirmed = warnings.find(|warning| warning.cause == cause::UNCONFIRMED_LINKS.name);
    faults.extend(
        unconfirmed
            .map(|warning| warning.message.clone())
            .or_else(|| {
                let (_, count) = values(metric::UNCONFIRMED_LINKS).next()?;
                Some(format!(
                    "{count} more links looked slow, but the map had no time to confirm them"
                ))
            }),
    );
    if counted.is_some() || !log.maps.is_empty() || !faults.is_empty() {
        cases.push(case("has no slow link or node", faults));
    }
    cases
}
