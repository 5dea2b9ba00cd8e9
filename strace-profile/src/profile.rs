//! A set of runs, and its rows.

use std::collections::BTreeSet;
use std::path::Path;

use crate::group::{self, Run};
use crate::load::{self, Error, Trace};
use crate::tally::{Clock, Count, Section};

/// The syscalls of one or more runs.
#[derive(Debug, Clone)]
pub struct Profile {
    pub(crate) runs: Vec<Run>,
    notes: Vec<String>,
}

/// One rank's calls of one syscall, in one phase at one message size: a line of the CSV report.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Counts the launches from 1, in the order they started.
    pub run: u32,
    /// `None` for a plain strace file whose name gives no rank.
    pub rank: Option<u32>,
    /// `init`, `setup`, `warmup`, `timed`, `finalize`, or `all` for a program without marks.
    pub phase: &'static str,
    /// The message size in bytes.
    pub size: Option<u64>,
    pub syscall: String,
    pub calls: u64,
    pub errors: u64,
    /// `None` if the trace has no durations.
    pub seconds: Option<f64>,
    /// What `seconds` measures.
    pub clock: Option<Clock>,
    /// This rank's iterations in this phase at this size, over all its stretches.
    pub iterations: Option<u64>,
}

impl Row {
    pub(crate) fn new(
        run: u32,
        trace: &Trace,
        section: &Section,
        syscall: &str,
        count: &Count,
    ) -> Self {
        Self {
            run,
            rank: trace.rank,
            phase: section.phase.name(),
            size: section.size,
            syscall: syscall.to_owned(),
            calls: count.calls,
            errors: count.errors,
            seconds: trace.tally.clock.map(|_| count.seconds()),
            clock: trace.tally.clock,
            iterations: section.iterations,
        }
    }
}

impl Profile {
    /// Reads files and folders of saved profiles, strace's lines or its `-c` tables.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self, Error> {
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let mut notes = Vec::new();
        let traces = load::load(&paths, &mut notes)?;
        let runs = group::into_runs(traces, &mut notes);
        let mut profile = Self { runs, notes };
        profile.note_gaps();
        Ok(profile)
    }

    /// In order of run, rank, phase, size and syscall.
    pub fn rows(&self) -> Vec<Row> {
        self.rows_with_counts().map(|(row, _)| row).collect()
    }

    /// The iterations of a phase at a size, summed over ranks and runs, including ranks that made
    /// no syscall there and so have no row. `None` unless every rank's are known.
    pub fn iterations(&self, phase: &str, size: Option<u64>) -> Option<u64> {
        (self.traces().flat_map(|(_, trace)| &trace.tally.sections))
            .filter(|section| section.phase.name() == phase && section.size == size)
            .try_fold(0, |sum: u64, section| sum.checked_add(section.iterations?))
            .filter(|&sum| sum > 0)
    }

    /// What to tell a reader before the counts: missing ranks, cut files, lines passed over.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Every trace, with the number of its run.
    pub(crate) fn traces(&self) -> impl Iterator<Item = (u32, &Trace)> {
        (1..)
            .zip(&self.runs)
            .flat_map(|(number, run)| run.traces.iter().map(move |trace| (number, trace)))
    }

    pub(crate) fn rows_with_counts(&self) -> impl Iterator<Item = (Row, &Count)> {
        self.traces().flat_map(|(run, trace)| {
            trace.tally.sections.iter().flat_map(move |section| {
                (section.syscalls.iter())
                    .map(move |(name, count)| (Row::new(run, trace, section, name, count), count))
            })
        })
    }

    /// The `--filter` of each trace, without repeats.
    pub(crate) fn filters(&self) -> BTreeSet<Option<&str>> {
        (self.traces())
            .map(|(_, trace)| trace.begin.as_ref()?.filter.as_deref())
            .collect()
    }

    fn note_gaps(&mut self) {
        let mut notes = Vec::new();
        for (number, run) in (1..).zip(&self.runs) {
            let found = run.traces.len();
            let ranks = run
                .traces
                .iter()
                .find_map(|trace| trace.begin.as_ref()?.ranks);
            if let Some(ranks) = ranks.filter(|&ranks| ranks as usize > found) {
                notes.push(format!(
                    "run {number} has profiles of only {found} of its {ranks} ranks; the others may lie on other nodes"
                ));
            }
        }
        for (_, trace) in self.traces() {
            let path = trace.path.display();
            let ending = match &trace.end {
                None if trace.begin.is_some() => Some(
                    "incomplete: the rank was killed, is still running or ran out of disk"
                        .to_owned(),
                ),
                None => None,
                Some(end) => (end
                    .signal
                    .map(|signal| format!("the program was ended by signal {signal}")))
                .or(end
                    .exit_code
                    .filter(|&code| code != 0)
                    .map(|code| format!("the program exited with status {code}"))),
            };
            notes.extend(
                ending
                    .iter()
                    .chain(&trace.tally.notes)
                    .map(|note| format!("{path}: {note}")),
            );
        }
        if self.filters().len() > 1 {
            notes.push("these traces were taken with different filters, so merged counts mix unlike things".to_owned());
        }
        self.notes.extend(notes);
    }
}
