//! The rows of a text table.

use std::collections::BTreeMap;

use osu_model::metric;
use osu_model::record::Row;

use crate::options::VARIED_WINDOWS;
use crate::sheet::{Body, Column, SIZE_WIDTH, Sheet};

/// The figures of the `-V` grid so far: for each size, each window's bandwidth and message rate.
#[derive(Default)]
pub struct Grid(BTreeMap<u64, Vec<[f64; 2]>>);

impl Grid {
    fn line(&self, size: u64, figure: usize) -> String {
        let cells = self.0[&size]
            .iter()
            .map(|cell| format!("  {:>10.2}", cell[figure]));
        format!("{size:<7}{}\n", cells.collect::<String>())
    }

    /// A sweep is one column, so the rows are printed during the last.
    fn add(&mut self, sheet: &Sheet, row: &Row, has_rates: bool) -> String {
        let size = row.size.unwrap_or(0);
        let cells = self.0.entry(size).or_default();
        cells.push([metric::BANDWIDTH, metric::MESSAGE_RATE].map(|name| row.metrics[name]));
        if cells.len() < VARIED_WINDOWS.len() {
            return String::new();
        }
        let mut text = self.line(size, 0);
        if row.size == sheet.last_size {
            let whole = std::mem::take(self);
            if has_rates {
                text += &format!("\n# Message Rate Profile\n{}", sheet.body.header(true));
                text.extend(whole.0.keys().map(|size| whole.line(*size, 1)));
            }
        }
        text
    }
}

/// A row under these columns, without its line end.
pub fn cells(all: &[Column], row: &Row) -> String {
    let text = |column: &Column| (column.format)(row.metrics[&column.metric]);
    let cells = |columns: &[Column]| {
        let cells = columns.iter().map(|column| column.cell(&text(column)));
        cells.collect::<String>()
    };
    match row.size {
        Some(size) => format!("{size:<SIZE_WIDTH$}{}", cells(all)),
        None => {
            let width = all[0].header.len() + 2;
            format!("{:>width$}{}", text(&all[0]), cells(&all[1..]))
        }
    }
}

pub fn row(sheet: &Sheet, row: &Row, grid: &mut Grid) -> String {
    let line = match &sheet.body {
        Body::Columns(all) => cells(all, row) + "\n",
        &Body::Grid { has_rates } => grid.add(sheet, row, has_rates),
        Body::Sentence(sentence) => sentence(row),
    };
    if row.metric(metric::VALIDATION_PASSED) == Some(0.0) {
        line + &validation_error(row.size.unwrap_or(0))
    } else if row.size == sheet.last_size {
        line + &sheet.trailer
    } else {
        line
    }
}

/// OMB's line, which readers of its logs look for.
pub fn validation_error(size: u64) -> String {
    let program = std::env::args_os().next().unwrap_or_default();
    format!(
        "DATA VALIDATION ERROR: {} exited with status 1 on message size {size}.\n",
        program.display()
    )
}
