//! The report for people.

mod findings;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

use osu_model::words;

use super::merge::{self, Dimension, Key, Merged};
use super::output::{grid, or_blank, rate};
use crate::load::REPORT_TITLE;
use crate::message::printable;
use crate::profile::Profile;
use crate::tally::{Clock, Count, Stage};

const RULE: &str = "------ ----------- ----------- --------- --------- ----------------";

struct Table<'a> {
    out: &'a mut dyn Write,
    profile: &'a Profile,
    clock: Option<Clock>,
    top: usize,
}

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    by: &[Dimension],
    top: usize,
) -> io::Result<()> {
    let clock = merge::clock(profile.traces());
    writeln!(out, "{REPORT_TITLE}{}", describe(profile))?;
    let some_clock = profile
        .traces()
        .any(|(_, trace)| trace.tally.clock.is_some());
    let meaning = match clock {
        Some(Clock::Wall) => {
            "Seconds are wall time inside the calls, under the tracer and summed over threads."
        }
        Some(Clock::Cpu) => {
            "Seconds are system CPU time, so waiting looks free (wall time only if strace ran with -c -w)."
        }
        None if some_clock => {
            "No seconds: these traces mix wall time, CPU time or no time, which cannot be added."
        }
        None => "No seconds: the trace was taken without -T.",
    };
    writeln!(out, "{meaning}")?;
    let mut table = Table {
        out,
        profile,
        clock,
        top,
    };
    if !by.is_empty() {
        return table.breakdown("Syscalls", by, |_| true);
    }
    table.like_strace()?;
    table.phases()?;
    let in_loop = |key: &Key| key.phase.is_some_and(Stage::iterates);
    table.breakdown(
        "In the loops",
        &[Dimension::Phase, Dimension::Size],
        in_loop,
    )?;
    table.ranks()?;
    table.errors()?;
    table.failed_opens()?;
    table.unlike_ranks()
}

/// `osu-latency: 20 runs, 2 ranks`.
pub fn describe(profile: &Profile) -> String {
    let runs: BTreeSet<_> = profile.traces().map(|(run, _)| run).collect();
    let ranks: BTreeSet<_> = profile
        .traces()
        .filter_map(|(_, trace)| trace.rank)
        .collect();
    let programs: BTreeSet<_> = (profile.traces())
        .map(|(_, trace)| {
            trace
                .begin
                .as_ref()
                .map_or("strace output", |begin| &begin.program)
        })
        .collect();
    let mut text = format!(
        "{}: {}",
        Vec::from_iter(programs).join(", "),
        words::count(runs.len(), "run")
    );
    if !ranks.is_empty() {
        text += &format!(", {}", words::count(ranks.len(), "rank"));
    }
    for filter in profile.filters().into_iter().flatten() {
        text += &format!(", filter {filter}");
    }
    printable(&text).into_owned()
}

fn unless_zero(count: u64) -> String {
    or_blank((count > 0).then_some(count))
}

impl Table<'_> {
    fn seconds(&self, count: &Count) -> String {
        or_blank(self.clock.map(|_| format!("{:.6}", count.seconds())))
    }

    fn seconds_heading(&self) -> &'static str {
        if self.clock == Some(Clock::Cpu) {
            "CPU s"
        } else {
            "wall s"
        }
    }

    fn like_strace(&mut self) -> io::Result<()> {
        let all = merge::everything(self.profile);
        let (total, mut syscalls) = (all.total(), all.most_called_first());
        if self.clock.is_some() {
            syscalls.sort_by_key(|(_, count)| Reverse(count.nanoseconds));
        }
        let line = |name: &str, count: &Count| {
            let timed = |text: String| {
                if self.clock.is_some() {
                    text
                } else {
                    "-".to_owned()
                }
            };
            let share = timed(format!(
                "{:.2}",
                100.0 * count.nanoseconds as f64 / total.nanoseconds.max(1) as f64
            ));
            let each = timed((count.nanoseconds / 1000 / count.calls.max(1)).to_string());
            let (seconds, errors) = (timed(self.seconds(count)), unless_zero(count.errors));
            format!(
                "{share:>6} {seconds:>11} {each:>11} {:>9} {errors:>9} {}\n",
                count.calls,
                printable(name)
            )
        };
        let rows: String = syscalls
            .iter()
            .map(|(name, count)| line(name, count))
            .collect();
        let total = line("total", &total);
        write!(
            self.out,
            "\n% time     seconds  usecs/call     calls    errors syscall\n{RULE}\n{rows}{RULE}\n{total}"
        )
    }

    fn phases(&mut self) -> io::Result<()> {
        let phases = merge::by(self.profile, &[Dimension::Phase]);
        if phases.keys().all(|key| key.phase == Some(Stage::All)) {
            return Ok(());
        }
        let all_calls = merge::everything(self.profile).total().calls.max(1);
        let row = |(key, merged): (&Key, &Merged)| {
            let total = merged.total();
            let leaders: Vec<_> = (merged.most_called_first().iter().take(3))
                .map(|(name, count)| format!("{name} {}", count.calls))
                .collect();
            vec![
                or_blank(key.phase.map(Stage::name)),
                total.calls.to_string(),
                format!("{:.1}", 100.0 * total.calls as f64 / all_calls as f64),
                unless_zero(total.errors),
                self.seconds(&total),
                leaders.join(", "),
            ]
        };
        let rows: Vec<_> = phases.iter().map(row).collect();
        let headings = [
            "<phase",
            "calls",
            "% calls",
            "errors",
            self.seconds_heading(),
            "<most called",
        ];
        grid(self.out, "By phase", &headings, &rows, usize::MAX)
    }

    fn breakdown(
        &mut self,
        title: &str,
        by: &[Dimension],
        wanted: fn(&Key) -> bool,
    ) -> io::Result<()> {
        let mut rows = Vec::new();
        let no_calls = Count::default();
        for (key, merged) in merge::by(self.profile, by)
            .iter()
            .filter(|(key, _)| wanted(key))
        {
            // Iterations of unlike phases do not add up to anything.
            let iterates = key.phase.is_some() && merged.iterations > 0;
            let row = |name: &str, count: &Count| {
                vec![
                    or_blank(key.run),
                    or_blank(key.rank),
                    or_blank(key.pass),
                    or_blank(key.phase.map(Stage::name)),
                    or_blank(key.size),
                    name.to_owned(),
                    count.calls.to_string(),
                    or_blank(merged.per_iteration(name).filter(|_| iterates).map(rate)),
                    or_blank(iterates.then_some(merged.iterations)),
                    unless_zero(count.errors),
                    self.seconds(count),
                ]
            };
            if merged.syscalls.is_empty() {
                rows.push(row("(none)", &no_calls));
            }
            rows.extend(
                merged
                    .most_called_first()
                    .iter()
                    .map(|(name, count)| row(name, count)),
            );
        }
        let seconds = self.seconds_heading();
        let headings = [
            "run",
            "rank",
            "pass",
            "<phase",
            "size",
            "<syscall",
            "calls",
            "per iteration",
            "iterations",
            "errors",
            seconds,
        ];
        let title = format!("{title} (calls and iterations are summed over ranks and runs)");
        grid(self.out, &title, &headings, &rows, usize::MAX)
    }

    fn ranks(&mut self) -> io::Result<()> {
        let phases = merge::by(self.profile, &[Dimension::Rank, Dimension::Phase]);
        let row = |(key, merged): (&Key, &Merged)| {
            let traces = || {
                self.profile
                    .traces()
                    .map(|(_, trace)| trace)
                    .filter(|trace| trace.rank == key.rank)
            };
            let hosts: BTreeSet<_> = traces()
                .filter_map(|trace| Some(trace.begin.as_ref()?.host.as_str()))
                .collect();
            let ends: Option<Vec<_>> = traces().map(|trace| trace.end.as_ref()).collect();
            let spent = ends.map(|ends| {
                ends.iter().fold((0.0, 0.0), |sum, end| {
                    (sum.0 + end.wall_seconds, sum.1 + end.cpu_seconds)
                })
            });
            let timed = phases.get(&Key {
                phase: Some(Stage::Timed),
                ..*key
            });
            let total = merged.total();
            Some(vec![
                key.rank?.to_string(),
                total.calls.to_string(),
                or_blank(timed.map(|timed| timed.total().calls)),
                unless_zero(total.errors),
                self.seconds(&total),
                or_blank(spent.map(|(wall, _)| format!("{wall:.3}"))),
                or_blank(spent.map(|(_, cpu)| format!("{cpu:.3}"))),
                Vec::from_iter(hosts).join(" "),
            ])
        };
        let rows: Vec<_> = merge::by(self.profile, &[Dimension::Rank])
            .iter()
            .filter_map(row)
            .collect();
        let headings = [
            "rank",
            "calls",
            "timed calls",
            "errors",
            self.seconds_heading(),
            "run wall s",
            "run CPU s",
            "<host",
        ];
        grid(self.out, "By rank", &headings, &rows, self.top)
    }
}
