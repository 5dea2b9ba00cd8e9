//! Decides which traces are ranks of the same run.
//!
//! Ranks never talk to each other. Each saves what the launcher says about the launch and when it
//! started, and they are matched here, so it does not matter which folders they wrote to.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::load::Trace;
use crate::saved::Begin;

/// The ranks of one launch, in order.
#[derive(Debug, Clone)]
pub struct Run {
    pub traces: Vec<Trace>,
}

/// Saved runs in the order they started, then plain strace files in the order of their names.
pub fn into_runs(traces: Vec<Trace>, notes: &mut Vec<String>) -> Vec<Run> {
    let mut launches = BTreeMap::<_, Vec<Trace>>::new();
    let mut plain = Vec::new();
    for trace in traces {
        match trace.begin.clone() {
            Some(Begin {
                launch,
                launcher,
                ranks,
                ..
            }) => {
                launches
                    .entry((launch, launcher, ranks))
                    .or_default()
                    .push(trace);
            }
            None => plain.push(trace),
        }
    }
    let mut runs = Vec::new();
    for ((launch, ..), traces) in launches {
        let repeats = split_repeats(traces);
        if launch.is_none() && repeats.len() > 1 && repeats.iter().any(|run| run.len() > 1) {
            notes.push("the launcher did not identify its launches, so ranks were matched into runs by start time; `run --launch-id` makes it certain".to_owned());
        }
        runs.extend(repeats);
    }
    runs.sort_by_key(|run| run.iter().map(started).min());
    runs.extend(by_file_name(plain, notes));
    let in_rank_order = |mut traces: Vec<Trace>| {
        traces.sort_by_key(|trace| trace.rank);
        Run { traces }
    };
    runs.into_iter().map(in_rank_order).collect()
}

fn started(trace: &Trace) -> u64 {
    trace
        .begin
        .as_ref()
        .map_or(0, |begin| begin.started_unix_us)
}

/// One launch can run the wrapper several times, and a launcher's identifier can come round again.
/// A rank that is in every repeat is matched by order, which skewed clocks cannot upset; one that
/// missed some joins the repeats that started nearest to it.
fn split_repeats(mut traces: Vec<Trace>) -> Vec<Vec<Trace>> {
    traces.sort_by_key(started);
    let mut ranks = BTreeMap::<_, Vec<Trace>>::new();
    for trace in traces {
        ranks.entry(trace.rank).or_default().push(trace);
    }
    let mut ranks: Vec<_> = ranks.into_values().collect();
    ranks.sort_by_key(|repeats| std::cmp::Reverse(repeats.len()));
    let mut runs: Vec<Vec<Trace>> = vec![Vec::new(); ranks.first().map_or(0, Vec::len)];
    for repeats in ranks {
        let mut earliest = 0;
        let spare = runs.len() - repeats.len();
        for (index, trace) in repeats.into_iter().enumerate() {
            let distance = |&run: &usize| {
                runs[run]
                    .first()
                    .map(|first| started(first).abs_diff(started(&trace)))
            };
            let run = (earliest..=index + spare)
                .min_by_key(distance)
                .unwrap_or(earliest);
            runs[run].push(trace);
            earliest = run + 1;
        }
    }
    runs
}

/// `trace.123` as `trace` and 123.
fn numbered(path: &Path) -> Option<(PathBuf, u32)> {
    Some((
        path.with_extension(""),
        path.extension()?.to_str()?.parse().ok()?,
    ))
}

/// The number in `rank3`, `rank-3`, `rank_3` or `rank.3`, and the path without it.
fn named_rank(path: &Path) -> Option<(PathBuf, u32)> {
    let text = path.to_str()?;
    let word = text.to_ascii_lowercase().rfind("rank")? + "rank".len();
    let number = text[word..]
        .strip_prefix(['-', '_', '.'])
        .unwrap_or(&text[word..]);
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let rank = number[..number.len() - rest.len()].parse().ok()?;
    Some((format!("{}*{rest}", &text[..word]).into(), rank))
}

/// Files whose names differ only in a rank are one run. `NAME.0`, `NAME.1`, … are ranks too, while
/// such files without a `NAME.0` are the threads and processes of one `strace -ff`.
fn by_file_name(traces: Vec<Trace>, notes: &mut Vec<String>) -> Vec<Vec<Trace>> {
    let counted_from_zero: HashSet<PathBuf> = (traces.iter())
        .filter_map(|trace| numbered(&trace.path))
        .filter_map(|(stem, number)| (number == 0).then_some(stem))
        .collect();
    let mut runs = BTreeMap::<PathBuf, Vec<Trace>>::new();
    let mut joined = BTreeMap::<PathBuf, usize>::new();
    for mut trace in traces {
        let (stem, number) = numbered(&trace.path).unzip();
        let stem = stem.unwrap_or_else(|| trace.path.clone());
        let (run, rank) = match (named_rank(&stem), number) {
            (Some((run, rank)), _) if !counted_from_zero.contains(&stem) => (run, Some(rank)),
            (_, Some(number)) if counted_from_zero.contains(&stem) => {
                (stem.join("*"), Some(number))
            }
            _ => named_rank(&trace.path)
                .map_or((stem.clone(), None), |(run, rank)| (run, Some(rank))),
        };
        trace.rank = rank;
        let run = runs.entry(run).or_default();
        match run.iter_mut().find(|other| other.rank == rank) {
            Some(other) => {
                *joined.entry(stem).or_insert(1) += 1;
                other.joined.push(trace.path);
                other.first_time = other.first_time.into_iter().chain(trace.first_time).min();
                other.tally.absorb(trace.tally);
            }
            None => run.push(trace),
        }
    }
    for (stem, files) in joined {
        let stem = stem.display();
        notes.push(format!(
            "{stem}.*: {files} files were added together as the output of one strace -ff"
        ));
    }
    runs.into_values().collect()
}
