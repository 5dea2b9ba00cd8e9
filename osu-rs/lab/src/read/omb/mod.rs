//! OMB's text tables, as C OMB 3.x to 7.5, OMB-Py and osu-rs print them.

mod columns;
mod congestion;
mod heading;
mod ledger;
mod link_map;
mod outcome;
mod rows;
mod signs;
#[cfg(test)]
mod tests;
mod title;

use std::collections::{BTreeMap, BTreeSet};

use osu_model::metric;
use osu_model::record::{Slow, Warning};

use self::congestion::TextTrial;
use self::ledger::Damage;
use self::link_map::TextMap;
use self::rows::{Rows, Verdict};
use self::signs::Command;
pub use self::signs::{OWN_ERROR, failure, names_benchmark};
use self::title::Title;
pub use self::title::is_fan;
use super::prefix::Prefix;
use crate::data::Table;

/// Streams that can be open at once. Each line is tried against them all.
const MAX_STREAMS: usize = 64;

/// The open table of one prefix.
struct Stream {
    prefix: Prefix,
    table: usize,
    rows: Option<Rows>,
    /// The datatypes that have had a table under its title.
    datatypes: Vec<String>,
    /// What announces another table under that title.
    next: Option<Sequel>,
    /// Whether the log has gone on to another launch, which then left no title.
    is_over: bool,
    is_thinned: bool,
}

#[derive(PartialEq)]
enum Sequel {
    Datatype(String),
    /// The second grid of `mbw_mr -V`.
    MessageRates,
}

/// What was seen before a title, and belongs to the table after it.
#[derive(Default)]
struct Preamble {
    command: Option<Command>,
    /// These two count only for a table without a proper title.
    title: Option<Title>,
    datatype: Option<String>,
    settings: BTreeMap<String, String>,
    topology: bool,
    warnings: Vec<Warning>,
}

#[derive(Default)]
pub struct Reader {
    tables: Vec<Table>,
    /// The latest comes last.
    streams: Vec<Stream>,
    preamble: Preamble,
    /// Tables whose command asked for the default sizes.
    default_sweeps: Vec<usize>,
    /// A failure before any title, and whether it can be about a table that follows.
    early_failure: Option<(String, bool)>,
    /// Of the tables that can get no more rows.
    damage: Vec<(usize, Damage)>,
    /// The benchmarks that, by standard error, a budget has thinned.
    thinned: BTreeSet<String>,
    stray_lines: Vec<usize>,
    /// Those of headers with no known column.
    unknown_headers: Vec<usize>,
    /// By the table that each one's title opened.
    maps: BTreeMap<usize, TextMap>,
    /// Likewise.
    trials: BTreeMap<usize, TextTrial>,
    findings: Vec<Slow>,
}

impl Reader {
    pub fn table_count(&self) -> usize {
        self.tables.len()
    }

    pub fn line(&mut self, line: &str, number: usize, ended: bool) {
        if line.is_empty() {
            return;
        }
        let (owner, text) = match self.row(line, number, ended) {
            Some((_, "")) => return,
            Some((stream, appendage)) => (Some(stream), appendage),
            None => (self.owner(line), line),
        };
        if let Some(stream) = owner.map(|index| &mut self.streams[index])
            && let Some(rows) = &mut stream.rows
            && let own = stream.prefix.strip(text).unwrap_or(text)
            && !own.is_empty()
        {
            rows.inspect(own, number, ended);
        }
        if self.comment(text, number, ended) {
            return;
        }
        let names_benchmark = signs::names_benchmark(text);
        for stream in &mut self.streams {
            let own = stream.prefix.strip(text).filter(|own| !own.is_empty());
            if let (Some(rows), Some(own)) = (&mut stream.rows, own) {
                rows.interrupt(own);
                stream.is_over |= names_benchmark;
            }
        }
        self.other_line(text, ended);
    }

    /// The stream that a line most likely belongs to.
    fn owner(&self, line: &str) -> Option<usize> {
        let has =
            |stream: &Stream| !stream.prefix.is_empty() && stream.prefix.strip(line).is_some();
        let own = self.streams.iter().rposition(has);
        own.or(self.streams.len().checked_sub(1))
    }

    /// If `line` is a row, gives its stream and the rest of the line.
    fn row<'a>(&mut self, line: &'a str, number: usize, ended: bool) -> Option<(usize, &'a str)> {
        for (index, stream) in self.streams.iter_mut().enumerate().rev() {
            let (Some(rows), Some(text)) = (&mut stream.rows, stream.prefix.strip(line)) else {
                continue;
            };
            let table = &mut self.tables[stream.table];
            if ended
                && table.rows.is_empty()
                && table.shape.benchmark == "multi_lat"
                && text.split_whitespace().count() == 2
                && !text.starts_with('#')
            {
                let shorter = rows.header.without_percentiles();
                if matches!(shorter.fit(text, 2), columns::Fit::Whole(_)) {
                    rows.header = shorter;
                }
            }
            match rows.judge(text, number, ended) {
                Verdict::Other => continue,
                Verdict::Stray(row) => {
                    self.stray_lines.push(number);
                    // A script may print a row again, and then none is lost.
                    if !table.rows.iter().rev().take(64).any(|own| *own == row) {
                        rows.inspect(text, number, ended);
                        rows.interrupt(text);
                    }
                    return Some((index, ""));
                }
                Verdict::Row(row, appendage) => {
                    if row.value(metric::VALIDATION_PASSED) == Some(0.0) {
                        table.failure = Some("validation found wrong data".to_owned());
                    }
                    table.rows.push(row);
                    stream.is_over = false;
                    return Some((index, appendage));
                }
            }
        }
        None
    }

    /// Ends the streams that `is_done` picks.
    fn close(&mut self, is_done: impl Fn(&Stream) -> bool) {
        while let Some(index) = self.streams.iter().position(&is_done) {
            let stream = self.streams.remove(index);
            if stream.next.is_some() {
                let reason = "the next table under its title has no readable header".to_owned();
                self.tables[stream.table].failure.get_or_insert(reason);
            }
            self.settle(stream.table, stream.rows);
        }
    }

    fn settle(&mut self, table: usize, rows: Option<Rows>) {
        let damage = rows.and_then(|rows| rows.ledger.settle(&mut self.tables[table]));
        self.damage.extend(damage.map(|damage| (table, damage)));
    }
}
