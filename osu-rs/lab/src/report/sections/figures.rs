//! An index of the tables, and for each of them its numbers and figures.

use anyhow::Result;
use maud::{Markup, html};
use osu_model::metric;

use super::Section;
use crate::report::axis::short_size;
use crate::report::figure::Drawing;
use crate::report::gallery::Gallery;
use crate::report::panel::{Panel, Reason, Shelf};
use crate::report::{Report, View, finding};
use crate::stats::{self, Bootstrap};
use crate::words;

const ID: &str = "figures";
/// With more panels than this, the page has an index.
const UNLISTED_PANELS: usize = 4;
/// With more than this, it opens only the few that changed most.
const OPEN_PANELS: usize = 12;
const OPEN_CHANGES: usize = 3;
/// In an open panel with more candidates than this, their numbers are folded away.
const OPEN_CANDIDATES: usize = 2;
/// Up to this many dots in all, the page has the spread of every size: about 5 MB.
const DOT_BUDGET: usize = 12_000;
/// What a figure's axes weigh, in dots.
const DOTS_OF_AXES: usize = 15;
/// Further panels have only their numbers, unless the figures are to be saved.
const MOST_DRAWN: usize = 250;

struct Painter<'a> {
    report: &'a Report<'a>,
    bootstrap: Bootstrap,
    gallery: &'a mut Gallery,
    every_size: bool,
    has_index: bool,
    folds_panels: bool,
    /// How many more panels get figures.
    room: usize,
}

pub fn section(
    report: &Report<'_>,
    shelves: &[Shelf<'_>],
    gallery: &mut Gallery,
) -> Result<Option<Section>> {
    let all = || shelves.iter().flat_map(|shelf| &shelf.panels);
    let dots = all().flat_map(|panel| {
        (panel.spread_sizes().into_iter()).map(|size| DOTS_OF_AXES + panel.dots(size))
    });
    let room = if report.figure_folder.is_some() {
        usize::MAX
    } else {
        MOST_DRAWN
    };
    let mut painter = Painter {
        report,
        bootstrap: Bootstrap::new(report.rules.seed, report.rules.resamples as usize),
        gallery,
        every_size: dots.sum::<usize>() <= DOT_BUDGET,
        has_index: all().count() > UNLISTED_PANELS,
        folds_panels: all().count() > OPEN_PANELS,
        room,
    };
    let heading =
        |shelf: &Shelf<'_>| html! { @if shelves.len() > 1 { h3 { (shelf.view.heading()) } } };
    let body = html! {
        @if painter.has_index { @for shelf in shelves { (heading(shelf)) (index(shelf)) } }
        @if all().count() > room {
            p.muted { "Only the first " (room) " tables have figures. " code { "--benchmark" } " chooses others." }
        }
        @for shelf in shelves { (heading(shelf)) (painter.shelf(shelf)?) }
    };
    Ok((!shelves.is_empty()).then_some(Section {
        id: ID,
        heading: "Benchmarks",
        body,
    }))
}

fn index(shelf: &Shelf<'_>) -> Markup {
    html! { ul.index { @for panel in &shelf.panels { li {
        a href={ "#" (panel.id) } { (panel.name) }
        @match panel.prominence().reason {
            Reason::Worse => { " " span.badge.worse { "worse" } }
            Reason::Better => { " " span.badge.better { "better" } }
            Reason::LooksWorse => { " " span.badge { "looks worse" } }
            Reason::LooksBetter => { " " span.badge { "looks better" } }
            Reason::Missing => { " " span.badge.missing { "missing" } }
            Reason::Counters | Reason::None => {}
        }
    } } } }
}

/// A lone series where it is most telling: a time at the smallest size, and a rate at the largest.
fn glance(panel: &Panel<'_>) -> Option<String> {
    let (name, cells) = (&panel.kind.metric, &panel.traces[0].series.cells);
    let is_rate = metric::unit_of(name).is_rate();
    let (size, cell) = if is_rate {
        cells.last_key_value()
    } else {
        cells.first_key_value()
    }?;
    let mut parts = vec![format!(
        "{} {}",
        panel.kind.measure(),
        words::amount(stats::median(&cell.values), name)
    )];
    for name in [metric::P50, metric::P99].into_iter().filter(|_| !is_rate) {
        let value = cell.companions.median(name);
        parts.extend(
            value.map(|value| format!("{} {}", words::measure(name), words::amount(value, name))),
        );
    }
    let at = |size: Option<u64>| {
        size.map(|size| format!(" at {}", short_size(size)))
            .unwrap_or_default()
    };
    let mut text = parts.join(", ") + &at(*size);
    if let Some(name) = panel.rate() {
        let (size, cell) = cells.last_key_value()?;
        let rate = cell
            .companions
            .median(name)
            .map(|rate| words::amount(rate, name));
        text.extend(rate.map(|rate| format!("; {} {rate}{}", words::measure(name), at(*size))));
    }
    Some(text)
}

fn summary(panel: &Panel<'_>, view: &View<'_>) -> Markup {
    let gravest = panel
        .contrasts
        .iter()
        .min_by_key(|contrast| (contrast.prominence, contrast.curve.standing()));
    html! { summary {
        strong { (panel.title) } " "
        @match gravest.filter(|_| !view.is_scaling()) {
            Some(contrast) => {
                (finding::badge(contrast.curve)) " "
                span.muted {
                    @if panel.contrasts.len() > 1 { (contrast.candidate) ", " }
                    (panel.kind.measure())
                    @for change in finding::changes(contrast.curve) { ", " (change) }
                }
            }
            None if panel.traces.len() > 1 => span.muted { (panel.kind.measure()) },
            None => span.muted { (glance(panel).unwrap_or_default()) },
        }
    } }
}

impl Painter<'_> {
    /// What changed comes first.
    fn shelf(&mut self, shelf: &Shelf<'_>) -> Result<Markup> {
        let mut panels = Vec::from_iter(&shelf.panels);
        panels.sort_by_key(|panel| panel.prominence());
        Ok(
            html! { @for (place, panel) in panels.into_iter().enumerate() {
                @let is_open = !self.folds_panels || (place < OPEN_CHANGES && panel.prominence().reason <= Reason::LooksBetter);
                details.panel open[is_open] {
                    (summary(panel, shelf.view))
                    // A link to what a closed `details` holds opens it, even without scripts.
                    div.content id=(panel.id) {
                        (self.panel(panel, shelf.view)?)
                        @if self.has_index { a.back href={ "#" (ID) } { "Back to the index" } }
                    }
                }
            } },
        )
    }

    fn figures(&mut self, drawings: impl IntoIterator<Item = Option<Drawing>>) -> Result<Markup> {
        Ok(
            html! { @for drawing in drawings.into_iter().flatten() { (self.gallery.hang(&drawing.draw()?, true)?) } },
        )
    }

    fn panel(&mut self, panel: &Panel<'_>, view: &View<'_>) -> Result<Markup> {
        let is_judged = !view.is_scaling();
        let (mut upper, mut lower) = (html! {}, html! {});
        if self.room > 0 {
            self.room -= 1;
            let changes = panel.changes(is_judged.then(|| self.report.rules.tolerance()));
            let values = panel.values(&mut self.bootstrap);
            let scaling = view.is_scaling().then(|| panel.scaling()).flatten();
            upper = self.figures([scaling, values, changes])?;
            lower = html! { (self.figures([panel.percentiles().or_else(|| panel.rates())])?) (self.spreads(panel)?) };
        }
        if panel.traces.len() == 1 {
            return Ok(
                html! { div.figures { div.numbers { (panel.numbers()) } div { (upper) (lower) } } },
            );
        }
        let is_open =
            self.folds_panels || upper.0.is_empty() || panel.traces.len() <= 1 + OPEN_CANDIDATES;
        Ok(html! {
            div.figures { (upper) }
            @for contrast in &panel.contrasts { @if let Some(trace) = contrast.trace.map(|trace| &panel.traces[trace]) {
                details.numbers open[is_open] {
                    summary {
                        strong { (trace.label) } " against " (panel.traces[0].label)
                        @if is_judged { ": " (contrast.curve.tally()) }
                    }
                    div.content id=(contrast.id) { (panel.numbers_of(trace, contrast.curve, is_judged)) }
                }
            } }
            div.figures { (lower) }
        })
    }

    fn spreads(&mut self, panel: &Panel<'_>) -> Result<Markup> {
        let mut sizes = panel.spread_sizes();
        let distance = |size: &Option<u64>| {
            size.unwrap_or(0)
                .abs_diff(self.report.spread_size.unwrap_or(0))
        };
        let Some(chosen) = sizes.iter().copied().min_by_key(distance) else {
            return Ok(html! {});
        };
        if !self.every_size {
            let ends = [sizes.first().copied(), Some(chosen), sizes.last().copied()];
            sizes.retain(|&size| ends.contains(&Some(size)));
        }
        Ok(html! { div.spread {
            @if sizes.len() > 1 {
                label { "Spread at " select autocomplete="off" { @for &size in &sizes { option selected[size == chosen] { (words::row_size(size)) } } } }
            }
            @for &size in &sizes { div.choice hidden[size != chosen] {
                (self.gallery.hang(&panel.spread(size).draw()?, size == chosen)?)
                details.listing { summary { "These launches and their files" } (panel.launches(size).html()) }
            } }
        } })
    }
}
