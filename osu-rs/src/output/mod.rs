//! Writes record lines to standard output, in the chosen format, and to the record file.

mod columns;
mod extras;
mod plot;
mod sink;
mod table;

pub use columns::Columns;
pub use extras::{Details, Extras};
use osu_model::record::{End, Line, Row, Run, Status, Table, Warning};
use osu_model::tidy;
use sink::Sink;
use table::Grid;
pub use table::{TableLayout, title};

use crate::cli::options::{Format, Options};
use crate::failure::{Failure, tell};

pub fn print(text: &str) -> Result<(), Failure> {
    Sink::standard_output()?.write(text)
}

/// Everything that a run writes.
pub struct Output {
    format: Format,
    quiet: bool,
    standard: Sink,
    file: Option<Sink>,
    table: Table,
    layout: TableLayout,
    grid: Grid,
    rows: u64,
    closed: bool,
}

impl Output {
    pub fn open(options: &Options) -> Result<Self, Failure> {
        Ok(Self {
            format: options.format,
            quiet: options.quiet,
            standard: Sink::standard_output()?,
            file: options.output.as_deref().map(Sink::create).transpose()?,
            table: Table::default(),
            layout: TableLayout::default(),
            grid: Grid::default(),
            rows: 0,
            closed: false,
        })
    }

    pub fn run(&mut self, run: &Run) -> Result<(), Failure> {
        self.write(&Line::Run(Box::new(run.clone())))
    }

    pub fn table(&mut self, table: &Table, layout: TableLayout) -> Result<(), Failure> {
        (self.table, self.layout) = (table.clone(), layout);
        self.write(&Line::Table(table.clone()))
    }

    pub fn row(&mut self, row: Row) -> Result<(), Failure> {
        self.rows += 1;
        self.write(&Line::Row(row))
    }

    /// `--quiet` keeps it off the terminal, but not out of the record.
    pub fn warning(&mut self, warning: &Warning) -> Result<(), Failure> {
        if !self.quiet {
            tell(&format!("# warning: {}", warning.message));
        }
        self.write(&Line::Warning(warning.clone()))
    }

    /// Writes the closing line. Nothing is written after it.
    pub fn close(&mut self, status: Status, error: Option<String>) -> Result<(), Failure> {
        let written = self.write(&Line::End(End {
            status,
            rows: self.rows,
            error,
        }));
        self.closed = true;
        written.and(self.file.as_ref().map_or(Ok(()), Sink::sync))
    }

    fn write(&mut self, line: &Line) -> Result<(), Failure> {
        if self.closed {
            return Ok(());
        }
        // If one of the two fails, the other still gets the line.
        let saved = self
            .file
            .as_mut()
            .map_or(Ok(()), |file| file.write(line.to_json()));
        let text = match (self.format, line) {
            (Format::Jsonl, _) => line.to_json().into_bytes(),
            (Format::Csv, _) => self.csv(line).expect("writing to memory succeeds"),
            (Format::Table, Line::Table(_)) => self.layout.head.clone().into_bytes(),
            (Format::Table, Line::Row(row)) => self.layout.row(row, &mut self.grid).into_bytes(),
            (Format::Table, _) => Vec::new(),
        };
        saved.and(self.standard.write(text))
    }

    fn csv(&self, line: &Line) -> std::io::Result<Vec<u8>> {
        let mut text = Vec::new();
        let mut writer = tidy::Writer::new(&mut text);
        match line {
            Line::Run(_) => writer.header()?,
            Line::Row(row) => {
                let key = tidy::Key {
                    source: "stdout",
                    run: self.table.table,
                    pass: self.table.pass.as_deref().unwrap_or_default(),
                    benchmark: &self.table.benchmark,
                    datatype: self.table.datatype.as_deref().unwrap_or_default(),
                    size: row.size,
                };
                row.metrics
                    .iter()
                    .try_for_each(|(metric, value)| writer.value(key, metric, *value))?;
            }
            _ => {}
        }
        drop(writer);
        Ok(text)
    }
}
