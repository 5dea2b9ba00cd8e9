//! A timeline in the trace-event JSON that Perfetto opens: a process for each rank of each run,
//! a track for each thread and one for the phases. It streams, by reading the traces again.

use std::io::{self, Write};

use anyhow::{Result, bail};
use osu_model::phase::Mark;
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::load::{self, Trace};
use crate::profile::Profile;
use crate::tally::Stage;
use crate::trace::Event;

pub fn check(profile: &Profile) -> Result<()> {
    for (_, trace) in profile.traces() {
        let path = trace.path.display();
        if trace.first_time.is_none() {
            bail!(
                "{path}: a timeline needs a timestamp for each call: trace without --summary, or with strace -ttt -T"
            );
        }
        if !trace.path.is_file() {
            bail!("{path}: a timeline reads its input twice, so save it to a file first");
        }
    }
    Ok(())
}

pub fn write(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    let mut writer = Writer {
        out,
        separator: "\n",
        process: 0,
        origin: 0,
        tracks: FxHashMap::default(),
        last_track: 0,
    };
    for (number, run) in (1..).zip(&profile.runs) {
        // Every run starts at zero, so that repeats lie one above another.
        writer.origin = run
            .traces
            .iter()
            .filter_map(|trace| trace.first_time)
            .min()
            .unwrap_or(0);
        for trace in &run.traces {
            writer.rank(number, trace)?;
        }
    }
    writeln!(out, "\n]}}")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lane {
    Phases(u32),
    Calls(u32),
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    separator: &'static str,
    /// Real PIDs repeat between nodes and containers, so processes and tracks are numbered afresh.
    process: u32,
    last_track: u32,
    origin: u64,
    /// Each lane's number, and the end of its last slice.
    tracks: FxHashMap<Lane, (u32, u64)>,
}

impl Writer<'_> {
    fn rank(&mut self, run: u32, trace: &Trace) -> io::Result<()> {
        self.last_track += 1;
        self.process = self.last_track;
        let name = match (trace.rank, &trace.begin) {
            (Some(rank), Some(begin)) => format!("run {run} rank {rank} on {}", begin.host),
            (Some(rank), None) => format!("run {run} rank {rank}"),
            (None, _) => format!("run {run} {}", trace.path.display()),
        };
        self.label("process_name", self.process, &name)?;
        let chosen = |phase: Stage, size| {
            (trace.tally.sections.iter())
                .any(|part| part.phase == Stage::All || (part.phase, part.size) == (phase, size))
        };
        for file in trace.files() {
            self.tracks.clear();
            let mut marks = FxHashMap::<u32, (u64, Mark)>::default();
            let (mut result, mut latest) = (Ok(()), 0);
            let mut observe = |event: Event<'_>| match event {
                Event::Call {
                    thread,
                    start: Some(start),
                    nanoseconds,
                    phase,
                    size,
                    name,
                    errno,
                    path,
                } => {
                    latest = start.saturating_add(nanoseconds.unwrap_or(0)).max(latest);
                    if !chosen(phase, size) {
                        return Ok(());
                    }
                    let details = match (errno, path) {
                        (None, None) => "{}".to_owned(),
                        _ => json!({"errno": errno, "path": path}).to_string(),
                    };
                    self.slice(
                        Lane::Calls(thread),
                        name,
                        start,
                        nanoseconds.unwrap_or(0),
                        &details,
                    )
                }
                Event::Mark {
                    thread,
                    start: Some(start),
                    mark,
                } => {
                    latest = latest.max(start);
                    let init = (
                        trace.first_time.unwrap_or(start),
                        Mark::new(osu_model::phase::Phase::Init, None, None),
                    );
                    self.phase(
                        thread,
                        marks.insert(thread, (start, mark)).unwrap_or(init),
                        start,
                    )
                }
                _ => Ok(()),
            };
            load::read(file, &mut |part, event| {
                if part == trace.part && result.is_ok() {
                    result = observe(event);
                }
            })
            .map_err(io::Error::other)?;
            result?;
            for (thread, last) in marks {
                self.phase(thread, last, latest)?;
            }
        }
        Ok(())
    }

    fn phase(&mut self, thread: u32, (start, mark): (u64, Mark), end: u64) -> io::Result<()> {
        let size = mark
            .size
            .map(|size| format!(" {size} B"))
            .unwrap_or_default();
        let details = json!({"size": mark.size, "iterations": mark.iterations}).to_string();
        let name = format!("{}{size}", mark.phase.name());
        self.slice(
            Lane::Phases(thread),
            &name,
            start,
            end.saturating_sub(start),
            &details,
        )
    }

    /// `name` needs no escaping: it is a syscall's or a phase's.
    fn slice(
        &mut self,
        lane: Lane,
        name: &str,
        start: u64,
        length: u64,
        details: &str,
    ) -> io::Result<()> {
        let (track, busy_until) = match self.tracks.get(&lane) {
            Some(&track) => track,
            None => {
                self.last_track += 1;
                let label = match lane {
                    Lane::Phases(_) => "phases".to_owned(),
                    Lane::Calls(0) => "syscalls".to_owned(),
                    Lane::Calls(thread) => format!("thread {thread}"),
                };
                self.label("thread_name", self.last_track, &label)?;
                (self.last_track, 0)
            }
        };
        // Perfetto drops slices that overlap, as those with the whole seconds of `-t` would.
        let start = start.saturating_sub(self.origin).max(busy_until);
        self.tracks
            .insert(lane, (track, start.saturating_add(length)));
        let (process, start, length) = (self.process, start as f64 / 1e3, length as f64 / 1e3);
        write!(
            self.out,
            ",\n{{\"ph\":\"X\",\"pid\":{process},\"tid\":{track},\"ts\":{start},\"dur\":{length},\"name\":\"{name}\",\"args\":{details}}}"
        )
    }

    fn label(&mut self, kind: &str, track: u32, name: &str) -> io::Result<()> {
        let event = json!({"ph": "M", "pid": self.process, "tid": track, "name": kind, "args": {"name": name}});
        write!(
            self.out,
            "{}{event}",
            std::mem::replace(&mut self.separator, ",\n")
        )
    }
}
