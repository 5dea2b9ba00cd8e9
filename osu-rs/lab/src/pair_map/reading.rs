//! A table of one pair, boiled down to its bandwidth and its latency.

use osu_model::{metric, stats};

use crate::data::{Row, Table};
use crate::words;

/// A figure is the median over so many sizes, so that one disturbed size does not decide it.
const SIZES: usize = 3;
/// Up to this size, a message's time is start-up.
const SMALL: u64 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    /// Of the largest messages.
    Bandwidth,
    /// Of the smallest.
    Latency,
}

/// The sizes that a figure stands for, rising.
pub type Sizes = Vec<Option<u64>>;

impl Aspect {
    pub const ALL: [Self; 2] = [Self::Bandwidth, Self::Latency];

    pub fn metric(self) -> &'static str {
        match self {
            Self::Bandwidth => metric::BANDWIDTH,
            Self::Latency => metric::LATENCY,
        }
    }

    /// How many times worse `value` is than `other`.
    pub fn slowdown(self, value: f64, other: f64) -> f64 {
        match self {
            Self::Bandwidth => other / value,
            Self::Latency => value / other,
        }
    }

    fn of_row(self, row: &Row) -> Option<f64> {
        let first_of = |names: [&str; 2]| names.into_iter().find_map(|name| row.value(name));
        let time = first_of([metric::LATENCY, metric::PURE_COMMUNICATION]);
        let large = row.size.filter(|size| *size > SMALL);
        let figure = match self {
            Self::Bandwidth => first_of([metric::BUS_BANDWIDTH, metric::BANDWIDTH])
                .filter(|_| large.is_some() || time.is_none())
                .or_else(|| Some(large? as f64 / time?)),
            Self::Latency => time.filter(|_| large.is_none()),
        };
        figure.filter(|figure| figure.is_normal() && *figure > 0.0)
    }

    pub(super) fn of_table(self, table: &Table) -> Option<(Sizes, f64)> {
        let figure = |row: &Row| Some((row.size, self.of_row(row)?));
        let mut figures = Vec::from_iter(table.rows.iter().filter_map(figure));
        figures.sort_by_key(|(size, _)| *size);
        let mut by_size = Vec::from_iter(figures.chunk_by(|a, b| a.0 == b.0));
        match self {
            Self::Bandwidth => drop(by_size.drain(..by_size.len().saturating_sub(SIZES))),
            Self::Latency => by_size.truncate(SIZES),
        }
        let values = by_size.iter().copied().flatten().map(|(_, value)| *value);
        let median = stats::median_of(values)?;
        Some((by_size.iter().map(|rows| rows[0].0).collect(), median))
    }
}

/// ` at 1 MiB to 4 MiB`.
pub fn at_sizes(sizes: &Sizes) -> String {
    match sizes[..] {
        [Some(first), .., Some(last)] => {
            format!(" at {} to {}", words::size(first), words::size(last))
        }
        _ => words::at_size(sizes[0]),
    }
}
