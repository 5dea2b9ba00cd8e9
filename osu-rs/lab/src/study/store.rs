//! A study's folder. A launch counts once it has been renamed into `runs/`, so a study that is
//! killed at any moment resumes without losing a finished launch or counting one twice.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::file::StudyFile;
use super::plan::{Case, Plan};
use crate::study_folder::{
    FAILED, FINISHED, FORMAT_VERSION, LAUNCH_LOG, MANIFEST, Manifest, REASON, RUNNING,
};

const LOCK: &str = ".lock";

pub fn launch_folder(study: &Path, case: &Case<'_>, repetition: u32) -> PathBuf {
    study
        .join(FINISHED)
        .join(case.name())
        .join(format!("{repetition:03}"))
}

/// The folder that `{out}` stands for.
pub fn running_folder(study: &Path, case: &Case<'_>, repetition: u32) -> PathBuf {
    study
        .join(RUNNING)
        .join(format!("{}-{repetition:03}", case.name().replace('/', "-")))
}

/// Locks `file` unless another process has. File systems without locks, as some parallel ones
/// are, count as free.
pub fn claim(file: &File) -> bool {
    !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

pub struct Store {
    pub folder: PathBuf,
    _lock: File,
}

impl Store {
    pub fn open(folder: PathBuf, file: &StudyFile, plan: &Plan<'_>) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        let is_ours = folder.join(LOCK).exists()
            || folder.join(MANIFEST).exists()
            || fs::read_dir(&folder)?.next().is_none();
        ensure!(
            is_ours,
            "it holds other files; name a new folder with --out"
        );
        let lock = File::create(folder.join(LOCK))?;
        ensure!(claim(&lock), "another osu-lab is running this study");

        let mut commands = Manifest::read(&folder)?
            .map(|earlier| earlier.commands)
            .unwrap_or_default();
        for case in &plan.cases {
            let command = case.command_line("{out}", "{repetition}")?;
            let has_results = fs::read_dir(folder.join(FINISHED).join(case.name()))
                .is_ok_and(|mut launches| launches.next().is_some());
            if let Some(earlier) = commands
                .insert(case.name(), command.clone())
                .filter(|earlier| has_results && *earlier != command)
            {
                bail!(
                    "{FINISHED}/{} was measured with another command; name a new folder with --out\n  then: {earlier}\n  now:  {command}",
                    case.name()
                );
            }
        }
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            title: file.title.clone(),
            repetitions: file.repetitions,
            seed: file.seed,
            tolerance: file.tolerance,
            environments: file
                .environments
                .iter()
                .map(|environment| environment.name.clone())
                .collect(),
            options: file.options.iter().map(|set| set.name.clone()).collect(),
            commands,
            failures: Vec::new(),
        };
        [FINISHED, RUNNING]
            .iter()
            .try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
        let draft = folder.join(format!(".{MANIFEST}"));
        let mut out = File::create(&draft)?;
        writeln!(out, "{}", serde_json::to_string_pretty(&manifest)?)?;
        out.sync_all()?;
        fs::rename(draft, folder.join(MANIFEST))?;
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    /// The launches that were under way when an earlier process died, and whether each still is.
    pub fn leftovers(&self) -> Result<Vec<(PathBuf, bool)>> {
        let leftover = |entry: std::io::Result<fs::DirEntry>| {
            let folder = entry?.path();
            // A launcher holds the lock for as long as the log is its standard output.
            let alive = File::options()
                .append(true)
                .open(folder.join(LAUNCH_LOG))
                .is_ok_and(|log| !claim(&log));
            Ok((folder, alive))
        };
        fs::read_dir(self.folder.join(RUNNING))?
            .filter(|entry| entry.as_ref().map_or(true, |entry| entry.path().is_dir()))
            .map(leftover)
            .collect()
    }

    pub fn commit(&self, running: &Path, case: &Case<'_>, repetition: u32) -> Result<()> {
        File::open(running.join(LAUNCH_LOG))?.sync_all()?;
        fs::create_dir_all(self.folder.join(FINISHED).join(case.name()))?;
        Ok(fs::rename(
            running,
            launch_folder(&self.folder, case, repetition),
        )?)
    }

    /// Keeps an attempt's logs where they do not count, and gives that place.
    pub fn set_aside(&self, running: &Path, reason: &str) -> Result<PathBuf> {
        fs::write(running.join(REASON), reason)?;
        fs::create_dir_all(self.folder.join(FAILED))?;
        let name = running.file_name().unwrap_or_default().to_string_lossy();
        let mut places =
            (1_u32..).map(|attempt| self.folder.join(FAILED).join(format!("{name}.{attempt}")));
        let place = places
            .find(|place| !place.exists())
            .context("too many attempts")?;
        fs::rename(running, &place)?;
        Ok(place)
    }
}
