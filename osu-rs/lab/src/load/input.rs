//! Paths on the command line, and their labels.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use crate::error::Usage;
use crate::pair_map;
use crate::read::read_path;
use crate::study_folder::LAUNCH_LOG;

/// A labelled file or folder.
#[derive(Debug, Clone)]
pub struct Input {
    pub label: String,
    pub path: PathBuf,
}

pub fn last_name(path: &Path) -> String {
    let name = path
        .file_name()
        .map(Into::into)
        .or_else(|| Some(path.canonicalize().ok()?.file_name()?.to_owned()));
    name.unwrap_or_else(|| path.into())
        .to_string_lossy()
        .into_owned()
}

/// The folder that holds this file's launch and its repetitions.
pub fn side_folder(source: &str) -> &Path {
    // A study's log lies in ENVIRONMENT/CASE/REPETITION.
    let levels = if source.ends_with(LAUNCH_LOG) { 3 } else { 1 };
    let folder = Path::new(source).ancestors().nth(levels);
    folder.unwrap_or("".as_ref())
}

/// Reads `PATH` and `LABEL=PATH`. Paths that end alike are labelled in full.
pub fn inputs(arguments: &[String]) -> Result<Vec<Input>> {
    let is_path = |argument: &str| !argument.contains('=') || Path::new(argument).exists();
    let input = |argument: &String| {
        let mut splits = argument
            .match_indices('=')
            .map(|(at, _)| (&argument[..at], &argument[at + 1..]));
        let labelled = splits
            .clone()
            .find(|(_, path)| Path::new(path).exists())
            .or(splits.next());
        if let Some((label, path)) = labelled.filter(|_| !is_path(argument)) {
            return Input {
                label: if label.is_empty() { path } else { label }.to_owned(),
                path: path.into(),
            };
        }
        let name = last_name(argument.as_ref());
        let namesakes = arguments
            .iter()
            .filter(|other| is_path(other) && last_name(other.as_ref()) == name);
        Input {
            label: if namesakes.count() > 1 {
                argument.clone()
            } else {
                name
            },
            path: argument.into(),
        }
    };
    let mut inputs: Vec<_> = arguments.iter().map(input).collect();
    if inputs
        .iter()
        .filter(|input| input.path == Path::new("-"))
        .count()
        > 1
    {
        bail!(Usage("standard input can be only one side".to_owned()));
    }
    let mut uses = BTreeMap::new();
    for input in &mut inputs {
        let count = uses
            .entry(input.label.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if *count > 1 {
            input.label += &format!(" ({count})");
        }
    }
    Ok(inputs)
}

/// The folders in `folder`, unless they are a study's cases or launches, or pairs of hosts.
pub fn subfolders(folder: &Path) -> Result<Vec<Input>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        let label = last_name(&path);
        let mut below = WalkDir::new(&path).max_depth(2).into_iter().flatten();
        if below.any(|entry| entry.file_name() == LAUNCH_LOG) {
            return Ok(Vec::new());
        } else if path.is_dir() && !label.starts_with('.') {
            found.push(Input { label, path });
        }
    }
    let is_pair = |input: &&Input| pair_map::in_file_name(&input.label).is_some();
    if found.iter().filter(is_pair).count() >= pair_map::FEWEST_PAIRS {
        found.clear();
    }
    found.sort_by(|a, b| a.label.cmp(&b.label));
    Ok(found)
}

pub fn has_own_results(folder: &Path) -> Result<bool> {
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        // A file that cannot be read is reported when the folder is walked.
        if path.is_file() && read_path(&path, |_| Ok(())).is_ok_and(|found| found.rows) {
            return Ok(true);
        }
    }
    Ok(false)
}
