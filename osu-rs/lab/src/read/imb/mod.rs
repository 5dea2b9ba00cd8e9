//! What the Intel MPI Benchmarks print.

mod columns;
mod megabyte;
mod run;
mod signs;
mod tables;

use std::collections::BTreeSet;

use self::columns::Header;
use self::run::{Block, Run};
use self::signs::{Sign, Startup};
use super::flaws::resembles_row;
use super::prefix::Prefix;
use super::streams::{Streams, comments};
use super::text::{Line, Reader};
use crate::data::{Log, Row, Table, observed};

#[derive(Default)]
pub struct TextReader {
    streams: Streams<Run>,
    /// Whether the line before was a part of the command, which IMB wraps.
    is_in_command: bool,
    /// A title that no run is open for, with its prefix. Other programs print such lines too, so
    /// it counts only once more of IMB's follow.
    lone_title: Option<(String, String)>,
    /// Likewise a command that follows no banner.
    lone_command: Option<String>,
}

impl TextReader {
    fn begin(&mut self, before: &str) -> &mut Run {
        let (run, earlier) = self.streams.begin(before);
        for startup in earlier.iter().filter_map(|line| Startup::parse(line)) {
            let (name, value) = match startup {
                Startup::Version(version) => (observed::LIBRARY, format!("Intel MPI {version}")),
                Startup::Provider(provider) => (observed::NETWORK, provider.to_owned()),
                Startup::Place { rank, host } => {
                    // Whatever came before was another program's.
                    if rank == 0 {
                        run.hosts.clear();
                    }
                    run.hosts.insert(rank, host.to_owned());
                    continue;
                }
            };
            run.observed.insert(name.to_owned(), value);
        }
        run
    }

    /// The run that a line with this prefix goes on with.
    fn open(&mut self, before: &str) -> Option<&mut Run> {
        self.streams.at(before).filter(|run| !run.is_ended)
    }

    /// The block that a line under a title goes on with. One that has lost its title takes
    /// nothing from the block before.
    fn block(&mut self, before: &str) -> Option<&mut Block> {
        let title = self.lone_title.take();
        if self.open(before).is_none() {
            let is_own = |(prefix, _): &(String, _)| Prefix::learn(prefix) == Prefix::learn(before);
            let name = title.filter(is_own).map(|(_, name)| name);
            self.begin(before).blocks.push(Block {
                name,
                ..Block::default()
            });
        }
        let blocks = &mut self.open(before)?.blocks;
        if blocks.last().is_none_or(|block| block.header.is_some()) {
            blocks.push(Block::default());
        }
        blocks.last_mut()
    }

    /// `None` if the sign is not IMB's after all.
    fn sign(&mut self, before: &str, sign: Sign<'_>) -> Option<()> {
        match sign {
            Sign::Banner { version, part } => {
                self.lone_command = None;
                let run = self.begin(before);
                run.version = Some(version.to_owned());
                run.is_on_gpu = part.contains("(GPU)");
                run.family = family(part);
            }
            Sign::Command(command) => {
                let is_fresh = |run: &&mut Run| run.command.is_none() && run.blocks.is_empty();
                let command = Vec::from_iter(command.split_ascii_whitespace()).join(" ");
                match self.open(before).filter(is_fresh) {
                    Some(run) => run.command = Some(command),
                    None => self.lone_command = Some(command),
                }
                self.is_in_command = true;
            }
            Sign::Minimum(bytes) => self.heading(before)?.minimum = Some(bytes),
            Sign::OwnSizes => self.heading(before)?.has_own_sizes = true,
            Sign::Maximum(bytes) => self.open(before)?.maximum = Some(bytes),
            Sign::Datatype(name) => self.open(before)?.datatype = Some(name.to_owned()),
            Sign::ReductionType(name) => self.open(before)?.reduction_type = Some(name.to_owned()),
            Sign::Title(name) => match self.open(before) {
                Some(run) => run.blocks.push(Block {
                    name: Some(name.to_owned()),
                    ..Block::default()
                }),
                None => self.lone_title = Some((before.to_owned(), name.to_owned())),
            },
            Sign::Ranks { ranks, groups } => {
                let block = self.block(before)?;
                (block.ranks, block.groups) = (Some(ranks), groups);
            }
            Sign::Mode(mode) => self.block(before)?.mode = Some(mode.to_lowercase()),
            Sign::End => self.open(before)?.is_ended = true,
        }
        Some(())
    }

    /// The run whose sizes a heading states. It begins here in a log that lacks the banner.
    fn heading(&mut self, before: &str) -> Option<&mut Run> {
        let command = self.lone_command.take();
        if self.open(before).is_none_or(|run| !run.blocks.is_empty()) {
            let run = self.begin(before);
            run.family = command.as_deref().map_or("", family);
            run.command = command;
        }
        self.open(before)
    }

    fn comment(&mut self, before: &str, comment: &str, was_in_command: bool) -> bool {
        match Sign::parse(comment) {
            Some(sign) => self.sign(before, sign).is_some(),
            None if was_in_command && !comment.is_empty() => {
                let own = self.streams.at(before).and_then(|run| run.command.as_mut());
                if let Some(command) = self.lone_command.as_mut().or(own) {
                    comment
                        .split_ascii_whitespace()
                        .for_each(|word| command.extend([" ", word]));
                    self.is_in_command = true;
                }
                false
            }
            // Taking what says nothing spares the other readers most of the lines.
            None if self.streams.is_idle() => false,
            None => self.open(before).is_some_and(|run| {
                let is_in_heading = run.version.is_some() && run.blocks.is_empty();
                signs::is_filler(comment) || (is_in_heading && signs::is_of_heading(comment))
            }),
        }
    }

    fn row(&mut self, line: Line<'_>) -> Option<()> {
        let has_header = |run: &Run| {
            !run.is_ended
                && run
                    .blocks
                    .last()
                    .is_some_and(|block| block.header.is_some())
        };
        let (run, text) = self.streams.printer(line.text, has_header)?;
        let block = run.blocks.last_mut()?;
        let header = block.header.as_ref()?;
        if let Some((group, row)) = header.row(text, line.ended) {
            let rows = block.rows.entry(group).or_default();
            // A second sweep under one header has lost its title. Without the heading, a smaller
            // size may also be the next in the user's own list.
            let is_sweep = run.maximum.is_some() || row.size.is_none_or(|size| size == 0);
            let follows = |last: &Row| {
                row.size > last.size || !is_sweep || (run.has_own_sizes && row.size.is_some())
            };
            match rows.last().is_none_or(follows) && block.intruder.is_none() {
                true => rows.push(row),
                false => _ = block.intruder.get_or_insert(line.number),
            }
        } else if let Some(stop) = header.stop(text) {
            block.stop.get_or_insert(stop);
        } else {
            resembles_row(text, line.ended).then(|| block.flaws.add(line))?;
        }
        Some(())
    }
}

/// From a banner or a command.
fn family(text: &str) -> &'static str {
    if text.contains("IMB-P2P") {
        "p2p_"
    } else if text.contains("IMB-EXT") || text.contains("MPI-2 part") {
        "ext_"
    } else {
        ""
    }
}

impl Reader for TextReader {
    fn take(&mut self, line: Line<'_>) -> bool {
        let text = line.text;
        let was_in_command = std::mem::take(&mut self.is_in_command);
        if memchr::memchr(b'#', text.as_bytes()).is_some() {
            if let Some((before, header)) = Header::parse(text) {
                // A cut line could have lost a column.
                return self
                    .block(before)
                    .map(|block| block.header = line.ended.then_some(header))
                    .is_some();
            }
            if comments(text).any(|(before, comment)| self.comment(before, comment, was_in_command))
            {
                return true;
            }
        }
        if Startup::parse(text).is_some() {
            self.streams.keep(text);
            return false;
        }
        !self.streams.is_idle() && self.row(line).is_some()
    }

    fn runs(&self) -> usize {
        self.streams.runs.len()
    }

    fn give_way(&mut self, line: Line<'_>) {
        self.streams.give_way(line.text);
        (self.lone_title, self.lone_command) = (None, None);
    }

    fn take_failure(&mut self, line: Line<'_>, reason: &str, is_latest: bool) -> bool {
        let run = self.streams.job(line.text, is_latest);
        run.map(|run| run.failure.get_or_insert_with(|| reason.to_owned()))
            .is_some()
    }

    fn finish(&mut self, log: &mut Log) -> Vec<Vec<Table>> {
        let mut remarks = BTreeSet::new();
        let runs = self.streams.runs.drain(..).map(|run| {
            let (tables, remark) = run.into_tables();
            remarks.extend(remark);
            tables
        });
        let runs = runs.collect();
        log.remarks.extend(remarks);
        runs
    }
}
