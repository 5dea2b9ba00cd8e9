//! Soak runs: drift and stalls over time.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::{Markup, html};
use osu_model::metric;

use super::Section;
use crate::grid::Grid;
use crate::report::Report;
use crate::report::axis::Axis;
use crate::report::caption::Caption;
use crate::report::figure::{Drawing, HEIGHT, Mark, Shape};
use crate::report::gallery::Gallery;
use crate::soak::{Course, NOTABLE_DRIFT, Soak, change};
use crate::{stats, words};

const MOST_RUNS: usize = 6;
/// Rows are pooled into at most this many stretches of time.
const STRETCHES: f64 = 100.0;
const DRAWN_COURSES: usize = 2;
const LISTED: usize = 10;

fn all<'a>(report: &Report<'a>) -> Vec<&'a Soak> {
    report
        .results
        .sides
        .iter()
        .flat_map(|side| &side.soaks)
        .collect()
}

/// The last that were read.
pub fn shown<'a>(report: &Report<'a>) -> Vec<&'a Soak> {
    let mut soaks = all(report);
    soaks.split_off(soaks.len().saturating_sub(MOST_RUNS))
}

pub fn section(report: &Report<'_>, gallery: &mut Gallery) -> Result<Option<Section>> {
    let (soaks, total) = (shown(report), all(report).len());
    let body = html! {
        p.muted {
            "Drift compares the last fifth of the rounds with the first. It counts from " (format!("{:.0}%", (NOTABLE_DRIFT - 1.0) * 100.0))
            " on, if the middle halves of the two do not overlap. Points are medians over a stretch of time, and bands hold 80% of its rows."
            @if total > soaks.len() { " The last " (soaks.len()) " of " (total) " runs are shown." }
        }
        @for soak in &soaks { (panel(soak, gallery)?) }
    };
    Ok((total > 0).then_some(Section {
        id: "soak",
        heading: "Over time",
        body,
    }))
}

fn panel(soak: &Soak, gallery: &mut Gallery) -> Result<Markup> {
    let (drifts, stalls) = (soak.drifts(), soak.stalls());
    let mut drift_grid = Grid::new(["figure", "at the start", "at the end", "change", "drift"]);
    for (course, drift) in drifts.iter().take(LISTED) {
        let [first, last] = drift.ends.map(|value| words::amount(value, course.metric));
        let verdict = if drift.is_clear { "yes" } else { "no" };
        drift_grid.push([
            course.title.clone(),
            first,
            last,
            change(drift.slowdown),
            verdict.to_owned(),
        ]);
    }
    let mut stall_grid = Grid::new([
        "stalled row",
        "finished",
        "longest stall",
        "stalls",
        "share of its time",
    ]);
    for (course, time, stalls) in stalls.iter().take(LISTED) {
        stall_grid.push([
            course.title.clone(),
            words::moment(*time),
            words::amount(stalls.longest_us, metric::MAX),
            stalls.count.to_string(),
            format!("{:.1}%", stalls.share_pct),
        ]);
    }
    let ranked = drifts.iter().map(|(course, _)| *course);
    let drawn = ranked
        .chain(soak.courses.iter().filter(|_| drifts.is_empty()))
        .take(DRAWN_COURSES);
    let drawings = [
        (soak.courses.len() > 1).then(|| all_figures(soak)),
        stall_shares(soak),
    ];
    let drawings = drawings
        .into_iter()
        .flatten()
        .chain(drawn.map(|course| one_figure(soak, course)));
    Ok(html! { article.panel {
        h4 { (soak.source) ", from " (words::moment(soak.span[0])) }
        div.figures { @for drawing in drawings { (gallery.hang(&drawing.draw()?, true)?) } }
        @for grid in [drift_grid, stall_grid] { @if !grid.is_empty() { (grid.html()) } }
    } })
}

fn all_figures(soak: &Soak) -> Drawing {
    let relative = |course| {
        let against_start = Course::against_start(course);
        course
            .samples()
            .map(move |sample| (sample.time, against_start(sample.value)))
    };
    let timeline = Timeline {
        title: "drift of all figures",
        y: "times slower than at the start".into(),
        unit: "×",
        pools_by_mean: false,
    };
    timeline.draw(soak, soak.courses.iter().flat_map(relative).collect())
}

fn one_figure(soak: &Soak, course: &Course) -> Drawing {
    let (y, unit) = (
        words::measure_with_unit(course.metric),
        words::quantity(course.metric).1,
    );
    let timeline = Timeline {
        title: &course.title,
        y,
        unit,
        pools_by_mean: false,
    };
    timeline.draw(
        soak,
        course
            .samples()
            .map(|sample| (sample.time, sample.value))
            .collect(),
    )
}

fn stall_shares(soak: &Soak) -> Option<Drawing> {
    let samples = soak.courses.iter().flat_map(Course::samples);
    let shares: Vec<_> = samples
        .filter_map(|sample| Some((sample.time, sample.stalls?.share_pct)))
        .collect();
    // Stalls are rare, so a median would hide them.
    let timeline = Timeline {
        title: "stalls",
        y: "mean time in stalls (%)".into(),
        unit: "%",
        pools_by_mean: true,
    };
    (!shares.is_empty()).then(|| timeline.draw(soak, shares))
}

struct Timeline<'a> {
    title: &'a str,
    y: String,
    unit: &'a str,
    pools_by_mean: bool,
}

impl Timeline<'_> {
    fn draw(self, soak: &Soak, points: Vec<(f64, f64)>) -> Drawing {
        let (start, length) = (soak.span[0], (soak.span[1] - soak.span[0]).max(1e-3));
        let (x_unit, seconds) = match length {
            ..300.0 => ("seconds", 1.0),
            ..18_000.0 => ("minutes", 60.0),
            _ => ("hours", 3600.0),
        };
        let mut stretches: BTreeMap<u64, Vec<(f64, f64)>> = BTreeMap::new();
        for (time, value) in points {
            stretches
                .entry(((time - start) / length * STRETCHES) as u64)
                .or_default()
                .push((time, value));
        }
        let (mut line, mut lower, mut upper, mut dots) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for stretch in stretches.values() {
            let mean = |part: fn(&(f64, f64)) -> f64| {
                stretch.iter().map(part).sum::<f64>() / stretch.len() as f64
            };
            let mut values: Vec<f64> = stretch.iter().map(|point| point.1).collect();
            values.sort_by(f64::total_cmp);
            let [low, median, high] = [0.1, 0.5, 0.9].map(|share| stats::quantile(&values, share));
            let (time, y) = (
                mean(|point| point.0),
                if self.pools_by_mean {
                    mean(|point| point.1)
                } else {
                    median
                },
            );
            let x = (time - start) / seconds;
            let tip = format!(
                "{}\n{} {}\n{}",
                words::moment(time),
                words::figure(y),
                self.unit,
                words::count(values.len(), "row")
            );
            line.push((x, y));
            dots.push(Shape::Point((x, y), tip));
            if !self.pools_by_mean {
                lower.push((x, low));
                upper.push((x, high));
            }
        }
        let heights = line.iter().chain(&lower).chain(&upper).map(|place| place.1);
        let y = Axis::values(heights.chain(self.pools_by_mean.then_some(0.0)), "");
        upper.extend(lower.into_iter().rev());
        let style = if self.pools_by_mean { 4 } else { 1 }.into();
        let shapes = [Shape::Band(upper), Shape::Line(line)]
            .into_iter()
            .chain(dots);
        Drawing {
            caption: Caption {
                title: self.title.to_owned(),
                detail: format!("{} from {}", soak.source, words::moment(start)),
            },
            height: HEIGHT,
            x: (
                Axis::values([0.0, length / seconds], ""),
                format!("{x_unit} from the start"),
            ),
            y: (y, self.y),
            marks: shapes.map(|shape| Mark { style, shape }).collect(),
            legend: Vec::new(),
        }
    }
}
