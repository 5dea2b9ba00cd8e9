//! Draws a figure as SVG, with the places whose values show on hover.

use anyhow::{Result, anyhow};
use maud::{Markup, PreEscaped, html};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use crate::words;

/// plotters rounds to whole units, so figures are drawn at twice the size at which they show.
pub const WIDTH: u32 = 1120;
pub const HEIGHT: u32 = 680;
const TEXT_SIZE: u32 = 30;
/// A generous estimate, since only the viewer knows the font.
const LETTER_WIDTH: i32 = 14;
const LEGEND_ROW: i32 = 38;
const INK: RGBColor = RGBColor(0x33, 0x33, 0x33);
const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);

/// Okabe and Ito's colours, which stay distinct under every common colour blindness. Their
/// yellow is left out as too faint on white.
const PALETTE: [RGBColor; 7] = [
    INK,
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
];

/// Marker outlines, which tell series apart in print and beyond the palette's end.
const MARKERS: [&[(i32, i32)]; 4] = [
    &[
        (-6, -3),
        (-3, -6),
        (3, -6),
        (6, -3),
        (6, 3),
        (3, 6),
        (-3, 6),
        (-6, 3),
    ],
    &[(-6, -6), (6, -6), (6, 6), (-6, 6)],
    &[(0, -9), (8, 6), (-8, 6)],
    &[(0, -8), (8, 0), (0, 8), (-8, 0)],
];

type Place = (f64, f64);
/// A place in the picture, and what it says on hover.
pub type Tip = ((i32, i32), String);
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// One thing to draw, in the colour and marker of series number `style`.
pub struct Mark {
    pub style: usize,
    pub shape: Shape,
}

pub enum Shape {
    Band(Vec<Place>),
    Line(Vec<Place>),
    /// A marker, and what it says on hover.
    Point(Place, String),
}

pub struct Drawing {
    pub title: String,
    pub height: u32,
    pub x: (Axis, String),
    pub y: (Axis, String),
    pub marks: Vec<Mark>,
    pub legend: Vec<(usize, String)>,
}

pub struct Figure {
    pub title: String,
    /// Stands alone as a file.
    pub svg: String,
    pub tips: Vec<Tip>,
    /// How far from its place a tip shows.
    pub reach: u32,
}

fn colour(style: usize) -> RGBColor {
    PALETTE[style % PALETTE.len()]
}

fn font() -> TextStyle<'static> {
    ("sans-serif", TEXT_SIZE).into_font().color(&INK)
}

fn marker(style: usize, (x, y): (i32, i32)) -> Polygon<(i32, i32)> {
    let outline = MARKERS[style % MARKERS.len()]
        .iter()
        .map(|(right, down)| (x + right, y + down));
    Polygon::new(outline.collect::<Vec<_>>(), colour(style).mix(0.9))
}

/// Text that fits a figure and is valid in XML.
pub fn label(text: &str, length: usize) -> String {
    words::shorten(&words::for_xml(text), length)
}

impl Drawing {
    pub fn draw(self) -> Result<Figure> {
        let legend = self.legend_places();
        let legend_height = legend
            .last()
            .map_or(0, |(_, y)| y + LEGEND_ROW)
            .unsigned_abs();
        let mut svg = String::new();
        let tips = {
            let area = SVGBackend::with_string(&mut svg, (WIDTH, self.height + legend_height))
                .into_drawing_area();
            self.draw_on(&area, &legend)
                .map_err(|error| anyhow!("cannot draw {}: {error}", self.title))?
        };
        Ok(Figure {
            title: self.title,
            svg,
            tips,
            reach: 13,
        })
    }

    /// Entries flow in rows under the plot.
    fn legend_places(&self) -> Vec<(i32, i32)> {
        const LEFT: i32 = 40;
        let (mut x, mut y) = (LEFT, LEGEND_ROW / 2);
        let place = |(_, text): &(usize, String)| {
            let width = 80 + LETTER_WIDTH * label(text, 64).chars().count() as i32;
            if x > LEFT && x + width > WIDTH as i32 {
                (x, y) = (LEFT, y + LEGEND_ROW);
            }
            x += width;
            (x - width, y)
        };
        self.legend.iter().map(place).collect()
    }

    fn draw_on(
        &self,
        area: &Area<'_>,
        legend: &[(i32, i32)],
    ) -> Result<Vec<Tip>, DrawingAreaErrorKind<std::io::Error>> {
        area.fill(&WHITE)?;
        area.draw_text(
            &label(&self.title, 70),
            &("sans-serif", TEXT_SIZE, FontStyle::Bold)
                .into_font()
                .color(&INK),
            (20, 16),
        )?;
        let (plot, below) = area.split_vertically(self.height);
        let y_labels = LETTER_WIDTH * self.y.0.longest_label() as i32
            + if self.y.1.is_empty() { 20 } else { 64 };
        let mut chart = ChartBuilder::on(&plot)
            .margin(14)
            .margin_top(64)
            .margin_right(48)
            .x_label_area_size(80)
            .y_label_area_size(y_labels)
            .build_cartesian_2d(self.x.0.clone(), self.y.0.clone())?;
        chart
            .configure_mesh()
            .bold_line_style(GRID.stroke_width(2))
            .axis_style(INK.stroke_width(2))
            .set_all_tick_mark_size(8)
            .label_style(font())
            .x_desc(label(&self.x.1, 60))
            .y_desc(label(&self.y.1, 40))
            .draw()?;

        let mut tips = Vec::new();
        let pixels = |places: &[Place]| {
            places
                .iter()
                .map(|place| chart.backend_coord(place))
                .collect::<Vec<_>>()
        };
        for Mark { style, shape } in &self.marks {
            match shape {
                Shape::Band(places) => {
                    area.draw(&Polygon::new(pixels(places), colour(*style).mix(0.16)))?
                }
                Shape::Line(places) => area.draw(&PathElement::new(
                    pixels(places),
                    colour(*style).stroke_width(3),
                ))?,
                Shape::Point(place, tip) => {
                    let pixel = chart.backend_coord(place);
                    area.draw(&marker(*style, pixel))?;
                    tips.push((pixel, tip.clone()));
                }
            }
        }
        for ((style, text), &(x, y)) in self.legend.iter().zip(legend) {
            below.draw(&PathElement::new(
                [(x, y), (x + 44, y)],
                colour(*style).stroke_width(3),
            ))?;
            below.draw(&marker(*style, (x + 22, y)))?;
            below.draw_text(
                &label(text, 64),
                &font().pos(Pos::new(HPos::Left, VPos::Center)),
                (x + 54, y),
            )?;
        }
        area.present()?;
        Ok(tips)
    }
}

impl Figure {
    /// The figure for a page. Without scripts, a browser shows each `<title>` on hover itself.
    pub fn inline(&self) -> Markup {
        // plotters has escaped every text in the SVG.
        let open_svg = self.svg.trim_end().trim_end_matches("</svg>");
        html! {
            (PreEscaped(open_svg))
            g.tips { @for ((x, y), tip) in &self.tips { circle cx=(x) cy=(y) r=(self.reach) { title { (tip) } } } }
            (PreEscaped("</svg>"))
        }
    }
}
