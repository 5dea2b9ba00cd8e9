//! What one rank's trace adds up to. A summary-only profile stores this as JSON.

use std::collections::BTreeMap;

use osu_model::phase::Phase;
use serde::{Deserialize, Serialize};

/// What a time in seconds measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Clock {
    /// Time from a call's entry to its return, waiting included (`strace -T`).
    Wall,
    /// System CPU time (`strace -c`). A table made with `-w` holds wall time but looks the same.
    Cpu,
}

impl Clock {
    /// `wall` or `cpu`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wall => "wall",
            Self::Cpu => "cpu",
        }
    }
}

/// A benchmark's phase, or `All` for a program without marks.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Init,
    Setup,
    Warmup,
    Timed,
    Finalize,
    All,
}

impl Stage {
    /// Whether the phase is a loop over iterations.
    pub fn iterates(self) -> bool {
        matches!(self, Self::Warmup | Self::Timed)
    }

    pub fn name(self) -> &'static str {
        Phase::ALL
            .into_iter()
            .find(|&phase| Self::from(phase) == self)
            .map_or("all", Phase::name)
    }
}

impl From<Phase> for Stage {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Init => Self::Init,
            Phase::Setup => Self::Setup,
            Phase::Warmup => Self::Warmup,
            Phase::Timed => Self::Timed,
            Phase::Finalize => Self::Finalize,
        }
    }
}

/// The calls of one syscall.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub calls: u64,
    pub errors: u64,
    pub nanoseconds: u64,
    /// Empty for a `-c` table, which does not name its errors.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub errnos: BTreeMap<String, u64>,
}

impl Count {
    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.errors = self.errors.saturating_add(other.errors);
        self.nanoseconds = self.nanoseconds.saturating_add(other.nanoseconds);
        for (errno, &errors) in &other.errnos {
            let sum = self.errnos.entry(errno.clone()).or_default();
            *sum = sum.saturating_add(errors);
        }
    }

    pub fn seconds(&self) -> f64 {
        self.nanoseconds as f64 / 1e9
    }
}

/// Counts by syscall name.
pub type Counts = BTreeMap<String, Count>;

pub fn add_counts(sum: &mut Counts, counts: &Counts) {
    for (name, count) in counts {
        sum.entry(name.clone()).or_default().add(count);
    }
}

/// Every stretch of one phase at one message size. It exists even if it made no call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    pub phase: Stage,
    pub size: Option<u64>,
    /// Only in [`Tally::by_pass`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<u32>,
    /// Unknown if a stretch did not state them, or was cut short.
    pub iterations: Option<u64>,
    pub syscalls: Counts,
}

/// How often opening a path failed in one way.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FailedOpen {
    pub phase: Stage,
    pub path: String,
    pub errno: String,
    pub calls: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// `None` if the trace has no durations.
    pub clock: Option<Clock>,
    pub sections: Vec<Section>,
    /// The same calls with the passes kept apart, if the program marked any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_pass: Vec<Section>,
    pub failed_opens: Vec<FailedOpen>,
    /// What a reader should know before trusting the counts.
    pub notes: Vec<String>,
}

impl Tally {
    pub fn has_calls(&self) -> bool {
        self.sections.iter().any(|part| !part.syscalls.is_empty())
    }

    pub fn of_sections(apart: Vec<Section>) -> Self {
        let mut tally = Self::default();
        if apart.iter().any(|part| part.pass.is_some()) {
            let together = apart.iter().cloned();
            let together = together.map(|part| Section { pass: None, ..part });
            add_sections(&mut tally.sections, together);
            tally.by_pass = apart;
        } else {
            tally.sections = apart;
        }
        tally
    }

    pub fn passes_apart(&self) -> &[Section] {
        match self.by_pass.is_empty() {
            true => &self.sections,
            false => &self.by_pass,
        }
    }

    /// Adds another thread's or process's share of the same rank.
    pub fn absorb(&mut self, other: Self) {
        self.clock = self.clock.or(other.clock);
        if !(self.by_pass.is_empty() && other.by_pass.is_empty()) {
            self.by_pass = self.passes_apart().to_vec();
            add_sections(&mut self.by_pass, other.passes_apart().iter().cloned());
        }
        add_sections(&mut self.sections, other.sections);
        self.failed_opens.extend(other.failed_opens);
        self.notes.extend(other.notes);
    }
}

fn add_sections(sections: &mut Vec<Section>, more: impl IntoIterator<Item = Section>) {
    let place = |part: &Section| (part.phase, part.size, part.pass);
    for part in more {
        match sections.iter_mut().find(|own| place(own) == place(&part)) {
            Some(own) => {
                add_counts(&mut own.syscalls, &part.syscalls);
                let both = own.iterations.zip(part.iterations);
                own.iterations = both.map(|(a, b)| a.saturating_add(b));
            }
            None => sections.push(part),
        }
    }
}
