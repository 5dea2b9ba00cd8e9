//! A panel's figures over the message sizes: its values, their percentiles or rates, and the change.

use std::collections::BTreeSet;

use osu_model::metric::{self, Unit};

use super::axis::{Axis, short_size, size_place};
use super::caption::Caption;
use super::figure::{Drawing, HEIGHT, Mark, Shape, Style};
use super::panel::{Panel, Trace};
use crate::compare::FEWEST_FOR_INTERVAL;
use crate::load::Cell;
use crate::stats::{self, Bootstrap, Interval};
use crate::words;

const PERCENTILES: [&str; 2] = [metric::P50, metric::P99];

/// A figure over the ranks has lines for at most this many sizes.
const MOST_SIZES: usize = 4;

struct Point {
    /// Or in a figure over the ranks, their number.
    size: u64,
    value: f64,
    interval: Option<Interval>,
    /// What its tip says after the line's name and the size.
    text: String,
}

#[derive(Default)]
struct Plot {
    is_over_ranks: bool,
    marks: Vec<Mark>,
    legend: Vec<(Style, String)>,
}

impl Plot {
    /// A line through `points`, over the band of their intervals.
    fn line(&mut self, style: Style, name: String, points: impl Iterator<Item = Point>) {
        let points = Vec::from_iter(points.filter(|point| point.value.is_finite()));
        if points.is_empty() {
            return;
        }
        let intervals = Vec::from_iter(
            points
                .iter()
                .filter_map(|point| Some((size_place(point.size), point.interval?))),
        );
        let upper = intervals.iter().map(|(x, interval)| (*x, interval.high));
        let lower = intervals
            .iter()
            .rev()
            .map(|(x, interval)| (*x, interval.low));
        let place = |point: &Point| (size_place(point.size), point.value);
        let markers = points.iter().map(|point| {
            let at = match self.is_over_ranks {
                true => words::count(point.size, "rank"),
                false => words::size(point.size),
            };
            Shape::Point(place(point), format!("{name}, {at}\n{}", point.text))
        });
        let lines = [
            Shape::Band(upper.chain(lower).collect()),
            Shape::Line(points.iter().map(place).collect()),
        ];
        self.marks.extend(
            lines
                .into_iter()
                .chain(markers)
                .map(|shape| Mark { style, shape }),
        );
        self.legend.push((style, name));
    }

    fn companion(&mut self, style: Style, name: String, trace: &Trace<'_>, metric: &str) {
        let point = |(size, cell): (&Option<u64>, &Cell)| {
            let value = cell.companions.median(metric)?;
            let text = words::amount(value, metric);
            Some(Point {
                size: (*size)?,
                value,
                interval: None,
                text,
            })
        };
        self.line(style, name, trace.series.cells.iter().filter_map(point));
    }
}

fn interval_text(interval: Option<Interval>) -> String {
    let text = |Interval { low, high }| {
        format!(" (95%: {} to {})", words::figure(low), words::figure(high))
    };
    interval.map(text).unwrap_or_default()
}

fn labels(traces: &[Trace<'_>]) -> String {
    words::some_of(traces.iter().map(|trace| trace.label.clone()), 3)
}

impl Panel<'_> {
    /// `subject` is what the figure shows, and `y` its axis's name and the ending of its ticks.
    fn over_sizes(&self, plot: Plot, subject: String, y: (String, &str)) -> Option<Drawing> {
        let sizes: Vec<_> = self.sizes().into_iter().flatten().collect();
        let places = plot.marks.iter().flat_map(|mark| mark.shape.places());
        let axis = Axis::values(places.map(|place| place.1), y.1);
        (sizes.len() > 1 && !plot.legend.is_empty()).then(|| Drawing {
            caption: Caption {
                title: self.title.clone(),
                detail: format!("{subject}; {}", self.pooling()),
            },
            height: HEIGHT,
            x: (Axis::sizes(&sizes), "message size".to_owned()),
            y: (axis, y.0),
            marks: plot.marks,
            legend: plot.legend,
        })
    }

    /// A lone series of times shares its figure with its percentiles.
    fn draws_percentiles_beside(&self) -> bool {
        let has_some = |cell: &Cell| {
            PERCENTILES
                .iter()
                .any(|name| cell.companions.median(name).is_some())
        };
        matches!(&self.traces[..], [only] if only.series.cells.values().any(has_some))
            && metric::unit_of(&self.kind.metric) == Unit::Microseconds
    }

    pub fn values(&self, bootstrap: &mut Bootstrap) -> Option<Drawing> {
        let (mut plot, measure) = (Plot::default(), self.kind.measure());
        let has_percentiles = self.draws_percentiles_beside();
        for trace in &self.traces {
            let point = |(size, cell): (&Option<u64>, &Cell)| {
                let (value, launches) = (stats::median(&cell.values), cell.values.len());
                let interval =
                    (launches >= FEWEST_FOR_INTERVAL).then(|| bootstrap.median(&cell.values));
                let pooling = match launches {
                    1 => "one launch".to_owned(),
                    _ => format!("median of {launches} launches"),
                };
                let amount = words::amount(value, &self.kind.metric);
                let text = format!("{amount}{}\n{measure}, {pooling}", interval_text(interval));
                Some(Point {
                    size: (*size)?,
                    value,
                    interval,
                    text,
                })
            };
            let name = if has_percentiles {
                &measure
            } else {
                &trace.label
            };
            plot.line(
                trace.style.into(),
                name.clone(),
                trace.series.cells.iter().filter_map(point),
            );
        }
        let mut y = self.kind.measure_with_unit();
        if has_percentiles {
            for (name, step) in PERCENTILES.into_iter().zip(1..) {
                let only = &self.traces[0];
                plot.companion((only.style + step).into(), words::measure(name), only, name);
            }
            y = "time (µs)".to_owned();
        }
        let subject = match has_percentiles {
            true => Vec::from_iter(plot.legend.iter().map(|(_, name)| name.as_str())).join(", "),
            false => measure,
        };
        self.over_sizes(
            plot,
            format!("{subject} in {}", labels(&self.traces)),
            (y, ""),
        )
    }

    pub fn percentiles(&self) -> Option<Drawing> {
        if self.draws_percentiles_beside() {
            return None;
        }
        let mut plot = Plot::default();
        for trace in &self.traces {
            for (name, style) in PERCENTILES
                .into_iter()
                .zip([trace.style.into(), Style::faint(trace.style)])
            {
                plot.companion(
                    style,
                    format!("{}, {}", trace.label, words::measure(name)),
                    trace,
                    name,
                );
            }
        }
        let subject = format!("percentiles of an iteration in {}", labels(&self.traces));
        self.over_sizes(plot, subject, ("time (µs)".to_owned(), ""))
    }

    /// Of a panel whose traces are numbers of ranks: a few sizes, each over those numbers.
    pub fn scaling(&self) -> Option<Drawing> {
        let ranks_of = |trace: &Trace<'_>| trace.label.split(' ').next()?.parse::<u64>().ok();
        let mut counts = Vec::from_iter(
            self.traces
                .iter()
                .filter_map(|own| Some((ranks_of(own)?, own))),
        );
        counts.dedup_by_key(|(ranks, _)| *ranks);
        let (sizes, measure) = (self.sizes(), self.kind.measure());
        let last = sizes.len().checked_sub(1)?;
        let shown =
            BTreeSet::from_iter((0..MOST_SIZES).map(|step| sizes[step * last / (MOST_SIZES - 1)]));
        let mut plot = Plot {
            is_over_ranks: true,
            ..Plot::default()
        };
        for (style, size) in shown.into_iter().enumerate() {
            let name = size.map_or_else(|| measure.clone(), short_size);
            let points = |figure: fn(&Cell) -> Option<f64>| {
                counts.iter().filter_map(move |&(ranks, trace)| {
                    let value = figure(trace.series.cells.get(&size)?)?;
                    Some(Point {
                        size: ranks,
                        value,
                        interval: None,
                        text: words::amount(value, &self.kind.metric),
                    })
                })
            };
            plot.line(
                style.into(),
                name.clone(),
                points(|cell| Some(stats::median(&cell.values))),
            );
            if self.kind.metric == metric::LATENCY {
                let slowest = points(|cell| cell.companions.median(metric::SLOWEST_MEAN));
                plot.line(
                    Style::faint(style),
                    format!("{name}, last to finish"),
                    slowest,
                );
            }
        }
        let places = plot.marks.iter().flat_map(|mark| mark.shape.places());
        let axis = Axis::values(places.map(|place| place.1), "");
        (counts.len() > 1).then(|| Drawing {
            caption: Caption {
                title: self.title.clone(),
                detail: format!("{measure} over the ranks; {}", self.pooling()),
            },
            height: HEIGHT,
            x: (
                Axis::ranks(&Vec::from_iter(counts.iter().map(|own| own.0))),
                "ranks".to_owned(),
            ),
            y: (axis, self.kind.measure_with_unit()),
            marks: plot.marks,
            legend: plot.legend,
        })
    }

    /// The bandwidth that a table without percentiles states beside its times, as nccl-tests does.
    pub fn rate(&self) -> Option<&'static str> {
        let cells = || {
            self.traces
                .iter()
                .flat_map(|trace| trace.series.cells.values())
        };
        let has = |name: &&str| cells().any(|cell| !cell.companions.values(name).is_empty());
        [metric::BUS_BANDWIDTH, metric::BANDWIDTH]
            .into_iter()
            .find(has)
            .filter(|_| !has(&metric::P50))
    }

    pub fn rates(&self) -> Option<Drawing> {
        let (mut plot, name) = (Plot::default(), self.rate()?);
        for trace in &self.traces {
            plot.companion(trace.style.into(), trace.label.clone(), trace, name);
        }
        let subject = format!("{} in {}", words::measure(name), labels(&self.traces));
        self.over_sizes(plot, subject, (words::measure_with_unit(name), ""))
    }

    /// Up is worse, whatever the metric. `tolerance` is in per cent; without it there are no verdicts.
    pub fn changes(&self, tolerance: Option<f64>) -> Option<Drawing> {
        let (baseline, candidates) = self.traces.split_first()?;
        let first = self.contrasts.first()?.curve;
        let sizes: Vec<_> = self.sizes().into_iter().flatten().map(size_place).collect();
        let (left, right) = (sizes.first()? / 1.4, sizes.last()? * 1.4);
        let [low, high] =
            [-1.0, 1.0].map(|sign| first.slowdown(1.0 + sign * tolerance.unwrap_or(0.0) / 100.0));
        let tolerated = [
            Shape::Band(vec![(left, low), (right, low), (right, high), (left, high)]),
            Shape::Line(vec![(left, 1.0), (right, 1.0)]),
        ];
        let mut plot = Plot::default();
        plot.marks.extend(tolerated.map(|shape| Mark {
            style: baseline.style.into(),
            shape,
        }));
        for contrast in &self.contrasts {
            let (Some(place), curve) = (contrast.trace, contrast.curve) else {
                continue;
            };
            let trace = &self.traces[place];
            let points = curve.tests().filter_map(|(point, test)| {
                let value = curve.slowdown(test.ratio);
                let interval = test.interval.map(|interval| curve.slowdowns(interval));
                let mut text = curve.change(value);
                if tolerance.is_some() {
                    text += &format!(
                        "\n{}, adjusted p {}",
                        point.verdict.name(),
                        words::p_value(test.p_adjusted)
                    );
                }
                Some(Point {
                    size: point.size?,
                    value,
                    interval,
                    text,
                })
            });
            plot.line(trace.style.into(), trace.label.clone(), points);
            let medians = curve
                .points
                .iter()
                .filter(|_| candidates.len() == 1)
                .filter_map(|point| {
                    let value = curve.p50_slowdown(point)?;
                    Some(Point {
                        size: point.size?,
                        value,
                        interval: None,
                        text: curve.change(value),
                    })
                });
            plot.line(
                Style::faint(trace.style),
                format!("{}, by p50", trace.label),
                medians,
            );
        }
        let subject = format!(
            "{} in {} against {}",
            self.kind.measure(),
            labels(candidates),
            baseline.label
        );
        self.over_sizes(
            plot,
            subject,
            (format!("times {}", first.directions()[0]), "×"),
        )
    }
}
