//! The text of a congestion test: two lines for each test, and then its conclusions.

use osu_model::record::Warning;
use osu_model::{cause, metric};

use super::Reader;
use crate::data::{Row, Table};

const TESTS: [&str; 3] = ["latency", "bandwidth", "allreduce"];
const VERDICTS: [&str; 4] = ["congested", "busy-cpus", "unclear", "unaffected"];
/// The columns of a test's two lines.
#[rustfmt::skip]
const LINES: [(&str, [&str; 7]); 2] = [
    ("p50", [
        metric::ALONE_P50, metric::CONTROL_P50, metric::LOADED_P50,
        metric::IMPACT_P50, metric::IMPACT_P50_LOW, metric::IMPACT_P50_HIGH, metric::NET_IMPACT_P50,
    ]),
    ("p99", [
        metric::ALONE_P99, metric::CONTROL_P99, metric::LOADED_P99,
        metric::IMPACT_P99, metric::IMPACT_P99_LOW, metric::IMPACT_P99_HIGH, metric::NET_IMPACT_P99,
    ]),
];

/// What has been read of one congestion test.
#[derive(Default)]
pub struct TextTrial {
    /// One for each test.
    tables: Vec<usize>,
    /// The line of a median, until that of its tail comes.
    median: Option<Figures>,
    has_conclusion: bool,
}

struct Figures {
    test: &'static str,
    is_tail: bool,
    row: Row,
    verdict: &'static str,
}

impl Reader {
    /// Gives whether `line` belongs to a congestion test whose title opened the table `first`.
    pub(super) fn trial_line(&mut self, first: usize, line: &str) -> bool {
        let Some(trial) = self.trials.get_mut(&first) else {
            return false;
        };
        if let Some((_, load)) = line.split_once("# Load: ") {
            let patterns = load.split(' ').next().unwrap_or_default().to_owned();
            self.tables[first].shape.settings = [("patterns".to_owned(), patterns)].into();
        } else if let Some(figures) = figures(line) {
            let is_its_median = |median: &Figures| median.test == figures.test;
            match trial.median.take().filter(is_its_median) {
                Some(median) if figures.is_tail => {
                    trial.add(first, median, figures, &mut self.tables)
                }
                _ => trial.median = Some(figures).filter(|figures| !figures.is_tail),
            }
        } else if line.contains("# No congestion: ") {
            trial.has_conclusion = true;
        } else if let Some(warning) = conclusion(line) {
            trial.has_conclusion = true;
            (trial.tables.iter())
                .for_each(|&index| self.tables[index].warnings.push(warning.clone()));
        } else {
            return false;
        }
        true
    }
}

impl TextTrial {
    fn add(&mut self, first: usize, median: Figures, tail: Figures, tables: &mut Vec<Table>) {
        let (mut row, verdicts) = (median.row, [median.verdict, tail.verdict]);
        row.values.extend(tail.row.values);
        let flags = [
            (metric::CONGESTED, verdicts.contains(&"congested")),
            (metric::UNAFFECTED, verdicts == ["unaffected"; 2]),
        ];
        (row.values).extend(flags.map(|(name, holds)| (name.into(), holds.into())));
        let mut index = first;
        if !self.tables.is_empty() {
            index = tables.len();
            tables.push(tables[first].sequel());
        }
        tables[index].shape.pass = Some(median.test.to_owned());
        tables[index].rows.push(row);
        self.tables.push(index);
    }

    pub fn finish(&self, tables: &mut [Table]) {
        let failure = match self.tables.len() {
            0 => return,
            count if count != TESTS.len() => {
                format!(
                    "{count} of the congestion test's {} results are readable",
                    TESTS.len()
                )
            }
            _ if self.has_conclusion => return,
            _ => "the congestion test ends without its conclusion, so the log is cut".to_owned(),
        };
        let last = self.tables[self.tables.len() - 1];
        tables[last].failure.get_or_insert(failure);
    }
}

fn conclusion(line: &str) -> Option<Warning> {
    let labels = [
        ("congestion: ", cause::CONGESTION),
        ("unclear: ", cause::UNCLEAR_IMPACT),
    ];
    labels.into_iter().find_map(|(label, cause)| {
        let (before, message) = line.split_once(label)?;
        // An error can have such a word in it.
        (!before.contains(super::OWN_ERROR)).then(|| Warning::of(cause, message))
    })
}

/// Reads from the end of the line, because a launcher's prefix may stand before the test.
fn figures(line: &str) -> Option<Figures> {
    let words = Vec::from_iter(line.split_whitespace());
    let [test, size, statistic, cells @ .., verdict] = words.last_chunk::<11>()?;
    let place = LINES.iter().position(|(name, _)| name == statistic)?;
    let cells = LINES[place]
        .1
        .into_iter()
        .zip(cells)
        .filter(|(_, cell)| **cell != "-");
    let value = |(name, cell): (&'static str, &&str)| {
        let value: f64 = cell.parse().ok()?;
        value.is_finite().then_some((name.into(), value))
    };
    Some(Figures {
        test: TESTS.into_iter().find(|name| test.ends_with(name))?,
        is_tail: place == 1,
        row: Row {
            size: Some(size.parse().ok()?),
            values: cells.map(value).collect::<Option<_>>()?,
        },
        verdict: VERDICTS.into_iter().find(|known| known == verdict)?,
    })
}
