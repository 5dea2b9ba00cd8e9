//! A link map as a matrix, coloured by how much worse each link is than its like.

use maud::html;

use super::figure::{Figure, WIDTH, label};
use crate::link_map::{LinkMap, Measure, Worst};
use crate::words;

const LEFT: usize = 200;
const TOP: usize = 100;
const MOST_SIDE: usize = 896;
/// Ranks of five digits need this much room.
const LABEL_WIDTH: usize = 64;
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

fn tip(map: &LinkMap, Worst { link, factor, .. }: &Worst, measure: Measure) -> String {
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
    format!("{one} to {other}\n{figure}, {factor:.2}× as slow as healthy {class} links")
}

pub fn draw(map: &LinkMap, measure: Measure) -> Figure {
    let firsts = &map.firsts;
    let cell = (MOST_SIDE / firsts.len().max(1)).min(160);
    let (side, limit) = (cell * firsts.len(), map.plan.slow_factor as f32);
    let title = match measure {
        Measure::Latency => "link latency",
        Measure::Bandwidth if map.was_measured_again => "link bandwidth alone",
        Measure::Bandwidth => "link bandwidth",
        Measure::Together => "link bandwidth together",
    };
    let both_ways = map.blocks.iter().flat_map(|(&[low, high], worst)| {
        let places = [[low, high], [high, low]]
            .into_iter()
            .take(1 + usize::from(low != high));
        places.map(move |[row, column]| {
            (
                LEFT + column * cell,
                TOP + row * cell,
                &worst[measure as usize],
            )
        })
    });
    let cells: Vec<_> = both_ways.collect();
    let labelled = || {
        firsts
            .iter()
            .enumerate()
            .step_by(LABEL_WIDTH.div_ceil(cell))
    };
    let has_hosts = firsts
        .iter()
        .any(|rank| map.places.host(*rank) != map.places.host(firsts[0]));
    let row_name = |rank: u32| {
        if has_hosts {
            label(map.places.host_name(rank), 13)
        } else {
            rank.to_string()
        }
    };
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
    let height = TOP + side + 80;
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height) viewBox={ "0 0 " (WIDTH) " " (height) }
            font-family="sans-serif" font-size="22" fill="#333" {
            rect width=(WIDTH) height=(height) fill="#fff" {}
            text x="20" y="38" font-size="25" font-weight="bold" { (title) }
            @for (place, rank) in labelled() {
                @let middle = place * cell + cell / 2;
                text x=(LEFT + middle) y=(TOP - 12) text-anchor="middle" font-size="19" { (rank) }
                text x=(LEFT - 10) y=(TOP + middle + 7) text-anchor="end" { (row_name(*rank)) }
            }
            text x=(LEFT - 30) y=(TOP - 12) text-anchor="end" font-size="19" { "rank" }
            @for (x, y, worst) in &cells {
                rect x=(x) y=(y) width=(cell - 1) height=(cell - 1) fill=(colour(worst, limit, measure)) {}
            }
            @for edge in edges {
                path d={ "M" (LEFT + edge) " " (TOP) "v" (side) "M" (LEFT) " " (TOP + edge) "h" (side) } stroke="#333" stroke-width="3" {}
            }
            @for (place, (fill, text)) in legend.iter().enumerate() {
                rect x=(40 + 214 * place) y=(height - 52) width="28" height="28" fill=(fill) {}
                text x=(78 + 214 * place) y=(height - 30) { (text) }
            }
        }
    };
    let tips = cells.iter().map(|(x, y, worst)| {
        (
            ((x + cell / 2) as i32, (y + cell / 2) as i32),
            tip(map, worst, measure),
        )
    });
    Figure {
        title: title.to_owned(),
        svg: svg.0,
        tips: tips.collect(),
        reach: cell as u32 / 2,
    }
}
