//! The summary tables of `strace -c` and `-C`, with any `-U` columns.

use super::line;
use crate::tally::{Count, Counts};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Seconds,
    Calls,
    Errors,
    Name,
    Other,
}

#[derive(Default)]
pub struct Tables {
    /// The columns of the table being read; empty between tables.
    columns: Vec<Column>,
    calls_in_table: u64,
    pub counts: Counts,
    pub seen: u64,
    /// Tables whose rows add up to their `total` line.
    pub whole: u64,
    pub have_seconds: bool,
}

impl Tables {
    /// Whether the line belonged to a table.
    pub fn take(&mut self, line: &[u8]) -> bool {
        if line.len() > 200 || (self.columns.is_empty() && !is_header(line)) {
            return false;
        }
        let words: Vec<&[u8]> = line
            .split(u8::is_ascii_whitespace)
            .filter(|word| !matches!(*word, b"" | b"%"))
            .collect();
        if is_header(line) {
            return self.header(&words);
        }
        if words.contains(&&b"total"[..]) {
            // Old versions leave a column of this line empty, so positions cannot be trusted.
            let is_sum = |word: &&[u8]| line::integer(word) == Some((self.calls_in_table, b""));
            self.whole += u64::from(words.iter().any(is_sum));
            self.columns.clear();
            return true;
        }
        line.trim_ascii_start().starts_with(b"------") || self.row(&words).is_some()
    }

    fn header(&mut self, words: &[&[u8]]) -> bool {
        let column = |word: &&[u8]| match *word {
            b"seconds" => Some(Column::Seconds),
            b"calls" => Some(Column::Calls),
            b"errors" => Some(Column::Errors),
            b"syscall" => Some(Column::Name),
            b"time" | b"usecs/call" | b"shortest" | b"longest" => Some(Column::Other),
            _ => word.starts_with(b"wall").then_some(Column::Other),
        };
        let Some(columns) = words.iter().map(column).collect() else {
            return false;
        };
        self.columns = columns;
        self.have_seconds |= self.columns.contains(&Column::Seconds);
        self.calls_in_table = 0;
        self.seen += 1;
        true
    }

    fn row(&mut self, words: &[&[u8]]) -> Option<()> {
        let no_errors = words.len() < self.columns.len();
        let printed = |column: &&Column| !(no_errors && **column == Column::Errors);
        if self.columns.iter().filter(printed).count() != words.len() {
            return None;
        }
        let whole = |(value, rest): (u64, &[u8])| rest.is_empty().then_some(value);
        let (mut name, mut count) = (None, Count::default());
        for (column, word) in self.columns.iter().filter(printed).zip(words) {
            match column {
                Column::Seconds => count.nanoseconds = whole(line::seconds(word)?)?,
                Column::Calls => count.calls = whole(line::integer(word)?)?,
                Column::Errors => count.errors = whole(line::integer(word)?)?,
                Column::Name => name = Some(*word),
                Column::Other => drop(whole(line::seconds(word)?)?),
            }
        }
        let is_name = |name: &&[u8]| name.iter().all(line::is_name_byte) && name[0] > b'9';
        let name = String::from_utf8_lossy(name.filter(is_name)?).into_owned();
        if count.errors > count.calls {
            return None;
        }
        self.calls_in_table = self.calls_in_table.saturating_add(count.calls);
        self.counts.entry(name).or_default().add(&count);
        Some(())
    }
}

fn is_header(line: &[u8]) -> bool {
    let has = |wanted: &[u8]| {
        line.split(u8::is_ascii_whitespace)
            .any(|word| word == wanted)
    };
    has(b"calls") && has(b"syscall")
}
