//! The answer, first: what changed, by how much, and what to be careful of.

use maud::{Markup, html};

use super::Section;
use crate::compare::{Curve, Family, Point, Summary, Verdict};
use crate::explain::Explanation;
use crate::report::panel::{Contrast, Panel, Reason, Shelf};
use crate::report::{Report, finding};
use crate::words;

/// More notes than this are folded away.
const OPEN_NOTES: usize = 4;
/// Up to this many rows all show. Of more, so many of the worse do, and of the better.
const OPEN_ROWS: usize = 8;
/// And this many for each other [`Reason`].
const OPEN_HINTS: usize = 3;

type Row<'a> = (&'a Panel<'a>, &'a Contrast<'a>);

pub fn section(report: &Report<'_>, shelves: &[Shelf<'_>]) -> Section {
    let compared = Vec::from_iter(
        shelves
            .iter()
            .filter(|shelf| !shelf.view.comparisons.is_empty()),
    );
    let is_lone = report.results.sides.len() == 1;
    let comparisons = html! {
        @for shelf in &compared { div.comparison {
            @if is_lone || compared.len() > 1 { p.muted { (shelf.view.heading()) } }
            (comparison(shelf))
        } }
        @if compared.iter().any(|shelf| !shelf.view.is_scaling()) { (key(report, &compared)) }
    };
    let mut panels = compared.iter().flat_map(|shelf| &shelf.panels);
    let has_news = panels.any(|panel| panel.prominence().reason != Reason::None);
    let mut notes = report.notes();
    let count = notes.len();
    let folded = notes.split_off(count.min(OPEN_NOTES));
    let body = html! {
        @if is_lone {
            @let (answer, evidence) = Explanation::of(&report.results.sides[0]).html();
            (answer)
            @if has_news { (comparisons) (evidence) } @else { (evidence) (comparisons) }
        } @else {
            @for headline in super::headlines(report) { p.headline { (headline) } }
            (comparisons)
        }
        @if count > 0 { div.notes {
            strong { (words::count(count, "note")) " on the data" }
            ul { @for note in &notes { li { (note) } } }
            @if !folded.is_empty() { details {
                summary { (folded.len()) " more" }
                ul { @for note in &folded { li { (note) } } }
            } }
        } }
    };
    Section {
        id: "verdict",
        heading: "Verdict",
        body,
    }
}

fn key(report: &Report<'_>, shelves: &[&Shelf<'_>]) -> Markup {
    let judged = shelves.iter().filter(|shelf| !shelf.view.is_scaling());
    let curves = Vec::from_iter(
        judged
            .flat_map(|shelf| rows(shelf))
            .map(|(_, contrast)| contrast.curve),
    );
    let tested = curves
        .iter()
        .filter(|curve| curve.tests().any(|(_, test)| !test.too_few))
        .count();
    html! { p.key {
        @for verdict in [Verdict::Worse, Verdict::Better, Verdict::Same, Verdict::Inconclusive, Verdict::Missing] {
            span { span.strip { i class=(verdict.name()) {} } " " (verdict.name()) }
        }
        span {
            "“Same” is within ±" (report.rules.tolerance()) "%. Overall is the geometric mean over the sizes."
            @if tested > OPEN_ROWS && report.rules.correct_across == Family::Sizes {
                " Each table has up to a 5% chance of a false alarm; " code { "--correct-across all" } " shares that among them."
            }
            @if curves.iter().any(|curve| curve.undecidable()) {
                " " code { "osu-lab check --baseline" } " can judge a single launch."
            }
        }
    } }
}

fn rows<'a>(shelf: &'a Shelf<'a>) -> impl Iterator<Item = Row<'a>> {
    (shelf.panels.iter()).flat_map(|panel| {
        panel
            .contrasts
            .iter()
            .map(move |contrast| (panel, contrast))
    })
}

fn comparison(shelf: &Shelf<'_>) -> Markup {
    let mut rows = Vec::from_iter(rows(shelf));
    rows.sort_by_key(|(_, contrast)| contrast.prominence);
    let (mut open, mut folded) = (Vec::new(), Vec::new());
    for alike in rows.chunk_by(|a, b| a.1.prominence.reason == b.1.prominence.reason) {
        let room = match alike[0].1.prominence.reason {
            _ if rows.len() <= OPEN_ROWS => OPEN_ROWS,
            Reason::Worse | Reason::Better => OPEN_ROWS,
            Reason::None => 0,
            _ => OPEN_HINTS,
        };
        let (head, rest) = alike.split_at(alike.len().min(room));
        open.extend(head);
        folded.extend(rest);
    }
    let changed = folded
        .iter()
        .filter(|row: &&Row<'_>| row.1.prominence.reason <= Reason::Better)
        .count();
    let view = shelf.view;
    html! {
        @if view.is_scaling() {
            p.headline { "Scale factor from " (view.sides[0].label) }
        } @else {
            @let summary = Summary::of(&view.comparisons);
            p.headline { (summary.headline()) }
            @for sentence in [summary.tally(), summary.gaps()].iter().flatten() { p.tally { (sentence) } }
        }
        @if !open.is_empty() { (table(shelf, &open)) }
        @if !folded.is_empty() { details.rest {
            summary {
                @if open.is_empty() { "All " (folded.len()) " tables" } @else { (words::count(folded.len(), "more table")) }
                @if changed > 0 { ", of which " (changed) " changed too" }
            }
            (table(shelf, &folded))
        } }
    }
}

fn table(shelf: &Shelf<'_>, rows: &[Row<'_>]) -> Markup {
    let is_judged = !shelf.view.is_scaling();
    let names_candidates = shelf.view.comparisons.len() > 1 || !is_judged;
    html! { table.verdicts {
        thead { tr {
            th { "table" }
            @if is_judged { th { "verdict" } th { "largest change" } th { "by size" } }
            th.figure { "overall" } th.figure { "smallest size" } th.figure { "largest size" }
        } }
        tbody { @for (panel, contrast) in rows { @let curve = contrast.curve; tr {
            @let label = contrast.trace.map_or(contrast.candidate, |trace| &panel.traces[trace].label);
            th scope="row" {
                a href={ "#" (if panel.traces.len() > 2 && contrast.trace.is_some() { &contrast.id } else { &panel.id }) } {
                    (panel.name) @if names_candidates || panel.traces.len() > 2 { ": " (label) }
                }
                small { (curve.kind().measure()) ", " (launches(curve)) }
            }
            @if is_judged {
                td { (finding::badge(curve)) }
                td.change {
                    @for change in finding::changes(curve) { strong { (change) } }
                    @for counter in finding::counters(curve) { small { (counter) } }
                }
                td.sizes { (strip(curve)) small { (curve.tally()) } }
            }
            td.figure data-title="overall" { @if let Some(ratio) = curve.mean_ratio() { (curve.change(curve.slowdown(ratio))) } }
            @for (title, end) in [("smallest size", curve.tests().next()), ("largest size", curve.tests().last())] {
                td.figure data-title=(title) { @if let Some((point, test)) = end {
                    (curve.change(curve.slowdown(test.ratio)))
                    small { (amounts(curve, point)) }
                } }
            }
        } } }
    } }
}

fn launches(curve: &Curve<'_>) -> String {
    let [baseline, candidate] = curve
        .sides
        .map(|side| side.map_or(0, |(_, series)| series.facts.launches));
    format!("{} against {baseline}", words::count(candidate, "launch"))
}

/// Such as `20.27 → 75.44 µs at 4 B`.
fn amounts(curve: &Curve<'_>, point: &Point) -> String {
    let [baseline, candidate] = point.medians.map(Option::unwrap_or_default);
    let (amount, at) = (
        words::amount(candidate, &curve.kind().metric),
        words::at_size(point.size),
    );
    // The line may break only before the size.
    let whole = |text: String| text.replace(' ', "\u{a0}");
    format!(
        "{} {}",
        whole(format!("{} → {amount}", words::figure(baseline))),
        whole(at.trim().to_owned())
    )
}

fn strip(curve: &Curve<'_>) -> Markup {
    html! { span.strip { @for point in &curve.points {
        i class=(point.verdict.name()) title={ (words::row_size(point.size)) ": " (point.verdict.name()) } {}
    } } }
}
