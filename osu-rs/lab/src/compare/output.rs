//! The formats of `osu-lab compare`.

use std::io::Write;

use anyhow::Result;
use osu_model::tidy::guard_text;
use serde::Serialize;

use super::judge::{Comparison, Curve, Point, Verdict};
use super::summary::Summary;
use crate::grid::{Grid, escape_markdown};
use crate::load::facts::Difference;
use crate::words;

/// One line of CSV or one JSON row. The order of the fields is that of the columns.
#[derive(Serialize)]
struct Line {
    benchmark: String,
    size: Option<u64>,
    metric: String,
    baseline: String,
    candidate: String,
    n_baseline: usize,
    n_candidate: usize,
    median_baseline: Option<f64>,
    median_candidate: Option<f64>,
    ratio: Option<f64>,
    ratio_low: Option<f64>,
    ratio_high: Option<f64>,
    p_value: Option<f64>,
    p_adjusted: Option<f64>,
    verdict: Verdict,
    ranks: Option<u32>,
    pass: Option<String>,
    datatype: Option<String>,
    options: Option<String>,
    traced: bool,
    table: Option<u32>,
    settings: String,
    environment: Option<String>,
}

impl Line {
    fn new(
        comparison: &Comparison<'_>,
        curve: &Curve<'_>,
        point: &Point,
        text: fn(&str) -> String,
    ) -> Self {
        let kind = curve.kind();
        let kinds = || curve.sides.iter().rev().flatten().map(|(kind, _)| kind);
        let test = point.test.as_ref();
        let interval = test.and_then(|test| test.interval);
        let settings: Vec<_> = kind
            .shape
            .settings
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        Self {
            benchmark: text(&kind.shape.benchmark),
            size: point.size,
            metric: text(&kind.metric),
            baseline: text(&comparison.baseline.label),
            candidate: text(&comparison.candidate.label),
            n_baseline: point.launches[0],
            n_candidate: point.launches[1],
            median_baseline: point.medians[0],
            median_candidate: point.medians[1],
            ratio: test.map(|test| test.ratio),
            ratio_low: interval.map(|interval| interval.low),
            ratio_high: interval.map(|interval| interval.high),
            p_value: test.map(|test| test.p_value),
            p_adjusted: test.map(|test| test.p_adjusted),
            verdict: point.verdict,
            ranks: kinds().find_map(|kind| kind.shape.ranks),
            pass: kinds()
                .find_map(|kind| kind.shape.pass.as_deref())
                .map(text),
            datatype: kinds()
                .find_map(|kind| kind.shape.datatype.as_deref())
                .map(text),
            options: kinds()
                .find_map(|kind| kind.shape.options.as_deref())
                .map(text),
            traced: kind.shape.traced,
            table: kinds().find_map(|kind| kind.position),
            settings: text(&settings.join(" ")),
            environment: kind.environment.as_deref().map(text),
        }
    }
}

fn lines(comparisons: &[Comparison<'_>], text: fn(&str) -> String) -> impl Iterator<Item = Line> {
    comparisons.iter().flat_map(move |comparison| {
        comparison.curves.iter().flat_map(move |curve| {
            curve
                .points
                .iter()
                .map(move |point| Line::new(comparison, curve, point, text))
        })
    })
}

pub fn csv(out: &mut impl Write, comparisons: &[Comparison<'_>]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    lines(comparisons, |text| guard_text(text).into_owned())
        .try_for_each(|line| writer.serialize(line))?;
    Ok(out.write_all(&writer.into_inner()?)?)
}

pub fn json(
    out: &mut impl Write,
    comparisons: &[Comparison<'_>],
    notes: &[String],
    tolerance: f64,
) -> Result<()> {
    #[derive(Serialize)]
    struct Candidate<'a> {
        baseline: &'a str,
        candidate: &'a str,
        verdict: Verdict,
        differences: Vec<Difference>,
    }
    #[derive(Serialize)]
    struct Document<'a> {
        format_version: u32,
        tolerance_pct: f64,
        comparisons: Vec<Candidate<'a>>,
        rows: Vec<Line>,
        notes: &'a [String],
    }
    let candidates = comparisons.iter().map(|comparison| Candidate {
        baseline: &comparison.baseline.label,
        candidate: &comparison.candidate.label,
        verdict: comparison.verdict(),
        differences: comparison.differences(),
    });
    let document = Document {
        format_version: 1,
        tolerance_pct: tolerance,
        comparisons: candidates.collect(),
        rows: lines(comparisons, str::to_owned).collect(),
        notes,
    };
    Ok(writeln!(
        out,
        "{}",
        serde_json::to_string_pretty(&document)?
    )?)
}

/// How text for people is marked up.
pub struct Style {
    heading: fn(&str) -> String,
    item: fn(&str) -> String,
    grid: fn(&Grid) -> String,
}

pub const PLAIN: Style = Style {
    heading: |text| words::printable(text).into_owned(),
    item: |text| format!("  {}", words::printable(text)),
    grid: Grid::plain,
};

pub const MARKDOWN: Style = Style {
    heading: |text| format!("### {}\n", escape_markdown(text)),
    item: |text| format!("- {}", escape_markdown(text)),
    grid: Grid::markdown,
};

/// One line for each table of each comparison, and then their sum. A `scaling` has factors and no verdicts.
pub fn verdicts(
    out: &mut impl Write,
    comparisons: &[Comparison<'_>],
    style: &Style,
    scaling: bool,
) -> Result<()> {
    let subject = if scaling { "Scale factor" } else { "Verdict" };
    for comparison in comparisons {
        let [baseline, candidate] = comparison.labels();
        writeln!(
            out,
            "{}",
            (style.heading)(&format!("{subject}: {candidate} against {baseline}"))
        )?;
        for curve in &comparison.curves {
            let summary = curve
                .factor()
                .filter(|_| scaling)
                .unwrap_or_else(|| curve.summary());
            writeln!(
                out,
                "{}",
                (style.item)(&format!("{}: {summary}", curve.title))
            )?;
        }
        if let Some(note) = &comparison.candidate.unlike_tools {
            writeln!(out, "{}", (style.item)(&format!("{candidate}: {note}")))?;
        }
        if !scaling && comparison.curves.len() > 1 {
            let summary = Summary::of(std::slice::from_ref(comparison));
            writeln!(out)?;
            for sentence in [
                Some(summary.headline() + "."),
                summary.tally(),
                summary.gaps(),
            ]
            .iter()
            .flatten()
            {
                writeln!(out, "{}", (style.item)(sentence))?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

/// The verdicts come last, where a terminal leaves them in view.
pub fn text(
    out: &mut impl Write,
    comparisons: &[Comparison<'_>],
    notes: &[String],
    style: &Style,
) -> Result<()> {
    let mut section =
        |heading: String, body: String| writeln!(out, "{}\n{body}\n", (style.heading)(&heading));
    for comparison in comparisons {
        let labels @ [baseline, candidate] = comparison.labels();
        for curve in &comparison.curves {
            let quantity = curve.kind().measure_with_unit();
            section(
                format!("{}: {quantity}, median of the launches", curve.title),
                (style.grid)(&curve.grid(labels)),
            )?;
        }
        let differences = comparison.difference_grid();
        if !differences.is_empty() {
            section(
                format!("What else differs between {baseline} and {candidate}"),
                (style.grid)(&differences),
            )?;
        }
    }
    if !notes.is_empty() {
        section(
            "Notes".to_owned(),
            notes
                .iter()
                .map(|note| (style.item)(note))
                .collect::<Vec<_>>()
                .join("\n"),
        )?;
    }
    verdicts(out, comparisons, style, false)
}
