//! The comments above a table's rows. A table takes from them only what is said of it.

use std::collections::BTreeMap;

use osu_model::{catalog, metric};

use super::columns::Header;
use super::congestion::TextTrial;
use super::link_map::TextMap;
use super::rows::Rows;
use super::title::{self, Title, is_fan};
use super::{MAX_STREAMS, Preamble, Reader, Sequel, Stream};
use crate::data::{Shape, Table};
use crate::read::prefix::Prefix;

const UNKNOWN: &str = "unknown";

impl Reader {
    /// Takes a title, a header or a setting.
    pub(super) fn comment(&mut self, line: &str, number: usize, ended: bool) -> bool {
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
                if title.is_doubtful {
                    self.preamble.title = Some(title);
                } else {
                    self.open(prefix, title);
                }
            } else if let Some(header) = self.header(&prefix, comment) {
                if ended {
                    self.start_rows(prefix, header, whole);
                }
            } else if ended && comment.starts_with("Size ") && comment.contains("  ") {
                // Its rows must not go on with the table before.
                self.unknown_headers.push(number);
                self.close(|stream| stream.prefix == prefix && stream.rows.is_some());
            } else if !self.annotate(&prefix, comment) {
                continue;
            }
            return true;
        }
        false
    }

    /// Whether the stream has a title, and nothing after it yet.
    fn is_waiting(&self, stream: &Stream) -> bool {
        stream.rows.is_none() && self.tables[stream.table].rows.is_empty()
    }

    /// The stream of `prefix`. A title may follow a shell's prompt, so one that still waits for
    /// its header matches any prefix.
    fn stream_index(&self, prefix: &Prefix) -> Option<usize> {
        let waits = |index: &usize| self.is_waiting(&self.streams[*index]);
        let own = (self.streams.iter()).rposition(|stream| stream.prefix == *prefix);
        let latest = self.streams.len().checked_sub(1);
        own.filter(waits).or(latest.filter(waits)).or(own)
    }

    fn header(&self, prefix: &Prefix, comment: &str) -> Option<Header> {
        Header::parse(comment).or_else(|| {
            let stream = &self.streams[self.stream_index(prefix)?];
            let varied = self.tables[stream.table].shape.settings.get("window")? == "varied";
            let metric = match stream.next {
                Some(Sequel::MessageRates) => metric::MESSAGE_RATE,
                _ => metric::BANDWIDTH,
            };
            Header::parse_grid(comment, metric).filter(|_| varied)
        })
    }

    fn annotate(&mut self, prefix: &Prefix, comment: &str) -> bool {
        let settings = title::settings(comment);
        let datatype = comment.strip_prefix("Datatype:");
        let datatype = datatype.map(|name| name.trim().trim_end_matches('.').to_owned());
        let Some(index) = self.stream_index(prefix) else {
            let is_datatype = datatype.is_some();
            self.preamble.datatype = datatype.or(self.preamble.datatype.take());
            return extend(&mut self.preamble.settings, settings) || is_datatype;
        };
        let is_waiting = self.is_waiting(&self.streams[index]);
        let stream = &mut self.streams[index];
        let table = &mut self.tables[stream.table];
        if let Some(datatype) = datatype {
            // 7.3 prints it below the header, and `latency_mt -c` prints both twice.
            let own = table.shape.datatype.as_ref();
            if table.rows.is_empty() && own.is_none_or(|own| *own == datatype) {
                table.shape.datatype = Some(datatype);
            } else {
                stream.next = Some(Sequel::Datatype(datatype));
            }
        } else if comment.starts_with("Message Rate Profile") {
            stream.next = Some(Sequel::MessageRates);
        } else if [catalog::THINNED_TABLE, catalog::LISTED_TABLE].contains(&comment) {
            stream.is_thinned = true;
        } else if is_waiting {
            return extend(&mut table.shape.settings, settings);
        } else {
            return extend(&mut self.preamble.settings, settings);
        }
        true
    }

    fn open(&mut self, prefix: Prefix, title: Title) {
        let Preamble {
            command,
            mut settings,
            topology,
            warnings,
            ..
        } = std::mem::take(&mut self.preamble);
        let mut benchmark = title.benchmark.unwrap_or_else(|| UNKNOWN.to_owned());
        // 7.4 gives neighbor_alltoallw the title of alltoallw, and the fan tests that of bw.
        if topology && benchmark == "alltoallw" {
            benchmark.insert_str(0, "neighbor_");
        }
        let command = command.filter(|command| {
            command.benchmark == benchmark
                || benchmark == UNKNOWN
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
        self.close(|stream| stream.prefix == prefix);
        if self.streams.len() == MAX_STREAMS {
            let oldest = self.streams[0].table;
            self.close(|stream| stream.table == oldest);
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
            datatypes: Vec::new(),
            next: None,
            is_over: false,
            is_thinned: false,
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
        let index = self.stream_index(&prefix);
        let mut stream = match index.filter(|&index| self.is_under_title(index, &header)) {
            Some(index) => self.streams.remove(index),
            None => self.open_untitled(index, &prefix),
        };
        self.close(|other| other.prefix == prefix);
        if let Some(sequel) = stream.next.take() {
            self.settle(stream.table, stream.rows.take());
            let previous = &self.tables[stream.table];
            let mut next = previous.sequel();
            stream.datatypes.extend(previous.shape.datatype.clone());
            if let Sequel::Datatype(datatype) = sequel {
                next.shape.datatype = Some(datatype);
            }
            next.shape.settings.append(&mut self.preamble.settings);
            stream.table = self.tables.len();
            self.tables.push(next);
        }
        let table = &mut self.tables[stream.table];
        if header.first_metric() == metric::LATENCY && mislabels_bandwidth(table) {
            header.set_first_metric(metric::BANDWIDTH);
            if table.shape.benchmark == "bw" {
                table.shape.benchmark.push_str("_fan");
            }
        }
        let mut rows = Rows::new(header, header_line);
        rows.ledger.is_thinned = stream.is_thinned;
        stream.rows = Some(rows);
        stream.prefix = prefix;
        self.streams.push(stream);
    }

    /// Whether a table with this header belongs to the title of the stream `index`. After the
    /// first, one does only as OMB announces it: as another datatype's, or as a grid of rates.
    fn is_under_title(&self, index: usize, header: &Header) -> bool {
        let stream = &self.streams[index];
        let table = &self.tables[stream.table];
        let Some(rows) = &stream.rows else {
            let has_ended = table.failure.is_some() || self.preamble.command.is_some();
            return self.is_waiting(stream) && !has_ended;
        };
        let is_alike = header.printed == rows.header.printed;
        match &stream.next {
            _ if stream.is_over || self.preamble.title.is_some() => false,
            Some(Sequel::MessageRates) => header.is_grid(),
            Some(Sequel::Datatype(datatype)) => {
                let is_new = table
                    .shape
                    .datatype
                    .as_ref()
                    .is_some_and(|own| own != datatype)
                    && !stream.datatypes.contains(datatype);
                // It is the default, and C OMB's `-T all` starts with it.
                let may_follow = datatype != "MPI_CHAR" || is_ours(table);
                is_alike && is_new && may_follow
            }
            None => is_alike && table.rows.is_empty() && !rows.is_interrupted(),
        }
    }

    /// `before` is the stream that was open in its place.
    fn open_untitled(&mut self, before: Option<usize>, prefix: &Prefix) -> Stream {
        let datatype = match before.and_then(|index| self.streams[index].next.take()) {
            Some(Sequel::Datatype(datatype)) => Some(datatype),
            _ => self.preamble.datatype.take(),
        };
        if let Some(table) = before.map(|index| self.streams[index].table) {
            self.close(|stream| stream.table == table);
        }
        let title = self.preamble.title.take().unwrap_or_default();
        self.open(prefix.clone(), title);
        let stream = self.streams.remove(self.streams.len() - 1);
        self.tables[stream.table].shape.datatype = datatype;
        stream
    }
}

fn is_ours(table: &Table) -> bool {
    (table.program.as_ref()).is_some_and(|name| name.starts_with("osu-rs"))
}

/// The fan tests, which came with 7.4, head their MB/s with `Avg Latency(us)` under the title of bw.
fn mislabels_bandwidth(table: &Table) -> bool {
    let program = table.program.as_deref().unwrap_or_default();
    let version = program.strip_prefix("OMB ").map(|number| {
        let parts = number.split('.').map_while(|part| part.parse::<u32>().ok());
        Vec::from_iter(parts)
    });
    let has_fan_tests = is_ours(table) || version.is_some_and(|version| version >= vec![7, 4]);
    match table.shape.benchmark.as_str() {
        "bw" => has_fan_tests && table.command.is_none(),
        name => name == "bw_fan" || is_fan(name),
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
