//! The layout of a study's folder, which `study` writes and the other commands read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::version::check_version;
use crate::words;

/// A folder with this file is one launch of a study, and nothing else in it is a result.
pub const LAUNCH_LOG: &str = "launch.log";
pub const FORMAT_VERSION: u32 = 1;
pub const MANIFEST: &str = "study.json";
pub const FINISHED: &str = "runs";
pub const FAILED: &str = "failed";
pub const RUNNING: &str = "running";
pub const REASON: &str = "reason.txt";
/// The reason of an attempt that was stopped through no fault of its own.
pub const INTERRUPTED: &str = "interrupted";

/// What a report needs to know about the study that filled a folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub title: Option<String>,
    pub repetitions: u32,
    pub seed: u64,
    pub tolerance: f64,
    pub environments: Vec<String>,
    pub options: Vec<String>,
    /// By the folder of each case.
    pub commands: BTreeMap<String, String>,
    /// What the folder of failed attempts holds.
    #[serde(skip)]
    pub failures: Vec<String>,
}

/// The folder of finished launches, if `folder` is a study's.
pub fn finished_launches(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(FINISHED)).filter(|runs| runs.is_dir() && folder.join(MANIFEST).is_file())
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        if finished_launches(folder).is_none() {
            return Ok(None);
        }
        let path = folder.join(MANIFEST);
        let read = || {
            let json: serde_json::Value = serde_json::from_slice(&fs::read(&path)?)?;
            check_version(
                "study",
                json["format_version"].as_u64().unwrap_or(0).try_into()?,
                FORMAT_VERSION,
            )?;
            anyhow::Ok(Some(Self {
                failures: failed_attempts(folder),
                ..serde_json::from_value(json)?
            }))
        };
        read().with_context(|| path.display().to_string())
    }

    pub fn environment_folders(&self, study: &Path) -> impl Iterator<Item = (String, PathBuf)> {
        self.environments
            .iter()
            .map(|name| (name.clone(), study.join(FINISHED).join(folder_name(name))))
    }
}

/// One sentence for each reason why attempts did not count.
fn failed_attempts(study: &Path) -> Vec<String> {
    let mut attempts: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for folder in fs::read_dir(study.join(FAILED))
        .into_iter()
        .flatten()
        .flatten()
    {
        if let Some(reason) = fs::read_to_string(folder.path().join(REASON))
            .ok()
            .filter(|reason| reason != INTERRUPTED)
        {
            attempts
                .entry(reason)
                .or_default()
                .insert(format!("{FAILED}/{}", folder.file_name().display()));
        }
    }
    let sentence = |(reason, folders): (String, BTreeSet<_>)| {
        format!(
            "{} failed and left out: {reason} ({})",
            words::count(folders.len(), "attempt"),
            words::some_of(folders, 2)
        )
    };
    attempts.into_iter().map(sentence).collect()
}

/// A name as a folder's name: safe in any path, and the same on file systems that ignore case.
pub fn folder_name(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

/// The folder of a case's launches, such as `tcp/latency-n2-zeroed`.
pub fn case_name(environment: &str, benchmark: &str, ranks: u32, options: Option<&str>) -> String {
    let options = options.map_or_else(String::new, |name| format!("-{}", folder_name(name)));
    format!("{}/{benchmark}-n{ranks}{options}", folder_name(environment))
}

/// The rank count and option set that [`case_name`] put in the path of a launch's log.
pub fn case_of_log(path: &str) -> Option<(u32, Option<&str>)> {
    let case = path.strip_suffix(LAUNCH_LOG)?.rsplit('/').nth(2)?;
    let mut parts = case.splitn(3, '-').skip(1);
    Some((parts.next()?.strip_prefix('n')?.parse().ok()?, parts.next()))
}
