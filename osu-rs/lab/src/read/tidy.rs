//! Tidy CSV, also after a spreadsheet has saved it in its own locale.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use osu_model::tidy::{COLUMNS, unguard_text};

use super::lines::Lines;
use crate::data::{Log, Row, Shape, Table};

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

    /// Calls `visit` with the line number and cells of each line that holds something.
    fn visit(
        &self,
        text: &str,
        first_line: usize,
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

    /// Reads the lines after the header. Each `source` in them becomes a log.
    pub fn read(&self, lines: &mut Lines<'_>, header_line: usize, file: &str) -> Result<Vec<Log>> {
        let mut text = String::new();
        let mut unended = None;
        while let Some(line) = lines.next()? {
            unended = (!line.ended).then_some((text.len(), line.number));
            text.extend([&line.text, "\n"]);
        }
        ensure!(!lines.cut_archive, "the gzip file is cut");
        // Some spreadsheets end without a line end, but they also change the line ends or header.
        let cut = unended.filter(|_| self.pristine && !lines.saw_return);
        text.truncate(cut.map_or(text.len(), |(start, _)| start));

        let mut decimal = None;
        self.visit(&text, header_line + 1, |cells| {
            decimal = decimal.or_else(|| decimal_mark(cells[VALUE]));
            Ok(())
        })?;
        let decimal = decimal.or((self.delimiter == b',').then_some('.'));
        let mut collector = Collector::default();
        self.visit(&text, header_line + 1, |cells| {
            collector.add(cells, decimal, file)
        })?;

        let mut logs = collector.logs;
        if let Some((_, number)) = cut {
            let remark = format!(
                "line {number} has no line end and may be cut, so it was left out; end the line to have it read"
            );
            logs.push(Log {
                source: file.to_owned(),
                remarks: vec![remark],
                ..Log::default()
            });
        }
        Ok(logs)
    }
}

#[derive(Default)]
struct Collector {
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
        let shape = Shape {
            benchmark: benchmark.to_owned(),
            datatype: stated(datatype),
            pass: stated(pass),
            ..Shape::default()
        };

        let log_index = *self.log_of.entry(source.to_owned()).or_insert_with(|| {
            self.logs.push(Log {
                source: stated(source).unwrap_or_else(|| file.to_owned()),
                ..Log::default()
            });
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

const GROUP_MARKS: [char; 7] = ['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}'];

/// The digits of `1,048,576` or `1 024`, where no mark is `decimal`.
fn ungrouped(text: &str, decimal: Option<char>) -> Option<String> {
    let groups: Vec<_> = text
        .split(|c| GROUP_MARKS.contains(&c) && Some(c) != decimal)
        .collect();
    let (first, rest) = groups.split_first()?;
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let grouped = rest.is_empty() || (leads && rest.iter().all(|group| group.len() == 3));
    Some(groups.concat()).filter(|digits| {
        grouped && !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
}

fn number_with(text: &str, decimal: char) -> Option<f64> {
    let (sign, text) = text
        .strip_prefix(['-', '−'])
        .map_or((1.0, text), |rest| (-1.0, rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let whole = if whole.is_empty() && !fraction.is_empty() {
        "0"
    } else {
        whole
    };
    let value: f64 = format!("{}.{fraction}e{exponent}", ungrouped(whole, Some(decimal))?)
        .parse()
        .ok()?;
    value.is_finite().then_some(sign * value)
}

/// The decimal mark, if only one of the two makes a number of `text`.
fn decimal_mark(text: &str) -> Option<char> {
    match (number_with(text, '.'), number_with(text, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

fn number(text: &str, decimal: Option<char>) -> Result<f64> {
    let value = number_with(text, decimal.unwrap_or('.')).ok_or_else(|| match decimal {
        Some(mark) => anyhow!("`{text}` is not a number with `{mark}` as its decimal mark"),
        None => anyhow!("`{text}` is not a number"),
    })?;
    if decimal.is_none() && number_with(text, ',') != Some(value) {
        bail!(
            "`{text}` could hold a decimal mark or a thousands mark: save the file with commas between cells and points in numbers"
        );
    }
    Ok(value)
}

fn whole_number(text: &str, decimal: Option<char>) -> Result<u64> {
    if text.contains(['e', 'E']) && number_with(text, decimal.unwrap_or('.')).is_some() {
        bail!("`{text}` has lost digits: format the column as whole numbers before saving");
    }
    let exact = number_with(text, decimal.unwrap_or('.'))
        .filter(|value| value.fract() == 0.0 && (0.0..9e15).contains(value));
    let whole = exact
        .map(|value| value as u64)
        .or_else(|| ungrouped(text, decimal)?.parse().ok());
    whole.ok_or_else(|| anyhow!("`{text}` is not a whole number"))
}
