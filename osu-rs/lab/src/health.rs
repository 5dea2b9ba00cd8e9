//! What is wrong with a run, whatever its figures are.

use osu_model::cause::{self, Cause};
use osu_model::metric;

use crate::data::{Log, Table};

/// The causes that show a broken or a wrong network. The network's other causes may be intended.
pub const NETWORK_FAULTS: [Cause; 7] = [
    cause::SLOW_INTERFACE,
    cause::TCP_FALLBACK,
    cause::NCCL_SOCKETS,
    cause::PACKET_LOSS,
    cause::LINK_ERRORS,
    cause::LINK_SPEED,
    cause::MTU_MISMATCH,
];

pub fn is_among(causes: &[Cause], name: &str) -> bool {
    causes.iter().any(|cause| cause.name == name)
}

fn values<'a>(log: &'a Log, name: &'a str) -> impl Iterator<Item = (&'a Table, f64)> {
    let rows = log
        .tables
        .iter()
        .flat_map(|table| table.rows.iter().map(move |row| (table, row)));
    rows.filter_map(move |(table, row)| Some((table, row.value(name)?)))
}

/// Why its runs did not finish, or delivered wrong data.
pub fn run_faults(log: &Log) -> Vec<String> {
    let mut faults: Vec<_> = log.failure_reports().collect();
    // CSV has no closing line to say so.
    let invalid = values(log, metric::VALIDATION_PASSED)
        .filter(|(table, passed)| *passed == 0.0 && table.failure.is_none());
    faults.extend(invalid.map(|(table, _)| format!("{} failed validation", table.shape.title())));
    if faults.is_empty() && !log.has_rows() {
        faults.push("it has no rows".to_owned());
    }
    faults
}

/// The slow and the suspect links and nodes, and the thin uplinks; `None` if the log holds no link map.
pub fn link_faults(log: &Log) -> Option<Vec<String>> {
    let counted = values(log, metric::SLOW_FINDINGS)
        .map(|(_, count)| count)
        .reduce(f64::max);
    let mut faults: Vec<_> = log.findings().map(ToString::to_string).collect();
    faults.extend(
        log.bottlenecks()
            .filter(|found| found.is_fault)
            .map(ToString::to_string),
    );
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
                let (_, count) = values(log, metric::UNCONFIRMED_LINKS).next()?;
                Some(format!(
                    "{count} more links looked slow, but the map had no time to confirm them"
                ))
            }),
    );
    (counted.is_some() || !log.maps.is_empty() || !faults.is_empty()).then_some(faults)
}
