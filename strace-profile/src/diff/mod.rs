//! `diff`.

mod compare;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use crate::message::printable;
use crate::profile::Profile;
use crate::report::output::{self, JSON_FORMAT, grid, or_blank, rate};
use crate::report::{Selection, describe, merge};
use crate::tally::{Clock, FailedOpen};
use compare::{Change, Comparison, Difference};

const COLUMNS: [&str; 12] = [
    "phase",
    "size",
    "syscall",
    "change",
    "per",
    "calls_a",
    "calls_b",
    "errors_a",
    "errors_b",
    "seconds_a",
    "seconds_b",
    "clock",
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    destination: output::Destination,
    #[command(flatten)]
    selection: Selection,
    /// Also list the syscalls that did not change
    #[arg(long)]
    all: bool,
    /// Table: the length of the lists of paths
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// The baseline: a file or a folder
    a: PathBuf,
    /// What to compare with it
    b: PathBuf,
}

pub fn diff(options: &Options) -> Result<()> {
    let load = |path: &Path| -> Result<Profile> {
        let mut profile = Profile::load(&[path])?;
        options.destination.refuse_overwriting(&profile)?;
        options
            .selection
            .apply(&mut profile, &[])
            .with_context(|| path.display().to_string())?;
        Ok(profile)
    };
    let (a, b) = (load(&options.a)?, load(&options.b)?);
    let mut comparison = compare::compare(&a, &b);
    comparison
        .differences
        .retain(|row| options.all || row.change != Change::Same);
    for (label, profile) in [("A", &a), ("B", &b)] {
        comparison.notes.extend(
            profile
                .notes()
                .iter()
                .map(|note| format!("{label}: {note}")),
        );
    }
    output::warn(&comparison.notes);
    let opens = [("A", only_in(&a, &b)), ("B", only_in(&b, &a))];

    options.destination.write(|out| match options.format {
        Format::Table => {
            for (label, path, profile) in [("A", &options.a, &a), ("B", &options.b, &b)] {
                writeln!(
                    out,
                    "{label} is {} ({})",
                    printable(&path.to_string_lossy()),
                    describe(profile)
                )?;
            }
            write_table(out, &comparison)?;
            opens.iter().try_for_each(|(label, opens)| {
                let row = |open: &FailedOpen| {
                    vec![
                        open.phase.name().to_owned(),
                        open.errno.clone(),
                        open.path.clone(),
                    ]
                };
                let rows: Vec<_> = opens.iter().map(row).collect();
                grid(
                    out,
                    &format!("Opens that failed only in {label}"),
                    &["<phase", "<errno", "<path"],
                    &rows,
                    options.top,
                )
            })
        }
        Format::Csv => {
            let clock = or_blank(comparison.clock.map(Clock::name));
            let rows = comparison
                .differences
                .iter()
                .map(|row| cells(row, |value| value.to_string(), clock.clone()));
            output::csv(out, &COLUMNS, rows)
        }
        Format::Json => output::json(
            out,
            &json!({
                "format": JSON_FORMAT,
                "clock": comparison.clock,
                "rows": comparison.differences,
                "failed_opens_only_a": opens[0].1,
                "failed_opens_only_b": opens[1].1,
                "notes": comparison.notes,
            }),
        ),
    })
}

/// Failed opens that `other` lacks, if it could have shown them. Numbers in paths are PIDs and job
/// IDs, which differ in every run, so they are not compared.
fn only_in(own: &Profile, other: &Profile) -> Vec<FailedOpen> {
    let kind = |open: &FailedOpen| {
        (
            open.path.replace(|c: char| c.is_ascii_digit(), ""),
            open.errno.clone(),
        )
    };
    let has_table = other
        .traces()
        .any(|(_, trace)| trace.tally.clock == Some(Clock::Cpu));
    if has_table || own.filters() != other.filters() {
        return Vec::new();
    }
    let mut known: BTreeSet<_> = merge::failed_opens(other).iter().map(kind).collect();
    merge::failed_opens(own)
        .into_iter()
        .filter(|open| known.insert(kind(open)))
        .collect()
}

fn cells(row: &Difference, number: fn(f64) -> String, last: String) -> Vec<String> {
    vec![
        row.phase.name().to_owned(),
        or_blank(row.size),
        row.syscall.clone(),
        <&str>::from(row.change).to_owned(),
        row.per.to_owned(),
        number(row.a.calls),
        number(row.b.calls),
        number(row.a.errors),
        number(row.b.errors),
        or_blank(row.a.seconds.map(number)),
        or_blank(row.b.seconds.map(number)),
        last,
    ]
}

fn write_table(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    if comparison.differences.is_empty() {
        return writeln!(
            out,
            "\nNo syscall changed by more than noise; --all lists them."
        );
    }
    let row = |row: &Difference| {
        let new: Vec<_> = (row
            .b
            .errnos
            .iter()
            .filter(|errno| !row.a.errnos.contains(errno)))
        .map(String::as_str)
        .collect();
        cells(row, rate, new.join(" "))
    };
    let rows: Vec<_> = comparison.differences.iter().map(row).collect();
    let [a, b] = match comparison.clock {
        Some(Clock::Cpu) => ["CPU s A", "CPU s B"],
        _ => ["wall s A", "wall s B"],
    };
    let headings = [
        "<phase",
        "size",
        "<syscall",
        "<change",
        "<per",
        "calls A",
        "calls B",
        "errors A",
        "errors B",
        a,
        b,
        "<new errno",
    ];
    grid(out, "From A to B", &headings, &rows, usize::MAX)
}
