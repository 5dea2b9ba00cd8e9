//! Saves and shows the record as it arrives.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use osu_model::completeness::{self, Shortfall};
use osu_model::metric;
use osu_model::record::{End, Line, Row};

const LONGEST_MESSAGE: usize = 2048;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// The main figures of each row
    Summary,
    /// The record itself
    Jsonl,
}

/// What has arrived of a record.
#[derive(Default)]
pub struct Tally {
    lines: u64,
    rows: u64,
    has_opening: bool,
    end: Option<End>,
}

impl Tally {
    fn count(&mut self, line: &Line) {
        self.lines += 1;
        match line {
            Line::Run(_) => self.has_opening = true,
            Line::Row(_) => self.rows += 1,
            Line::End(end) => self.end = Some(end.clone()),
            _ => {}
        }
    }

    /// Fails unless the whole of a complete record has arrived.
    pub fn check(&self) -> Result<()> {
        let lost = |read, written| {
            anyhow!(
                "the launcher's log has lost part of the record: {read} of {written} rows arrived. \
                 The node may have rotated it; with the right to use pods/exec, and no --output \
                 among the arguments, the record does not travel in the log"
            )
        };
        match completeness::check(self.end.as_ref(), self.rows) {
            Ok(()) if self.has_opening => Ok(()),
            Ok(()) => Err(lost(self.rows, self.rows)),
            Err(Shortfall::RowsLost { read, written }) => Err(lost(read, written)),
            Err(Shortfall::NoClosingLine) => {
                bail!("the record ends without its closing line")
            }
            Err(reason) => bail!("the benchmark did not complete: {reason}"),
        }
    }
}

pub struct Recorder {
    file: Option<(PathBuf, File)>,
    format: Format,
    pub tally: Tally,
    needs_header: bool,
    /// Whether the record comes from its file, so that the copy in the log is not needed.
    pub has_file: bool,
}

impl Recorder {
    pub fn new(path: Option<PathBuf>, format: Format) -> Result<Self> {
        let create = |path: PathBuf| {
            let file = File::create_new(&path).with_context(|| cannot_write(&path))?;
            anyhow::Ok((path, file))
        };
        Ok(Self {
            file: path.map(create).transpose()?,
            format,
            tally: Tally::default(),
            needs_header: true,
            has_file: false,
        })
    }

    /// Takes one line. What is not part of the record goes to standard error.
    pub fn take(&mut self, text: &str, is_from_log: bool) -> Result<()> {
        if is_from_log && self.has_file {
            // Rotation and other messages cut the log's copy of a line into pieces.
            if !text.starts_with(r#"{"type":"#) && text.len() <= LONGEST_MESSAGE {
                say!("{text}");
            }
            return Ok(());
        }
        let Ok(line) = Line::from_json(text) else {
            say!("{text}");
            return Ok(());
        };
        self.tally.count(&line);
        if let Some((path, file)) = &mut self.file {
            let saved = file.write_all(format!("{text}\n").as_bytes());
            saved.with_context(|| cannot_write(path))?;
        }
        let mut summary = String::new();
        match line {
            Line::Table(table) => {
                let words = [Some(table.benchmark), table.datatype, table.pass];
                let words: Vec<_> = words.into_iter().flatten().collect();
                summary = format!("# {}\n", words.join(", "));
                self.needs_header = true;
            }
            Line::Row(row) => {
                summary = summarise(&row, std::mem::take(&mut self.needs_header));
            }
            _ => {}
        }
        let written = match self.format {
            Format::Summary => write!(io::stdout(), "{summary}"),
            Format::Jsonl => writeln!(io::stdout(), "{text}"),
        };
        match written {
            // The saved record is still worth finishing.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        match &self.file {
            Some((path, _)) if self.tally.lines == 0 => drop(std::fs::remove_file(path)),
            Some((path, _)) => say!("saved {} rows in {}", self.tally.rows, path.display()),
            None => {}
        }
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn summarise(row: &Row, with_header: bool) -> String {
    let known = |name: &&str| row.metric(name).is_some();
    let shown = metric::ALL.iter().filter(|metric| metric.in_summary);
    let mut names: Vec<_> = shown.map(|metric| metric.name).filter(known).collect();
    if names.is_empty() {
        names = row.metrics.keys().map(String::as_str).collect();
    }
    let mut header = format!("{:<10}", "# size");
    let mut line = format!(
        "{:<10}",
        row.size.map_or("-".to_owned(), |size| size.to_string())
    );
    for name in names {
        header += &format!(" {name:>14}");
        line += &format!(" {:>1$.2}", row.metrics[name], name.len().max(14));
    }
    if with_header {
        format!("{header}\n{line}\n")
    } else {
        format!("{line}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUN: &str = r#"{"type":"run"}"#;
    const ROW: &str = r#"{"type":"row","size":8}"#;
    const END: &str = r#"{"type":"end","status":"complete","rows":2}"#;

    fn verdict(log: &[&str]) -> String {
        let mut tally = Tally::default();
        for line in log.iter().filter_map(|text| Line::from_json(text).ok()) {
            tally.count(&line);
        }
        tally
            .check()
            .map_or_else(|error| error.to_string(), |()| "whole".to_owned())
    }

    #[test]
    fn only_a_whole_record_passes() {
        assert_eq!(
            verdict(&["a notice", RUN, ROW, "# warning: x", ROW, END]),
            "whole"
        );
        assert!(verdict(&[RUN, ROW, &ROW[..9], END]).contains("1 of 2 rows"));
        assert!(verdict(&[ROW, ROW, END]).contains("lost part"));
        assert!(verdict(&[RUN, ROW, ROW]).contains("closing line"));
        let failed = r#"{"type":"end","status":"failed","error":"wrong byte"}"#;
        assert!(verdict(&[RUN, failed]).contains("wrong byte"));
    }
}
