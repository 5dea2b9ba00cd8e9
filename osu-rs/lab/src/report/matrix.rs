//! Links as a matrix, coloured by how much worse each is than the healthy ones.

use anyhow::Result;
use maud::{Markup, html};

use super::caption::Caption;
use super::figure::{Figure, WIDTH};
use super::gallery::Gallery;
use crate::grid::Grid;

pub const LABEL_LETTERS: usize = 22;
const LETTER_WIDTH: usize = 14;
/// The room that a label takes across its line.
const LABEL_HEIGHT: usize = 28;
const MOST_CELL: usize = 160;
/// The list beside a matrix has this many of its cells.
const MOST_LISTED: usize = 100;
/// Healthy links are blue and slow ones orange, which no common colour blindness confuses.
const COLOURS: [&str; 5] = ["#e3edf5", "#b3d3ea", "#6fabd6", "#e69f00", "#a83c00"];
/// Below these factors, a link that is not slow gets the first colour and the second.
pub const STEPS: [f32; 2] = [1.2, 1.5];
/// A slow link gets the last colour from this many times the limit on.
const GRAVE: f32 = 4.0;

pub struct Matrix {
    pub subject: String,
    /// What the rows and the columns are named by, and the name of each.
    pub named_by: &'static str,
    pub labels: Vec<String>,
    pub cells: Vec<Cell>,
    pub legend: Vec<(&'static str, String)>,
    /// Where lines part the groups, counted in cells.
    pub edges: Vec<f32>,
}

pub struct Cell {
    /// Its row and column, the lower first. It is also drawn the other way round.
    pub place: [usize; 2],
    pub colour: &'static str,
    /// Whether it is a finding, and its slowdown.
    pub gravity: (bool, f32),
    /// The link's ends, its figure, and what that is against the healthy ones.
    pub description: [String; 3],
}

/// Of a link that is `factor` times worse than the healthy ones, where slow ones begin at `limit`.
pub fn colour(factor: f32, is_slow: bool, limit: f32) -> &'static str {
    COLOURS[match is_slow {
        true => 3 + usize::from(factor >= GRAVE * limit),
        false => STEPS.partition_point(|step| *step <= factor),
    }]
}

pub fn legend(limit: f32) -> Vec<(&'static str, String)> {
    Vec::from_iter(COLOURS.into_iter().zip([
        format!("under {}×", STEPS[0]),
        format!("under {}×", STEPS[1]),
        "more".to_owned(),
        "slow".to_owned(),
        format!("slow: {}×", (10.0 * GRAVE * limit).round() / 10.0),
    ]))
}

/// The figure, and under it its cells as a table. `name` tells the map from the page's others.
pub fn with_list(matrix: &Matrix, name: &str, gallery: &mut Gallery) -> Result<Markup> {
    let mut cells = Vec::from_iter(&matrix.cells);
    cells.sort_by(|a, b| (b.gravity.0.cmp(&a.gravity.0)).then(b.gravity.1.total_cmp(&a.gravity.1)));
    let mut grid = Grid::new(["link", &matrix.subject, "against its class"]);
    (cells.iter().take(MOST_LISTED)).for_each(|cell| grid.push(cell.description.clone()));
    let heading = match cells.len() > MOST_LISTED {
        true => format!("The {MOST_LISTED} slowest of these {} values", cells.len()),
        false => "These values, the slowest first".to_owned(),
    };
    Ok(html! { div {
        (gallery.hang(&draw(matrix, name), true)?)
        details.listing { summary { (heading) } (grid.html()) }
    } })
}

fn draw(matrix: &Matrix, name: &str) -> Figure {
    let Matrix {
        subject,
        named_by,
        labels,
        legend,
        ..
    } = matrix;
    let caption = Caption {
        title: name.to_owned(),
        detail: format!("{subject}; rows and columns by {named_by}"),
    };
    let letters = labels.iter().map(|label| label.chars().count()).max();
    let label_width = LETTER_WIDTH * letters.unwrap_or(0);
    let left = label_width + 36;
    let cell = ((WIDTH as usize - left - 20) / labels.len().max(1)).min(MOST_CELL);
    let is_upright = label_width + LETTER_WIDTH > cell;
    let top = caption.height() as usize
        + 24
        + if is_upright {
            label_width
        } else {
            LABEL_HEIGHT
        };
    let side = cell * labels.len();
    let both_ways = matrix.cells.iter().flat_map(|own| {
        let [low, high] = own.place;
        let places = [[low, high], [high, low]]
            .into_iter()
            .take(1 + usize::from(low != high));
        places.map(move |[row, column]| (left + column * cell, top + row * cell, own))
    });
    let mut cells: Vec<_> = both_ways.collect();
    // The arrow keys go through them as one reads.
    cells.sort_by_key(|&(x, y, _)| (y, x));
    let edges = (matrix.edges.iter()).map(|edge| (edge * cell as f32) as usize);
    let legend_step = (WIDTH as usize - 30) / legend.len().max(5);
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
            @for (x, y, own) in &cells {
                rect x=(x) y=(y) width=(cell - 1) height=(cell - 1) fill=(own.colour) {}
            }
            @for edge in edges {
                path d={ "M" (left + edge) " " (top) "v" (side) "M" (left) " " (top + edge) "h" (side) } stroke="#333" stroke-width="3" {}
            }
            @for (place, (fill, text)) in legend.iter().enumerate() {
                rect x=(40 + legend_step * place) y=(height - 52) width="28" height="28" fill=(fill) {}
                text x=(78 + legend_step * place) y=(height - 30) { (text) }
            }
        }
    };
    let tips = cells.iter().map(|(x, y, own)| {
        let [link, figure, relation] = &own.description;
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
