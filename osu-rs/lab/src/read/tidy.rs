//! Tidy CSV, also after a spreadsheet has saved it in its own locale.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use osu_model::tidy::{COLUMNS, unguard_text};

use super::lines::Lines;
use super::numbers::{decimal_mark, number, whole_number};
use crate::data::{Log, Row, Shape, Table};
use crate::study_folder::case_of_log;

/// The delimiter, and where each of [`COLUMNS`] stands.
pub struct Layout {
    delimiter: u8,
    places: [Option<usize>; COLUMNS.len()],
    /// Whether the header is just as osu-rs writes it.
    pristine: bool,
}

const BENCHMARK: usize = 3;
const SIZE: usize = 5;
const METRIC: usize = 6;
const VALUE: usize = 7;

impl Layout {
    /// The layout, if `line` is the header of tidy CSV.
    pub fn detect(line: &str) -> Option<Self> {
        if line.len() > 4096
            || !line
                .as_bytes()
                .windows(6)
                .any(|word| word.eq_ignore_ascii_case(b"metric"))
        {
            return None;
        }
        [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
            let titles: Vec<_> = line
                .split(char::from(delimiter))
                .map(|title| title.trim().trim_matches('"').trim())
                .collect();
            let places = COLUMNS.map(|name| {
                titles
                    .iter()
                    .position(|title| title.eq_ignore_ascii_case(name))
            });
            let complete = [BENCHMARK, SIZE, METRIC, VALUE]
                .iter()
                .all(|&column| places[column].is_some());
            complete.then(|| Self {
                delimiter,
                places,
                pristine: line == COLUMNS.join(","),
            })
        })
    }

    /// Calls `visit` with the cells of each line of data, and `aside` with each other line.
    fn visit(
        &self,
        text: &str,
        first_line: usize,
        mut aside: impl FnMut(&str),
        mut visit: impl FnMut([&str; COLUMNS.len()]) -> Result<()>,
    ) -> Result<()> {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record)? {
            let cells = self.places.map(|place| {
                place
                    .and_then(|place| record.get(place))
                    .unwrap_or_default()
                    .trim()
            });
            // Blank lines, notes under the table, and warnings from a merged standard error.
            if [BENCHMARK, METRIC]
                .iter()
                .all(|&column| cells[column].is_empty())
                || record[0].starts_with("# ")
            {
                aside(&Vec::from_iter(&record).join(&char::from(self.delimiter).to_string()));
                continue;
            }
            let start = record
                .position()
                .map_or(0, |position| position.byte() as usize);
            let line = || {
                first_line
                    + text[..start].matches('\n').count()
                    + text[start..]
                        .bytes()
                        .take_while(|&byte| byte == b'\n')
                        .count()
            };
            if self.pristine
                && record
                    .iter()
                    .skip(COLUMNS.len())
                    .any(|cell| !cell.trim().is_empty())
            {
                bail!(
                    "line {}: more cells than columns; a value with a comma needs quotes",
                    line()
                );
            }
            visit(cells).with_context(|| format!("line {}", line()))?;
        }
        Ok(())
    }

    /// Reads the lines after the header. Each `source` in them becomes a log, and `aside` gets the
    /// lines that are no data.
    pub fn read(
        &self,
        lines: &mut Lines<'_>,
        header_line: usize,
        file: &str,
        mut aside: impl FnMut(&str),
    ) -> Result<Vec<Log>> {
        let mut text = String::new();
        let mut unended = None;
        while let Some(line) = lines.next()? {
            unended = (!line.ended).then_some((text.len(), line.number));
            text.extend([&line.text, "\n"]);
        }
        ensure!(!lines.cut_archive, "the gzip file is cut");
        // Some spreadsheets end without a line end, but they also change the line ends or header.
        let cut = unended.filter(|_| self.pristine && !lines.saw_return);
        let cut_line = text.split_off(cut.map_or(text.len(), |(start, _)| start));

        let mut decimal = None;
        self.visit(
            &text,
            header_line + 1,
            |_| {},
            |cells| {
                decimal = decimal.or_else(|| decimal_mark(cells[VALUE]));
                Ok(())
            },
        )?;
        let decimal = decimal.or((self.delimiter == b',').then_some('.'));
        let mut collector = Collector::default();
        self.visit(&text, header_line + 1, &mut aside, |cells| {
            collector.add(cells, decimal, file)
        })?;
        aside(cut_line.trim_end());

        let mut logs = collector.logs;
        if let Some((_, number)) = cut {
            let remark = format!(
                "line {number} has no line end and may be cut, so it was left out; end the line to have it read"
            );
            logs.push(Log {
                remarks: vec![remark],
                ..Log::new(file)
            });
        }
        Ok(logs)
    }
}

#[derive(Default)]
struct Collector {
    /// Headers after the first.
    appended: usize,
    logs: Vec<Log>,
    log_of: HashMap<String, usize>,
    table_of: HashMap<(usize, u32, Shape), usize>,
    row_of: HashMap<(usize, usize, Option<u64>), usize>,
}

impl Collector {
    fn add(
        &mut self,
        cells: [&str; COLUMNS.len()],
        decimal: Option<char>,
        file: &str,
    ) -> Result<()> {
        let [source, run, pass, benchmark, datatype, size, metric, value] = cells.map(unguard_text);
        if value.eq_ignore_ascii_case(COLUMNS[VALUE]) {
            // Another launch's output was appended.
            self.log_of.clear();
            self.appended += 1;
            return Ok(());
        }
        if benchmark.is_empty() || metric.is_empty() {
            bail!("the benchmark or the metric is missing");
        }
        let value = number(value, decimal)?;
        let size = (!size.is_empty())
            .then(|| whole_number(size, decimal))
            .transpose()?;
        let number = if run.is_empty() {
            1
        } else {
            whole_number(run, decimal)?.try_into()?
        };
        let stated = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let (ranks, options) = case_of_log(source).unzip();
        let shape = Shape {
            ranks,
            options: options.flatten().map(str::to_owned),
            benchmark: benchmark.to_owned(),
            datatype: stated(datatype),
            pass: stated(pass),
            ..Shape::default()
        };

        let log_index = *self.log_of.entry(source.to_owned()).or_insert_with(|| {
            // Launches must keep distinct sources, or CSV made from these logs would merge them.
            let name = if matches!(source, "" | "stdout") {
                file
            } else {
                source
            };
            let source = if self.appended == 0 {
                name.to_owned()
            } else {
                format!("{name}#{}", self.appended + 1)
            };
            self.logs.push(Log::new(source));
            self.logs.len() - 1
        });
        let tables = &mut self.logs[log_index].tables;
        let table_index = *self
            .table_of
            .entry((log_index, number, shape))
            .or_insert_with_key(|(_, _, shape)| {
                tables.push(Table {
                    number,
                    shape: shape.clone(),
                    ..Table::default()
                });
                tables.len() - 1
            });
        let rows = &mut tables[table_index].rows;
        let row_index = self
            .row_of
            .entry((log_index, table_index, size))
            .or_insert(rows.len());
        if rows
            .get(*row_index)
            .is_none_or(|row| row.value(metric).is_some())
        {
            *row_index = rows.len();
            rows.push(Row {
                size,
                values: Vec::new(),
            });
        }
        rows[*row_index]
            .values
            .push((metric.to_owned().into(), value));
        Ok(())
    }
}
