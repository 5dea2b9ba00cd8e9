//! One attempt at a launch: start it, bound its time, and check what it printed.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use osu_model::completeness;
use osu_model::peer::Tool;
use osu_model::record::Line;

use super::command::{self, search_path};
use super::file::StudyFile;
use super::group::Group;
use super::plan::Case;
use super::store;
use crate::data::NO_RESULTS;
use crate::read::{LaunchLine, read_path};
use crate::study_folder::LAUNCH_LOG;
use crate::words;

const ERROR_LOG: &str = "stderr.log";
/// Rare enough not to disturb a rank on this machine.
pub const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub enum Outcome {
    Finished,
    Failed(String),
    Interrupted,
}

/// Waits until the child ends, the time is up or `stop` says so.
fn wait(
    child: &mut Child,
    seconds: f64,
    mut stop: impl FnMut() -> bool,
) -> Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || stop() || start.elapsed().as_secs_f64() >= seconds {
            return Ok(status);
        }
        thread::sleep(POLL_INTERVAL.min(start.elapsed() / 4 + Duration::from_millis(1)));
    }
}

pub struct Attempt<'a> {
    pub file: &'a StudyFile,
    pub case: &'a Case<'a>,
    pub repetition: u32,
    /// Where the command starts.
    pub folder: &'a Path,
    pub out: &'a Path,
}

impl Attempt<'_> {
    /// `signal` turns non-zero when the user asks to stop.
    pub fn run(&self, signal: &AtomicUsize) -> Result<Outcome> {
        let interrupted = || signal.load(Ordering::Relaxed) != 0;
        let mut command = self.prepare()?;
        let mut group = Group::around(&mut command, self.out, self.file.grace)?;
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                return Ok(Outcome::Failed(format!(
                    "cannot start {}: {error}",
                    command.get_program().display()
                )));
            }
        };
        let mut complete_since = None;
        let mut lingers = false;
        let status = wait(&mut child, self.file.timeout, || {
            if let Some(linger) = self.file.linger {
                complete_since =
                    complete_since.or_else(|| self.record_is_complete().then(Instant::now));
                lingers =
                    complete_since.is_some_and(|since| since.elapsed().as_secs_f64() >= linger);
            }
            lingers || interrupted()
        })?;
        if status.is_none() {
            group.ask_to_end()?;
            if wait(&mut child, self.file.grace, || false)?.is_none() {
                child.kill()?;
                child.wait()?;
            }
        }
        let fault = match status {
            Some(status) if !status.success() => {
                // nccl-tests and IMB give their reasons on standard output.
                let is_peer = self.case.job.tool != Tool::Omb;
                let reason = is_peer.then(|| self.fault_in_log()).flatten();
                let reason = reason.map_or_else(String::new, |reason| format!(": {reason}"));
                Some(format!("the command ended with {status}{reason}"))
            }
            None if interrupted() => return Ok(Outcome::Interrupted),
            None if !lingers => Some(format!("timed out after {} s", self.file.timeout)),
            _ => self.fault_in_log(),
        };
        Ok(fault.map_or(Outcome::Finished, |fault| {
            Outcome::Failed(fault + &self.last_words())
        }))
    }

    fn prepare(&self) -> Result<Command> {
        let (case, out, repetition) = (
            self.case,
            self.out.to_string_lossy(),
            self.repetition.to_string(),
        );
        let opening = LaunchLine {
            format_version: LaunchLine::FORMAT_VERSION,
            benchmark: case.job.benchmark.clone(),
            ranks: case.ranks,
            options: case.options.map(str::to_owned),
            traced: case.environment.strace,
            command: case.command_line("{out}", "{repetition}")?,
        };
        fs::create_dir(self.out)?;
        let mut log = File::create(self.out.join(LAUNCH_LOG))?;
        store::claim(&log);
        writeln!(log, "{}", serde_json::to_string(&opening)?)?;

        let words = case.command(&out, &repetition, &command::variables(case.environment)?)?;
        let (program, arguments) = words.split_first().context("the command is empty")?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.folder)
            .envs(&case.environment.variables);
        command.env("PATH", env::join_paths(search_path(case.environment))?);
        command
            .stdin(Stdio::null())
            .stdout(log)
            .stderr(File::create(self.out.join(ERROR_LOG))?);
        Ok(command)
    }

    /// A launcher can exit with 0 although the run is of no use.
    fn fault_in_log(&self) -> Option<String> {
        let mut fault = None;
        let found = read_path(&self.out.join(LAUNCH_LOG), |log| {
            let mut failures = log
                .tables
                .iter()
                .filter_map(|table| table.failure.as_ref())
                .chain(&log.failures);
            let mut shapes = log.tables.iter().map(|table| &table.shape);
            let other = shapes.find(|shape| {
                !self.case.job.is_met_by(&shape.benchmark)
                    || shape.ranks.is_some_and(|ranks| ranks != self.case.ranks)
            });
            let other = other.map(|shape| {
                format!(
                    "it ran {} on {}",
                    shape.benchmark,
                    words::count(shape.ranks.unwrap_or(0), "rank")
                )
            });
            fault = fault.take().or(failures.next().cloned()).or(other);
            Ok(())
        });
        match found {
            Ok(found) => {
                fault.or_else(|| (!found.rows).then(|| format!("it printed {NO_RESULTS}")))
            }
            Err(error) => Some(format!("{error:#}")),
        }
    }

    /// The last 64 KiB of one of the launch's logs.
    fn tail(&self, name: &str) -> String {
        let mut tail = Vec::new();
        if let Ok(mut log) = File::open(self.out.join(name)) {
            // A shorter file is read from its start, and an unreadable one has nothing to add.
            let _ = log.seek(SeekFrom::End(-(1 << 16)));
            let _ = log.read_to_end(&mut tail);
        }
        String::from_utf8_lossy(&tail).into_owned()
    }

    /// By its closing line alone. Its rows are counted once the launch has ended.
    fn record_is_complete(&self) -> bool {
        let closes = |line| matches!(Line::from_json(line), Ok(Line::End(end)) if completeness::check(Some(&end), end.rows).is_ok());
        self.tail(LAUNCH_LOG)
            .lines()
            .next_back()
            .is_some_and(closes)
    }

    /// The line of standard error that most likely names the cause.
    fn last_words(&self) -> String {
        let tail = self.tail(ERROR_LOG);
        let lines = || {
            tail.lines()
                .map(str::trim)
                .filter(|line| line.contains(char::is_alphabetic) && !line.starts_with("# warning"))
        };
        let telling = lines()
            .find(|line| line.contains("error:"))
            .or_else(|| lines().find(|line| line.starts_with("osu-lab: ")))
            .or_else(|| lines().next());
        telling
            .map(|line| format!(": {}", words::shorten(line, 240)))
            .unwrap_or_default()
    }
}
