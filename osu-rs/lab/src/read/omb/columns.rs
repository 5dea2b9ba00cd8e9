//! A table's header, and the cells of a row under it.

use std::sync::LazyLock;

use osu_model::metric::{self, Unit};

use crate::data::{MetricName, Row};
use crate::words;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Cell {
    /// OMB prints these with two decimals, so one with fewer was cut.
    Decimal,
    Integer,
    Validation,
    /// A name, which is no figure.
    Word,
    /// A column from a patched or later OMB.
    Unknown,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Header {
    pub sized: bool,
    /// Its titles, before anything was corrected.
    pub printed: String,
    columns: Vec<(MetricName, Cell)>,
}

/// Each column title that the table of metrics knows, in [`compact`] form.
static KNOWN: LazyLock<Vec<(String, &str, Cell)>> = LazyLock::new(|| {
    let columns = metric::ALL.iter().flat_map(|metric| {
        let cell = match metric.unit {
            Unit::Flag => Cell::Validation,
            Unit::Count | Unit::Bytes => Cell::Integer,
            _ => Cell::Decimal,
        };
        metric
            .titles
            .iter()
            .map(move |title| (compact(title), metric.name, cell))
    });
    let of_tuning = [
        ("Gain", metric::GAIN, Cell::Decimal),
        ("Algorithm", "", Cell::Word),
    ];
    let of_tuning = of_tuning.map(|(title, name, cell)| (compact(title), name, cell));
    columns.chain(of_tuning).collect()
});

fn compact(titles: &str) -> String {
    String::from_iter(titles.split_whitespace()).to_ascii_lowercase()
}

/// Splits titles by knowing them, since a web page leaves one space between and within them.
fn known_columns(titles: &str) -> Option<Vec<(MetricName, Cell)>> {
    let compact = compact(titles);
    let mut rest = compact.as_str();
    let mut columns = Vec::new();
    while !rest.is_empty() {
        if let Some(&(ref title, name, cell)) =
            KNOWN.iter().find(|(title, ..)| rest.starts_with(title))
        {
            columns.push((name.into(), cell));
            rest = &rest[title.len()..];
            continue;
        }
        let (percent, tail) = rest.strip_prefix('p')?.split_once("tail")?;
        percent.parse::<f64>().ok()?;
        let name;
        (name, rest) = match tail.strip_prefix("lat(us)") {
            Some(after) => (metric::time_percentile(percent), after),
            None => (
                metric::bandwidth_percentile(percent),
                tail.strip_prefix("bw(mb/s)")?,
            ),
        };
        columns.push((name.into(), Cell::Decimal));
    }
    Some(columns)
}

/// How a line fits a header.
pub enum Fit {
    Whole(Row),
    /// It starts as a row does, but a cell is short or missing.
    Cut,
    NoRow,
}

impl Header {
    /// Reads a header without its `#`.
    pub fn parse(text: &str) -> Option<Self> {
        let (sized, columns) = match text.strip_prefix("Size") {
            Some(titles) => {
                // OMB-Py states the unit.
                let titles = titles.strip_prefix(" (B)").unwrap_or(titles);
                let columns = known_columns(titles).unwrap_or_else(|| spaced_columns(titles));
                (true, columns)
            }
            None if ["Avg", "Overall", "Default"]
                .iter()
                .any(|start| text.starts_with(start)) =>
            {
                (false, known_columns(text)?)
            }
            None => return None,
        };
        columns
            .iter()
            .any(|&(_, cell)| cell == Cell::Decimal)
            .then(|| Self {
                sized,
                printed: compact(text),
                columns,
            })
    }

    /// Reads the header of a grid of `mbw_mr -V`, whose titles are window sizes.
    pub fn parse_grid(text: &str, metric: &str) -> Option<Self> {
        let column = |title: &str| {
            let window: u32 = title.parse().ok()?;
            Some((format!("window{window}_{metric}").into(), Cell::Decimal))
        };
        let columns: Vec<_> = text.split_whitespace().map(column).collect::<Option<_>>()?;
        (columns.len() > 1).then(|| Self {
            sized: true,
            printed: compact(text),
            columns,
        })
    }

    pub fn is_grid(&self) -> bool {
        self.printed.starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn first_metric(&self) -> &str {
        &self.columns[0].0
    }

    pub fn set_first_metric(&mut self, name: &'static str) {
        self.columns[0].0 = name.into();
    }

    /// Drops the percentile columns, which `osu_multi_lat -z` announces and never prints.
    pub fn without_percentiles(&self) -> Self {
        let mut header = self.clone();
        header.columns.retain(|(name, _)| !name.starts_with('p'));
        header
    }

    /// Whether rows carry their time, as in a soak run, where sizes come round again.
    pub fn is_timed(&self) -> bool {
        self.columns
            .last()
            .is_some_and(|(name, _)| name == metric::TIME)
    }

    /// Whether digits lost from the end of a row would leave a valid row.
    pub fn ends_in_integer(&self) -> bool {
        matches!(
            self.columns.last(),
            Some((_, Cell::Integer | Cell::Unknown))
        )
    }

    /// What stands before the cells, if `line` ends in those of a row.
    pub fn cells_at_end<'a>(&self, line: &'a str) -> Option<&'a str> {
        let mut before = line;
        for (_, cell) in self.columns.iter().rev() {
            let rest = before.trim_ascii_end();
            before = rest.trim_end_matches(|c: char| !c.is_ascii_whitespace());
            cell.read(&rest[before.len()..], 2)?;
        }
        Some(before)
    }

    /// Whether `line`, which gave `row`, has `nan` or `inf` where a figure was due. OMB prints
    /// such a rate for messages without data.
    pub fn lacks_figure(&self, line: &str, row: &Row) -> bool {
        row.values.len() < self.columns.len()
            && (line.contains("nan") || line.contains("inf"))
            && row.value(metric::TRANSMIT_SIZE) != Some(0.0)
            && (row.size != Some(0) || row.values.is_empty())
    }

    pub fn fit(&self, line: &str, decimals: usize) -> Fit {
        let mut fields = line.split_ascii_whitespace();
        let mut row = Row {
            size: None,
            values: Vec::with_capacity(self.columns.len()),
        };
        if self.sized {
            row.size = fields
                .next()
                .filter(|field| is_digits(field))
                .and_then(|field| field.parse().ok());
            if row.size.is_none() {
                return Fit::NoRow;
            }
        }
        for (name, cell) in &self.columns {
            let Some(field) = fields.next() else {
                return Fit::Cut;
            };
            match cell.read(field, decimals) {
                Some(value) if value.is_finite() => row.values.push((name.clone(), value)),
                Some(_) => {}
                None if !row.values.is_empty() || field.parse::<f64>().is_ok() => return Fit::Cut,
                None => return Fit::NoRow,
            }
        }
        if fields.next().is_some() {
            Fit::NoRow
        } else {
            Fit::Whole(row)
        }
    }
}

fn spaced_columns(titles: &str) -> Vec<(MetricName, Cell)> {
    let titles = titles.split("  ").filter(|title| !title.trim().is_empty());
    let columns = titles.flat_map(|title| {
        known_columns(title)
            .unwrap_or_else(|| vec![(words::slug(title, "_").into(), Cell::Unknown)])
    });
    columns.collect()
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl Cell {
    /// NaN stands for a whole cell that holds no figure.
    fn read(self, field: &str, decimals: usize) -> Option<f64> {
        let unsigned = field.strip_prefix('-').unwrap_or(field);
        let well_formed = match (self, unsigned.split_once('.')) {
            (Self::Validation, _) => {
                return match field {
                    "Pass" | "passed" => Some(1.0),
                    "Fail" | "failed" => Some(0.0),
                    "skipped" => Some(f64::NAN),
                    _ => None,
                };
            }
            (Self::Word, _) => return field.starts_with(char::is_alphabetic).then_some(f64::NAN),
            (_, None) if unsigned == "nan" || unsigned == "inf" => true,
            (Self::Integer | Self::Unknown, None) => is_digits(field),
            (Self::Decimal | Self::Unknown, Some((whole, fraction))) => {
                is_digits(whole) && is_digits(fraction) && fraction.len() >= decimals
            }
            _ => false,
        };
        well_formed.then(|| field.parse().ok()).flatten()
    }
}
