//! Notices the lines that were rows of nccl-tests or IMB, and can no longer be read.

use super::text::Line;
use crate::data::Table;
use crate::words;

/// A cell as these tools print one: no sign, and never `nan` or `inf`.
pub fn figure(cell: &str) -> Option<f64> {
    let number = cell.starts_with(|c: char| c.is_ascii_digit());
    let value = number.then(|| cell.parse::<f64>().ok()).flatten();
    value.filter(|value| value.is_finite())
}

/// Whether a line under a header holds a row or a part of one, and not other output.
pub fn resembles_row(text: &str, ended: bool) -> bool {
    let cells = || text.split_ascii_whitespace();
    let leading = cells()
        .take(2)
        .take_while(|cell| cell.parse::<u64>().is_ok());
    let figures = || cells().filter(|cell| figure(cell).is_some());
    let (leading, count) = (leading.count(), figures().count());
    leading == 2
        || (leading == 1 && !ended)
        || (count >= 3 && figures().any(|cell| cell.contains('.')) && count * 2 >= cells().count())
}

/// The damaged lines of a table.
#[derive(Default)]
pub struct Flaws(Vec<(usize, bool)>);

impl Flaws {
    pub fn add(&mut self, line: Line<'_>) {
        self.add_at(line.number, line.ended);
    }

    pub fn add_at(&mut self, number: usize, ended: bool) {
        self.0.push((number, ended));
    }

    pub fn describe(&self) -> Option<String> {
        let flaws = self.0.iter().map(|(line, ended)| match ended {
            true => format!("line {line} holds a damaged row"),
            false => format!("the row on line {line} is cut"),
        });
        (!self.0.is_empty()).then(|| words::some_of(flaws, 3))
    }
}

/// Gives `table` the `failure` of its run, and the `damage` to its rows.
pub fn blame(table: &mut Table, failure: Option<String>, damage: Option<String>) {
    table.is_only_damaged = failure.is_none() && damage.is_some();
    table.failure = joined([failure, damage]);
}

/// Several reasons as one.
pub fn joined(reasons: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    (reasons.into_iter().flatten()).reduce(|all, next| format!("{all}; {next}"))
}
