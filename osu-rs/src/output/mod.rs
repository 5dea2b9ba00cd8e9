//! Writes record lines to standard output, in the chosen format, and to the record file.

mod columns;
mod extras;
mod links;
mod plot;
mod sink;
mod table;

pub use columns::Columns;
pub use extras::{Details, Extras};
use osu_model::record::{End, Line, Row, Run, Table, Warning};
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
        // A soak run of one table streams its rows under one head.
        let goes_on = table.round != self.table.round && layout.head == self.layout.head;
        (self.table, self.layout) = (table.clone(), layout);
        match goes_on {
            true => self.emit(&Line::Table(table.clone()), ""),
            false => self.write(&Line::Table(table.clone())),
        }
    }

    pub fn row(&mut self, row: Row) -> Result<(), Failure> {
        self.rows += 1;
        self.write(&Line::Row(row))
    }

    /// `--quiet` keeps it off the terminal, but not out of the record.
    pub fn warning(&mut self, warning: &Warning) -> Result<(), Failure> {
        self.remark(&format!("warning: {}", warning.message));
        self.write(&Line::Warning(warning.clone()))
    }

    /// A comment on standard error.
    pub fn remark(&self, text: &str) {
        if !self.quiet {
            tell(&format!("# {text}"));
        }
    }

    pub fn next_table_number(&self) -> u32 {
        self.table.table + 1
    }

    /// Writes the closing line. Nothing is written after it.
    pub fn close(&mut self, end: End) -> Result<(), Failure> {
        let written = self.write(&Line::End(End {
            rows: self.rows,
            ..end
        }));
        self.closed = true;
        written.and(self.file.as_ref().map_or(Ok(()), Sink::sync))
    }

    pub fn write(&mut self, line: &Line) -> Result<(), Failure> {
        let text = match (self.format, line) {
            (Format::Table, Line::Table(_)) => self.layout.head.clone(),
            (Format::Table, Line::Row(row)) => self.layout.row(row, &mut self.grid),
            _ => String::new(),
        };
        self.emit(line, &text)
    }

    /// Writes a line of the record, for which a table shows `text`.
    fn emit(&mut self, line: &Line, text: &str) -> Result<(), Failure> {
        if self.closed {
            return Ok(());
        }
        // If one of the two fails, the other still gets the line.
        let saved = self
            .file
            .as_mut()
            .map_or(Ok(()), |file| file.write(line.to_json()));
        let shown = match (self.format, line) {
            (Format::Jsonl, _) => self.standard.write(line.to_json()),
            (Format::Table, _) => self.standard.write(text),
            (Format::Csv, Line::Run(_)) => self.standard.write(csv(|writer| writer.header())),
            (Format::Csv, Line::Row(row)) => self.standard.write(csv_row(&self.table, row)),
            (Format::Csv, _) => Ok(()),
        };
        saved.and(shown)
    }
}

fn csv(write: impl FnOnce(&mut tidy::Writer<&mut Vec<u8>>) -> std::io::Result<()>) -> Vec<u8> {
    let mut text = Vec::new();
    write(&mut tidy::Writer::new(&mut text)).expect("writing to memory succeeds");
    text
}

fn csv_row(table: &Table, row: &Row) -> Vec<u8> {
    let key = tidy::Key {
        source: "stdout",
        run: table.table,
        pass: table.pass.as_deref().unwrap_or_default(),
        benchmark: &table.benchmark,
        datatype: table.datatype.as_deref().unwrap_or_default(),
        size: row.size,
    };
    let mut figures = row.metrics.iter();
    csv(|writer| figures.try_for_each(|(metric, value)| writer.value(key, metric, *value)))
}
