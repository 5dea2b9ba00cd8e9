//! Link maps: the findings, each class of link, and the matrices.

use anyhow::Result;
use maud::{Markup, html};
use osu_model::links::Summary;

use super::Section;
use crate::grid::Grid;
use crate::link_map::LinkMap;
use crate::report::Report;
use crate::report::gallery::Gallery;
use crate::report::matrix::{self, Measure};
use crate::words;

/// A map can add 2 MB to the page.
const MOST_MAPS: usize = 6;
const MOST_FINDINGS: usize = 100;

fn all<'a>(report: &Report<'a>) -> impl DoubleEndedIterator<Item = &'a LinkMap> {
    report.results.sides.iter().flat_map(|side| &side.maps)
}

/// Those with findings first, then the last that were read.
pub fn shown<'a>(report: &Report<'a>) -> Vec<&'a LinkMap> {
    let mut maps: Vec<_> = all(report).rev().collect();
    maps.sort_by_key(|map| map.slow.is_empty());
    maps.truncate(MOST_MAPS);
    maps
}

pub fn section(report: &Report<'_>, gallery: &mut Gallery) -> Result<Option<Section>> {
    let (maps, total) = (shown(report), all(report).count());
    let body = html! {
        @if total > maps.len() { p.muted { (maps.len()) " of " (total) " maps are shown, those with findings first." } }
        @for map in &maps { (panel(map, gallery)?) }
    };
    Ok((total > 0).then_some(Section {
        id: "links",
        heading: "Links",
        body,
    }))
}

fn panel(map: &LinkMap, gallery: &mut Gallery) -> Result<Markup> {
    let mut classes = Grid::new([
        "class",
        "links",
        "median latency (µs)",
        "worst",
        "median bandwidth (MB/s)",
        "worst",
    ]);
    for (
        class,
        Summary {
            links,
            median,
            worst,
            ..
        },
    ) in &map.classes
    {
        let figures = [
            median.latency_us,
            worst.latency_us,
            median.bandwidth_mb_s,
            worst.bandwidth_mb_s,
        ];
        let figures = figures.map(|figure| words::figure(figure.into()));
        classes.push(
            [class.name().to_owned(), links.to_string()]
                .into_iter()
                .chain(figures),
        );
    }
    Ok(html! { article.panel {
        h4 { (map.source) }
        @if !map.slow.is_empty() { ul.findings {
            @for slow in map.slow.iter().take(MOST_FINDINGS) { li { (slow) } }
            @if map.slow.len() > MOST_FINDINGS { li { "and " (map.slow.len() - MOST_FINDINGS) " more, in the record" } }
        } }
        (classes.html())
        p.muted {
            "Each link is held against the healthy ones of its class, at the best of its measurements. Only what was confirmed is orange. "
            @if map.block_len > 1 { "A cell shows the worst link between two groups of " (map.block_len) " ranks. " }
            @if map.plan.sampled { "The map is a sample: white cells were not measured." }
        }
        div.figures { @for measure in [Measure::Latency, Measure::Bandwidth] { (gallery.hang(&matrix::draw(map, measure), true)?) } }
    } })
}
