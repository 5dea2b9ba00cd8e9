//! Finds the files under a path.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use walkdir::{DirEntry, WalkDir};

use super::lines::Lines;
use super::read_lines;
use crate::data::{Log, NO_RESULTS};
use crate::link_map::EveryLink;
use crate::study_folder::{LAUNCH_LOG, finished_launches};
use crate::words;

const STDIN: &str = "stdin";

#[derive(Default)]
pub struct Found {
    /// Whether any file held a row.
    pub rows: bool,
    /// Files in a folder that hold no results.
    ignored: Vec<String>,
}

impl Found {
    /// The remark on files that were passed over, if any were.
    pub fn remark(&self) -> Option<String> {
        let files = words::count(self.ignored.len(), "file");
        (!self.ignored.is_empty()).then(|| {
            format!(
                "{NO_RESULTS} in {files}: {}",
                words::some_of(self.ignored.iter().cloned(), 3)
            )
        })
    }
}

/// Gives `take` each log in a file, a folder or, for `-`, standard input, one at a time.
pub fn read_path(path: &Path, mut take: impl FnMut(Log) -> Result<()>) -> Result<Found> {
    read_path_with_links(path, |mut log| {
        for map in &mut log.maps {
            map.every_link = EveryLink::default();
        }
        take(log)
    })
}

/// Also leaves each map its single links, which can take a gigabyte.
pub fn read_path_with_links(path: &Path, mut take: impl FnMut(Log) -> Result<()>) -> Result<Found> {
    let mut found = Found::default();
    let mut deliver = |source: &str, logs: Result<Vec<Log>>| {
        let logs = logs.with_context(|| source.to_owned())?;
        if logs.iter().all(Log::is_empty) {
            found.ignored.push(source.to_owned());
        }
        found.rows |= logs.iter().any(Log::has_rows);
        logs.into_iter().try_for_each(&mut take)
    };
    let name = path.to_string_lossy();
    if name == "-" {
        let lines = Lines::new(io::stdin().lock());
        deliver(
            STDIN,
            lines.and_then(|mut lines| read_lines(&mut lines, STDIN)),
        )?;
    } else if path.is_dir() {
        walk(path, &mut deliver)?;
    } else {
        deliver(&name, read_named_file(path, &name))?;
    }
    Ok(found)
}

fn read_named_file(path: &Path, source: &str) -> Result<Vec<Log>> {
    let file = File::open(path)?;
    let bytes = file.metadata()?.len();
    let mut lines = Lines::new(file)?;
    lines.check_file_size(bytes)?;
    let logs = read_lines(&mut lines, source)?;
    if lines.binary && logs.iter().all(Log::is_empty) {
        bail!("not a text file; unpack an archive, or save a spreadsheet as CSV");
    }
    Ok(logs)
}

fn walk(
    folder: &Path,
    deliver: &mut impl FnMut(&str, Result<Vec<Log>>) -> Result<()>,
) -> Result<()> {
    let visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    // A study's folder also holds failed attempts, a report and the plan.
    let folder = finished_launches(folder).unwrap_or_else(|| folder.to_owned());
    let mut entries = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(visible);
    // A link such as `latest` must not count a launch twice.
    let mut seen = HashSet::new();
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let is_file = entry.file_type().is_file();
        let is_folder = entry.file_type().is_dir();
        let mut path = entry.into_path();
        if is_folder && path.join(LAUNCH_LOG).is_file() {
            path.push(LAUNCH_LOG);
            entries.skip_current_dir();
        } else if !is_file {
            continue;
        }
        let source = path.to_string_lossy();
        let file = File::open(&path).with_context(|| source.to_string())?;
        let metadata = file.metadata()?;
        if seen.insert((metadata.dev(), metadata.ino())) {
            let logs = Lines::new(file).and_then(|mut lines| {
                // Core dumps lie beside the logs of runs that died.
                if lines.binary {
                    return Ok(Vec::new());
                }
                lines.check_file_size(metadata.len())?;
                read_lines(&mut lines, &source)
            });
            deliver(&source, logs)?;
        }
    }
    Ok(())
}
