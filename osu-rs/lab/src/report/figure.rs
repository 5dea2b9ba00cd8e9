//! Draws a figure as SVG, with the places whose values show on hover or by the arrow keys.

use anyhow::{Result, anyhow};
use maud::{Markup, PreEscaped, html};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::caption::{Caption, shorten_middle};
use crate::words;

/// plotters rounds to whole units, so figures are drawn at twice the size at which they show.
pub const WIDTH: u32 = 1120;
/// Without the caption and the legend.
pub const HEIGHT: u32 = 600;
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
type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// The colour and marker of a series.
#[derive(Clone, Copy)]
pub struct Style {
    series: usize,
    /// A thin line with hollow markers, for a second figure of the same series.
    is_faint: bool,
}

impl From<usize> for Style {
    fn from(series: usize) -> Self {
        Self {
            series,
            is_faint: false,
        }
    }
}

impl Style {
    pub fn faint(series: usize) -> Self {
        Self {
            series,
            is_faint: true,
        }
    }

    fn colour(self) -> RGBColor {
        PALETTE[self.series % PALETTE.len()]
    }

    fn stroke(self) -> ShapeStyle {
        self.colour()
            .stroke_width(if self.is_faint { 1 } else { 3 })
    }

    fn draw_marker(self, area: &Area<'_>, (x, y): (i32, i32)) -> Drawn<()> {
        let corners = MARKERS[self.series % MARKERS.len()].iter();
        let mut outline = Vec::from_iter(corners.map(|(right, down)| (x + right, y + down)));
        if !self.is_faint {
            return area.draw(&Polygon::new(outline, self.colour().mix(0.9)));
        }
        outline.push(outline[0]);
        area.draw(&PathElement::new(outline, self.colour().stroke_width(2)))
    }
}

pub struct Mark {
    pub style: Style,
    pub shape: Shape,
}

pub enum Shape {
    Band(Vec<Place>),
    Line(Vec<Place>),
    /// A marker, and what it says on hover.
    Point(Place, String),
}

impl Shape {
    pub fn places(&self) -> &[Place] {
        match self {
            Self::Band(places) | Self::Line(places) => places,
            Self::Point(place, _) => std::slice::from_ref(place),
        }
    }
}

pub struct Drawing {
    pub caption: Caption,
    pub height: u32,
    pub x: (Axis, String),
    pub y: (Axis, String),
    pub marks: Vec<Mark>,
    pub legend: Vec<(Style, String)>,
}

pub struct Figure {
    pub caption: Caption,
    /// Stands alone as a file.
    pub svg: String,
    pub tips: Vec<Tip>,
    /// How far from its place a tip shows.
    pub reach: u32,
}

fn font() -> TextStyle<'static> {
    ("sans-serif", TEXT_SIZE).into_font().color(&INK)
}

/// Text that fits a figure and is valid in XML.
pub fn label(text: &str, length: usize) -> String {
    shorten_middle(&words::for_xml(text), length)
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
            let area = SVGBackend::with_string(
                &mut svg,
                (WIDTH, self.caption.height() + self.height + legend_height),
            )
            .into_drawing_area();
            self.draw_on(&area, &legend)
                .map_err(|error| anyhow!("cannot draw {}: {error}", self.caption.text()))?
        };
        Ok(Figure {
            caption: self.caption,
            svg,
            tips,
            reach: 13,
        })
    }

    /// Entries flow in rows under the plot.
    fn legend_places(&self) -> Vec<(i32, i32)> {
        const LEFT: i32 = 40;
        let (mut x, mut y) = (LEFT, LEGEND_ROW / 2);
        let place = |(_, text): &(Style, String)| {
            let width = 80 + LETTER_WIDTH * label(text, 64).chars().count() as i32;
            if x > LEFT && x + width > WIDTH as i32 {
                (x, y) = (LEFT, y + LEGEND_ROW);
            }
            x += width;
            (x - width, y)
        };
        self.legend.iter().map(place).collect()
    }

    fn draw_on(&self, area: &Area<'_>, legend: &[(i32, i32)]) -> Drawn<Vec<Tip>> {
        area.fill(&WHITE)?;
        for line in self.caption.lines() {
            let weight = if line.is_title {
                FontStyle::Bold
            } else {
                FontStyle::Normal
            };
            let font = ("sans-serif", line.font_size(), weight).into_font();
            area.draw_text(&line.text, &font.color(&INK), (20, line.top as i32))?;
        }
        let (plot, below) = area.split_vertically(self.caption.height() + self.height);
        let y_labels = LETTER_WIDTH * self.y.0.longest_label() as i32
            + if self.y.1.is_empty() { 20 } else { 64 };
        let mut chart = ChartBuilder::on(&plot)
            .margin(14)
            .margin_top(self.caption.height() + 14)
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
                Shape::Band(places) if places.is_empty() => {}
                Shape::Band(places) => {
                    area.draw(&Polygon::new(pixels(places), style.colour().mix(0.16)))?
                }
                Shape::Line(places) => {
                    area.draw(&PathElement::new(pixels(places), style.stroke()))?
                }
                Shape::Point(place, tip) => {
                    let pixel = chart.backend_coord(place);
                    style.draw_marker(area, pixel)?;
                    tips.push((pixel, tip.clone()));
                }
            }
        }
        for ((style, text), &(x, y)) in self.legend.iter().zip(legend) {
            below.draw(&PathElement::new([(x, y), (x + 44, y)], style.stroke()))?;
            style.draw_marker(&below, (x + 22, y))?;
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
