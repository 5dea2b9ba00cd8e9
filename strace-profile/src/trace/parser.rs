//! Joins lines into calls, and counts them as strace's own summary does: when they return.

use memchr::memmem;
use osu_model::phase::Mark;
use rustc_hash::FxHashMap;

use super::counter::{Counter, MAX_FAILED_PATHS, Role, Syscall};
use super::line::{self, Ending, Leader, Outcome, Stamp};
use super::lines;
use super::phases::{MAX_THREADS, Phases, Place};
use super::table::Tables;
use crate::tally::{Clock, Count, Section, Stage, Tally};

const DAY: u64 = 86_400 * 1_000_000_000;

/// What a timeline is drawn from. Times are in nanoseconds.
pub enum Event<'a> {
    Call {
        thread: u32,
        start: Option<u64>,
        nanoseconds: Option<u64>,
        phase: Stage,
        size: Option<u64>,
        name: &'a str,
        errno: Option<&'a str>,
        path: Option<&'a str>,
    },
    Mark {
        thread: u32,
        start: Option<u64>,
        mark: Mark,
    },
}

/// A call that has begun. It belongs to the phase in which it began.
struct Entry {
    syscall: Syscall,
    thread: u32,
    start: Option<u64>,
    place: usize,
    path: Option<String>,
    is_mark: bool,
}

#[derive(Default)]
pub struct Parser {
    counter: Counter,
    phases: Phases,
    tables: Tables,
    unfinished: FxHashMap<u32, Entry>,
    /// The call whose line the program's own output broke.
    broken: Option<Entry>,
    /// Syscalls that were traced only for the wrapper's own needs.
    hidden: Vec<String>,
    first_time: Option<u64>,
    now: u64,
    calls: u64,
    calls_with_duration: u64,
    unnamed_calls: u64,
    calls_without_result: u64,
    other_lines: u64,
}

impl Parser {
    pub fn hiding(hidden: Vec<String>) -> Self {
        Self {
            hidden,
            ..Self::default()
        }
    }

    pub fn first_time(&self) -> Option<u64> {
        self.first_time
    }

    pub fn line(&mut self, line: &[u8], observe: &mut impl FnMut(Event<'_>)) {
        let line = lines::plain(line);
        let line = line.trim_ascii_end();
        if line.is_empty() || self.traced(line, observe) || self.tables.take(line) {
            return;
        }
        if !self.mixed(line, observe) && !is_commentary(line) {
            self.other_lines += 1;
        }
    }

    /// Takes a line that begins as strace's lines do.
    fn traced(&mut self, line: &[u8], observe: &mut impl FnMut(Event<'_>)) -> bool {
        let (leader, text) = line::leader(line);
        if let Some((name, arguments)) = line::call(text) {
            let ending = line::ending(arguments);
            let surely_traced = || match ending {
                Some(Ending::Returned(end)) => end.errno.is_some() || end.nanoseconds.is_some(),
                other => other == Some(Ending::Unfinished),
            };
            let Some(syscall) = self.counter.syscall(name, surely_traced) else {
                return false;
            };
            let entry = self.begin(leader, syscall, arguments, observe);
            self.end(entry, ending, observe);
        } else if let Some((name, rest)) = line::resumption(text) {
            let Some(syscall) = self.counter.syscall(name, || true) else {
                return false;
            };
            let entry = self.resume(leader, syscall, observe);
            self.end(entry, line::ending(rest), observe);
        } else if text.starts_with(b"+++ ") {
            if !text.starts_with(b"+++ superseded") {
                self.unfinished.remove(&leader.thread);
                self.phases.exited(leader.thread);
            }
            self.time(leader);
        } else if text.starts_with(b"--- SIG") || text.starts_with(b"--- stopped") {
            self.time(leader);
        } else {
            return false;
        }
        true
    }

    /// Takes the end of a broken line, or a line that the program's output runs into.
    fn mixed(&mut self, line: &[u8], observe: &mut impl FnMut(Event<'_>)) -> bool {
        let ending = line::ending(line);
        let closes = match ending {
            Some(Ending::Returned(end)) => {
                let count = |byte| memchr::memchr_iter(byte, end.before).count();
                count(b')') > count(b'(')
            }
            other => other.is_some(),
        };
        if closes && let Some(entry) = self.broken.take() {
            self.end(entry, ending, observe);
            return true;
        }
        let marker = memmem::find(line, b"[pid ").or_else(|| memmem::find(line, b"<... "));
        if marker.is_some_and(|at| self.traced(&line[at..], observe)) {
            return true;
        }
        let starts_word =
            |&at: &usize| !line::is_name_byte(&line[at - 1]) && line::is_name_byte(&line[at]);
        ending.is_some()
            && (1..line.len().min(256))
                .filter(starts_word)
                .any(|at| self.traced(&line[at..], observe))
    }

    fn time(&mut self, leader: Leader) -> Option<u64> {
        self.now = match leader.stamp? {
            Stamp::Unix(time) => time,
            Stamp::SinceLast(gap) => self.now.saturating_add(gap),
            Stamp::OfDay(time) => {
                let today = (self.now - self.now % DAY).saturating_add(time);
                let past_midnight = self.now.saturating_sub(today) > DAY / 2;
                today.saturating_add(if past_midnight { DAY } else { 0 })
            }
        };
        self.first_time.get_or_insert(self.now);
        Some(self.now)
    }

    fn begin(
        &mut self,
        leader: Leader,
        syscall: Syscall,
        arguments: &[u8],
        observe: &mut impl FnMut(Event<'_>),
    ) -> Entry {
        let (thread, start) = (leader.thread, self.time(leader));
        let path = match syscall.role {
            Role::Opens | Role::MayMark => line::first_string(arguments),
            _ => None,
        };
        let marking_path = path.as_deref().filter(|_| syscall.role == Role::MayMark);
        let mark = marking_path.and_then(Mark::parse);
        if let Some(mark) = mark {
            self.phases.mark(thread, mark);
            observe(Event::Mark {
                thread,
                start,
                mark,
            });
        }
        Entry {
            syscall,
            thread,
            start,
            place: self.phases.current(thread),
            path,
            is_mark: mark.is_some(),
        }
    }

    fn resume(
        &mut self,
        leader: Leader,
        syscall: Syscall,
        observe: &mut impl FnMut(Event<'_>),
    ) -> Entry {
        let waits = |id: &u32| {
            self.unfinished
                .get(id)
                .is_some_and(|entry| entry.syscall == syscall)
        };
        // On standard error the PID column comes and goes with the number of threads.
        let thread = [leader.thread, 0].into_iter().find(waits).or_else(|| {
            let unlabelled = leader.thread == 0;
            unlabelled.then(|| self.unfinished.keys().copied().find(waits))?
        });
        match thread.and_then(|id| self.unfinished.remove(&id)) {
            Some(entry) => {
                self.time(leader);
                entry
            }
            // The file was cut after the call began.
            None => self.begin(leader, syscall, b"", observe),
        }
    }

    fn end(
        &mut self,
        entry: Entry,
        ending: Option<Ending<'_>>,
        observe: &mut impl FnMut(Event<'_>),
    ) {
        if self.broken.take().is_some() {
            self.calls_without_result += 1;
        }
        match ending {
            Some(Ending::Returned(outcome)) => self.returned(entry, outcome, observe),
            Some(Ending::Unfinished) if self.unfinished.len() < MAX_THREADS => {
                self.unfinished.insert(entry.thread, entry);
            }
            Some(_) => {}
            None => self.broken = Some(entry),
        }
    }

    fn returned(
        &mut self,
        entry: Entry,
        outcome: Outcome<'_>,
        observe: &mut impl FnMut(Event<'_>),
    ) {
        match (entry.syscall.role, line::integer(outcome.value)) {
            (Role::Unnamed, _) => return self.unnamed_calls += 1,
            (Role::Spawns, Some((child, _))) => self.phases.spawned(entry.thread, child as u32),
            _ => {}
        }
        self.calls += 1;
        self.calls_with_duration += u64::from(outcome.nanoseconds.is_some());
        let name = self.counter.name(entry.syscall);
        if entry.is_mark || self.hidden.iter().any(|hidden| hidden == name) {
            return;
        }
        let errno = outcome
            .errno
            .and_then(|name| std::str::from_utf8(name).ok());
        let Place { phase, size, .. } = self.phases.places()[entry.place];
        observe(Event::Call {
            phase,
            size,
            thread: entry.thread,
            start: entry.start,
            nanoseconds: outcome.nanoseconds,
            name,
            errno,
            path: entry.path.as_deref(),
        });
        let nanoseconds = outcome.nanoseconds.unwrap_or(0);
        self.counter
            .count(entry.place, entry.syscall, nanoseconds, errno);
        if let (Role::Opens, Some(path), Some(errno)) = (entry.syscall.role, entry.path, errno) {
            self.counter.failed_open(phase, path, errno);
        }
    }

    /// What the lines so far add up to. Call lines outrank a table, which has no phases.
    pub fn tally(&self) -> Tally {
        let notes = self.notes();
        if self.calls == 0 && self.tables.seen > 0 {
            return Tally {
                clock: self.tables.have_seconds.then_some(Clock::Cpu),
                sections: vec![Section {
                    phase: Stage::All,
                    size: None,
                    pass: None,
                    iterations: None,
                    syscalls: self.tables.counts.clone(),
                }],
                notes,
                ..Tally::default()
            };
        }
        Tally {
            clock: (self.calls_with_duration > 0).then_some(Clock::Wall),
            failed_opens: self.counter.failed_opens(&self.phases),
            notes,
            ..Tally::of_sections(self.counter.sections(&self.phases))
        }
    }

    fn notes(&self) -> Vec<String> {
        let tables = &self.tables;
        let mut summary = Count::default();
        tables.counts.values().for_each(|count| summary.add(count));
        let (calls, summed) = (self.calls, summary.calls);
        let cut_calls = self.calls_without_result + u64::from(self.broken.is_some());
        let untimed = calls - self.calls_with_duration;
        let unlisted = self.counter.unlisted_failed_opens;
        #[rustfmt::skip]
        let notes = [
            (self.other_lines > 0, format!("lines passed over as not strace's: {}", self.other_lines)),
            (cut_calls > 0, format!("calls cut off before their result, and not counted: {cut_calls}")),
            (self.unnamed_calls > 0, format!("calls that this strace cannot name, left out as in its own summary: {}", self.unnamed_calls)),
            (untimed > calls / 100 && untimed < calls, format!("calls without a duration: {untimed} of {calls}")),
            (unlisted > 0, format!("failed opens beyond the first {MAX_FAILED_PATHS} paths, counted but not listed: {unlisted}")),
            (tables.whole < tables.seen, "a summary table is cut short or does not add up to its total".to_owned()),
            (calls == 0 && tables.seen > 1, format!("its {} summary tables were added together", tables.seen)),
            (calls > 0 && tables.whole > 0 && calls != summed, format!("its lines hold {calls} calls but strace's own summary has {summed}; the lines were used")),
        ];
        (notes.into_iter())
            .filter_map(|(applies, note)| applies.then_some(note))
            .collect()
    }
}

/// strace's messages, the stack frames of `-k` and the dumps of `-e read=`.
fn is_commentary(line: &[u8]) -> bool {
    let starts: [&[u8]; 6] = [
        b"strace: ",
        b"Process ",
        b" > ",
        b" | ",
        b" * ",
        b"System call usage",
    ];
    starts.iter().any(|start| line.starts_with(start)) || line.ends_with(b" bit mode. ]")
}
