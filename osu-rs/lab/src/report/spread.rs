//! Every launch of a panel at one size, as a figure and as a list.

use super::axis::Axis;
use super::caption::Caption;
use super::figure::{self, Drawing, Mark, Shape};
use super::panel::{Panel, Trace};
use crate::grid::Grid;
use crate::load::Cell;
use crate::{stats, words};

/// A row shows at most this many launches.
const MOST_DOTS: usize = 100;

/// The value and the file of each launch that is shown: evenly by rank, and with both extremes.
fn dots(cell: &Cell) -> impl ExactSizeIterator<Item = (f64, &str)> {
    let shown = cell.values.len().min(MOST_DOTS);
    (0..shown).map(move |dot| {
        let index = dot * (cell.values.len() - 1) / (shown - 1).max(1);
        (cell.values[index], &*cell.sources[index])
    })
}

impl<'a> Panel<'a> {
    fn cells(&self, size: Option<u64>) -> impl Iterator<Item = (f64, &Trace<'a>, &Cell)> {
        let rows = (0..).map(f64::from).zip(&self.traces);
        rows.filter_map(move |(row, trace)| Some((row, trace, trace.series.cells.get(&size)?)))
    }

    /// The sizes at which some side has several launches.
    pub fn spread_sizes(&self) -> Vec<Option<u64>> {
        let mut sizes = self.sizes();
        sizes.retain(|size| self.cells(*size).any(|(.., cell)| cell.values.len() > 1));
        sizes
    }

    pub fn dots(&self, size: Option<u64>) -> usize {
        self.cells(size).map(|(.., cell)| dots(cell).len()).sum()
    }

    pub fn launches(&self, size: Option<u64>) -> Grid {
        let mut grid = Grid::new([self.kind.measure_with_unit(), "side and file".to_owned()]);
        for (_, trace, cell) in self.cells(size) {
            dots(cell).for_each(|(value, source)| {
                grid.push([words::figure(value), format!("{}: {source}", trace.label)])
            });
        }
        grid
    }

    /// The launches, over a box of their quartiles.
    pub fn spread(&self, size: Option<u64>) -> Drawing {
        let mut marks = Vec::new();
        for (row, trace, cell) in self.cells(size) {
            let [low, median, high] =
                [0.25, 0.5, 0.75].map(|share| stats::quantile(&cell.values, share));
            let (top, bottom) = (row - 0.38, row + 0.38);
            let dots = dots(cell).enumerate().map(|(dot, (value, source))| {
                // Steps of the golden ratio keep neighbouring dots apart.
                let offset = ((dot as f64 * 0.618 + 0.5).fract() - 0.5) * 0.56;
                let amount = words::amount(value, &self.kind.metric);
                Shape::Point(
                    (value, row + offset),
                    format!("{}\n{amount}\n{source}", trace.label),
                )
            });
            let quartiles = [
                Shape::Band(vec![(low, top), (high, top), (high, bottom), (low, bottom)]),
                Shape::Line(vec![(median, top), (median, bottom)]),
            ];
            let style = trace.style.into();
            marks.extend(
                quartiles
                    .into_iter()
                    .chain(dots)
                    .map(|shape| Mark { style, shape }),
            );
        }
        let values = self
            .cells(size)
            .flat_map(|(.., cell)| cell.values.iter().copied());
        let labels = || self.traces.iter().map(|trace| trace.label.clone());
        let detail = format!(
            "{} of each launch{} in {}",
            self.kind.measure(),
            words::at_size(size),
            words::some_of(labels(), 3)
        );
        Drawing {
            caption: Caption {
                title: self.title.clone(),
                detail,
            },
            height: 120 + 76 * self.traces.len() as u32,
            x: (Axis::values(values, ""), self.kind.measure_with_unit()),
            y: (
                Axis::rows(labels().map(|label| figure::label(&label, 28))),
                String::new(),
            ),
            marks,
            legend: Vec::new(),
        }
    }
}
