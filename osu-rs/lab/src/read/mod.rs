//! Reads results from wherever and however people saved them.

mod clean;
mod files;
mod flaws;
mod gaps;
mod imb;
mod lines;
mod nccl;
mod numbers;
mod omb;
mod overwriting;
#[cfg(test)]
mod peer_tests;
mod prefix;
mod records;
mod rounds;
mod settings;
mod streams;
#[cfg(test)]
mod tests;
mod text;
mod tidy;

use std::borrow::Cow;

use anyhow::Result;
use serde::Deserialize;

pub use self::files::{read_path, read_path_with_links};
use self::lines::Lines;
pub use self::overwriting::refuse_overwriting;
pub use self::records::LaunchLine;
pub use self::settings::read_toml;
use self::text::Line;
use crate::data::{Log, Table};

/// A line of Docker's `json-file` log, or of a cloud's exported log.
#[derive(Deserialize)]
struct Wrapped {
    #[serde(alias = "textPayload")]
    log: String,
}

fn unwrap_log_entry(line: &str) -> Cow<'_, str> {
    let entry = (line.starts_with("{\"") && !line.starts_with("{\"type\""))
        .then(|| serde_json::from_str::<Wrapped>(line).ok());
    entry
        .flatten()
        .map_or(line.into(), |entry| entry.log.trim_end().to_owned().into())
}

fn settle(log: &mut Log) {
    log.tables.iter_mut().for_each(Table::settle_shape);
    rounds::join(log);
}

/// Reads one file. That gives one log, except that tidy CSV gives one for each of its sources.
fn read_lines(lines: &mut Lines<'_>, source: &str) -> Result<Vec<Log>> {
    if lines.is_own_summary {
        return Ok(Vec::new());
    }
    let mut records = records::Reader::default();
    let mut tables = text::Readers::default();
    let mut seen_title = false;
    let mut broken_line = String::new();
    while let Some(line) = lines.next()? {
        let (number, ended) = (line.number, line.ended);
        let unwrapped = unwrap_log_entry(&line.text);
        let text = clean::undecorate(&unwrapped);
        if tables.json_line(Line {
            text: &text,
            number,
            ended,
        }) {
            continue;
        }
        if records.line(&text, number)? {
            if let Some(launch) = records.launch_line.as_ref().filter(|_| number == 1) {
                tables.command(&launch.command);
            }
            continue;
        }
        seen_title = seen_title || tables.has_peer_run() || text.contains("# OSU");
        if !seen_title && let Some(layout) = tidy::Layout::detect(&text) {
            let aside = |line: &str| tables.aside(line);
            let mut logs = layout.read(lines, number, source, aside)?;
            logs.iter_mut().for_each(settle);
            // CSV has no closing line, so only a merged standard error tells how the job ended.
            let mut told = Log::new(source);
            tables.finish(&mut told);
            match logs.iter_mut().rfind(|log| !log.is_empty()) {
                Some(last) => {
                    last.failures = told.failures;
                    last.printed_findings = told.printed_findings;
                }
                None => logs.push(told),
            }
            return Ok(logs);
        }
        if ended && let Some(start) = clean::before_soft_break(&text) {
            broken_line += start;
            continue;
        }
        let text = if broken_line.is_empty() {
            text
        } else {
            (std::mem::take(&mut broken_line) + &text).into()
        };
        let text = clean::unpaste(&text);
        let mut parts = text.split('\n').peekable();
        while let Some(part) = parts.next() {
            tables.line(Line {
                text: clean::unquote(part),
                number,
                ended: ended || parts.peek().is_some(),
            });
        }
    }

    let mut log = Log::new(source);
    tables.finish(&mut log);
    let mut errors = Vec::new();
    if records.has_records() {
        // A record says itself how it ended, and a table beside it is the same launch again.
        let text_tables = std::mem::take(&mut log.tables);
        errors = std::mem::take(&mut log.failures);
        log.tables.extend(text_tables.into_iter().filter(|table| {
            !table
                .program
                .as_ref()
                .is_some_and(|name| name.starts_with("osu-rs"))
        }));
    }
    let launch = records.launch_line.take();
    records.finish(&mut log);
    if log.failure_reports().next().is_none() {
        // A job that is refused writes no record, so its error stands beside those of others.
        errors.retain(|error| error.contains(omb::OWN_ERROR));
        log.failures = errors;
    }
    settle(&mut log);
    for (table, number) in log.tables.iter_mut().zip(1..) {
        table.number = number;
        if let Some(launch) = &launch {
            launch.describe(table);
        }
    }
    if lines.cut_archive {
        let reason = "the gzip file is cut".to_owned();
        match log.tables.last_mut() {
            Some(table) => table.failure = Some(reason),
            None => log.failures.push(reason),
        }
    }
    Ok(vec![log])
}
