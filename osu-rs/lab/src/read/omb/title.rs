//! Title and comment lines, across OMB's versions.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use osu_model::catalog;

use crate::words;

pub struct Title {
    pub benchmark: String,
    pub program: Option<String>,
    pub accelerator: Option<&'static str>,
}

/// The words that identify a benchmark. Their order, case and hyphens vary between versions.
fn key(title: &str) -> BTreeSet<String> {
    const FILLERS: [&str; 6] = ["mpi", "one", "sided", "test", "personalized", "exchange"];
    let title = title.to_ascii_lowercase().replace('-', "");
    title
        .split_whitespace()
        .filter(|word| !FILLERS.contains(word))
        .map(str::to_owned)
        .collect()
}

/// Collected in reverse, so that `bw` wins the title that the fan tests share with it.
static NAMES: LazyLock<HashMap<BTreeSet<String>, &str>> = LazyLock::new(|| {
    catalog::BENCHMARKS
        .iter()
        .chain(catalog::CLUSTER_CHECKS)
        .rev()
        .map(|entry| (key(entry.title), entry.name))
        .collect()
});

/// Whether it is one of the tests that OMB 7.4 prints under the title of `bw`.
pub fn is_fan(benchmark: &str) -> bool {
    let under_title = |entry: &catalog::Entry| NAMES[&key(entry.title)];
    catalog::find(benchmark).is_some_and(|entry| entry.name != "bw" && under_title(entry) == "bw")
}

impl Title {
    /// Reads a comment such as `OSU MPI-CUDA Bandwidth Test v5.8`.
    pub fn parse(comment: &str) -> Option<Self> {
        let (name, tail) = comment.strip_prefix("OSU")?.split_once(" Test")?;
        let (is_own, name) = name
            .strip_prefix("-RS")
            .map_or((false, name), |name| (true, name));
        let (variant, version) = tail.split_once(" v").unwrap_or((tail, ""));
        let accelerator = ["CUDA", "ROCM", "OPENACC", "SYCL"]
            .into_iter()
            .find(|kind| name.contains(&format!("-{kind}")));
        let mut name = accelerator.map_or(name.to_owned(), |kind| {
            name.replace(&format!("-{kind}"), "")
        });
        // 3.x has `MPI_Put latency Test with Passive Synchronization`.
        if variant.starts_with(" with") {
            name += variant;
        }
        let program = match version.split_once("(osu-rs ") {
            Some((_, ours)) => Some(format!("osu-rs {}", ours.trim_end_matches(')'))),
            None if is_own => Some(format!("osu-rs {}", version.trim())),
            None => version
                .split_whitespace()
                .next()
                .map(|number| format!("OMB {number}")),
        };
        let benchmark = NAMES
            .get(&key(&name))
            .map_or_else(|| words::slug(&name, "_"), |&name| name.to_owned());
        Some(Self {
            benchmark,
            program,
            accelerator,
        })
    }
}

/// The settings that a comment states.
pub fn settings(comment: &str) -> Vec<(&'static str, String)> {
    const LABELS: [(&str, &str); 9] = [
        ("Window creation:", "window_creation"),
        ("Synchronization:", "synchronization"),
        ("Number of Sender threads:", "sender_threads"),
        ("Number of Receiver threads:", "receiver_threads"),
        ("Number of forked processes in sender:", "sender_processes"),
        (
            "Number of forked processes in receiver:",
            "receiver_processes",
        ),
        ("Partitions:", "partitions"),
        ("[ pairs:", "pairs"),
        ("[ window size:", "window"),
    ];
    if comment.starts_with("Send Buffer on") || comment.starts_with("Rank 0 Memory on") {
        let places: Vec<_> = comment
            .split('(')
            .filter_map(|part| Some(part.split_once(')')?.0))
            .collect();
        return vec![("buffers", places.join(" "))];
    }
    let stated = LABELS.iter().filter_map(|&(label, name)| {
        let value = comment.split_once(label)?.1.split(']').next()?;
        Some((name, value.trim().to_owned()))
    });
    stated.collect()
}
