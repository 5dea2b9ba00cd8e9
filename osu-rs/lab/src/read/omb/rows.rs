//! Decides which lines under a header are the table's rows.

use super::columns::{Fit, Header};
use crate::data::Row;

const USUAL_DECIMALS: usize = 2;

pub enum Verdict {
    Row(Row),
    Cut,
    /// It has a row's cells, but does not continue the table.
    Stray,
    Other,
}

/// A table's header and the look of its latest line.
pub struct Rows {
    pub header: Header,
    last_size: Option<u64>,
    taken: bool,
    width: usize,
    padded: bool,
    decimals: usize,
    /// Whether other output came since the header or the latest row.
    pub interrupted: bool,
}

fn is_padded(line: &str) -> bool {
    line.contains('\t') || line.as_bytes().windows(2).any(|pair| pair == b"  ")
}

impl Rows {
    pub fn new(header: Header, header_line: &str) -> Self {
        Self {
            header,
            last_size: None,
            taken: false,
            width: header_line.len(),
            padded: is_padded(header_line),
            decimals: USUAL_DECIMALS,
            interrupted: false,
        }
    }

    /// `ended` says whether the line has its line end.
    pub fn judge(&mut self, line: &str, ended: bool) -> Verdict {
        let is_full = self.taken && !self.header.sized && !self.header.is_timed();
        if !line.starts_with(|c: char| c.is_ascii_digit()) || is_full {
            return Verdict::Other;
        }
        let line = self.without_appendage(line);
        let decimals = if ended { USUAL_DECIMALS } else { self.decimals };
        match self.header.fit(line, decimals) {
            Fit::Whole(row) if !self.continues(row.size, line) => Verdict::Stray,
            Fit::Whole(_) if self.header.ends_in_integer() && self.lost_digits(line, ended) => {
                Verdict::Cut
            }
            Fit::Whole(row) => {
                self.remember(row.size, line);
                Verdict::Row(row)
            }
            Fit::Cut if self.is_cut(line, ended) => Verdict::Cut,
            _ => Verdict::Other,
        }
    }

    /// Another stream's text, or a reader's remark, can follow a row that has its full width.
    fn without_appendage<'a>(&self, line: &'a str) -> &'a str {
        match line.split_at_checked(self.width) {
            Some((row, rest))
                if self.padded
                    && is_padded(row)
                    && row.ends_with(|c: char| c.is_ascii_digit())
                    && rest
                        .trim_start()
                        .starts_with(|c: char| !c.is_ascii_digit() && c != '.')
                    && matches!(self.header.fit(row, self.decimals), Fit::Whole(_)) =>
            {
                row
            }
            _ => line,
        }
    }

    /// OMB doubles the size from row to row, and a person may have left rows out.
    fn continues(&self, size: Option<u64>, line: &str) -> bool {
        let Some(size) = size else { return true };
        let looks_alike = is_padded(line) || !self.padded;
        let aligned = self.padded && line.len() == self.width;
        match self.last_size {
            None => {
                !self.interrupted
                    || aligned
                    || (looks_alike && (size == 0 || size.is_power_of_two()))
            }
            Some(last) if size <= last => self.header.is_timed(),
            Some(last) => {
                let doubled =
                    size.is_multiple_of(last.max(1)) && (size / last.max(1)).is_power_of_two();
                (doubled && looks_alike) || (aligned && !self.interrupted)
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

    fn is_cut(&self, line: &str, ended: bool) -> bool {
        let size = line
            .split_ascii_whitespace()
            .next()
            .and_then(|field| field.parse::<u64>().ok());
        let is_next = match (size, self.last_size) {
            (Some(size), Some(last)) => size == last.saturating_mul(2).max(1),
            _ => !self.taken,
        };
        !self.interrupted && (is_next || !ended)
    }

    fn remember(&mut self, size: Option<u64>, line: &str) {
        let fraction = line.rsplit_once('.').map_or("", |(_, fraction)| fraction);
        self.decimals = fraction
            .bytes()
            .take_while(u8::is_ascii_digit)
            .count()
            .max(USUAL_DECIMALS);
        self.last_size = size;
        self.taken = true;
        self.width = line.len();
        self.padded = is_padded(line);
        self.interrupted = false;
    }
}
