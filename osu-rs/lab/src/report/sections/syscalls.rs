//! Syscalls by phase, from `strace-profile`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use maud::{Markup, html};
use osu_model::phase::Phase;
use strace_profile::{Profile, Row, is_profile};
use walkdir::WalkDir;

use super::Section;
use crate::grid::Grid;
use crate::load::Input;
use crate::read::read_path;
use crate::report::Report;
use crate::words;

/// Rows of each table; the others are summed.
const SHOWN: usize = 12;

/// Whether `input` is a profile with no results beside it.
pub fn is_only_profile(input: &Input) -> bool {
    let is_stream = !input.path.is_file() && !input.path.is_dir();
    !is_stream
        && is_profile(&input.path)
        && read_path(&input.path, |_| Ok(())).is_ok_and(|found| !found.rows)
}

/// The profiles among a side's results. A study's are kept apart by case.
fn profiles_within(input: &Input, in_study: bool) -> Vec<(String, Vec<PathBuf>)> {
    let below = |folder: &PathBuf, depth| {
        WalkDir::new(folder)
            .min_depth(depth)
            .max_depth(depth)
            .sort_by_file_name()
            .into_iter()
            .flatten()
    };
    if !in_study {
        let found = input.path.is_dir() && is_profile(&input.path);
        return Vec::from_iter(found.then(|| (input.label.clone(), vec![input.path.clone()])));
    }
    let cases = below(&input.path, 1).map(|case| {
        let outputs = below(&case.path().to_owned(), 2).map(walkdir::DirEntry::into_path);
        let profiles: Vec<_> = outputs
            .filter(|path| {
                path.extension().is_none_or(|extension| extension != "log") && is_profile(path)
            })
            .collect();
        (
            format!("{} · {}", input.label, case.file_name().display()),
            profiles,
        )
    });
    cases.filter(|(_, profiles)| !profiles.is_empty()).collect()
}

pub fn section(report: &Report<'_>) -> Result<Option<Section>> {
    let given = report
        .profiles
        .iter()
        .map(|input| (input.label.clone(), vec![input.path.clone()]));
    let found = report
        .results
        .inputs
        .iter()
        .flat_map(|input| profiles_within(input, report.results.study.is_some()));
    let body = html! { @for (label, paths) in given.chain(found) { (profile(&label, &Profile::load(&paths)?)) } };
    Ok((!body.0.is_empty()).then_some(Section {
        id: "syscalls",
        heading: "Syscalls by phase",
        body,
    }))
}

fn profile(label: &str, profile: &Profile) -> Markup {
    let rows = profile.rows();
    let launches = rows
        .iter()
        .map(|row| row.run)
        .collect::<BTreeSet<_>>()
        .len();
    let timed = timed_grid(profile, &rows);
    html! { article.panel {
        h4 { (label) }
        p.muted { "Calls in one launch, summed over its ranks: the mean of " (words::count(launches, "launch")) "." }
        @for note in profile.notes().iter().take(SHOWN) { p.muted { (note) } }
        div.figures {
            (phase_grid(&rows, launches).html())
            @if !timed.is_empty() {
                (timed.html())
            } @else if rows.iter().any(|row| row.phase != "all") {
                p { "No syscall was seen in the timed loops." }
            }
        }
    } }
}

fn phase_grid(rows: &[Row], launches: usize) -> Grid {
    let phases: Vec<_> = Phase::ALL
        .map(Phase::name)
        .into_iter()
        .chain(["all"])
        .filter(|&phase| rows.iter().any(|row| row.phase == phase))
        .collect();
    let mut calls: BTreeMap<&str, BTreeMap<&str, u64>> = BTreeMap::new();
    rows.iter().for_each(|row| {
        *calls
            .entry(&row.syscall)
            .or_default()
            .entry(row.phase)
            .or_default() += row.calls
    });
    let mut calls: Vec<_> = calls.into_iter().collect();
    // The timed loop is what a benchmark's figure is about.
    calls.sort_by_key(|(_, by_phase)| {
        std::cmp::Reverse((
            by_phase.get("timed").copied(),
            by_phase.values().sum::<u64>(),
        ))
    });

    let mut grid = Grid::new(["syscall"].into_iter().chain(phases.iter().copied()));
    let (head, rest) = calls.split_at(calls.len().min(SHOWN));
    let groups = head
        .chunks(1)
        .map(|one| (one[0].0.to_owned(), one))
        .chain((!rest.is_empty()).then(|| (format!("the other {}", rest.len()), rest)));
    for (name, group) in groups.chain([("total".to_owned(), calls.as_slice())]) {
        let mean = |phase: &&str| match group
            .iter()
            .filter_map(|(_, by_phase)| by_phase.get(phase))
            .sum::<u64>() as f64
            / launches as f64
        {
            0.0 => String::new(),
            mean if mean < 10.0 && mean.fract() > 0.0 => format!("{mean:.1}"),
            mean => format!("{mean:.0}"),
        };
        grid.push([name].into_iter().chain(phases.iter().map(mean)));
    }
    grid
}

fn timed_grid(profile: &Profile, rows: &[Row]) -> Grid {
    let mut calls: BTreeMap<Option<u64>, BTreeMap<&str, u64>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row.phase == Phase::Timed.name()) {
        *calls
            .entry(row.size)
            .or_default()
            .entry(&row.syscall)
            .or_default() += row.calls;
    }
    let mut grid = Grid::new(["size", "calls in a rank's timed iteration"]);
    for (size, by_syscall) in calls {
        let Some(iterations) = profile.iterations(Phase::Timed.name(), size) else {
            continue;
        };
        let mut by_syscall: Vec<_> = by_syscall.into_iter().collect();
        by_syscall.sort_by_key(|&(_, calls)| std::cmp::Reverse(calls));
        let rates = by_syscall
            .iter()
            .map(|(name, calls)| format!("{name} {:.2}", *calls as f64 / iterations as f64));
        grid.push([words::row_size(size), words::some_of(rates, 4)]);
    }
    grid
}
