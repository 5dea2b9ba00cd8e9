//! Tidy CSV: one value a line, at full precision.

use std::borrow::Cow;
use std::io::{self, Write};

/// The columns, in order.
pub const COLUMNS: [&str; 8] = [
    "source",
    "run",
    "pass",
    "benchmark",
    "datatype",
    "size",
    "metric",
    "value",
];

/// What the values of one row of a table have in common.
#[derive(Debug, Clone, Copy)]
pub struct Key<'a> {
    /// The file that the table came from.
    pub source: &'a str,
    /// Counts the source's tables from 1.
    pub run: u32,
    /// The `--passes` entry, or empty.
    pub pass: &'a str,
    pub benchmark: &'a str,
    pub datatype: &'a str,
    pub size: Option<u64>,
}

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn guard_text(text: &str) -> Cow<'_, str> {
    if text.trim_start_matches('\'').starts_with(FORMULA_STARTS) {
        Cow::Owned(format!("'{text}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// Undoes [`guard_text`].
pub fn unguard_text(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(text) if text.trim_start_matches('\'').starts_with(FORMULA_STARTS) => text,
        _ => cell,
    }
}

/// Writes tidy CSV.
pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self(csv::Writer::from_writer(out))
    }

    pub fn header(&mut self) -> io::Result<()> {
        self.line(COLUMNS)
    }

    pub fn value(&mut self, key: Key<'_>, metric: &str, value: f64) -> io::Result<()> {
        self.line([
            &guard_text(key.source),
            &key.run.to_string(),
            &guard_text(key.pass),
            &guard_text(key.benchmark),
            &guard_text(key.datatype),
            &key.size.map(|size| size.to_string()).unwrap_or_default(),
            &guard_text(metric),
            &value.to_string(),
        ])
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn line(&mut self, cells: [&str; 8]) -> io::Result<()> {
        self.0.write_record(cells).map_err(io_error)
    }
}

/// Keeps the kind of an I/O error, by which callers recognise a closed pipe.
pub fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_values_keep_their_digits() {
        let key = Key {
            source: "=cmd(\"a,b\")",
            run: 2,
            pass: "",
            benchmark: "barrier",
            datatype: "",
            size: None,
        };
        let mut text = Vec::new();
        Writer::new(&mut text)
            .value(key, "latency_us", 0.1 + 0.2)
            .unwrap();
        assert_eq!(
            String::from_utf8(text).unwrap(),
            "\"'=cmd(\"\"a,b\"\")\",2,,barrier,,,latency_us,0.30000000000000004\n"
        );
    }

    #[test]
    fn guarding_is_reversible() {
        for text in ["plain", "=1+1", "'=1+1", "'quoted", "-", ""] {
            assert_eq!(unguard_text(&guard_text(text)), text);
        }
    }
}
