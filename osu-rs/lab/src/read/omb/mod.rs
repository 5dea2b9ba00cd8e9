//! OMB's text tables, as C OMB 3.x to 7.5 and osu-rs print them.

mod columns;
mod congestion;
mod link_map;
mod outcome;
mod rows;
mod signs;
mod title;

use std::collections::BTreeMap;

use osu_model::record::{Slow, Warning};
use osu_model::{catalog, metric};

use self::columns::Header;
use self::congestion::TextTrial;
use self::link_map::TextMap;
use self::rows::{Rows, Verdict};
use self::signs::Command;
pub use self::signs::OWN_ERROR;
use self::title::Title;
pub use self::title::is_fan;
use super::prefix::Prefix;
use crate::data::{Shape, Table};

/// Streams that can be open at once. Each line is tried against them all.
const MAX_STREAMS: usize = 64;

/// The open table of one prefix.
struct Stream {
    prefix: Prefix,
    table: usize,
    rows: Option<Rows>,
    /// A datatype line after rows announces the next table.
    next_datatype: Option<String>,
    grid_metric: &'static str,
}

/// What was seen before a title, and belongs to the table after it.
#[derive(Default)]
struct Preamble {
    command: Option<Command>,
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
    stray_lines: Vec<usize>,
    /// By the table that each one's title opened.
    maps: BTreeMap<usize, TextMap>,
    /// Likewise.
    trials: BTreeMap<usize, TextTrial>,
    findings: Vec<Slow>,
}

impl Reader {
    pub fn line(&mut self, line: &str, number: usize, ended: bool) {
        if line.is_empty() || self.row(line, number, ended) || self.comment(line, ended) {
            return;
        }
        for stream in &mut self.streams {
            if let Some(rows) = &mut stream.rows {
                rows.interrupted |= stream
                    .prefix
                    .strip(line)
                    .is_some_and(|rest| !rest.is_empty());
            }
        }
        self.other_line(line, ended);
    }

    fn row(&mut self, line: &str, number: usize, ended: bool) -> bool {
        for stream in self.streams.iter_mut().rev() {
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
            match rows.judge(text, ended) {
                Verdict::Other => continue,
                Verdict::Stray => self.stray_lines.push(number),
                Verdict::Cut => {
                    _ = table
                        .failure
                        .get_or_insert(format!("the row on line {number} is cut"))
                }
                Verdict::Row(row) => {
                    if row.value(metric::VALIDATION_PASSED) == Some(0.0) {
                        table.failure = Some("validation found wrong data".to_owned());
                    }
                    table.rows.push(row);
                }
            }
            return true;
        }
        false
    }

    /// Takes a title, a header or a setting.
    fn comment(&mut self, line: &str, ended: bool) -> bool {
        // 5.x prints the header of ibarrier without `#`.
        let starts = line
            .match_indices('#')
            .map(|(at, _)| at)
            .take(4)
            .chain(line.find("Overall(us)"));
        for start in starts {
            let (before, whole) = line.split_at(start);
            // A syscall trace quotes what the benchmark printed.
            if before.contains("write(") {
                return false;
            }
            let comment = whole.trim_start_matches(['#', ' ', '\t']);
            let prefix = Prefix::learn(before);
            if let Some(title) = Title::parse(comment) {
                self.open(prefix, title);
            } else if let Some(header) = self.header(&prefix, comment) {
                if ended {
                    self.start_rows(prefix, header, whole);
                }
            } else if !self.annotate(&prefix, comment) {
                continue;
            }
            return true;
        }
        false
    }

    /// The stream of `prefix`. A title may follow a shell's prompt, so one that still waits for
    /// its header matches any prefix.
    fn stream_index(&self, prefix: &Prefix) -> Option<usize> {
        let waiting =
            |stream: &Stream| stream.rows.is_none() && self.tables[stream.table].rows.is_empty();
        let own = self
            .streams
            .iter()
            .rposition(|stream| stream.prefix == *prefix);
        let latest = self
            .streams
            .len()
            .checked_sub(1)
            .filter(|&last| waiting(&self.streams[last]));
        own.filter(|&index| waiting(&self.streams[index]))
            .or(latest)
            .or(own)
    }

    fn header(&self, prefix: &Prefix, comment: &str) -> Option<Header> {
        Header::parse(comment).or_else(|| {
            let stream = &self.streams[self.stream_index(prefix)?];
            let varied = self.tables[stream.table].shape.settings.get("window")? == "varied";
            Header::parse_grid(comment, stream.grid_metric).filter(|_| varied)
        })
    }

    fn annotate(&mut self, prefix: &Prefix, comment: &str) -> bool {
        let settings = title::settings(comment);
        let Some(stream) = self
            .stream_index(prefix)
            .map(|index| &mut self.streams[index])
        else {
            return extend(&mut self.preamble.settings, settings);
        };
        let table = &mut self.tables[stream.table];
        if let Some(datatype) = comment.strip_prefix("Datatype:") {
            let slot = if table.rows.is_empty() {
                &mut table.shape.datatype
            } else {
                &mut stream.next_datatype
            };
            *slot = Some(datatype.trim().trim_end_matches('.').to_owned());
            return true;
        }
        if comment.starts_with("Message Rate Profile") {
            stream.grid_metric = metric::MESSAGE_RATE;
            return true;
        }
        let target = if stream.rows.is_none() && table.rows.is_empty() {
            &mut table.shape.settings
        } else {
            &mut self.preamble.settings
        };
        extend(target, settings)
    }

    fn open(&mut self, prefix: Prefix, title: Title) {
        let Preamble {
            command,
            mut settings,
            topology,
            warnings,
        } = std::mem::take(&mut self.preamble);
        let mut benchmark = title.benchmark;
        // 7.4 gives neighbor_alltoallw the title of alltoallw, and the fan tests that of bw.
        if topology && benchmark == "alltoallw" {
            benchmark.insert_str(0, "neighbor_");
        }
        let command = command.filter(|command| {
            command.benchmark == benchmark
                || benchmark == "unknown"
                || (benchmark == "bw" && is_fan(command.benchmark))
        });
        if let Some(command) = &command {
            command.benchmark.clone_into(&mut benchmark);
            if command.bare && !matches!(command.benchmark, "cas_latency" | "fop_latency") {
                self.default_sweeps.push(self.tables.len());
            }
        }
        extend(
            &mut settings,
            title
                .accelerator
                .map(|kind| ("accelerator", kind.to_owned())),
        );
        self.streams.retain(|stream| stream.prefix != prefix);
        if self.streams.len() == MAX_STREAMS {
            self.streams.remove(0);
        }
        let shape = Shape {
            benchmark,
            ranks: command.as_ref().and_then(|command| command.ranks),
            settings,
            ..Shape::default()
        };
        if shape.is_link_map() {
            self.maps.insert(self.tables.len(), TextMap::default());
        }
        if shape.benchmark == catalog::CONGESTION.name {
            self.trials.insert(self.tables.len(), TextTrial::default());
        }
        self.streams.push(Stream {
            prefix,
            table: self.tables.len(),
            rows: None,
            next_datatype: None,
            grid_metric: metric::BANDWIDTH,
        });
        self.tables.push(Table {
            shape,
            program: title.program,
            command: command.map(|command| command.line),
            warnings,
            ..Table::default()
        });
    }

    fn start_rows(&mut self, prefix: Prefix, mut header: Header, header_line: &str) {
        let index = self.stream_index(&prefix).unwrap_or_else(|| {
            self.open(
                prefix.clone(),
                Title {
                    benchmark: "unknown".to_owned(),
                    program: None,
                    accelerator: None,
                },
            );
            self.streams.len() - 1
        });
        let mut stream = self.streams.remove(index);
        self.streams.retain(|other| other.prefix != prefix);
        let previous = &self.tables[stream.table];
        if !previous.rows.is_empty() {
            let mut next = previous.sequel();
            next.shape.datatype = stream.next_datatype.take().or(next.shape.datatype);
            stream.table = self.tables.len();
            self.tables.push(next);
        }
        // 7.4's fan tests head their MB/s with `Avg Latency(us)`.
        let benchmark = &mut self.tables[stream.table].shape.benchmark;
        if header.first_metric() == metric::LATENCY
            && (matches!(benchmark.as_str(), "bw" | "bw_fan") || is_fan(benchmark))
        {
            *header.first_metric() = metric::BANDWIDTH.into();
            if benchmark == "bw" {
                benchmark.push_str("_fan");
            }
        }
        stream.rows = Some(Rows::new(header, header_line));
        stream.prefix = prefix;
        self.streams.push(stream);
    }
}

/// Gives whether there was anything to add.
fn extend(
    settings: &mut BTreeMap<String, String>,
    stated: impl IntoIterator<Item = (&'static str, String)>,
) -> bool {
    let mut stated = stated
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .peekable();
    let any = stated.peek().is_some();
    settings.extend(stated);
    any
}
