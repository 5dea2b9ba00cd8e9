//! What the lines outside the tables say about them, and how each table ended.

use osu_model::{cause, metric};

use super::signs::{self, Command};
use super::{MAX_STREAMS, Reader};
use crate::data::{Log, Row, Table};
use crate::words;

/// Every default sweep reaches this size.
const DEFAULT_LAST_SIZE: u64 = 1 << 20;
const MAX_WARNINGS: usize = 100;

impl Reader {
    pub fn other_line(&mut self, line: &str, ended: bool) {
        let current = self.owner(line).map(|index| self.streams[index].table);
        if current.is_some_and(|table| self.map_line(table, line) || self.trial_line(table, line)) {
            return;
        }
        if let Some(reason) = signs::failure(line) {
            match current {
                // After the echo of a new command, the failure is that command's.
                Some(table) if self.preamble.command.is_none() => {
                    _ = self.tables[table].failure.get_or_insert(reason)
                }
                _ => {
                    _ = self
                        .early_failure
                        .get_or_insert((reason, signs::is_flux_summary(line)))
                }
            }
        } else if let Some(slow) = signs::finding(line) {
            self.findings.push(slow);
            if let Some(map) = current.and_then(|table| self.maps.get_mut(&table)) {
                map.findings += 1;
            }
        } else if let Some(warning) = signs::warning(line) {
            if let Some(map) = current.and_then(|table| self.maps.get_mut(&table)) {
                map.has_verdict |= warning.cause == cause::UNCONFIRMED_LINKS.name;
            }
            let warnings = current.map_or(&mut self.preamble.warnings, |table| {
                &mut self.tables[table].warnings
            });
            if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        } else if let Some(names) = signs::thinned(line) {
            self.thinned.extend(names.map(str::to_owned));
        } else if let Some(command) = Command::parse(line) {
            self.preamble.command = Some(command);
        } else if line.contains("to create topology graph") {
            self.preamble.topology = true;
        } else if let Some((benchmark, ranks, row)) = startup_row(line) {
            // One-rank jobs from the wrong launcher print their titles first, and then their rows.
            let waits =
                |table: &&mut Table| table.shape.benchmark == benchmark && table.rows.is_empty();
            if let Some(table) = self
                .tables
                .iter_mut()
                .rev()
                .take(MAX_STREAMS)
                .filter(waits)
                .last()
            {
                table.shape.ranks = Some(ranks);
                table.rows.push(row);
            }
        } else if !ended
            && line.starts_with('#')
            && ["# OSU", "# Size"]
                .iter()
                .any(|start| line.starts_with(start))
        {
            self.early_failure
                .get_or_insert(("the log ends within a table's heading".to_owned(), false));
        }
    }

    pub fn finish(mut self, log: &mut Log) {
        self.close(|_| true);
        match (self.early_failure, self.tables.last_mut()) {
            (Some((reason, true)), Some(last)) => _ = last.failure.get_or_insert(reason),
            (Some((reason, _)), _) => log.failures.push(reason),
            (None, _) => {}
        }
        // With no table to carry it, as in a file of standard error alone, it must not get lost.
        let homeless = self.preamble.warnings.into_iter();
        let unconfirmed = homeless.filter(|warning| warning.cause == cause::UNCONFIRMED_LINKS.name);
        log.failures
            .extend(unconfirmed.map(|warning| warning.message));
        for map in self.maps.values() {
            map.finish(&mut self.tables);
        }
        for trial in self.trials.values() {
            trial.finish(&mut self.tables);
        }
        log.printed_findings.append(&mut self.findings);
        let mut edited = Vec::new();
        for (index, mut damage) in self.damage {
            let table = &mut self.tables[index];
            if self.thinned.contains(&table.shape.benchmark) {
                damage.gaps = None;
            }
            edited.append(&mut damage.edited);
            damage.report(table);
        }
        for index in self.default_sweeps {
            let table = &mut self.tables[index];
            if table
                .rows
                .last()
                .and_then(|row| row.size)
                .is_some_and(|size| size < DEFAULT_LAST_SIZE)
            {
                table.failure.get_or_insert_with(|| {
                    "its command asks for the default sizes, which go further".to_owned()
                });
            }
        }
        for table in self.tables.iter_mut().filter(|table| table.rows.is_empty()) {
            table
                .failure
                .get_or_insert_with(|| "the log holds only its heading".to_owned());
        }
        if self.tables.is_empty() {
            self.unknown_headers.clear();
        }
        let remarks = [
            (
                "passed over numbers that continue no table",
                self.stray_lines,
            ),
            (
                "passed over a table whose columns are not known",
                self.unknown_headers,
            ),
            (
                "read a row that is out of line with its table, as if it were edited",
                edited,
            ),
        ];
        for (remark, lines) in remarks.iter().filter(|(_, lines)| !lines.is_empty()) {
            let lines = words::some_of(lines.iter().map(usize::to_string), 5);
            log.remarks.push(format!("{remark}, on line {lines}"));
        }
        log.tables.append(&mut self.tables);
    }
}

/// The benchmark, rank count and row of the sentence that `osu_hello` or `osu_init` prints.
fn startup_row(line: &str) -> Option<(&'static str, u32, Row)> {
    let number = |label: &str, unit: &str| {
        line.split_once(label)?
            .1
            .split_once(unit)?
            .0
            .trim()
            .parse::<u32>()
            .ok()
    };
    if let Some(ranks) = number("This is a test with", " processes") {
        return Some((
            "hello",
            ranks,
            Row {
                size: None,
                values: vec![(metric::PROCESSES.into(), ranks.into())],
            },
        ));
    }
    let ranks = number("nprocs:", ",")?;
    let times = [
        ("avg:", metric::LATENCY),
        ("min:", metric::RANK_MIN),
        ("max:", metric::RANK_MAX),
    ];
    let values = times
        .iter()
        .map(|&(label, name)| Some((name.into(), f64::from(number(label, " ms")?) * 1000.0)));
    Some((
        "init",
        ranks,
        Row {
            size: None,
            values: values.collect::<Option<_>>()?,
        },
    ))
}
