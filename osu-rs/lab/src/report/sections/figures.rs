//! Medians, ratios and spreads, with the numbers behind them.

use std::collections::HashSet;

use anyhow::Result;
use maud::{Markup, html};

use super::Section;
use crate::report::Report;
use crate::report::figure::Drawing;
use crate::report::gallery::Gallery;
use crate::report::panel::{Panel, panels};
use crate::stats::Bootstrap;
use crate::words;

/// Up to this many dots in all, the page has the spread of every size: about 5 MB.
const DOT_BUDGET: usize = 12_000;

struct Painter<'a> {
    report: &'a Report<'a>,
    bootstrap: Bootstrap,
    gallery: &'a mut Gallery,
    every_size: bool,
}

pub fn section(report: &Report<'_>, gallery: &mut Gallery) -> Result<Option<Section>> {
    let mut views: Vec<_> = report
        .views
        .iter()
        .map(|view| (view, panels(view)))
        .collect();
    if report.results.sides.len() == 1 {
        // A lone side's passes, options or rank counts are drawn against each other instead.
        for view in &report.views {
            let kinds = view.sides.iter().flat_map(|side| side.series.keys());
            let benchmarks: HashSet<_> = kinds.map(|kind| &kind.shape.benchmark).collect();
            views[0].1.retain(|Panel { kind, .. }| {
                !(view.axis.is_some_and(|axis| axis.applies_to(kind))
                    && benchmarks.contains(&kind.shape.benchmark))
            });
        }
    }
    for (_, panels) in &mut views {
        // The matrix says more than one figure a launch.
        panels.retain(|panel| !panel.kind.shape.is_link_map() || panel.traces.len() > 1);
    }
    views.retain(|(_, panels)| !panels.is_empty());
    let mut painter = Painter {
        report,
        bootstrap: Bootstrap::new(report.rules.seed, report.rules.resamples as usize),
        gallery,
        every_size: views
            .iter()
            .flat_map(|(_, panels)| panels)
            .map(Panel::dots)
            .sum::<usize>()
            <= DOT_BUDGET,
    };
    let body = html! {
        p.muted { "Points are medians over launches, and bands are their 95% intervals. The grey band around 1× is the tolerance." }
        @for (view, panels) in &views {
            @if views.len() > 1 { h3 { (view.heading()) } }
            @for panel in panels { (painter.panel(panel)?) }
        }
    };
    Ok((!views.is_empty()).then_some(Section {
        id: "figures",
        heading: "Figures",
        body,
    }))
}

impl Painter<'_> {
    fn figure(&mut self, drawing: Drawing, shown: bool) -> Result<Markup> {
        self.gallery.hang(&drawing.draw()?, shown)
    }

    fn panel(&mut self, panel: &Panel<'_>) -> Result<Markup> {
        let over_sizes = [
            panel.medians(&mut self.bootstrap),
            panel.ratios(self.report.rules.tolerance()),
        ];
        let mut sizes = panel.sizes();
        let distance = |size: &Option<u64>| {
            size.unwrap_or(0)
                .abs_diff(self.report.spread_size.unwrap_or(0))
        };
        let chosen = sizes
            .iter()
            .copied()
            .min_by_key(distance)
            .unwrap_or_default();
        if !self.every_size {
            let ends = [sizes.first().copied(), Some(chosen), sizes.last().copied()];
            sizes.retain(|&size| ends.contains(&Some(size)));
        }
        Ok(html! { article.panel {
            div.figures {
                @for drawing in over_sizes.into_iter().flatten() { (self.figure(drawing, true)?) }
                div.spread {
                    @if sizes.len() > 1 {
                        label { "Spread at " select autocomplete="off" { @for &size in &sizes { option selected[size == chosen] { (words::row_size(size)) } } } }
                    }
                    @for &size in &sizes { (self.figure(panel.spread(size), size == chosen)?) }
                }
                div.numbers {
                    @if panel.traces.len() > 1 { p.muted { "The numbers, size by size" } }
                    @for trace in &panel.traces { @if let Some(curve) = trace.curve {
                    details {
                        summary { strong { (trace.label) } ": " (curve.tally()) }
                        (curve.grid([&panel.traces[0].label, &trace.label]).html())
                    }
                } } }
            }
        } })
    }
}
