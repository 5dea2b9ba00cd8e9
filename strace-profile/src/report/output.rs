//! What the writers of `report` and `diff` share.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use osu_model::files::would_overwrite;
use serde::Serialize;

use crate::message::{Usage, printable, say};
use crate::profile::Profile;
use crate::tally::Count;

/// The version of the JSON that `report` and `diff` print.
pub const JSON_FORMAT: u32 = 1;
const MOST_WARNINGS: usize = 12;

#[derive(clap::Args)]
pub struct Destination {
    /// Write to this file, private to its owner, in place of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Destination {
    /// `input` must be as it was loaded, since the traces that a selection drops are inputs too.
    pub fn refuse_overwriting(&self, input: &Profile) -> Result<()> {
        let mut files = input.traces().flat_map(|(_, trace)| trace.files());
        match &self.output {
            Some(path) if files.any(|file| would_overwrite(path, file)) => {
                bail!(Usage(format!(
                    "--output {} is one of the inputs",
                    path.display()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Runs `body` on the file, or else on standard output.
    pub fn write(&self, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let fill = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            body(&mut out).and_then(|()| out.flush())
        };
        let Some(path) = &self.output else {
            return fill(&mut io::stdout().lock()).context("cannot write the output");
        };
        let mut options = File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        (options.open(path).and_then(|mut file| fill(&mut file)))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

pub fn warn(notes: &[String]) {
    notes
        .iter()
        .take(MOST_WARNINGS)
        .for_each(|note| say("warning", note));
    if notes.len() > MOST_WARNINGS {
        say(
            "warning",
            format_args!(
                "{} more, which --format json lists",
                notes.len() - MOST_WARNINGS
            ),
        );
    }
}

pub fn json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

pub fn csv(
    out: &mut dyn Write,
    header: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let header: Vec<String> = header.iter().map(|&name| name.to_owned()).collect();
    for row in std::iter::once(header).chain(rows) {
        let cells = row
            .iter()
            .map(|cell| osu_model::tidy::guard_text(cell).into_owned());
        // Keeps the kind of an I/O error, by which a closed pipe is recognised.
        writer
            .write_record(cells)
            .map_err(|error| match error.kind() {
                csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), cause.to_string()),
                _ => error.into(),
            })?;
    }
    writer.flush()
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A rate with three significant digits or more, and never a false zero.
pub fn rate(value: f64) -> String {
    let decimals = if value > 0.0 {
        (2.0 - value.log10().floor()).max(0.0)
    } else {
        0.0
    };
    format!("{value:.*}", decimals as usize)
}

/// `EAGAIN=3 EINTR=1`.
pub fn errnos(count: &Count) -> String {
    let pairs: Vec<_> = (count.errnos.iter())
        .map(|(errno, errors)| format!("{errno}={errors}"))
        .collect();
    pairs.join(" ")
}

/// Writes aligned columns under a title. A heading that starts with `<` is left-aligned, and a
/// column with nothing in it is left out.
pub fn grid(
    out: &mut dyn Write,
    title: &str,
    headings: &[&str],
    rows: &[Vec<String>],
    most: usize,
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{title}")?;
    let shown = &rows[..most.min(rows.len())];
    let names: Vec<String> = headings
        .iter()
        .map(|name| name.trim_start_matches('<').to_owned())
        .collect();
    let lines = || std::iter::once(&names).chain(shown);
    let widths: Vec<(usize, usize)> = (0..headings.len())
        .filter(|&column| shown.iter().any(|row| !row[column].is_empty()))
        .map(|column| {
            (
                column,
                lines()
                    .map(|row| printable(&row[column]).chars().count().min(80))
                    .max()
                    .unwrap_or(0),
            )
        })
        .collect();
    for row in lines() {
        let cell = |&(column, width): &(usize, usize)| match headings[column].starts_with('<') {
            true => format!("  {:<width$}", printable(&row[column])),
            false => format!("  {:>width$}", printable(&row[column])),
        };
        writeln!(
            out,
            "{}",
            widths.iter().map(cell).collect::<String>().trim_end()
        )?;
    }
    if shown.len() < rows.len() {
        writeln!(out, "  … and {} more (--top N)", rows.len() - shown.len())?;
    }
    Ok(())
}
