//! The report for programs: CSV and JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::merge;
use super::output::{self, JSON_FORMAT, or_blank};
use super::unlike::{self, Unlike};
use crate::load::Trace;
use crate::profile::{Profile, Row};
use crate::tally::{Clock, Count, FailedOpen};

const COLUMNS: [&str; 12] = [
    "run",
    "rank",
    "phase",
    "size",
    "syscall",
    "calls",
    "errors",
    "seconds",
    "clock",
    "iterations",
    "calls_per_iteration",
    "errnos",
];
const FIXED_COLUMNS: usize = 8;

fn per_iteration(row: &Row) -> Option<f64> {
    let iterations = row.iterations.filter(|&iterations| iterations > 0)?;
    Some(row.calls as f64 / iterations as f64)
}

pub fn write_csv(out: &mut dyn Write, profile: &Profile, wide: bool) -> io::Result<()> {
    let columns = if wide { COLUMNS.len() } else { FIXED_COLUMNS };
    let cells = |(row, count): (Row, &Count)| {
        let cells = [
            row.run.to_string(),
            or_blank(row.rank),
            row.phase.to_owned(),
            or_blank(row.size),
            row.syscall.clone(),
            row.calls.to_string(),
            row.errors.to_string(),
            or_blank(row.seconds),
            or_blank(row.clock.map(Clock::name)),
            or_blank(row.iterations),
            or_blank(per_iteration(&row)),
            output::errnos(count),
        ];
        cells.into_iter().take(columns).collect()
    };
    output::csv(
        out,
        &COLUMNS[..columns],
        profile.rows_with_counts().map(cells),
    )
}

#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    /// Of the totals.
    clock: Option<Clock>,
    ranks: Vec<Value>,
    totals: Vec<Value>,
    rows: Vec<JsonRow<'a>>,
    failed_opens: Vec<FailedOpen>,
    unlike_ranks: Vec<Unlike>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    row: Row,
    calls_per_iteration: Option<f64>,
    errnos: &'a BTreeMap<String, u64>,
}

fn rank((run, trace): (u32, &Trace)) -> Value {
    let (begin, end) = (trace.begin.as_ref(), trace.end.as_ref());
    let loops: Vec<_> = (trace.tally.sections.iter())
        .filter(|part| part.phase.iterates())
        .map(|part| json!({"phase": part.phase, "size": part.size, "iterations": part.iterations}))
        .collect();
    json!({
        "run": run,
        "rank": trace.rank,
        "path": trace.path.to_string_lossy(),
        "launch": begin.map(|begin| &begin.launch),
        "launcher": begin.map(|begin| &begin.launcher),
        "host": begin.map(|begin| &begin.host),
        "program": begin.map(|begin| &begin.program),
        "filter": begin.map(|begin| &begin.filter),
        "started_unix_us": begin.map(|begin| begin.started_unix_us),
        "complete": begin.map(|_| end.is_some()),
        "exit_code": end.map(|end| end.exit_code),
        "signal": end.map(|end| end.signal),
        "wall_seconds": end.map(|end| end.wall_seconds),
        "cpu_seconds": end.map(|end| end.cpu_seconds),
        "loops": loops,
        "failed_opens": trace.tally.failed_opens,
    })
}

pub fn write_json(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let clock = merge::clock(profile.traces());
    let total = |(name, count): (&String, &Count)| {
        json!({
            "syscall": name,
            "calls": count.calls,
            "errors": count.errors,
            "seconds": clock.map(|_| count.seconds()),
            "errnos": count.errnos,
        })
    };
    let report = Report {
        format: JSON_FORMAT,
        clock,
        ranks: profile.traces().map(rank).collect(),
        totals: merge::everything(profile)
            .most_called_first()
            .into_iter()
            .map(total)
            .collect(),
        rows: (profile.rows_with_counts())
            .map(|(row, count)| JsonRow {
                calls_per_iteration: per_iteration(&row),
                errnos: &count.errnos,
                row,
            })
            .collect(),
        failed_opens: merge::failed_opens(profile),
        unlike_ranks: unlike::find(profile),
        notes: profile.notes(),
    };
    output::json(out, &report)
}
