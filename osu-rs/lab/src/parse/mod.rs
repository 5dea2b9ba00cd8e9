//! `osu-lab parse`: any results as CSV, JSON Lines, a plain table or Prometheus text.

mod links;
mod rows;

use std::collections::HashSet;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use osu_model::tidy;
use serde::Serialize;

use crate::data::{Log, NO_RESULTS, Shape, Table};
use crate::error::Usage;
use crate::grid::Grid;
use crate::pair_map::{FEWEST_PAIRS, Gatherer};
use crate::prometheus::Exposition;
use crate::read::read_path_with_links;
use crate::study_folder::LAUNCH_LOG;
use crate::words;

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders; `-` or nothing reads standard input
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    format: Format,
    /// Exit with status 1 if any run died or failed validation, or its log is damaged
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Tidy CSV, one value a line
    Csv,
    /// One JSON object a table
    Jsonl,
    /// One flat JSON object a row, with its rank count and hosts
    Rows,
    /// CSV with one line for each link of a link map or a folder of two-node runs
    Links,
    /// For reading
    Table,
    /// Prometheus text, with the median where launches are alike
    Prometheus,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if args.paths.is_empty() {
        if io::stdin().is_terminal() {
            return Err(Usage("name a file or folder, or pipe a log in".to_owned()).into());
        }
        args.paths.push("-".into());
    }
    let mut out = BufWriter::new(io::stdout().lock());
    let mut csv = tidy::Writer::new(io::stdout());
    if args.format == Format::Csv {
        csv.header()?;
    }
    let mut likeness = Likeness::default();
    let mut exposition = Exposition::default();
    let mut pairs = Gatherer::default();
    let mut links = links::Writer::new(io::stdout());
    let mut failed = false;
    for path in &args.paths {
        let found = read_path_with_links(path, |log| {
            failed |= report_problems(&log) && args.strict;
            pairs.add(&log);
            match args.format {
                Format::Prometheus => exposition.add(&log),
                Format::Links => log.maps.iter().try_for_each(|map| links.recorded(map))?,
                _ => {}
            }
            for table in &log.tables {
                match args.format {
                    Format::Csv => {
                        // The path of a study's log tells its cases apart.
                        if !log.source.ends_with(LAUNCH_LOG) {
                            likeness.check(&table.shape);
                        }
                        write_csv(&mut csv, &log, table)?;
                    }
                    Format::Jsonl => write_json(&mut out, &log, table)?,
                    Format::Table => write_table(&mut out, &log, table)?,
                    Format::Rows => rows::write(&mut out, &log, table)?,
                    Format::Prometheus | Format::Links => {}
                }
            }
            Ok(())
        })?;
        if !found.rows {
            eprintln!("osu-lab: {}: {NO_RESULTS}", path.display());
            failed = true;
        } else if let Some(remark) = found.remark() {
            words::warn(&remark);
        }
    }
    for map in pairs.finish() {
        (map.faults()).for_each(|fault| words::warn(&format!("{}: {fault}", map.source)));
        if args.format == Format::Links {
            links.of_pair_runs(&map)?;
        }
    }
    if args.format == Format::Links && links.maps == 0 {
        eprintln!(
            "osu-lab: no links: they come from the record of a link map, or from a folder of runs on at least {FEWEST_PAIRS} pairs of hosts"
        );
        failed = true;
    }
    links.flush()?;
    csv.flush()?;
    out.write_all(exposition.text().as_bytes())?;
    out.flush()?;
    Ok(ExitCode::from(u8::from(failed)))
}

/// Gives whether a run failed.
fn report_problems(log: &Log) -> bool {
    let of_text = log.tables.iter().filter(|table| table.run.is_none());
    let causes = of_text
        .flat_map(|table| &table.warnings)
        .map(|warning| &warning.message);
    let mut findings: Vec<_> = log.findings().map(ToString::to_string).collect();
    findings.extend(log.bottlenecks().map(ToString::to_string));
    // Each table has the warnings of its whole run.
    let mut seen = HashSet::new();
    let causes = causes.filter(|message| seen.insert(*message));
    findings.extend(log.remark_on_unnamed());
    for remark in log.remarks.iter().chain(causes).chain(&findings) {
        words::warn(&format!("{}: {remark}", log.source));
    }
    log.failure_reports()
        .inspect(|report| words::warn(report))
        .count()
        > 0
}

/// Notices tables that differ only in what tidy CSV has no column for.
#[derive(Default)]
struct Likeness {
    first: HashMap<(String, Option<String>, Option<String>), Shape>,
    warned: bool,
}

impl Likeness {
    fn check(&mut self, shape: &Shape) {
        let columns = (
            shape.benchmark.clone(),
            shape.datatype.clone(),
            shape.pass.clone(),
        );
        if !self.warned && self.first.entry(columns).or_insert_with(|| shape.clone()) != shape {
            self.warned = true;
            words::warn(&format!(
                "the {} tables differ in rank count, settings or tracing, which CSV has no columns for: compare the logs themselves, or use --format rows or --format jsonl",
                shape.benchmark
            ));
        }
    }
}

fn write_csv(csv: &mut tidy::Writer<impl Write>, log: &Log, table: &Table) -> io::Result<()> {
    for row in &table.rows {
        let key = tidy::Key {
            source: &log.source,
            run: table.number,
            pass: table.shape.pass.as_deref().unwrap_or_default(),
            benchmark: &table.shape.benchmark,
            datatype: table.shape.datatype.as_deref().unwrap_or_default(),
            size: row.size,
        };
        row.values
            .iter()
            .try_for_each(|(metric, value)| csv.value(key, metric, *value))?;
    }
    Ok(())
}

fn write_json(out: &mut impl Write, log: &Log, table: &Table) -> io::Result<()> {
    #[derive(Serialize)]
    struct JsonRow<'a> {
        size: Option<u64>,
        metrics: BTreeMap<&'a str, f64>,
    }
    #[derive(Serialize)]
    struct JsonTable<'a> {
        format_version: u32,
        source: &'a str,
        run: u32,
        #[serde(flatten)]
        shape: &'a Shape,
        program: &'a Option<String>,
        hosts: &'a [String],
        failure: &'a Option<String>,
        rows: Vec<JsonRow<'a>>,
    }
    let rows = table.rows.iter().map(|row| JsonRow {
        size: row.size,
        metrics: row
            .values
            .iter()
            .map(|(name, value)| (&**name, *value))
            .collect(),
    });
    let json = JsonTable {
        format_version: 1,
        source: &log.source,
        run: table.number,
        shape: &table.shape,
        program: &table.program,
        hosts: &table.hosts,
        failure: &table.failure,
        rows: rows.collect(),
    };
    serde_json::to_writer(&mut *out, &json)?;
    writeln!(out)
}

fn write_table(out: &mut impl Write, log: &Log, table: &Table) -> io::Result<()> {
    let Some(first) = table.rows.first() else {
        return Ok(());
    };
    let metrics = || first.values.iter().map(|(name, _)| name);
    let mut grid = Grid::new(
        ["size".to_owned()]
            .into_iter()
            .chain(metrics().map(ToString::to_string)),
    );
    for row in &table.rows {
        let size = row.size.map(|size| size.to_string());
        let values = metrics().map(|name| row.value(name).map(|value| value.to_string()));
        grid.push(
            [size]
                .into_iter()
                .chain(values)
                .map(Option::unwrap_or_default),
        );
    }
    let mut about = table.shape.qualifiers();
    about.insert(0, table.shape.benchmark.clone());
    let heading = format!(
        "{}, table {}: {}",
        log.source,
        table.number,
        about.join(", ")
    );
    writeln!(out, "{}\n{}\n", words::printable(&heading), grid.plain())
}
