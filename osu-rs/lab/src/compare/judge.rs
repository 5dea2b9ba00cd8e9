//! Ratios, tests and verdicts.

use std::collections::{BTreeMap, BTreeSet};

use osu_model::metric::{self, Unit};
use serde::Serialize;

use super::options::{Family, Rules};
use super::pairing;
use crate::load::facts::{Difference, Facts};
use crate::load::{Kind, Series, Side};
use crate::stats::{self, Bootstrap, Interval};

/// The accepted chance of a false alarm.
const LEVEL: f64 = 0.05;
/// With fewer launches a bootstrap interval means nothing.
pub const FEWEST_FOR_INTERVAL: usize = 3;

/// From the gravest to the least grave.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Worse,
    Missing,
    Better,
    Inconclusive,
    Same,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::Missing => "missing",
            Self::Better => "better",
            Self::Inconclusive => "inconclusive",
            Self::Same => "same",
        }
    }
}

/// One candidate against the baseline.
pub struct Comparison<'a> {
    pub baseline: &'a Side,
    pub candidate: &'a Side,
    pub curves: Vec<Curve<'a>>,
}

impl Comparison<'_> {
    /// The gravest verdict of any table.
    pub fn verdict(&self) -> Verdict {
        self.curves
            .iter()
            .map(Curve::verdict)
            .min()
            .unwrap_or(Verdict::Missing)
    }
}

/// One series of each side, in the order baseline, candidate. At least one is there.
pub struct Curve<'a> {
    /// Such as `allreduce · MPI_INT · 2 ranks`.
    pub title: String,
    pub sides: [Option<(&'a Kind, &'a Series)>; 2],
    pub points: Vec<Point>,
    /// The number of tests that its p-values are corrected for.
    pub family: usize,
}

/// One size. Pairs are in the order baseline, candidate.
pub struct Point {
    pub size: Option<u64>,
    pub launches: [usize; 2],
    pub medians: [Option<f64>; 2],
    pub test: Option<Test>,
    pub verdict: Verdict,
}

pub struct Test {
    pub ratio: f64,
    pub interval: Option<Interval>,
    pub p_value: f64,
    pub p_adjusted: f64,
    /// How far the ratio may be off because OMB rounds to two decimals.
    pub rounding: f64,
    /// Whether no difference, however large, could have been shown with so few launches.
    pub too_few: bool,
}

/// Compares every side with the first.
pub fn compare<'a>(sides: &'a [Side], rules: &Rules) -> Vec<Comparison<'a>> {
    let Some((baseline, candidates)) = sides.split_first() else {
        return Vec::new();
    };
    let mut bootstrap = Bootstrap::new(rules.seed, rules.resamples as usize);
    let baseline_titles = baseline.titles();
    let against_baseline = |candidate: &'a Side| {
        let kinds = |side: &'a Side| side.series.keys().collect::<Vec<_>>();
        let pairs = pairing::pair(&kinds(baseline), &kinds(candidate), rules.allow_unlike);
        let titles = candidate.titles();
        let mut uses = BTreeMap::new();
        for [one, other] in &pairs {
            *uses.entry(other.or(*one)).or_insert(0) += 1;
        }
        let curve = |[one, other]: [Option<&'a Kind>; 2]| {
            let against = one.map(|kind| baseline_titles[kind].as_str());
            let own = other.map(|kind| titles[kind].as_str());
            let mut title = own.or(against).unwrap_or_default().to_owned();
            if let Some(against) = against.filter(|_| uses[&other.or(one)] > 1) {
                title += &format!(" (against {against})");
            }
            let sides = [(baseline, one), (candidate, other)]
                .map(|(side, kind)| side.series.get_key_value(kind?));
            Curve::measure(title, sides, &mut bootstrap)
        };
        Comparison {
            baseline,
            candidate,
            curves: pairs.into_iter().map(curve).collect(),
        }
    };
    let mut comparisons: Vec<_> = candidates.iter().map(against_baseline).collect();
    let mut curves: Vec<_> = comparisons
        .iter_mut()
        .flat_map(|comparison| &mut comparison.curves)
        .collect();
    let curves_in_family = if rules.correct_across == Family::All {
        usize::MAX
    } else {
        1
    };
    curves
        .chunks_mut(curves_in_family)
        .for_each(|family| judge(family, rules.tolerance() / 100.0));
    comparisons
}

fn judge(curves: &mut [&mut Curve<'_>], tolerance: f64) {
    let p_values: Vec<_> = curves
        .iter()
        .flat_map(|curve| curve.tests())
        .map(|(_, test)| test.p_value)
        .collect();
    let mut adjusted = stats::holm(&p_values).into_iter();
    for curve in curves {
        curve.family = p_values.len();
        let higher_is_better = metric::higher_is_better(&curve.kind().metric);
        for point in &mut curve.points {
            let Some(test) = &mut point.test else {
                continue;
            };
            let smallest_p = stats::smallest_p(point.launches[0], point.launches[1]);
            test.p_adjusted = adjusted.next().unwrap_or(1.0);
            test.too_few = test.interval.is_none()
                || (smallest_p * p_values.len() as f64 >= LEVEL && test.p_adjusted >= LEVEL);
            point.verdict = match test.interval.filter(|_| smallest_p < LEVEL) {
                Some(interval) => test.verdict(interval, tolerance, higher_is_better),
                None => Verdict::Inconclusive,
            };
        }
    }
}

impl Test {
    fn verdict(&self, interval: Interval, tolerance: f64, higher_is_better: bool) -> Verdict {
        let tolerated = 1.0 - tolerance..=1.0 + tolerance;
        let higher = interval.low > 1.0 + self.rounding;
        let lower = interval.high * (1.0 + self.rounding) < 1.0;
        if tolerated.contains(&interval.low) && tolerated.contains(&interval.high) {
            Verdict::Same
        } else if self.p_adjusted >= LEVEL || tolerated.contains(&self.ratio) || !(higher || lower)
        {
            Verdict::Inconclusive
        } else if higher == higher_is_better {
            Verdict::Better
        } else {
            Verdict::Worse
        }
    }
}

/// The launches a side with which a difference can be shown in a family of `tests`.
pub fn launches_needed(tests: usize) -> usize {
    (FEWEST_FOR_INTERVAL..)
        .find(|&launches| stats::smallest_p(launches, launches) * (tests as f64) < LEVEL)
        .unwrap_or(usize::MAX)
}

/// Half of the last printed digit as a share of the median, if the values look rounded.
fn rounding(values: &[f64], metric: &str) -> f64 {
    let median = stats::median(values);
    let rounded = values
        .iter()
        .all(|value| ((value * 100.0).round() - value * 100.0).abs() < 1e-6);
    let unit = metric::unit_of(metric);
    if rounded && median > 0.0 && (unit == Unit::Microseconds || unit.is_rate()) {
        0.005 / median
    } else {
        0.0
    }
}

impl<'a> Curve<'a> {
    fn measure(
        title: String,
        sides: [Option<(&'a Kind, &'a Series)>; 2],
        bootstrap: &mut Bootstrap,
    ) -> Self {
        let mut curve = Self {
            title,
            sides,
            points: Vec::new(),
            family: 0,
        };
        let metric = &curve.kind().metric;
        let sizes: BTreeSet<_> = sides
            .iter()
            .flatten()
            .flat_map(|(_, series)| series.cells.keys())
            .collect();
        for &size in sizes {
            let samples = sides.map(|side| Some(side?.1.cells.get(&size)?.values.as_slice()));
            let launches = samples.map(|sample| sample.map_or(0, <[f64]>::len));
            let test = samples[0]
                .zip(samples[1])
                .map(|(baseline, candidate)| Test {
                    ratio: stats::ratio(stats::median(baseline), stats::median(candidate)),
                    interval: (launches[0].min(launches[1]) >= FEWEST_FOR_INTERVAL)
                        .then(|| bootstrap.ratio(baseline, candidate)),
                    p_value: stats::mann_whitney(baseline, candidate),
                    p_adjusted: 1.0,
                    rounding: rounding(baseline, metric) + rounding(candidate, metric),
                    too_few: false,
                });
            let medians = samples.map(|sample| sample.map(stats::median));
            curve.points.push(Point {
                size,
                launches,
                medians,
                test,
                verdict: Verdict::Missing,
            });
        }
        curve
    }

    /// The candidate's kind, or the baseline's where the candidate lacks it.
    pub fn kind(&self) -> &'a Kind {
        self.sides[1]
            .or(self.sides[0])
            .expect("a curve has a side")
            .0
    }

    pub fn tests(&self) -> impl Iterator<Item = (&Point, &Test)> {
        self.points
            .iter()
            .filter_map(|point| Some((point, point.test.as_ref()?)))
    }

    /// The gravest verdict at any size.
    pub fn verdict(&self) -> Verdict {
        self.points
            .iter()
            .map(|point| point.verdict)
            .min()
            .unwrap_or(Verdict::Missing)
    }

    /// The geometric mean of the ratios over sizes.
    pub fn mean_ratio(&self) -> Option<f64> {
        let logs: Vec<_> = self
            .tests()
            .map(|(_, test)| test.ratio.ln())
            .filter(|log| log.is_finite())
            .collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }

    pub fn differences(&self) -> Vec<Difference> {
        let [Some(baseline), Some(candidate)] = self.sides else {
            return Vec::new();
        };
        let complete = baseline.1.facts.from_records && candidate.1.facts.from_records;
        let mut differences = pairing::differences(baseline.0, candidate.0, complete);
        differences.extend(Facts::differences(&baseline.1.facts, &candidate.1.facts));
        differences.extend(self.counter_gaps().iter().map(|gap| gap.difference()));
        differences
    }
}
