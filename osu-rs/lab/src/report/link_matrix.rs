//! The matrices of a recorded link map.

use std::collections::HashSet;
use std::net::IpAddr;

use super::figure::label;
use super::matrix::{self, Cell, LABEL_LETTERS, Matrix, STEPS};
use crate::link_map::{LinkMap, Measure, Worst};
use crate::words;

/// A link that is plainly slow in a crowd, which need not be a fault.
const CROWDED: &str = "#1f5a8a";

pub fn of(map: &LinkMap, measure: Measure) -> Matrix {
    let limit = map.plan.slow_factor as f32;
    let crowded_from = (measure == Measure::Together).then_some(limit.max(STEPS[1]));
    let cell = |(place, worst): (&[usize; 2], &[Worst; 3])| {
        let worst = &worst[measure as usize];
        Cell {
            place: *place,
            colour: match crowded_from.is_some_and(|from| worst.factor >= from) {
                true => CROWDED,
                false => matrix::colour(worst.factor, worst.is_slow, limit),
            },
            gravity: (worst.is_slow, worst.factor),
            description: description(map, worst, measure),
        }
    };
    let mut legend = matrix::legend(limit);
    if let Some(from) = crowded_from {
        legend.splice(3.., [(CROWDED, format!("{from}× or more"))]);
    }
    // Where the groups are smaller than the cells, their edges would only hide them.
    let starts =
        (map.group_starts.iter()).filter(|_| 2 * map.group_starts.len() <= map.firsts.len());
    let (named_by, labels) = labels(map);
    Matrix {
        subject: subject(map, measure).to_owned(),
        named_by,
        labels,
        cells: map.blocks.iter().map(cell).collect(),
        legend,
        edges: starts
            .map(|start| *start as f32 / map.block_len as f32)
            .collect(),
    }
}

/// A link's ends, its figure, and what that is against the healthy ones.
fn description(map: &LinkMap, Worst { link, factor, .. }: &Worst, measure: Measure) -> [String; 3] {
    let [one, other] = link
        .ends
        .map(|rank| format!("{rank} ({})", map.places.host_name(rank)));
    let figure = match measure {
        Measure::Latency => format!("{} µs", words::figure(link.latency_us.into())),
        Measure::Bandwidth | Measure::Together => {
            format!("{} MB/s", words::figure(link.bandwidth_mb_s.into()))
        }
    };
    let class = map.places.class(link.ends).name();
    [
        format!("{one} to {other}"),
        figure,
        format!("{factor:.2}× as slow as healthy {class} links"),
    ]
}

fn subject(map: &LinkMap, measure: Measure) -> &'static str {
    match measure {
        Measure::Latency => "link latency",
        Measure::Bandwidth if map.was_measured_again => "link bandwidth alone",
        Measure::Bandwidth => "link bandwidth",
        Measure::Together => "link bandwidth together",
    }
}

/// What the rows and the columns are named by, and the name of each.
fn labels(map: &LinkMap) -> (&'static str, Vec<String>) {
    let places = &map.places;
    let hosts: HashSet<_> = map
        .plan
        .ranks
        .iter()
        .map(|rank| places.host_name(*rank))
        .collect();
    // A domain that all hosts share would leave no room for what tells them apart.
    let domains: HashSet<_> = hosts.iter().map(|host| domain(host)).collect();
    let host = |rank: u32| {
        let name = places.host_name(rank);
        let short = name
            .strip_suffix(domain(name))
            .filter(|_| domains.len() == 1);
        short.unwrap_or(name)
    };
    let named = |name: &dyn Fn(u32) -> String| map.firsts.iter().map(|rank| name(*rank)).collect();
    match hosts.len() {
        1 => ("rank", named(&|rank| rank.to_string())),
        count if count == map.plan.ranks.len() => {
            ("host", named(&|rank| label(host(rank), LABEL_LETTERS)))
        }
        _ => (
            "rank (host)",
            named(&|rank| format!("{rank} ({})", label(host(rank), LABEL_LETTERS - 7))),
        ),
    }
}

/// From the first dot on. An address has none.
fn domain(host: &str) -> &str {
    let dot = host.find('.').filter(|_| host.parse::<IpAddr>().is_err());
    &host[dot.unwrap_or(host.len())..]
}
