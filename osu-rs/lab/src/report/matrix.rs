//! A link map as a matrix, coloured by how much worse each link is than its like.

use std::collections::HashSet;
use std::net::IpAddr;

use maud::html;

use super::caption::Caption;
use super::figure::{Figure, WIDTH, label};
use crate::grid::Grid;
use crate::link_map::{LinkMap, Measure, Worst};
use crate::words;

const LABEL_LETTERS: usize = 22;
const LETTER_WIDTH: usize = 14;
/// The room that a label takes across its line.
const LABEL_HEIGHT: usize = 28;
const MOST_CELL: usize = 160;
/// The list beside a matrix has this many of its cells.
const MOST_LISTED: usize = 100;
/// Healthy links are blue and slow ones orange, which no common colour blindness confuses.
const COLOURS: [&str; 5] = ["#e3edf5", "#b3d3ea", "#6fabd6", "#e69f00", "#a83c00"];
/// Below these factors, a link that is not slow gets the first colour and the second.
const STEPS: [f32; 2] = [1.2, 1.5];
/// A slow link gets the last colour from this many times the limit on.
const GRAVE: f32 = 4.0;

/// A link that is plainly slow in a crowd, which need not be a fault.
const CROWDED: &str = "#1f5a8a";

fn colour(worst: &Worst, limit: f32, measure: Measure) -> &'static str {
    if measure == Measure::Together && worst.factor >= limit.max(STEPS[1]) {
        return CROWDED;
    }
    COLOURS[match worst.is_slow {
        true => 3 + usize::from(worst.factor >= GRAVE * limit),
        false => STEPS.partition_point(|step| *step <= worst.factor),
    }]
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

/// The matrix's cells as a table, the slowest first, and the words that say which it has.
pub fn list(map: &LinkMap, measure: Measure) -> (String, Grid) {
    let mut cells = Vec::from_iter(map.blocks.values().map(|worst| &worst[measure as usize]));
    cells.sort_by(|a, b| {
        b.is_slow
            .cmp(&a.is_slow)
            .then(b.factor.total_cmp(&a.factor))
    });
    let mut grid = Grid::new(["link", subject(map, measure), "against its class"]);
    (cells.iter().take(MOST_LISTED)).for_each(|worst| grid.push(description(map, worst, measure)));
    let heading = match cells.len() > MOST_LISTED {
        true => format!("The {MOST_LISTED} slowest of these {} values", cells.len()),
        false => "These values, the slowest first".to_owned(),
    };
    (heading, grid)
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

/// `name` tells the map from the page's others.
pub fn draw(map: &LinkMap, name: &str, measure: Measure) -> Figure {
    let (firsts, (named_by, labels)) = (&map.firsts, labels(map));
    let caption = Caption {
        title: name.to_owned(),
        detail: format!("{}; rows and columns by {named_by}", subject(map, measure)),
    };
    let letters = labels.iter().map(|label| label.chars().count()).max();
    let label_width = LETTER_WIDTH * letters.unwrap_or(0);
    let left = label_width + 36;
    let cell = ((WIDTH as usize - left - 20) / firsts.len().max(1)).min(MOST_CELL);
    let is_upright = label_width + LETTER_WIDTH > cell;
    let top = caption.height() as usize
        + 24
        + if is_upright {
            label_width
        } else {
            LABEL_HEIGHT
        };
    let (side, limit) = (cell * firsts.len(), map.plan.slow_factor as f32);
    let both_ways = map.blocks.iter().flat_map(|(&[low, high], worst)| {
        let places = [[low, high], [high, low]]
            .into_iter()
            .take(1 + usize::from(low != high));
        places.map(move |[row, column]| {
            (
                left + column * cell,
                top + row * cell,
                &worst[measure as usize],
            )
        })
    });
    let mut cells: Vec<_> = both_ways.collect();
    // The arrow keys go through them as one reads.
    cells.sort_by_key(|&(x, y, _)| (y, x));
    let mut legend = Vec::from_iter(COLOURS.into_iter().zip([
        format!("under {}×", STEPS[0]),
        format!("under {}×", STEPS[1]),
        "more".to_owned(),
        "slow".to_owned(),
        format!("slow: {}×", GRAVE * limit),
    ]));
    if measure == Measure::Together {
        legend.splice(
            3..,
            [(CROWDED, format!("{}× or more", limit.max(STEPS[1])))],
        );
    }
    // Where the groups are smaller than the cells, their edges would only hide them.
    let edges = map
        .group_starts
        .iter()
        .filter(|_| 2 * map.group_starts.len() <= firsts.len());
    let edges = edges.map(|start| start * cell / map.block_len);
    let height = top + side + 80;
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height) viewBox={ "0 0 " (WIDTH) " " (height) }
            font-family="sans-serif" font-size="22" fill="#333" {
            rect width=(WIDTH) height=(height) fill="#fff" {}
            @for line in caption.lines() {
                text x="20" y=(line.top + 22) font-size=(line.font_size() * 4 / 5) font-weight=[line.is_title.then_some("bold")] { (line.text) }
            }
            @for (place, label) in labels.iter().enumerate().step_by(LABEL_HEIGHT.div_ceil(cell)) {
                @let middle = place * cell + cell / 2;
                @if is_upright {
                    text.column transform={ "translate(" (left + middle + 7) " " (top - 10) ") rotate(-90)" } { (label) }
                } @else {
                    text.column x=(left + middle) y=(top - 12) text-anchor="middle" { (label) }
                }
                text.row x=(left - 10) y=(top + middle + 7) text-anchor="end" { (label) }
            }
            @for (x, y, worst) in &cells {
                rect x=(x) y=(y) width=(cell - 1) height=(cell - 1) fill=(colour(worst, limit, measure)) {}
            }
            @for edge in edges {
                path d={ "M" (left + edge) " " (top) "v" (side) "M" (left) " " (top + edge) "h" (side) } stroke="#333" stroke-width="3" {}
            }
            @for (place, (fill, text)) in legend.iter().enumerate() {
                rect x=(40 + 214 * place) y=(height - 52) width="28" height="28" fill=(fill) {}
                text x=(78 + 214 * place) y=(height - 30) { (text) }
            }
        }
    };
    let tips = cells.iter().map(|(x, y, worst)| {
        let [link, figure, relation] = description(map, worst, measure);
        let middle = ((x + cell / 2) as i32, (y + cell / 2) as i32);
        (middle, format!("{link}\n{figure}, {relation}"))
    });
    Figure {
        caption,
        svg: svg.0,
        tips: tips.collect(),
        reach: cell as u32 / 2,
    }
}
