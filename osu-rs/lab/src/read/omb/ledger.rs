//! Keeps account of a table's lines, so that no row is lost or changed without a word.

use crate::data::{Row, Table};
use crate::read::gaps;
use crate::words;

/// The digits that the column of sizes has room for.
const SIZE_DIGITS: usize = 10;

/// What is wrong with a line that was a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Cut,
    Damaged,
    NoNumber,
}

/// A line that was taken as a row.
struct Entry {
    line: usize,
    size: Option<u64>,
    width: usize,
    /// That of the line before it.
    expected_width: usize,
    /// Whether a cell fills its column, and so may have made the line wider.
    is_crowded: bool,
    /// Whether other output came next to it, and so may have got into it.
    is_doubted: bool,
    /// Whether a part of it was found on another line.
    is_struck: bool,
}

pub struct Ledger {
    header_width: usize,
    /// Whether sizes were left out on purpose.
    pub is_thinned: bool,
    /// One for each of the table's rows.
    entries: Vec<Entry>,
    /// Each with its line, and the size that the line seems to have.
    flaws: Vec<(usize, Option<u64>, Flaw)>,
    /// How many of those lie before the latest row.
    settled: usize,
}

impl Ledger {
    pub fn new(header_width: usize) -> Self {
        Self {
            header_width,
            is_thinned: false,
            entries: Vec::new(),
            flaws: Vec::new(),
            settled: 0,
        }
    }

    pub fn add_row(&mut self, number: usize, row: &Row, line: &str, expected_width: usize) {
        // Sizes rise, so a line with this size or a larger one was no row after all.
        let recent = self.flaws.split_off(self.settled);
        let was_row = |size: Option<u64>| size.is_none() || size < row.size;
        (self.flaws).extend(recent.into_iter().filter(|flaw| was_row(flaw.1)));
        self.settled = self.flaws.len();
        let is_wider = line.len() > self.header_width;
        self.entries.push(Entry {
            line: number,
            size: row.size,
            width: line.len(),
            expected_width,
            is_crowded: is_wider && is_crowded(line),
            is_doubted: false,
            is_struck: false,
        });
    }

    pub fn add_flaw(&mut self, number: usize, size: Option<u64>, flaw: Flaw) {
        self.flaws.push((number, size, flaw));
    }

    /// The latest row counts only if it is aligned like the others.
    pub fn doubt_row(&mut self) {
        if let Some(entry) = self.entries.last_mut() {
            entry.is_doubted = true;
        }
    }

    /// The latest row does not count.
    pub fn strike_row(&mut self) {
        if let Some(entry) = self.entries.last_mut() {
            entry.is_struck = true;
        }
    }

    /// A message that starts with digits can take the place of a row's last ones, which then
    /// stand on a line of their own.
    pub fn offer_remnant(&mut self, line: &str, had_appendage: bool) {
        let Some(entry) = self.entries.last_mut() else {
            return;
        };
        let is_figure = |byte: u8| byte.is_ascii_digit() || byte == b'.';
        if line.bytes().all(is_figure) && line.contains(|c: char| c.is_ascii_digit()) {
            let is_misaligned = entry.size.is_some()
                && ![entry.expected_width, self.header_width].contains(&entry.width);
            entry.is_struck |= had_appendage || (is_misaligned && line.contains('.'));
        }
    }

    /// Takes the damaged rows out of `table`, which can get no more, and says what was wrong.
    pub fn settle(mut self, table: &mut Table) -> Option<Damage> {
        let width = self.header_width;
        let misfits = |entry: &&Entry| entry.width != width && !entry.is_crowded;
        let aligned = self.entries.iter().filter(|entry| entry.width == width);
        let is_ruled = aligned.count() >= self.entries.iter().filter(misfits).count()
            && self.entries.iter().all(|entry| entry.size.is_some());
        let (mut entries, mut edited) = (self.entries.iter(), Vec::new());
        table.rows.retain(|row| {
            let Some(entry) = entries.next() else {
                return true;
            };
            let is_misfit = is_ruled && misfits(&entry);
            let is_damaged = entry.is_struck || (is_misfit && entry.is_doubted);
            if is_damaged {
                self.flaws.push((entry.line, None, Flaw::Damaged));
            } else if is_misfit {
                edited.push(entry.line);
            }
            !is_damaged && !row.values.is_empty()
        });

        self.flaws.sort_by_key(|flaw| flaw.0);
        self.flaws.dedup_by_key(|flaw| flaw.0);
        let flaws = self.flaws.iter().map(|(line, _, flaw)| match flaw {
            Flaw::Cut => format!("the row on line {line} is cut"),
            Flaw::Damaged => format!("line {line} holds a damaged row"),
            Flaw::NoNumber => format!("the row on line {line} has a cell that is not a number"),
        });
        let flaws = (!self.flaws.is_empty()).then(|| words::some_of(flaws, 3));
        let sizes = Vec::from_iter(self.entries.iter().filter_map(|entry| entry.size));
        let gaps = gaps::describe(&sizes).filter(|_| !self.is_thinned);
        let is_cut = self.flaws.iter().any(|flaw| flaw.2 == Flaw::Cut);
        (flaws.is_some() || gaps.is_some() || !edited.is_empty()).then_some(Damage {
            flaws,
            gaps,
            is_cut,
            edited,
        })
    }
}

pub struct Damage {
    flaws: Option<String>,
    pub gaps: Option<String>,
    is_cut: bool,
    /// The lines of rows that are out of line with nothing else to speak against them.
    pub edited: Vec<usize>,
}

impl Damage {
    /// Adds it to any reason why the run failed.
    pub fn report(self, table: &mut Table) {
        let has_failed = table.failure.is_some() || self.is_cut || table.rows.is_empty();
        let reasons = [table.failure.take(), self.flaws, self.gaps]
            .into_iter()
            .flatten();
        table.failure = reasons.reduce(|all, next| format!("{all}; {next}"));
        table.is_only_damaged = table.failure.is_some() && !has_failed;
    }
}

fn is_crowded(line: &str) -> bool {
    let size = line.bytes().take_while(u8::is_ascii_digit).count();
    let mut gaps = line.split(|c| c != ' ').filter(|gap| !gap.is_empty());
    size > SIZE_DIGITS || gaps.any(|gap| gap.len() <= 2)
}
