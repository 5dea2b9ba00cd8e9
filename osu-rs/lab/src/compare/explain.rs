//! A comparison in words and tables.

use std::collections::{BTreeMap, BTreeSet};

use super::judge::{Comparison, Curve, Verdict};
use crate::grid::Grid;
use crate::load::facts::Difference;
use crate::words;

/// What holds in more different forms than this, from table to table, is said once for all of them.
pub(super) const MOST_VARIANTS: usize = 3;

impl Curve<'_> {
    /// Such as `worse at 17, same at 2 of 19 sizes`.
    pub fn tally(&self) -> String {
        let mut counts = BTreeMap::new();
        self.points
            .iter()
            .for_each(|point| *counts.entry(point.verdict).or_insert(0) += 1);
        let parts: Vec<_> = counts
            .iter()
            .map(|(verdict, count)| format!("{} at {count}", verdict.name()))
            .collect();
        match (self.points.len(), parts.len()) {
            (1, _) => self.verdict().name().to_owned(),
            (sizes, 1) => format!("{} at all {sizes} sizes", self.verdict().name()),
            (sizes, _) => format!("{} of {sizes} sizes", parts.join(", ")),
        }
    }

    /// Such as `latency 1.250× (geometric mean over sizes)`.
    pub fn factor(&self) -> Option<String> {
        let (quantity, ratio) = (
            words::quantity(&self.kind().metric).0,
            words::figure(self.mean_ratio()?),
        );
        let over = if self.points.len() > 1 {
            " (geometric mean over sizes)"
        } else {
            ""
        };
        Some(format!("{quantity} {ratio}×{over}"))
    }

    pub fn summary(&self) -> String {
        let too_few = self.undecidable().then(|| "too few launches".to_owned());
        let change = self
            .mean_ratio()
            .map(|ratio| self.change(self.slowdown(ratio)));
        let change = change
            .zip(self.factor())
            .map(|(change, factor)| format!("{change}: {factor}"));
        let gap = self
            .gap()
            .map(|gap| format!("unconfirmed: {}", self.gap_text(&gap)));
        let parts = [Some(self.tally()), too_few, change, gap];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    /// Whether launches were too few to decide some size.
    pub fn undecidable(&self) -> bool {
        self.tests()
            .any(|(point, test)| test.too_few && point.verdict == Verdict::Inconclusive)
    }

    pub fn grid(&self, labels: [&str; 2]) -> Grid {
        let mut grid = Grid::new([
            "size",
            "launches",
            labels[0],
            labels[1],
            "ratio",
            "95% interval",
            "p adjusted",
            "verdict",
        ]);
        for point in &self.points {
            let test = point.test.as_ref();
            let cells = [
                point.size.map(words::size),
                Some(format!("{}/{}", point.launches[0], point.launches[1])),
                point.medians[0].map(words::figure),
                point.medians[1].map(words::figure),
                test.map(|test| words::figure(test.ratio)),
                test.and_then(|test| test.interval).map(|interval| {
                    format!(
                        "{}–{}",
                        words::figure(interval.low),
                        words::figure(interval.high)
                    )
                }),
                test.map(|test| words::p_value(test.p_adjusted)),
                Some(point.verdict.name().to_owned()),
            ];
            grid.push(cells.map(Option::unwrap_or_default));
        }
        grid
    }
}

impl Comparison<'_> {
    pub fn labels(&self) -> [&str; 2] {
        [&self.baseline.label, &self.candidate.label]
    }

    /// Each difference, in order, and the tables that it concerns if not all.
    fn scoped_differences(&self) -> Vec<(Difference, Option<Vec<String>>)> {
        let mut subjects: BTreeMap<Difference, BTreeSet<&str>> = BTreeMap::new();
        let mut titles = BTreeSet::new();
        for curve in self
            .curves
            .iter()
            .filter(|curve| curve.sides.iter().all(Option::is_some))
        {
            for difference in curve.differences() {
                subjects.entry(difference).or_default().insert(&curve.title);
            }
            titles.insert(&curve.title);
        }
        let scoped = subjects.into_iter().map(|(difference, concerned)| {
            let is_general = concerned.len() == titles.len();
            (
                difference,
                (!is_general).then(|| concerned.into_iter().map(str::to_owned).collect()),
            )
        });
        scoped.collect()
    }

    /// What else differs, with the tables that it concerns if not all.
    pub fn differences(&self) -> Vec<Difference> {
        let named = |(difference, titles): (Difference, Option<_>)| Difference {
            what: scoped_name(&difference.what, titles),
            ..difference
        };
        self.scoped_differences().into_iter().map(named).collect()
    }

    /// What has other values in table after table gets one row, so that it does not bury the rest.
    pub fn difference_grid(&self) -> Grid {
        let [baseline, candidate] = self.labels();
        let mut grid = Grid::new(["also differs", baseline, candidate]);
        for variants in self
            .scoped_differences()
            .chunk_by(|a, b| a.0.what == b.0.what)
        {
            if variants.len() > MOST_VARIANTS {
                let titles: BTreeSet<_> = variants
                    .iter()
                    .flat_map(|(_, titles)| titles.iter().flatten())
                    .collect();
                let what = format!(
                    "{} ({})",
                    variants[0].0.what,
                    words::count(titles.len(), "table")
                );
                grid.push([
                    what,
                    "varies by table".to_owned(),
                    "varies by table".to_owned(),
                ]);
                continue;
            }
            for (difference, titles) in variants.iter().cloned() {
                grid.push([
                    scoped_name(&difference.what, titles),
                    difference.baseline,
                    difference.candidate,
                ]);
            }
        }
        grid
    }
}

fn scoped_name(what: &str, titles: Option<Vec<String>>) -> String {
    match titles {
        Some(titles) => format!("{what} ({})", words::some_of(titles, 2)),
        None => what.to_owned(),
    }
}
