//! Writes record lines to standard output, in the chosen format, and to the record file.

mod congestion;
mod extras;
mod gains;
mod links;
mod plot;
mod sink;
mod table;

use std::cell::LazyCell;
use std::path::Path;

pub use extras::{Details, Extras};
pub use links::widen;
use osu_model::record::{End, Line, Row, Table, Warning};
use osu_model::{files, tidy};
use sink::Sink;
use table::Grid;

use crate::failure::{Failure, tell};
use crate::options::{Format, RankDetail, Writing};
use crate::sheet::Sheet;

pub fn print(text: &str) -> Result<(), Failure> {
    Sink::standard_output()?.write(text)
}

/// Everything that a run writes.
pub struct Output {
    format: Format,
    quiet: bool,
    rank_detail: RankDetail,
    standard: Sink,
    file: Option<Sink>,
    table: Table,
    sheet: Option<Sheet>,
    grid: Grid,
    rows: u64,
    closed: bool,
}

impl Output {
    /// Empties no file unless all of them can be had. `inputs` are the files that flags name to read.
    pub fn open(options: &Writing, inputs: &[(&str, &Path)]) -> Result<(Self, Extras), Failure> {
        let standard = Sink::standard_output()?;
        let mut taken = inputs.to_vec();
        let outputs = [("--output", &options.record), ("-P", &options.event_counts)];
        let mut claimed = [None, None];
        for ((flag, path), sink) in outputs.into_iter().zip(&mut claimed) {
            let Some(path) = path else { continue };
            // `-` is a file like any other here, and not standard input.
            let is_lost = |(_, other): &&(_, &Path)| {
                files::would_overwrite(path, &Path::new(".").join(other))
            };
            if let Some((other, _)) = taken.iter().find(is_lost) {
                return Err(Failure::Usage(format!(
                    "{flag} and {other} name the same file, {}; give {flag} another",
                    path.display()
                )));
            }
            *sink = Some(Sink::claim(path)?);
            taken.push((flag, path));
        }
        let [file, events] = claimed;
        let extras = Extras::open(options, events)?;
        file.iter().try_for_each(Sink::clear)?;
        let output = Self {
            format: options.format,
            quiet: options.quiet,
            rank_detail: options.rank_detail,
            standard,
            file,
            table: Table::default(),
            sheet: None,
            grid: Grid::default(),
            rows: 0,
            closed: false,
        };
        Ok((output, extras))
    }

    pub fn table(&mut self, table: &Table, sheet: Sheet) -> Result<(), Failure> {
        // A soak run of one table streams its rows under one head.
        let is_repeat = self
            .sheet
            .as_ref()
            .is_some_and(|last| last.head == sheet.head);
        let goes_on = is_repeat && table.round != self.table.round;
        let head = if goes_on { "" } else { &sheet.head };
        let written = self.emit(&Line::Table(table.clone()), head);
        (self.table, self.sheet) = (table.clone(), Some(sheet));
        written
    }

    pub fn row(&mut self, row: Row) -> Result<(), Failure> {
        let sheet = self.sheet.as_ref().filter(|_| self.format == Format::Table);
        let text = sheet.map(|sheet| table::row(sheet, &row, &mut self.grid));
        self.emit_row(row, &text.unwrap_or_default())
    }

    fn emit_row(&mut self, mut row: Row, text: &str) -> Result<(), Failure> {
        self.rows += 1;
        if self.rank_detail == RankDetail::Outliers {
            row.keep_outliers();
        }
        self.emit(&Line::Row(row), text)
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

    pub fn writes_record(&self) -> bool {
        self.file.is_some() || self.format == Format::Jsonl
    }

    pub fn next_table_number(&self) -> u32 {
        self.table.table + 1
    }

    /// Writes the closing line. Nothing is written after it.
    pub fn close(&mut self, end: End) -> Result<(), Failure> {
        if self.closed {
            return Err(Failure::Run(
                "--timeout had already closed the record".into(),
            ));
        }
        let written = self.write(&Line::End(End {
            rows: self.rows,
            ..end
        }));
        self.closed = true;
        written.and(self.file.as_ref().map_or(Ok(()), Sink::sync))
    }

    /// Writes a line that a table does not show.
    pub fn write(&mut self, line: &Line) -> Result<(), Failure> {
        self.emit(line, "")
    }

    /// Writes a line of the record, for which a table shows `text`.
    fn emit(&mut self, line: &Line, text: &str) -> Result<(), Failure> {
        if self.closed {
            return Ok(());
        }
        // If one of the two fails, the other still gets the line.
        let json = LazyCell::new(|| line.to_json());
        let saved = self.file.as_mut().map_or(Ok(()), |file| file.write(&*json));
        let shown = match (self.format, line) {
            (Format::Jsonl, _) => self.standard.write(&*json),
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
