//! Decides which lines under a header are the table's rows, and which are what is left of one.

use super::columns::{Fit, Header};
use super::ledger::{Flaw, Ledger};
use crate::data::Row;

const USUAL_DECIMALS: usize = 2;
/// The size and its padding take at least this much of a row, and the size at most that much.
const SIZE_COLUMN: [usize; 2] = [9, 12];

pub enum Verdict<'a> {
    /// With the other stream's text that follows it on its line.
    Row(Row, &'a str),
    /// It has a row's cells, but does not continue the table.
    Stray(Row),
    Other,
}

/// A table's header and the look of its latest line.
pub struct Rows {
    pub header: Header,
    pub ledger: Ledger,
    last_size: Option<u64>,
    taken: bool,
    width: usize,
    padded: bool,
    decimals: usize,
    since: Since,
}

/// What came after the header or the latest row.
#[derive(Default)]
struct Since {
    interrupted: bool,
    /// The most digits at the start of another line.
    digits: usize,
    /// Whether a line started as the next row would.
    row_began: bool,
    /// Whether another program's table began.
    is_past: bool,
    /// Whether the latest row's own line went on with other text.
    appendage: bool,
}

fn is_padded(line: &str) -> bool {
    line.contains('\t') || line.as_bytes().windows(2).any(|pair| pair == b"  ")
}

fn leading_digits(line: &str) -> usize {
    line.bytes().take_while(u8::is_ascii_digit).count()
}

/// How people mark the rows that they have left out of a pasted table.
fn is_ellipsis(line: &str) -> bool {
    let marks = line.trim_matches(['[', ']', '(', ')', '<', '>', ' ']);
    let only_dots = marks.chars().all(|c| matches!(c, '.' | '…' | '⋮' | ' '));
    marks == "snip" || (only_dots && marks.len() >= 3)
}

impl Rows {
    pub fn new(header: Header, header_line: &str) -> Self {
        Self {
            header,
            ledger: Ledger::new(header_line.len()),
            last_size: None,
            taken: false,
            width: header_line.len(),
            padded: is_padded(header_line),
            decimals: USUAL_DECIMALS,
            since: Since::default(),
        }
    }

    /// Whether other output came since the header or the latest row.
    pub fn is_interrupted(&self) -> bool {
        self.since.interrupted
    }

    /// `ended` says whether the line has its line end.
    pub fn judge<'a>(&mut self, line: &'a str, number: usize, ended: bool) -> Verdict<'a> {
        if !line.starts_with(|c: char| c.is_ascii_digit()) {
            return Verdict::Other;
        }
        let (line, appendage) = self.without_appendage(line);
        let Fit::Whole(row) = self.fit(line, ended) else {
            return Verdict::Other;
        };
        if !self.continues(row.size, line) {
            return Verdict::Stray(row);
        }
        self.ledger.add_row(number, &row, line, self.width);
        if self.since.interrupted || self.overruns(line) {
            self.ledger.doubt_row();
        }
        let lacks = self.width.saturating_sub(line.len());
        if self.header.sized && self.padded && (1..=self.since.digits).contains(&lacks) {
            // The other line holds the start of its size.
            self.ledger.strike_row();
        }
        let is_remark = ["<-", "←", "# OSU"]
            .iter()
            .any(|mark| appendage.starts_with(mark));
        if appendage.ends_with(|c: char| c.is_ascii_digit()) && !is_remark {
            // Those may be the row's own last digits, and its present ones the other text's first.
            self.ledger.strike_row();
        }
        if self.header.lacks_figure(line, &row) {
            self.ledger.add_flaw(number, None, Flaw::NoNumber);
        }
        self.remember(row.size, line);
        self.since.appendage = !appendage.is_empty();
        Verdict::Row(row, appendage)
    }

    /// Looks in a line that is no row for the remains of one.
    pub fn inspect(&mut self, line: &str, number: usize, ended: bool) {
        let (size, rest) = line.split_at(leading_digits(line));
        let size = size.parse().ok();
        let is_cut = self.is_cut(line, size, ended);
        let flaw = if is_cut { Flaw::Cut } else { Flaw::Damaged };
        let could_follow = size.is_some_and(|size| self.could_follow(size));
        let is_open = self.header.sized && !self.since.is_past;
        if self.header.sized && self.ends_as_row(line) {
            self.ledger.add_flaw(number, None, flaw);
        } else if is_cut || (is_open && could_follow && self.starts_as_row(line, rest)) {
            self.ledger.add_flaw(number, size, flaw);
        }
        self.ledger.offer_remnant(line, self.since.appendage);
    }

    /// Notes a line of other output.
    pub fn interrupt(&mut self, line: &str) {
        if !self.since.interrupted {
            self.ledger.doubt_row();
        }
        if is_ellipsis(line) {
            self.ledger.is_thinned = true;
        }
        let digits = leading_digits(line);
        let starts_with_size = (1..=digits.min(SIZE_COLUMN[1])).any(|end| {
            line[..end]
                .parse()
                .is_ok_and(|size| self.could_follow(size))
        });
        self.since.interrupted = true;
        self.since.digits = self.since.digits.max(digits);
        self.since.row_began |= starts_with_size;
        self.since.is_past |= line.starts_with('#') && is_padded(line);
    }

    fn fit(&self, line: &str, ended: bool) -> Fit {
        let decimals = if ended { USUAL_DECIMALS } else { self.decimals };
        match self.header.fit(line, decimals) {
            Fit::Whole(_) if self.header.ends_in_integer() && self.lost_digits(line, ended) => {
                Fit::Cut
            }
            fit => fit,
        }
    }

    /// The row that fills the table's width, and the rest of the line.
    fn split_at_width<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str)> {
        line.split_at_checked(self.width).filter(|(row, rest)| {
            !rest.is_empty()
                && self.padded
                && is_padded(row)
                && matches!(self.header.fit(row, self.decimals), Fit::Whole(_))
        })
    }

    /// Another stream's text, or a reader's remark, can follow a row that has its full width.
    fn without_appendage<'a>(&self, line: &'a str) -> (&'a str, &'a str) {
        let parts = self.split_at_width(line);
        let parts = parts.map(|(row, rest)| (row, rest.trim_start()));
        let is_text = |c: char| !c.is_ascii_digit() && c != '.';
        let parts = parts.filter(|(row, rest)| {
            row.ends_with(|c: char| c.is_ascii_digit()) && rest.starts_with(is_text)
        });
        parts.unwrap_or((line, ""))
    }

    /// Whether its last cell goes on beyond the table's width, as when digits were appended.
    fn overruns(&self, line: &str) -> bool {
        self.split_at_width(line).is_some()
    }

    /// OMB doubles the size from row to row, and rounds it down to whole elements.
    fn could_follow(&self, size: u64) -> bool {
        match self.last_size {
            None => true,
            Some(last) if last == 0 || self.ledger.is_thinned => size > last,
            Some(last) => (2..4).contains(&(size / last)),
        }
    }

    /// Rows may have been left out or lost before it.
    fn continues(&self, size: Option<u64>, line: &str) -> bool {
        let Some(size) = size else {
            return !self.taken || self.header.is_timed();
        };
        let looks_alike = is_padded(line) || !self.padded;
        let aligned = self.padded && line.len() == self.width;
        match self.last_size {
            None => {
                !self.since.interrupted
                    || aligned
                    || (looks_alike && (size == 0 || size.is_power_of_two()))
            }
            Some(last) if size <= last => self.header.is_timed(),
            Some(last) => {
                let doubled =
                    size.is_multiple_of(last.max(1)) && (size / last.max(1)).is_power_of_two();
                let is_expected = !self.since.interrupted || self.could_follow(size);
                (doubled && looks_alike) || (aligned && is_expected)
            }
        }
    }

    /// An integer shows no sign of being cut, but it is right-aligned like the line above.
    fn lost_digits(&self, line: &str, ended: bool) -> bool {
        if self.header.sized && self.padded && is_padded(line) && !line.contains('\t') {
            line.len() < self.width && (self.taken || !ended)
        } else {
            !ended
        }
    }

    fn next_size(&self) -> Option<u64> {
        self.last_size.map(|last| last.saturating_mul(2).max(1))
    }

    fn is_cut(&self, line: &str, size: Option<u64>, ended: bool) -> bool {
        let is_full = self.taken && !self.header.sized && !self.header.is_timed();
        let is_next = match self.next_size() {
            None => is_padded(line) || !self.padded || !self.header.sized,
            next => size == next,
        };
        !self.since.interrupted
            && !is_full
            && size.is_some()
            && (is_next || !ended)
            && matches!(self.fit(line, ended), Fit::Cut)
    }

    /// For a line that starts with a size which could follow. `rest` is what stands after that.
    fn starts_as_row(&self, line: &str, rest: &str) -> bool {
        let after = rest.trim_start();
        let has_cell = after.len() < rest.len() && leading_digits(after) > 0;
        let is_lengthened =
            line.len() > self.width && is_padded(line) && self.header.cells_at_end(line).is_some();
        (rest.starts_with("  ") && line.len() - after.len() >= SIZE_COLUMN[0])
            || (has_cell && self.taken && !self.padded)
            || is_lengthened
    }

    fn ends_as_row(&self, line: &str) -> bool {
        let Some(before) = self.header.cells_at_end(line) else {
            return false;
        };
        let start = before.trim_end();
        let has_padding = self.padded
            && before.ends_with("  ")
            && line.len() - start.len() + SIZE_COLUMN[1] >= self.width;
        let has_digits = self.since.row_began || start.contains(|c: char| c.is_ascii_digit());
        let has_size = || {
            self.next_size()
                .is_some_and(|size| start.ends_with(&size.to_string()))
        };
        match start {
            "" => self.since.row_began,
            _ => (has_padding && has_digits && !self.since.is_past) || has_size(),
        }
    }

    fn remember(&mut self, size: Option<u64>, line: &str) {
        let fraction = line.rsplit_once('.').map_or("", |(_, fraction)| fraction);
        self.decimals = leading_digits(fraction).max(USUAL_DECIMALS);
        self.last_size = size;
        self.taken = true;
        self.width = line.len();
        self.padded = is_padded(line);
        self.since = Since::default();
    }
}
