//! `-G`: each size's iteration times, drawn when all have been measured.

mod document;
mod raster;

use std::path::Path;

use super::sink::Sink;
use crate::engine::Trace;
use crate::failure::{Failure, tell};
use crate::options::PlotFormat;

/// In pixels or points.
const WIDTH: usize = 800;
const HEIGHT: usize = 450;
/// The corners of the frame.
const LEFT: usize = 90;
const RIGHT: usize = 770;
const TOP: usize = 50;
const BOTTOM: usize = 400;
/// Both fonts have letters of this width.
const LETTER: usize = 8;

const BLACK: [u8; 3] = [0, 0, 0];
const GREY: [u8; 3] = [221, 221, 221];
const BLUE: [u8; 3] = [0, 90, 181];

/// One size of one table.
pub struct Plot {
    /// Such as `osu_latency MPI_CHAR 8B`. With dashes for spaces, it names the PNG file.
    pub title: String,
    pub trace: Trace,
}

/// Positions count from the top left.
enum Shape {
    Box {
        x: usize,
        y: usize,
        width: usize,
        height: usize,
        colour: [u8; 3],
    },
    Text {
        x: usize,
        y: usize,
        text: String,
    },
}

/// Writes files to the working directory, and `tty` plots to standard error.
pub fn draw(program: &str, plots: &[Plot], formats: &[PlotFormat]) -> Result<(), Failure> {
    let save = |name: String, bytes: Vec<u8>| Sink::create(Path::new(&name))?.write(bytes);
    if formats.contains(&PlotFormat::Tty) {
        plots.iter().for_each(|plot| tell(&plot.as_text()));
    }
    for plot in plots.iter().filter(|_| formats.contains(&PlotFormat::Png)) {
        save(
            format!("{}.png", plot.title.replace([' ', '#'], "-")),
            raster::png(&plot.shapes()),
        )?;
    }
    if formats.contains(&PlotFormat::Pdf) && !plots.is_empty() {
        save(
            format!("{program}.pdf"),
            document::pdf(plots.iter().map(Plot::shapes)),
        )?;
    }
    Ok(())
}

/// An axis from 0 to a round number, in five steps.
struct Axis {
    top: f64,
}

impl Axis {
    fn over(columns: &[[f64; 2]]) -> Self {
        let longest = columns.iter().map(|column| column[1]).fold(0.001, f64::max);
        let decade = 10f64.powf(longest.log10().floor());
        let mut tops = [1.0, 1.5, 2.0, 2.5, 5.0, 7.5]
            .into_iter()
            .map(|factor| factor * decade);
        Self {
            top: tops.find(|top| *top >= longest).unwrap_or(10.0 * decade),
        }
    }

    fn height(&self, value: f64, full: usize) -> usize {
        ((value / self.top * full as f64).round() as usize).min(full)
    }

    fn label(&self, step: usize) -> String {
        let decimals = (1.0 - self.top.log10().floor()).max(0.0) as usize;
        format!("{:.decimals$}", self.top * step as f64 / 5.0)
    }
}

impl Plot {
    fn heading(&self) -> String {
        format!("{}: time (us) by iteration", self.title)
    }

    fn as_text(&self) -> String {
        const ROWS: usize = 15;
        const COLUMNS: usize = 66;
        let columns = self.trace.columns(COLUMNS);
        let axis = Axis::over(&columns);
        let mut text = format!("\n{}\n", self.heading());
        for row in (0..=ROWS).rev() {
            let label = if row % 3 == 0 {
                axis.label(row / 3)
            } else {
                String::new()
            };
            let mark = |[low, high]: &[f64; 2]| match (axis.height(*low, ROWS)
                ..=axis.height(*high, ROWS))
                .contains(&row)
            {
                true => '*',
                false => ' ',
            };
            text += format!(
                "{label:>10} |{}",
                columns.iter().map(mark).collect::<String>()
            )
            .trim_end();
            text += "\n";
        }
        text + &format!(
            "{:>12}{}\n{:>13}{:>4$}",
            '+',
            "-".repeat(COLUMNS),
            1,
            self.trace.count(),
            COLUMNS - 1
        )
    }

    fn shapes(&self) -> Vec<Shape> {
        let (width, height) = (RIGHT - LEFT, BOTTOM - TOP);
        let columns = self.trace.columns(width);
        let axis = Axis::over(&columns);
        let bar = |x, y, width, height, colour| Shape::Box {
            x,
            y,
            width,
            height,
            colour,
        };
        let ending_at = |end: usize, y, text: String| Shape::Text {
            x: end.saturating_sub(LETTER * text.len()),
            y,
            text,
        };
        let mut shapes = vec![
            Shape::Text {
                x: LEFT,
                y: 20,
                text: self.heading(),
            },
            Shape::Text {
                x: LEFT,
                y: BOTTOM + 12,
                text: "1".into(),
            },
            ending_at(RIGHT, BOTTOM + 12, self.trace.count().to_string()),
        ];
        for step in 0..=5 {
            let y = BOTTOM - step * height / 5;
            shapes.push(bar(LEFT, y, width, 1, if step == 0 { BLACK } else { GREY }));
            shapes.push(ending_at(LEFT - LETTER, y - 4, axis.label(step)));
        }
        shapes.push(bar(LEFT - 1, TOP, 1, height + 1, BLACK));
        shapes.extend(columns.iter().enumerate().map(|(index, column)| {
            let [low, high] = column.map(|value| axis.height(value, height));
            bar(LEFT + index, BOTTOM - high - 1, 1, high - low + 2, BLUE)
        }));
        shapes
    }
}
