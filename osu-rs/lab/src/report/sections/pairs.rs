//! Link maps that were made of two-node runs.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::{Markup, html};

use super::Section;
use super::links::{MOST_MAPS, listed};
use crate::link_map::MOST_BLOCKS;
use crate::pair_map::{Aspect, Gauge, PairMap, State};
use crate::report::Report;
use crate::report::figure::label;
use crate::report::gallery::Gallery;
use crate::report::matrix::{self, Cell, LABEL_LETTERS, Matrix};
use crate::words;

/// A pair without a figure to judge.
const LOST: &str = "#222";

fn all<'a>(report: &Report<'a>) -> impl Iterator<Item = &'a PairMap> {
    (report.results.sides.iter()).flat_map(|side| &side.pair_maps)
}

/// Those with findings first.
pub fn shown<'a>(report: &Report<'a>) -> Vec<&'a PairMap> {
    let mut maps = Vec::from_iter(all(report));
    maps.sort_by_key(|map| map.findings.is_empty());
    maps.truncate(MOST_MAPS);
    maps
}

pub fn section(report: &Report<'_>, gallery: &mut Gallery) -> Result<Option<Section>> {
    let (maps, total) = (shown(report), all(report).count());
    let body = html! {
        @if total > maps.len() { p.muted { (maps.len()) " of " (total) " maps are shown, those with findings first." } }
        @for map in maps { (panel(map, gallery)?) }
    };
    Ok((total > 0).then_some(Section {
        id: "pairs",
        heading: "Pairs of hosts",
        body,
    }))
}

fn panel(map: &PairMap, gallery: &mut Gallery) -> Result<Markup> {
    let findings = Vec::from_iter(map.faults().chain(map.notes.iter().cloned()));
    let block_len = map.hosts.len().div_ceil(MOST_BLOCKS);
    let gauges = Aspect::ALL
        .into_iter()
        .filter_map(|aspect| map.foremost(aspect));
    Ok(html! { article.panel {
        h4 { (map.source) }
        (listed(&findings, "which osu-lab check prints"))
        p.muted {
            "Each pair counts with its best run, in its worse direction. A white cell has no such run. "
            @if block_len > 1 { "A cell shows the worst pair between two groups of " (block_len) " hosts." }
        }
        div.figures { @for gauge in gauges {
            (matrix::with_list(&matrix_of(map, gauge, block_len), &format!("{}: {}", map.source, gauge.title), gallery)?)
        } }
    } })
}

fn matrix_of(map: &PairMap, gauge: &Gauge, block_len: usize) -> Matrix {
    let limit = gauge.factor as f32;
    let mut cells = BTreeMap::<_, Cell>::new();
    for (pair, state) in &map.pairs {
        let ends = format!("{} to {}", map.hosts[pair[0]], map.hosts[pair[1]]);
        let lost = |why: &str| {
            (
                LOST,
                (true, f32::MAX),
                ["no figure".to_owned(), why.to_owned()],
            )
        };
        let (colour, gravity, [figure, relation]) = match (state, gauge.readings.get(pair)) {
            (State::Failed, _) => lost("its run failed"),
            (State::Unmatched, _) => lost("it ran other sizes or settings"),
            (_, None) => continue,
            (_, Some(reading)) => {
                let factor = gauge.slowdown(reading) as f32;
                let is_slow = *state == State::Slow && gauge.is_slow(reading);
                let figure = words::amount(reading.value, gauge.aspect.metric());
                let relation = format!("{factor:.2}× as slow as healthy pairs");
                (
                    matrix::colour(factor, is_slow, limit),
                    (is_slow, factor),
                    [figure, relation],
                )
            }
        };
        let place = pair.map(|host| host / block_len);
        if cells
            .get(&place)
            .is_none_or(|worst| gravity > worst.gravity)
        {
            let description = [ends, figure, relation];
            cells.insert(
                place,
                Cell {
                    place,
                    colour,
                    gravity,
                    description,
                },
            );
        }
    }
    let mut legend = matrix::legend(limit);
    legend.push((LOST, "no figure".to_owned()));
    let firsts = map.hosts.iter().step_by(block_len);
    Matrix {
        subject: format!("link {}", words::quantity(gauge.aspect.metric()).0),
        named_by: "host",
        labels: firsts.map(|host| label(host, LABEL_LETTERS)).collect(),
        cells: cells.into_values().collect(),
        legend,
        edges: Vec::new(),
    }
}
