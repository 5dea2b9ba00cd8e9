//! Adds up finished calls, without allocating for a call of a kind already seen.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::phases::Phases;
use crate::tally::{Count, Counts, FailedOpen, Section, Stage};

/// Limits that keep memory bounded whatever the input.
pub const MAX_FAILED_PATHS: usize = 4096;
const MAX_NAMES: usize = 4096;
const MAX_ERRNOS: usize = 256;

/// What the parser needs from a syscall besides its count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Opens,
    MayMark,
    Spawns,
    /// `syscall_0x1c3`: newer than the strace that saw it, whose summary leaves it out.
    Unnamed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Syscall {
    index: usize,
    pub role: Role,
}

#[derive(Default)]
pub struct Counter {
    names: Vec<String>,
    syscalls: FxHashMap<Box<[u8]>, Syscall>,
    /// By place, then by syscall.
    counts: Vec<Vec<Count>>,
    failed_opens: BTreeMap<(Stage, String, String), u64>,
    pub unlisted_failed_opens: u64,
}

fn is_linux_syscall(name: &str) -> bool {
    name.parse::<syscalls::x86_64::Sysno>().is_ok()
        || name.parse::<syscalls::aarch64::Sysno>().is_ok()
        || name.parse::<syscalls::powerpc64::Sysno>().is_ok()
        || name.parse::<syscalls::x86::Sysno>().is_ok()
        || name.parse::<syscalls::arm::Sysno>().is_ok()
        // What strace before 4.13 called pread64 and pwrite64.
        || matches!(name, "pread" | "pwrite")
}

impl Counter {
    /// A program may print `f(x) = 3` too, so a name that Linux is not known to have is taken only
    /// if `surely_traced` says that the rest of the line is strace's.
    pub fn syscall(
        &mut self,
        name: &[u8],
        surely_traced: impl FnOnce() -> bool,
    ) -> Option<Syscall> {
        if let Some(&syscall) = self.syscalls.get(name) {
            return Some(syscall);
        }
        let text = std::str::from_utf8(name).ok()?;
        let role = match text {
            "open" | "openat" | "openat2" | "creat" => Role::Opens,
            "access" | "faccessat" | "faccessat2" => Role::MayMark,
            "clone" | "clone3" | "fork" | "vfork" => Role::Spawns,
            _ if text.starts_with("syscall_") => Role::Unnamed,
            _ => Role::Plain,
        };
        let index = self.names.len();
        if !is_linux_syscall(text)
            && (index >= MAX_NAMES || !(role == Role::Unnamed || surely_traced()))
        {
            return None;
        }
        self.names.push(text.to_owned());
        self.syscalls.insert(name.into(), Syscall { index, role });
        Some(Syscall { index, role })
    }

    pub fn name(&self, syscall: Syscall) -> &str {
        &self.names[syscall.index]
    }

    pub fn count(&mut self, place: usize, syscall: Syscall, nanoseconds: u64, errno: Option<&str>) {
        if self.counts.len() <= place {
            self.counts.resize_with(place + 1, Vec::new);
        }
        let counts = &mut self.counts[place];
        if counts.len() <= syscall.index {
            counts.resize_with(syscall.index + 1, Count::default);
        }
        let count = &mut counts[syscall.index];
        count.calls += 1;
        count.nanoseconds = count.nanoseconds.saturating_add(nanoseconds);
        let Some(errno) = errno else { return };
        count.errors += 1;
        if let Some(errors) = count.errnos.get_mut(errno) {
            *errors += 1;
        } else {
            let name = if count.errnos.len() < MAX_ERRNOS {
                errno
            } else {
                "unknown"
            };
            *count.errnos.entry(name.to_owned()).or_default() += 1;
        }
    }

    pub fn failed_open(&mut self, phase: Stage, path: String, errno: &str) {
        let key = (phase, path, errno.to_owned());
        if let Some(calls) = self.failed_opens.get_mut(&key) {
            *calls += 1;
        } else if self.failed_opens.len() < MAX_FAILED_PATHS
            && key.1.len() <= libc::PATH_MAX as usize
        {
            self.failed_opens.insert(key, 1);
        } else {
            self.unlisted_failed_opens += 1;
        }
    }

    pub fn sections(&self, phases: &Phases) -> Vec<Section> {
        let syscalls = |place: usize| -> Counts {
            (self
                .names
                .iter()
                .zip(self.counts.get(place).into_iter().flatten()))
            .filter(|(_, count)| count.calls > 0)
            .map(|(name, count)| (name.clone(), count.clone()))
            .collect()
        };
        let mut sections: Vec<Section> = (phases.places().iter().enumerate())
            .map(|(index, place)| Section {
                phase: shown(place.phase, phases),
                size: place.size,
                pass: place.pass,
                iterations: phases.iterations(index),
                syscalls: syscalls(index),
            })
            .collect();
        sections.sort_by_key(|section| (section.phase, section.size));
        sections
    }

    pub fn failed_opens(&self, phases: &Phases) -> Vec<FailedOpen> {
        (self.failed_opens.iter())
            .map(|((phase, path, errno), &calls)| FailedOpen {
                phase: shown(*phase, phases),
                path: path.clone(),
                errno: errno.clone(),
                calls,
            })
            .collect()
    }
}

fn shown(phase: Stage, phases: &Phases) -> Stage {
    if phases.marks == 0 { Stage::All } else { phase }
}
