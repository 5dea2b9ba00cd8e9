//! What a reader should know before trusting a comparison.

use std::collections::{BTreeMap, BTreeSet};

use super::change::PLAIN_GAP;
use super::explain::MOST_VARIANTS;
use super::judge::{Comparison, Curve, Point, Verdict, launches_needed};
use super::pacing::Pacing;
use crate::load::facts::LIBRARY;
use crate::load::{Series, Side};
use crate::{stats, words};

/// A plain gap in the mean comes from stalls if the gap in p50 is under this.
const STALLED_GAP: f64 = 2.0;

/// What holds for one table.
struct Note {
    exact: String,
    /// The same without the table's own sizes and figures.
    general: String,
}

impl Note {
    /// `place` follows the text, and says at which sizes it holds.
    fn at(text: String, place: &str) -> Self {
        Self {
            exact: format!("{text}{place}"),
            general: text + " at some sizes",
        }
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self {
            exact: text.clone(),
            general: text,
        }
    }
}

/// One line for all tables that have the same note, so that a suite does not repeat it.
fn merged(notes: impl Iterator<Item = (String, Note)>) -> Vec<String> {
    let mut titles: BTreeMap<String, BTreeMap<String, Vec<String>>> = BTreeMap::new();
    for (title, Note { exact, general }) in notes {
        titles
            .entry(general)
            .or_default()
            .entry(exact)
            .or_default()
            .push(title);
    }
    let mut lines = Vec::new();
    for (general, mut variants) in titles {
        if variants.len() > MOST_VARIANTS {
            let all = variants.into_values().flatten().collect::<BTreeSet<_>>();
            variants = [(general, Vec::from_iter(all))].into();
        }
        let line = |(text, titles)| format!("{}: {text}", words::some_of(titles, 3));
        lines.extend(variants.into_iter().map(line));
    }
    lines
}

/// The notes on all sides and comparisons.
pub fn cautions(sides: &[Side], comparisons: &[Comparison<'_>], tolerance: f64) -> Vec<String> {
    let of_sides = sides.iter().flat_map(Side::cautions);
    let of_comparisons = comparisons
        .iter()
        .flat_map(|comparison| comparison.cautions(tolerance));
    let mut seen = BTreeSet::new();
    // A run that failed can explain the other notes of a comparison, so it comes first.
    let compared = comparisons
        .iter()
        .flat_map(|one| [one.baseline, one.candidate]);
    let failures = compared.flat_map(|side| side.labelled(side.failure_notes()));
    failures
        .chain(of_comparisons)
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
    fn labelled(&self, notes: Vec<String>) -> impl Iterator<Item = String> {
        notes
            .into_iter()
            .map(|note| format!("{}: {note}", self.label))
    }

    fn failure_notes(&self) -> Vec<String> {
        const SHOWN: usize = 10;
        let mut notes = Vec::from_iter(self.failures.iter().take(SHOWN).cloned());
        if self.failures.len() > SHOWN {
            notes.push(format!("{} more runs failed", self.failures.len() - SHOWN));
        }
        notes
    }

    /// What casts doubt on this side alone.
    pub fn cautions(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        notes.extend(self.failure_notes());
        notes.extend(merged(self.series.iter().flat_map(|(kind, series)| {
            series_cautions(series)
                .into_iter()
                .map(|note| (kind.title(), note))
        })));
        notes.extend(self.outlier_note());
        self.labelled(notes).collect()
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

fn series_cautions(series: &Series) -> Vec<Note> {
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
        notes.push(Note::at(
            format!("it has fewer than its {launches} launches"),
            &format!(" at {sizes}"),
        ));
    }
    for name in [LIBRARY, "program", "nodes", "CPU quota"] {
        if series
            .facts
            .stated
            .get(name)
            .is_some_and(|values| values.len() > 1)
        {
            notes.push(
                format!(
                    "its launches differ in {name}: {}",
                    series.facts.value(name).unwrap_or_default()
                )
                .into(),
            );
        }
    }
    notes
}

impl Curve<'_> {
    /// ` at 4 B to 1 KiB`, nothing for a table without sizes, and `None` if no size is `chosen`.
    fn place(&self, chosen: impl Fn(&Point) -> bool) -> Option<String> {
        self.points.iter().find(|point| chosen(point))?;
        Some(match self.points[..] {
            [Point { size: None, .. }] => String::new(),
            _ => format!(" at {}", size_list(&self.points, chosen)),
        })
    }

    /// Says that `side` is far slower, at the sizes where launches are too few to test that.
    fn untested_gaps(&self, side: usize, labels: [&str; 2]) -> Vec<Note> {
        let (name, slow, fast) = (&self.kind().metric, labels[side], labels[1 - side]);
        let of_side = |slowdown: f64| [1.0 / slowdown, slowdown][side];
        let slowdown = |point: &Point| {
            let test = point.test.as_ref().filter(|_| self.is_speed())?;
            let is_untested = test.too_few && point.verdict == Verdict::Inconclusive;
            let factor = of_side(self.slowdown(test.ratio));
            // As it is printed, so that rounding does not hide a gap of exactly this size.
            let is_plain = factor.is_finite() && (factor * 10.0).round() >= PLAIN_GAP * 10.0;
            (is_untested && is_plain).then_some(factor)
        };
        let is_stall = |point: &Point| {
            (self.p50_slowdown(point)).is_some_and(|p50| of_side(p50) < STALLED_GAP)
        };
        let steady = |point: &Point| slowdown(point).filter(|_| !is_stall(point));
        let gap = self.place(|point| steady(point).is_some()).map(|place| {
            let factors = || self.points.iter().filter_map(steady);
            let ends = [
                factors().fold(f64::MAX, f64::min),
                factors().fold(0.0, f64::max),
            ];
            let times = match ends.map(|factor| format!("{factor:.0}")) {
                [least, most] if least == most => least,
                [least, most] => format!("{least} to {most}"),
            };
            let doubt = "this is untested, because the launches are too few";
            Note {
                exact: format!(
                    "{slow} is {times} times slower than {fast} in {name}{place}; {doubt}"
                ),
                general: format!(
                    "{slow} is at least {PLAIN_GAP} times slower than {fast} at some sizes; {doubt}"
                ),
            }
        });
        let stalls = self.place(|point| slowdown(point).is_some() && is_stall(point));
        let stalls = stalls.map(|place| Note::at(format!("stalls make the mean of {slow}, but not its p50, at least {PLAIN_GAP} times slower than that of {fast}"), &place));
        gap.into_iter().chain(stalls).collect()
    }

    /// Counts that a run chose itself differ from launch to launch, and are no cause for doubt.
    fn iteration_note(&self, labels: [&str; 2], pacings: &[Pacing; 2]) -> Option<Note> {
        let series = [self.sides[0]?.1, self.sides[1]?.1];
        let counts = |point: &Point| {
            let [one, other] = self.cells(point.size)?.map(|cell| cell.iterations);
            Some([one?, other?])
        };
        if self.points.iter().all(|point| counts(point).is_none()) {
            let is_omb = |series: &Series| {
                (series.facts.value("program")).is_some_and(|name| name.starts_with("OMB"))
            };
            let is_later = |series: &Series| series.position > Some(1) && is_omb(series);
            return (is_later(series[0]) != is_later(series[1])).then(|| {
                "if this is a second sweep in one process, it has unequal iteration counts: C OMB then repeats small messages only as often as large ones (-f prints the counts)".to_owned().into()
            });
        }
        let unequal =
            |point: &Point| counts(point).filter(|[one, other]| one != other || one[0] != one[1]);
        let place = self.place(|point| unequal(point).is_some())?;
        match [0, 1].map(|side| pacings[side].is_paced(series[side])) {
            [true, true] => None,
            [false, false] => {
                let [one, other] =
                    self.points
                        .iter()
                        .find_map(unequal)?
                        .map(|[low, high]| match low == high {
                            true => low.to_string(),
                            false => format!("{low}–{high}"),
                        });
                let text = format!("unequal iteration counts ({one} against {other})");
                Some(Note::at(text, &place))
            }
            [is_baseline, _] => {
                let (paced, fixed) = (
                    labels[usize::from(!is_baseline)],
                    labels[usize::from(is_baseline)],
                );
                Some(format!("{paced} ended each size by time or precision, and {fixed} after a set number of iterations").into())
            }
        }
    }

    fn cautions(&self, labels: [&str; 2], pacings: &[Pacing; 2], tolerance: f64) -> Vec<Note> {
        let mut notes: Vec<Note> = Vec::new();
        for (side, label) in labels.into_iter().enumerate() {
            let sizes = size_list(&self.points, |point| point.launches[side] == 0);
            if self.sides[side].is_none() {
                notes.push(format!("missing in {label}: it has no table of this kind").into());
            } else if !sizes.is_empty() {
                notes.push(Note {
                    exact: format!("sizes missing in {label}: {sizes}"),
                    general: format!("sizes missing in {label}"),
                });
            }
        }
        notes.extend((0..2).flat_map(|side| self.untested_gaps(side, labels)));
        let is_coarse = |point: &Point| {
            (point.test.as_ref()).is_some_and(|test| test.rounding * 100.0 > tolerance.max(1.0))
        };
        notes.extend(self.place(is_coarse).map(|place| {
            Note::at(
                "values printed with two decimals are coarser than the tolerance".to_owned(),
                &place,
            )
        }));
        notes.extend(self.iteration_note(labels, pacings));
        if let [Some(baseline), Some(candidate)] = self.sides
            && baseline.0.shape.traced != candidate.0.shape.traced
        {
            notes.push(
                "only one side ran under a tracer, which inflates its times"
                    .to_owned()
                    .into(),
            );
        }
        notes
    }
}

impl Comparison<'_> {
    /// One wording for all tables with as many launches, by the table that needs the most.
    fn too_few_notes(&self) -> Vec<(String, Note)> {
        let mut short: BTreeMap<[usize; 2], Vec<&Curve<'_>>> = BTreeMap::new();
        for curve in &self.curves {
            if let Some((point, _)) = curve.tests().find(|(_, test)| test.too_few) {
                short.entry(point.launches).or_default().push(curve);
            }
        }
        let mut notes = Vec::new();
        for ([baseline, candidate], curves) in short {
            let most = curves.iter().map(|curve| curve.family).max().unwrap_or(1);
            let up_to = if curves.iter().any(|curve| curve.family < most) {
                "up to "
            } else {
                ""
            };
            let (tests, needed) = (words::count(most, "size"), launches_needed(most));
            let text = format!(
                "too few launches ({baseline} and {candidate}) to show a difference over {up_to}{tests}; that takes {needed} a side"
            );
            notes.extend(
                curves
                    .iter()
                    .map(|curve| (curve.title.clone(), text.clone().into())),
            );
        }
        notes
    }

    pub fn cautions(&self, tolerance: f64) -> Vec<String> {
        let pacings = [self.baseline, self.candidate].map(Pacing::of);
        let of_curves = self.curves.iter().flat_map(|curve| {
            let notes = curve.cautions(self.labels(), &pacings, tolerance);
            notes.into_iter().map(|note| (curve.title.clone(), note))
        });
        let titles = || self.curves.iter().map(|curve| curve.title.as_str());
        let names: BTreeMap<_, _> = titles().zip(words::short_titles(titles())).collect();
        let named = |(title, note): (String, Note)| (names[title.as_str()].clone(), note);
        let notes = merged(of_curves.chain(self.too_few_notes()).map(named)).into_iter();
        let mut notes =
            Vec::from_iter(notes.map(|note| format!("{}: {note}", self.candidate.label)));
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
            notes.push(format!("{}: tables of another rank count or datatype, and unnamed ones with other columns, are compared only with --allow-unlike", self.candidate.label));
        }
        notes
    }
}
