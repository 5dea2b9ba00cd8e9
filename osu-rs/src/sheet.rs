//! The layout of OMB's text tables, which other programs parse: not a character may move.

use osu_model::catalog::Entry;
use osu_model::metric;
use osu_model::record::Row;

use crate::options::{Percent, VARIED_WINDOWS};

pub const SIZE_WIDTH: usize = 10;

pub fn title(entry: &Entry, on_gpu: bool) -> String {
    let version = env!("CARGO_PKG_VERSION");
    let joint = if on_gpu { "-CUDA " } else { " " };
    let title = entry.title.replacen(' ', joint, 1);
    match entry.is_ombs() {
        true => format!("# OSU {title} v7.4 (osu-rs {version})"),
        false => format!("# OSU-RS {title} v{version}"),
    }
}

#[derive(Clone)]
pub struct Column {
    pub header: String,
    pub metric: String,
    pub width: usize,
    pub format: fn(f64) -> String,
}

impl Column {
    pub fn figure(header: impl Into<String>, metric: impl Into<String>) -> Self {
        Self {
            header: header.into(),
            metric: metric.into(),
            width: 18,
            format: |value| format!("{value:.2}"),
        }
    }

    pub fn whole(header: &str, metric: &str) -> Self {
        Self {
            format: |count| count.to_string(),
            ..Self::figure(header, metric)
        }
    }

    /// Right-aligned, and never run together with the cell before.
    pub fn cell(&self, text: &str) -> String {
        format!(" {text:>0$}", self.width - 1)
    }
}

#[derive(Clone)]
pub enum Body {
    /// Those after the size. In a table without sizes, the first stands in its place.
    Columns(Vec<Column>),
    /// `-V`: each window's sweep is one column of a grid.
    Grid {
        has_rates: bool,
    },
    Sentence(fn(&Row) -> String),
}

impl Body {
    pub fn header(&self, has_sizes: bool) -> String {
        let headers = |columns: &[Column]| {
            let cells = columns.iter().map(|column| column.cell(&column.header));
            cells.collect::<String>()
        };
        match self {
            Self::Columns(all) if has_sizes => {
                format!("{:<SIZE_WIDTH$}{}\n", "# Size", headers(all))
            }
            Self::Columns(all) => format!("# {}{}\n", all[0].header, headers(&all[1..])),
            Self::Grid { .. } => {
                let windows = VARIED_WINDOWS.map(|window| format!("  {window:>10}"));
                format!("{:<7}{}\n", "#", windows.concat())
            }
            Self::Sentence(_) => String::new(),
        }
    }
}

/// What a benchmark decides about its tables.
pub struct Design {
    pub above_title: String,
    pub below_title: String,
    /// The lines after the last table, if all went well.
    pub trailer: String,
    /// Whether an empty line precedes the title.
    pub is_spaced: bool,
    /// Whether each datatype's table has a title, and not only each pass.
    pub repeats_title: bool,
    pub body: Body,
    /// The word in the column of `-c`.
    pub verdict: fn(f64) -> String,
    /// The column of one percentile of `-z`.
    pub tail: fn(&Percent) -> Column,
}

impl Design {
    /// A table of times, with these headers and metrics.
    pub fn of<'a>(figures: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let column = |(header, metric)| Column::figure(header, metric);
        Self {
            above_title: String::new(),
            below_title: String::new(),
            trailer: String::new(),
            is_spaced: true,
            repeats_title: false,
            body: Body::Columns(figures.into_iter().map(column).collect()),
            verdict: |passed| if passed == 1.0 { "Pass" } else { "Fail" }.into(),
            tail: |p| Column::figure(format!("P{p} Tail Lat(us)"), metric::time_percentile(p)),
        }
    }

    pub fn latency() -> Self {
        Self::of([("Avg Latency(us)", metric::LATENCY)])
    }

    pub fn bandwidth() -> Self {
        Self {
            tail: |p| {
                Column::figure(
                    format!("P{p} Tail BW(MB/s)"),
                    metric::bandwidth_percentile(p),
                )
            },
            ..Self::of([("Bandwidth (MB/s)", metric::BANDWIDTH)])
        }
    }
}

/// All that a writer needs to print one sweep's rows.
pub struct Sheet {
    /// The lines above the rows.
    pub head: String,
    pub body: Body,
    pub last_size: Option<u64>,
    /// The lines after the last row, if all went well.
    pub trailer: String,
}
