//! The series that belong in one set of figures, and those figures.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use osu_model::metric::higher_is_better;

use super::View;
use super::axis::{Axis, size_place};
use super::figure::{self, Drawing, HEIGHT, Mark, Shape};
use crate::compare::{Curve, FEWEST_FOR_INTERVAL};
use crate::load::{Cell, Kind, Series};
use crate::stats::{self, Bootstrap};
use crate::words;

/// A row of the spread shows at most this many launches, evenly by rank and with both extremes.
const MOST_DOTS: usize = 100;

pub struct Trace<'a> {
    pub label: String,
    style: usize,
    series: &'a Series,
    /// Its comparison with the panel's first trace.
    pub curve: Option<&'a Curve<'a>>,
}

/// A series of the baseline, and those that were compared with it.
pub struct Panel<'a> {
    pub title: String,
    pub kind: &'a Kind,
    pub traces: Vec<Trace<'a>>,
}

pub fn panels<'a>(view: &'a View<'a>) -> Vec<Panel<'a>> {
    let baseline = &view.sides[0];
    // A label keeps its colour in every figure.
    let mut styles = HashMap::new();
    let mut trace = |label: String, series, curve| {
        let next = styles.len();
        let style = *styles.entry(label.clone()).or_insert(next);
        Trace {
            label,
            style,
            series,
            curve,
        }
    };
    let panel = |(kind, title)| Panel {
        title,
        kind,
        traces: vec![trace(baseline.label.clone(), &baseline.series[kind], None)],
    };
    let mut panels: Vec<_> = baseline.titles().into_iter().map(panel).collect();
    let places: BTreeMap<_, usize> = baseline.series.keys().zip(0..).collect();
    for comparison in &view.comparisons {
        let side = comparison.candidate;
        let titles = side.titles();
        for curve in &comparison.curves {
            let Some((kind, series)) = curve.sides[1] else {
                continue;
            };
            let title = &titles[kind];
            let Some((against, _)) = curve.sides[0] else {
                panels.push(Panel {
                    title: title.clone(),
                    kind,
                    traces: vec![trace(side.label.clone(), series, None)],
                });
                continue;
            };
            let panel = &mut panels[places[against]];
            let own = title.split(" · ").filter(|&part| {
                part != side.label && !panel.title.split(" · ").any(|shared| shared == part)
            });
            let label = [side.label.as_str()]
                .into_iter()
                .chain(own)
                .collect::<Vec<_>>()
                .join(", ");
            panel.traces.push(trace(label, series, Some(curve)));
        }
    }
    panels
}

/// A line through `points` of size, value, interval and hover text, over the band of the intervals.
fn line_marks(style: usize, points: Vec<(u64, f64, Option<stats::Interval>, String)>) -> Vec<Mark> {
    let intervals: Vec<_> = points
        .iter()
        .filter_map(|point| Some((size_place(point.0), point.2?)))
        .collect();
    let upper = intervals.iter().map(|(x, interval)| (*x, interval.high));
    let lower = intervals
        .iter()
        .rev()
        .map(|(x, interval)| (*x, interval.low));
    let line = points
        .iter()
        .map(|point| (size_place(point.0), point.1))
        .collect();
    let markers = points
        .into_iter()
        .map(|(size, value, _, tip)| Shape::Point((size_place(size), value), tip));
    [Shape::Band(upper.chain(lower).collect()), Shape::Line(line)]
        .into_iter()
        .chain(markers)
        .map(|shape| Mark { style, shape })
        .collect()
}

fn heights(marks: &[Mark]) -> impl Iterator<Item = f64> {
    let places = marks.iter().flat_map(|mark| match &mark.shape {
        Shape::Band(places) | Shape::Line(places) => places.as_slice(),
        Shape::Point(place, _) => std::slice::from_ref(place),
    });
    places.map(|place| place.1)
}

fn interval_text(interval: Option<stats::Interval>) -> String {
    interval
        .map(|interval| {
            format!(
                " (95%: {} to {})",
                words::figure(interval.low),
                words::figure(interval.high)
            )
        })
        .unwrap_or_default()
}

impl Panel<'_> {
    pub fn sizes(&self) -> Vec<Option<u64>> {
        let sizes: BTreeSet<_> = self
            .traces
            .iter()
            .flat_map(|trace| trace.series.cells.keys().copied())
            .collect();
        sizes.into_iter().collect()
    }

    /// The dots that the spreads of all sizes would need.
    pub fn dots(&self) -> usize {
        self.traces
            .iter()
            .flat_map(|trace| trace.series.cells.values())
            .map(|cell| cell.values.len().min(MOST_DOTS))
            .sum()
    }

    fn over_sizes(
        &self,
        title: String,
        marks: Vec<Mark>,
        y: (Axis, String),
        traces: &[Trace<'_>],
    ) -> Option<Drawing> {
        let sizes: Vec<_> = self.sizes().into_iter().flatten().collect();
        let legend = traces
            .iter()
            .map(|trace| (trace.style, trace.label.clone()))
            .collect();
        (sizes.len() > 1).then(|| Drawing {
            title,
            height: HEIGHT,
            x: (Axis::sizes(&sizes), "message size".to_owned()),
            y,
            marks,
            legend,
        })
    }

    pub fn medians(&self, bootstrap: &mut Bootstrap) -> Option<Drawing> {
        let unit = words::quantity(&self.kind.metric).1;
        let mut marks = Vec::new();
        for trace in &self.traces {
            let point = |(size, cell): (&Option<u64>, &Cell)| {
                let (size, median) = ((*size)?, stats::median(&cell.values));
                let interval = (cell.values.len() >= FEWEST_FOR_INTERVAL)
                    .then(|| bootstrap.median(&cell.values));
                let launches = words::count(cell.values.len(), "launch");
                let tip = format!(
                    "{}, {}\n{} {unit}{}\nmedian of {launches}",
                    trace.label,
                    words::size(size),
                    words::figure(median),
                    interval_text(interval)
                );
                Some((size, median, interval, tip))
            };
            marks.extend(line_marks(
                trace.style,
                trace.series.cells.iter().filter_map(point).collect(),
            ));
        }
        let y = (
            Axis::values(heights(&marks), ""),
            format!("median {}", words::quantity_with_unit(&self.kind.metric)),
        );
        self.over_sizes(self.title.clone(), marks, y, &self.traces)
    }

    /// `tolerance` is in per cent.
    pub fn ratios(&self, tolerance: f64) -> Option<Drawing> {
        let (baseline, candidates) = self
            .traces
            .split_first()
            .filter(|(_, candidates)| !candidates.is_empty())?;
        let sizes: Vec<_> = self.sizes().into_iter().flatten().map(size_place).collect();
        let (left, right) = (sizes.first()? / 1.4, sizes.last()? * 1.4);
        let (low, high) = (1.0 - tolerance / 100.0, 1.0 + tolerance / 100.0);
        let tolerated = [
            Shape::Band(vec![(left, low), (right, low), (right, high), (left, high)]),
            Shape::Line(vec![(left, 1.0), (right, 1.0)]),
        ];
        let mut marks = Vec::from(tolerated.map(|shape| Mark {
            style: baseline.style,
            shape,
        }));
        for trace in candidates {
            let points = trace
                .curve?
                .tests()
                .filter(|(_, test)| test.ratio.is_finite())
                .filter_map(|(point, test)| {
                    let (size, verdict, p) = (
                        point.size?,
                        point.verdict.name(),
                        words::p_value(test.p_adjusted),
                    );
                    let tip = format!(
                        "{}, {}\n{}×{}\n{verdict}, adjusted p {p}",
                        trace.label,
                        words::size(size),
                        words::figure(test.ratio),
                        interval_text(test.interval)
                    );
                    Some((size, test.ratio, test.interval, tip))
                });
            marks.extend(line_marks(trace.style, points.collect()));
        }
        let good = if higher_is_better(&self.kind.metric) {
            "higher"
        } else {
            "lower"
        };
        let y = (
            Axis::values(heights(&marks), "×"),
            format!("ratio ({good} is better)"),
        );
        let title = format!(
            "{}: {} relative to {}",
            self.kind.shape.benchmark,
            words::quantity(&self.kind.metric).0,
            baseline.label
        );
        self.over_sizes(title, marks, y, candidates)
    }

    /// Every launch at one size, over a box of the quartiles.
    pub fn spread(&self, size: Option<u64>) -> Drawing {
        let unit = words::quantity(&self.kind.metric).1;
        let mut marks = Vec::new();
        let mut values = Vec::new();
        for (trace, row) in self.traces.iter().zip((0..).map(f64::from)) {
            let Some(cell) = trace.series.cells.get(&size) else {
                continue;
            };
            let [low, median, high] =
                [0.25, 0.5, 0.75].map(|share| stats::quantile(&cell.values, share));
            let (top, bottom) = (row - 0.38, row + 0.38);
            let shown = cell.values.len().min(MOST_DOTS);
            let dots = (0..shown).map(|dot| {
                let index = dot * (cell.values.len() - 1) / (shown - 1).max(1);
                // Steps of the golden ratio keep neighbouring dots apart.
                let offset = ((dot as f64 * 0.618 + 0.5).fract() - 0.5) * 0.56;
                let tip = format!(
                    "{}\n{} {unit}\n{}",
                    trace.label,
                    words::figure(cell.values[index]),
                    cell.sources[index]
                );
                Shape::Point((cell.values[index], row + offset), tip)
            });
            let quartiles = [
                Shape::Band(vec![(low, top), (high, top), (high, bottom), (low, bottom)]),
                Shape::Line(vec![(median, top), (median, bottom)]),
            ];
            marks.extend(quartiles.into_iter().chain(dots).map(|shape| Mark {
                style: trace.style,
                shape,
            }));
            values.extend_from_slice(&cell.values);
        }
        let at = words::at_size(size);
        Drawing {
            title: format!(
                "{}: each launch{at}",
                if self.sizes().len() > 1 {
                    &self.kind.shape.benchmark
                } else {
                    &self.title
                }
            ),
            height: 170 + 76 * self.traces.len() as u32,
            x: (
                Axis::values(values, ""),
                words::quantity_with_unit(&self.kind.metric),
            ),
            y: (
                Axis::rows(
                    self.traces
                        .iter()
                        .map(|trace| figure::label(&trace.label, 28)),
                ),
                String::new(),
            ),
            marks,
            legend: Vec::new(),
        }
    }
}
