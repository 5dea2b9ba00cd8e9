//! Deals a file's lines out to the readers of the tools, so that one job's log can hold them all.

use std::mem::take;

use super::{imb, nccl, omb};
use crate::data::{Log, Table};

/// A line without its decorations, but with its prefix.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    /// Counts from 1.
    pub number: usize,
    /// False for a last line without a line end, which may have been cut.
    pub ended: bool,
}

/// Reads the output of one tool.
pub trait Reader {
    /// Gives whether the line is this tool's, so that no other needs to see it.
    fn take(&mut self, line: Line<'_>) -> bool;

    /// How many runs have begun so far.
    fn runs(&self) -> usize;

    /// Another tool has begun a run with `line`, so what follows in that stream is not this one's.
    fn give_way(&mut self, line: Line<'_>);

    /// Gives whether a launcher's message of failure is about one of this tool's runs.
    /// `is_latest` says that no other tool has begun a run since this one did.
    fn take_failure(&mut self, _line: Line<'_>, _reason: &str, _is_latest: bool) -> bool {
        false
    }

    /// The tables of each run. What belongs to no table goes into `log`.
    fn finish(&mut self, log: &mut Log) -> Vec<Vec<Table>>;
}

/// To OMB's reader, each table is a run. It comes last, and takes every line that is left.
impl Reader for omb::Reader {
    fn take(&mut self, line: Line<'_>) -> bool {
        self.line(line.text, line.number, line.ended);
        true
    }

    fn runs(&self) -> usize {
        self.table_count()
    }

    fn give_way(&mut self, line: Line<'_>) {
        self.take(line);
    }

    fn finish(&mut self, log: &mut Log) -> Vec<Vec<Table>> {
        take(self).finish(log);
        log.tables.drain(..).map(|table| vec![table]).collect()
    }
}

/// Most lines of OMB are its title, its header or a bare row. None tells of another tool's run.
fn is_plainly_ombs(text: &str) -> bool {
    match text.as_bytes() {
        bytes @ [b'0'..=b'9', ..] => memchr::memchr3(b'#', b':', b'_', bytes).is_none(),
        _ => text.starts_with("# OSU") || text.starts_with("# Size"),
    }
}

/// Places in [`Readers::all`].
const JSON: usize = 0;
const PEERS: [usize; 2] = [1, 2];
const OMB: usize = 3;

#[derive(Default)]
pub struct Readers {
    json: nccl::JsonReader,
    nccl: nccl::TextReader,
    imb: imb::TextReader,
    omb: omb::Reader,
    /// The reader of each run, in the file's order.
    order: Vec<usize>,
    /// How many of those each reader has.
    counts: [usize; 4],
    /// The reader whose tool was the last to begin a run, or to be named in a command.
    latest: Option<usize>,
}

impl Readers {
    fn all(&mut self) -> [&mut dyn Reader; 4] {
        [&mut self.json, &mut self.nccl, &mut self.imb, &mut self.omb]
    }

    /// Gives whether the line is a part of a tool's JSON. That holds a whole environment, which
    /// must not be taken for other output.
    pub fn json_line(&mut self, line: Line<'_>) -> bool {
        self.offer(JSON, line)
    }

    pub fn line(&mut self, line: Line<'_>) {
        let is_taken = line.text.is_empty()
            || (self.has_peer_run() || !is_plainly_ombs(line.text))
                && (PEERS.into_iter().any(|peer| self.offer(peer, line))
                    || self.peer_failure(line));
        if !is_taken {
            self.offer(OMB, line);
        }
    }

    /// The command of a study's launch, which is as good as one that the log echoes.
    pub fn command(&mut self, text: &str) {
        self.nccl.note_command(text);
    }

    /// A line of standard error among those of tidy CSV.
    pub fn aside(&mut self, line: &str) {
        self.omb.other_line(line, true);
    }

    pub fn has_peer_run(&self) -> bool {
        self.order.len() > self.counts[OMB]
    }

    fn offer(&mut self, reader: usize, line: Line<'_>) -> bool {
        let is_taken = self.all()[reader].take(line);
        if is_taken {
            self.note_runs(reader, line);
        }
        is_taken
    }

    fn note_runs(&mut self, reader: usize, line: Line<'_>) {
        let runs = self.all()[reader].runs();
        if runs == self.counts[reader] {
            return;
        }
        self.order
            .extend((self.counts[reader]..runs).map(|_| reader));
        self.counts[reader] = runs;
        if reader != JSON {
            self.latest = Some(reader);
            let others = self.all().into_iter().enumerate();
            let others = others.filter(|(other, _)| *other != reader);
            others.for_each(|(_, other)| other.give_way(line));
        }
    }

    /// Gives whether the line says that a run of another tool than OMB failed.
    fn peer_failure(&mut self, line: Line<'_>) -> bool {
        if !self.has_peer_run() && !self.nccl.awaits_run() {
            return false;
        }
        let reason = omb::failure(line.text).filter(|_| !line.text.contains(omb::OWN_ERROR));
        let Some(reason) = reason else {
            if omb::names_benchmark(line.text) {
                self.latest = Some(OMB);
            }
            return false;
        };
        PEERS.into_iter().any(|peer| {
            let is_latest = self.latest == Some(peer);
            let is_taken = self.all()[peer].take_failure(line, &reason, is_latest);
            self.note_runs(peer, line);
            is_taken
        })
    }

    pub fn finish(mut self, log: &mut Log) {
        let mut runs = self.all().map(|reader| reader.finish(log).into_iter());
        for (&reader, number) in self.order.iter().zip(1..) {
            for mut table in runs[reader].next().into_iter().flatten() {
                // A reader only knows that a run was a launch of its own, not which of the file's.
                table.launch = table.launch.map(|_| number);
                log.tables.push(table);
            }
        }
        // Those that a reader made only at the end.
        log.tables.extend(runs.into_iter().flatten().flatten());
    }
}
