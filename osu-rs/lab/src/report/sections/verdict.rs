//! The answer, first: what is worse, by how much, and what to be careful of.

use maud::{Markup, html};

use super::Section;
use crate::compare::{self, Comparison, Curve, Verdict};
use crate::explain::Explanation;
use crate::report::{Report, View};
use crate::words;

/// More notes than this are folded away.
const OPEN_NOTES: usize = 4;

pub fn section(report: &Report<'_>) -> Section {
    let judged = || {
        report
            .views
            .iter()
            .filter(|view| !view.comparisons.is_empty())
    };
    let notes = report.notes();
    let body = html! {
        @if let [only] = &report.results.sides[..] {
            (Explanation::of(only).html())
        } @else {
            @for headline in super::headlines(report) { p.headline { (headline) } }
        }
        @for view in judged() {
            p.headline { (headline(view)) }
            (table(view))
        }
        @if judged().any(|view| !view.is_scaling()) {
            p.key {
                @for verdict in [Verdict::Worse, Verdict::Better, Verdict::Same, Verdict::Inconclusive, Verdict::Missing] {
                    span { span.strip { i class=(verdict.name()) {} } " " (verdict.name()) }
                }
                span { "“Same” is within ±" (report.rules.tolerance()) "%. Overall is the geometric mean of the ratios." }
            }
        }
        @if !notes.is_empty() {
            details.notes open[notes.len() <= OPEN_NOTES] {
                summary { (words::count(notes.len(), "note")) " on the data" }
                ul { @for note in &notes { li { (note) } } }
            }
        }
    };
    Section {
        id: "verdict",
        heading: "Verdict",
        body,
    }
}

/// The largest factor among the sizes that have `verdict`.
fn largest_factor(comparison: &Comparison<'_>, verdict: Verdict) -> f64 {
    let tests = comparison
        .curves
        .iter()
        .flat_map(Curve::tests)
        .filter(|(point, _)| point.verdict == verdict);
    tests
        .map(|(_, test)| test.ratio.max(1.0 / test.ratio))
        .fold(1.0, f64::max)
}

fn headline(view: &View<'_>) -> String {
    let baseline = &view.sides[0].label;
    if view.is_scaling() {
        return format!("Scale factor from {baseline}");
    }
    let verdict = view
        .comparisons
        .iter()
        .map(Comparison::verdict)
        .min()
        .unwrap_or(Verdict::Missing);
    let mut concerned: Vec<_> = view
        .comparisons
        .iter()
        .filter(|comparison| comparison.verdict() == verdict)
        .collect();
    concerned.sort_by(|a, b| largest_factor(b, verdict).total_cmp(&largest_factor(a, verdict)));
    let Some((first, others)) = concerned.split_first() else {
        return String::new();
    };
    let names = words::some_of(
        concerned
            .iter()
            .map(|comparison| comparison.candidate.label.clone()),
        3,
    );
    let (is, has) = if others.is_empty() {
        ("is", "has")
    } else {
        ("are", "have")
    };
    match verdict {
        Verdict::Worse | Verdict::Better => {
            let by = match largest_factor(first, verdict) {
                factor @ ..1.5 => format!("{:.0}%", (factor - 1.0) * 100.0),
                factor => format!("{factor:.1}×").replace("inf", "∞"),
            };
            let (name, verdict) = (&first.candidate.label, verdict.name());
            let also = match others.len() {
                0 => String::new(),
                1 => format!("; {} is {verdict} too", others[0].candidate.label),
                count => format!("; {count} more are {verdict} too"),
            };
            format!("{name} is up to {by} {verdict} than {baseline}{also}")
        }
        Verdict::Missing => {
            format!("{names} {has} sizes or tables that cannot be compared with {baseline}")
        }
        Verdict::Same => format!("{names} {is} the same as {baseline}"),
        Verdict::Inconclusive
            if concerned
                .iter()
                .flat_map(|comparison| &comparison.curves)
                .all(Curve::undecidable) =>
        {
            format!("Too few launches to tell {names} from {baseline}")
        }
        Verdict::Inconclusive => format!("No difference was shown between {names} and {baseline}"),
    }
}

/// A ratio as overhead while it is near 1, and as a factor beyond that.
fn change(ratio: f64, as_factor: bool) -> String {
    if as_factor || !(0.5..2.0).contains(&ratio) {
        format!("{ratio:.2}×").replace("inf", "∞")
    } else {
        format!("{:+.1}%", (ratio - 1.0) * 100.0)
    }
}

fn table(view: &View<'_>) -> Markup {
    let scaling = view.is_scaling();
    html! { div.scroll { table.verdicts {
        thead { tr {
            th { (if scaling { "ranks" } else { "candidate" }) } th { "table" }
            @if !scaling { th { "verdict" } th { "by size" } }
            th.figure { (if scaling { "scale factor" } else { "overall" }) } th.figure { "smallest size" } th.figure { "largest size" }
        } }
        tbody { @for comparison in &view.comparisons { @for curve in &comparison.curves { tr {
            th scope="row" { (comparison.candidate.label) }
            td { (curve.title) small { (words::quantity(&curve.kind().metric).0) ", " (launches(curve)) } }
            @if !scaling {
                td { span class={ "badge " (curve.verdict().name()) } { (curve.verdict().name()) } }
                td { (strip(curve)) small { (curve.tally()) } }
            }
            td.figure { strong { (curve.mean_ratio().map(|ratio| change(ratio, scaling)).unwrap_or_default()) } }
            @for end in [curve.tests().next(), curve.tests().last()] {
                td.figure { @if let Some((point, test)) = end {
                    (change(test.ratio, scaling))
                    small { (overhead(point.medians, &curve.kind().metric)) (words::at_size(point.size)) }
                } }
            }
        } } } }
    } } }
}

fn launches(curve: &Curve<'_>) -> String {
    let [baseline, candidate] = curve
        .sides
        .map(|side| side.map_or(0, |(_, series)| series.facts.launches));
    let needed = if curve.undecidable() {
        format!(" (needs {})", compare::launches_needed(curve.family))
    } else {
        String::new()
    };
    format!(
        "{} against {baseline}{needed}",
        words::count(candidate, "launch")
    )
}

fn overhead(medians: [Option<f64>; 2], metric: &str) -> String {
    let [baseline, candidate] = medians.map(Option::unwrap_or_default);
    let sign = if candidate < baseline { "-" } else { "+" };
    let amount = words::figure((candidate - baseline).abs());
    let amount = if amount.contains('.') {
        amount.trim_end_matches('0').trim_end_matches('.')
    } else {
        &amount
    };
    format!("{sign}{amount} {}", words::quantity(metric).1)
}

fn strip(curve: &Curve<'_>) -> Markup {
    html! { span.strip { @for point in &curve.points {
        @let ratio = point.test.as_ref().map(|test| format!(", {}×", words::figure(test.ratio))).unwrap_or_default();
        i class=(point.verdict.name()) title={ (words::row_size(point.size)) ": " (point.verdict.name()) (ratio) } {}
    } } }
}
