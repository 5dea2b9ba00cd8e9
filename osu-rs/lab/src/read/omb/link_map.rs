//! The text of a link map: a row for each class of link, and then the findings or an all-clear.

use osu_model::links::Class;
use osu_model::metric;
use osu_model::record::Bottleneck;

use super::Reader;
use crate::data::{Row, Table};

const COLUMNS: [&str; 5] = [
    metric::LINKS,
    metric::LATENCY,
    metric::WORST_LATENCY,
    metric::BANDWIDTH,
    metric::WORST_BANDWIDTH,
];

/// What has been read of one map.
#[derive(Default)]
pub struct TextMap {
    /// One for each class.
    tables: Vec<usize>,
    /// As its heading announces them.
    pairs: Option<u64>,
    pub findings: usize,
    unconfirmed: Option<u32>,
    bottlenecks: Vec<Bottleneck>,
    bisection_mb_s: Option<f64>,
    /// Whether the text says what the map found.
    pub has_verdict: bool,
}

impl Reader {
    /// Gives whether `line` belongs to a map whose title opened the table `first`.
    pub(super) fn map_line(&mut self, first: usize, line: &str) -> bool {
        let Some(map) = self.maps.get_mut(&first) else {
            return false;
        };
        if let Some((before, _)) = line.split_once(" pairs in ") {
            map.pairs = before
                .rsplit(' ')
                .next()
                .and_then(|pairs| pairs.parse().ok());
            let sizes = [
                ("latency_bytes", "latency at "),
                ("bandwidth_bytes", "at up to "),
            ];
            let size = |(name, label): (&str, &str)| {
                let bytes = line.split_once(label)?.1.split(' ').next()?;
                Some((name.to_owned(), bytes.to_owned()))
            };
            self.tables[first].shape.settings = sizes.into_iter().filter_map(size).collect();
        } else if let Some((class, row)) = class_row(line) {
            // A lone link has nothing to be compared with, so its map prints no all-clear.
            map.has_verdict |= row.value(metric::LINKS) == Some(1.0);
            let mut index = first;
            if !map.tables.is_empty() {
                index = self.tables.len();
                self.tables.push(self.tables[first].sequel());
            }
            self.tables[index].shape.pass = Some(class.name().to_owned());
            self.tables[index].rows.push(row);
            map.tables.push(index);
        } else if let Some((_, count)) = line.split_once("# Unconfirmed suspects: ") {
            map.unconfirmed = count.trim().parse().ok();
            map.has_verdict = map.unconfirmed.is_some();
        } else if let Some(bottleneck) = Bottleneck::from_text(line) {
            map.findings += usize::from(bottleneck.is_fault);
            map.bottlenecks.push(bottleneck);
        } else if let Some((_, rest)) = line.split_once("# Bisection bandwidth: ") {
            let figure = rest
                .split_once(" MB/s")
                .and_then(|(figure, _)| figure.parse().ok());
            map.bisection_mb_s = figure.filter(|figure: &f64| figure.is_finite());
        } else if line.contains("# No link ") {
            map.has_verdict = true;
        } else {
            return false;
        }
        true
    }
}

impl TextMap {
    pub fn finish(&self, tables: &mut [Table]) {
        let Some(&last) = self.tables.last() else {
            return;
        };
        let mut links = 0.0;
        for &index in &self.tables {
            let row = &mut tables[index].rows[0];
            links += row.value(metric::LINKS).unwrap_or_default();
            let findings = (metric::SLOW_FINDINGS.into(), self.findings as f64);
            row.values.push(findings);
            let doubt = |count: u32| (metric::UNCONFIRMED_LINKS.into(), count.into());
            row.values.extend(self.unconfirmed.map(doubt));
        }
        let ratios = self
            .bottlenecks
            .iter()
            .map(|found| (f64::from(found.ratio) * 10.0).round() / 10.0);
        for (name, value) in [
            (metric::BISECTION, self.bisection_mb_s),
            (metric::OVERSUBSCRIPTION, ratios.reduce(f64::max)),
        ] {
            (tables[last].rows[0].values).extend(value.map(|value| (name.into(), value)));
        }
        tables[last]
            .printed_bottlenecks
            .clone_from(&self.bottlenecks);
        let failure = match self.pairs {
            Some(pairs) if pairs as f64 != links => {
                format!("{links} of the map's {pairs} links are readable")
            }
            _ if self.has_verdict || self.findings > 0 => return,
            _ => "the map ends with neither a finding nor an all-clear: the log is cut, or some links looked slow and were not confirmed".to_owned(),
        };
        tables[last].failure.get_or_insert(failure);
    }
}

/// Reads from the end of the line, because a launcher's prefix may stand before the class.
fn class_row(line: &str) -> Option<(Class, Row)> {
    // A last figure with fewer than two decimals was cut.
    line.rsplit_once('.')
        .filter(|(_, decimals)| decimals.len() >= 2)?;
    let mut cells = line.split_whitespace().rev();
    let value = |name: &'static str| {
        let value: f64 = cells.next()?.parse().ok()?;
        value.is_finite().then_some((name.into(), value))
    };
    let mut values: Vec<_> = COLUMNS
        .into_iter()
        .rev()
        .map(value)
        .collect::<Option<_>>()?;
    values.reverse();
    let name = cells.next()?;
    let mut classes = Class::ALL.into_iter();
    let class = classes.find(|class| name.ends_with(class.name()))?;
    Some((class, Row { size: None, values }))
}
