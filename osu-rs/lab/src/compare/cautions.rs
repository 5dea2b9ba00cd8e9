//! What a reader should know before trusting a comparison.

use std::collections::{BTreeMap, BTreeSet};

use osu_model::metric::{self, Unit};

use super::judge::{Comparison, Curve, Point, Verdict, launches_needed};
use crate::load::facts::LIBRARY;
use crate::load::{Series, Side};
use crate::{stats, words};

/// A side that is this many times slower gets a note even where no test can show it.
const PLAIN_GAP: f64 = 5.0;

/// The notes on all sides and comparisons.
pub fn cautions(sides: &[Side], comparisons: &[Comparison<'_>], tolerance: f64) -> Vec<String> {
    let of_sides = sides.iter().flat_map(Side::cautions);
    let of_comparisons = comparisons
        .iter()
        .flat_map(|comparison| comparison.cautions(tolerance));
    let mut seen = BTreeSet::new();
    of_comparisons
        .chain(of_sides)
        .filter(|note| seen.insert(note.clone()))
        .collect()
}

/// Sizes as ranges of neighbours among `all`: `4 B to 1 KiB, 1 MiB`.
fn size_list(all: &[Point], chosen: impl Fn(&Point) -> bool) -> String {
    let runs = all
        .chunk_by(|a, b| chosen(a) == chosen(b))
        .filter(|run| chosen(&run[0]));
    let ranges = runs.map(|run| match run {
        [first, .., last] if run.len() > 2 => format!(
            "{} to {}",
            words::row_size(first.size),
            words::row_size(last.size)
        ),
        _ => run
            .iter()
            .map(|point| words::row_size(point.size))
            .collect::<Vec<_>>()
            .join(", "),
    });
    ranges.collect::<Vec<_>>().join(", ")
}

impl Side {
    /// What casts doubt on this side alone.
    pub fn cautions(&self) -> Vec<String> {
        const SHOWN_FAILURES: usize = 10;
        let mut notes = self.notes.clone();
        notes.extend(self.failures.iter().take(SHOWN_FAILURES).cloned());
        if self.failures.len() > SHOWN_FAILURES {
            notes.push(format!(
                "{} more runs failed",
                self.failures.len() - SHOWN_FAILURES
            ));
        }
        for (kind, series) in &self.series {
            notes.extend(
                series_cautions(series)
                    .into_iter()
                    .map(|note| format!("{}: {note}", kind.title())),
            );
        }
        notes.extend(self.outlier_note());
        notes
            .iter()
            .map(|note| format!("{}: {note}", self.label))
            .collect()
    }

    /// An outlier is twice or half its median, and three quartile ranges outside the quartiles.
    fn outlier_note(&self) -> Option<String> {
        let mut outliers = Vec::new();
        for (size, cell) in self
            .series
            .values()
            .flat_map(|series| &series.cells)
            .filter(|(_, cell)| cell.values.len() > 4)
        {
            let [low, median, high] =
                [0.25, 0.5, 0.75].map(|share| stats::quantile(&cell.values, share));
            let usual = (low - 3.0 * (high - low)).min(median / 2.0)
                ..=(high + 3.0 * (high - low)).max(median * 2.0);
            let far = cell
                .values
                .iter()
                .zip(&cell.sources)
                .filter(|(value, _)| median > 0.0 && !usual.contains(value));
            outliers.extend(far.map(|(value, source)| (value / median, *size, source)));
        }
        let (factor, size, source) = outliers
            .iter()
            .max_by(|a, b| a.0.ln().abs().total_cmp(&b.0.ln().abs()))?;
        let (count, size) = (
            words::count(outliers.len(), "outlier"),
            words::row_size(*size),
        );
        Some(format!(
            "{count}, kept; the farthest is {factor:.2}× its median, at {size} in {source}"
        ))
    }
}

fn series_cautions(series: &Series) -> Vec<String> {
    let mut notes = Vec::new();
    let launches = series.facts.launches;
    let incomplete = series
        .cells
        .iter()
        .filter(|(_, cell)| cell.values.len() < launches);
    let sizes = words::some_of(
        incomplete
            .map(|(size, cell)| format!("{} ({})", words::row_size(*size), cell.values.len())),
        6,
    );
    if !sizes.is_empty() {
        notes.push(format!(
            "some sizes have fewer than its {launches} launches: {sizes}"
        ));
    }
    for name in [LIBRARY, "program", "nodes", "CPU quota"] {
        if series
            .facts
            .stated
            .get(name)
            .is_some_and(|values| values.len() > 1)
        {
            notes.push(format!(
                "its launches differ in {name}: {}",
                series.facts.value(name).unwrap_or_default()
            ));
        }
    }
    notes
}

impl Curve<'_> {
    /// Says that `side` is far slower, at the sizes where launches are too few to test that.
    fn untested_gap(&self, side: usize, labels: [&str; 2]) -> Option<String> {
        let name = &self.kind().metric;
        let unit = metric::unit_of(name);
        if unit != Unit::Microseconds && !unit.is_rate() {
            return None;
        }
        let slowdown = |point: &Point| {
            let test = point.test.as_ref()?;
            let is_untested = test.too_few && point.verdict == Verdict::Inconclusive;
            let medians = [point.medians[side]?, point.medians[1 - side]?];
            let factor = match unit.is_rate() {
                true => medians[1] / medians[0],
                false => medians[0] / medians[1],
            };
            // As it is printed, so that rounding does not hide a gap of exactly this size.
            let is_plain = factor.is_finite() && (factor * 10.0).round() >= PLAIN_GAP * 10.0;
            (is_untested && is_plain).then_some(factor)
        };
        let factors = || self.points.iter().filter_map(slowdown);
        let ends = [factors().reduce(f64::min)?, factors().reduce(f64::max)?];
        let times = match ends.map(|factor| format!("{factor:.0}")) {
            [least, most] if least == most => least,
            [least, most] => format!("{least} to {most}"),
        };
        let place = match self.points[..] {
            [Point { size: None, .. }] => String::new(),
            _ => format!(
                " at {}",
                size_list(&self.points, |point| slowdown(point).is_some())
            ),
        };
        Some(format!(
            "{} is {times} times slower than {} in {name}{place}; this is untested, because the launches are too few",
            labels[side],
            labels[1 - side]
        ))
    }

    fn cautions(&self, labels: [&str; 2], tolerance: f64) -> Vec<String> {
        let mut notes = Vec::new();
        for (side, label) in labels.into_iter().enumerate() {
            let sizes = size_list(&self.points, |point| point.launches[side] == 0);
            if self.sides[side].is_none() {
                notes.push(format!("missing in {label}: it has no table of this kind"));
            } else if !sizes.is_empty() {
                notes.push(format!("sizes missing in {label}: {sizes}"));
            }
        }
        if let Some((point, _)) = self.tests().find(|(_, test)| test.too_few) {
            let [baseline, candidate] = point.launches;
            let (tests, needed) = (
                words::count(self.family, "size"),
                launches_needed(self.family),
            );
            notes.push(format!("too few launches ({baseline} and {candidate}) to show a difference over {tests}; that takes {needed} a side"));
        }
        notes.extend((0..2).filter_map(|side| self.untested_gap(side, labels)));
        let coarse = size_list(&self.points, |point| {
            point
                .test
                .as_ref()
                .is_some_and(|test| test.rounding * 100.0 > tolerance.max(1.0))
        });
        if !coarse.is_empty() {
            notes.push(format!(
                "values printed with two decimals are coarser than the tolerance at {coarse}"
            ));
        }
        let [Some(baseline), Some(candidate)] = self.sides else {
            return notes;
        };
        let iterations = |point: &Point| {
            let [one, other] =
                [baseline, candidate].map(|(_, series)| series.cells.get(&point.size)?.iterations);
            one.zip(other)
                .filter(|(one, other)| one != other || one[0] != one[1])
        };
        if let Some((one, other)) = self.points.iter().find_map(iterations) {
            let range = |[low, high]: [u64; 2]| {
                if low == high {
                    low.to_string()
                } else {
                    format!("{low}–{high}")
                }
            };
            let sizes = size_list(&self.points, |point| iterations(point).is_some());
            notes.push(format!(
                "unequal iteration counts ({} against {}) at {sizes}",
                range(one),
                range(other)
            ));
        }
        if baseline.0.shape.traced != candidate.0.shape.traced {
            notes.push("only one side ran under a tracer, which inflates its times".to_owned());
        }
        notes
    }
}

impl Comparison<'_> {
    pub fn cautions(&self, tolerance: f64) -> Vec<String> {
        let mut subjects: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for curve in &self.curves {
            for note in curve.cautions(self.labels(), tolerance) {
                subjects.entry(note).or_default().push(curve.title.clone());
            }
        }
        let note = |(note, titles)| {
            format!(
                "{}: {}: {note}",
                self.candidate.label,
                words::some_of(titles, 3)
            )
        };
        let mut notes: Vec<_> = subjects.into_iter().map(note).collect();
        let lone = |side: usize| -> BTreeSet<_> {
            let curves = self
                .curves
                .iter()
                .filter(|curve| curve.sides[1 - side].is_none());
            curves
                .map(Curve::kind)
                .map(|kind| (&kind.shape.benchmark, &kind.metric))
                .collect()
        };
        if !lone(0).is_disjoint(&lone(1)) {
            notes.push(format!("{}: tables of another rank count or datatype are compared only with --allow-unlike", self.candidate.label));
        }
        notes
    }
}
