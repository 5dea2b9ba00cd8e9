//! Link maps: the findings, each class of link, and the matrices.

use anyhow::Result;
use maud::{Markup, html};
use osu_model::links::Summary;
use osu_model::{host_list, stats};

use super::Section;
use crate::grid::Grid;
use crate::link_map::{LinkMap, Measure};
use crate::report::Report;
use crate::report::gallery::Gallery;
use crate::report::{link_matrix, matrix};
use crate::words;

/// A map can add 2 MB to the page.
pub const MOST_MAPS: usize = 6;
const MOST_FINDINGS: usize = 100;

fn all<'a>(report: &Report<'a>) -> impl DoubleEndedIterator<Item = &'a LinkMap> {
    report.results.sides.iter().flat_map(|side| &side.maps)
}

/// Those with findings first, then the last that were read.
pub fn shown<'a>(report: &Report<'a>) -> Vec<&'a LinkMap> {
    let mut maps: Vec<_> = all(report).rev().collect();
    maps.sort_by_key(|map| !map.has_findings());
    maps.truncate(MOST_MAPS);
    maps
}

pub fn section(report: &Report<'_>, gallery: &mut Gallery) -> Result<Option<Section>> {
    let (maps, total) = (shown(report), all(report).count());
    let body = html! {
        @if total > maps.len() { p.muted { (maps.len()) " of " (total) " maps are shown, those with findings first." } }
        @for (place, map) in maps.iter().enumerate() {
            @let has_namesake = maps.iter().filter(|other| other.source == map.source).count() > 1;
            @let name = if has_namesake { format!("{} ({} of {})", map.source, place + 1, maps.len()) } else { map.source.clone() };
            (panel(map, &name, gallery)?)
        }
    };
    Ok((total > 0).then_some(Section {
        id: "links",
        heading: "Links",
        body,
    }))
}

fn panel(map: &LinkMap, name: &str, gallery: &mut Gallery) -> Result<Markup> {
    let mut classes = Grid::new([
        "class",
        "links",
        "median latency (µs)",
        "worst latency (µs)",
        "median bandwidth (MB/s)",
        "worst bandwidth (MB/s)",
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
    let slow = map.slow.iter().map(ToString::to_string);
    let findings = Vec::from_iter(slow.chain(map.bottlenecks.iter().map(ToString::to_string)));
    let outcome = &map.outcome;
    let bisection = stats::median_of(outcome.pairings_mb_s.iter().map(|total| f64::from(*total)));
    let measures: &[&[Measure]] = match map.was_measured_again {
        true => &[
            &[Measure::Together, Measure::Bandwidth],
            &[Measure::Latency],
        ],
        false => &[&[Measure::Latency, Measure::Bandwidth]],
    };
    Ok(html! { article.panel {
        h4 { (name) }
        (listed(&findings, "in the record"))
        @if let Some(command) = &outcome.command { p { "To take the slow nodes out of service, run " code { (command) } "." } }
        @if let Some(doubt) = &outcome.doubt { p { "There may be a bottleneck that was not found: " (doubt) "." } }
        (classes.html())
        @if let Some(median) = bisection { p {
            "The bisection bandwidth is " (words::figure(median)) " MB/s, the median of " (words::count(outcome.pairings_mb_s.len(), "random pairing")) "."
        } }
        p.muted {
            "Each link is held against the healthy ones of its class, at the best of its measurements. Only what was confirmed is orange. "
            @if map.was_measured_again { "Together is how a link did beside the other pairs of its round. A link that was not measured again has that figure under alone too. " }
            @if !map.groups.groups.is_empty() { (group_order(map)) }
            @if map.block_len > 1 { "A cell shows the worst link between two groups of " (map.block_len) " ranks. " }
            @if map.plan.sampled { "The map is a sample: white cells were not measured." }
        }
        @for row in measures { div.figures { @for measure in *row {
            (matrix::with_list(&link_matrix::of(map, *measure), name, gallery)?)
        } } }
    } })
}

/// `rest` says where to find those that a page has no room for.
pub fn listed(findings: &[String], rest: &str) -> Markup {
    html! { @if !findings.is_empty() { ul.findings {
        @for finding in findings.iter().take(MOST_FINDINGS) { li { (finding) } }
        @if findings.len() > MOST_FINDINGS { li { "and " (findings.len() - MOST_FINDINGS) " more, " (rest) } }
    } } }
}

fn group_order(map: &LinkMap) -> String {
    let each = map.groups.groups.iter().map(|group| {
        let ranks = group
            .ranks
            .iter()
            .filter(|rank| **rank < map.places.ranks());
        format!(
            "{} ({})",
            group.name,
            host_list::fold(ranks.map(|rank| map.places.host_name(*rank)))
        )
    });
    let origin = if map.groups.inferred {
        "that the map inferred"
    } else {
        "that were given"
    };
    format!(
        "The rows follow the groups {origin}: {}. ",
        words::some_of(each, 12)
    )
}
