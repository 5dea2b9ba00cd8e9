//! Title and comment lines, across OMB's versions.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use osu_model::peer::Tool;
use osu_model::{catalog, rules};

use crate::data::COLLECTIVE;

#[derive(Default)]
pub struct Title {
    /// `None` for a table without a title.
    pub benchmark: Option<String>,
    pub program: Option<String>,
    pub accelerator: Option<&'static str>,
    /// Whether it lacks the word `Test`, and so may be a script's own comment.
    pub is_doubtful: bool,
}

/// The words that identify a benchmark. Their order, case and hyphens vary between versions.
fn key(title: &str) -> BTreeSet<String> {
    const FILLERS: [&str; 6] = ["mpi", "one", "sided", "test", "personalized", "exchange"];
    let title = title.to_lowercase().replace('-', "");
    let words = words_of(&title).filter(|word| !FILLERS.contains(word));
    words.map(str::to_owned).collect()
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}

/// Titles of other versions that have other words than the catalog's.
const LATER_TITLES: [(&str, &str); 2] = [
    ("Bandwidth Congestion In", "bw_fan_in"),
    ("Bandwidth Congestion Out", "bw_fan_out"),
];

/// Collected in reverse, so that `bw` wins the title that the fan tests share with it.
static NAMES: LazyLock<HashMap<BTreeSet<String>, &str>> = LazyLock::new(|| {
    catalog::BENCHMARKS
        .iter()
        .chain(catalog::CLUSTER_CHECKS)
        .rev()
        .map(|entry| (entry.title, entry.name))
        .chain(LATER_TITLES)
        .map(|(title, name)| (key(title), name))
        .collect()
});

/// Whether it is one of the tests that OMB 7.4 prints under the title of `bw`.
pub fn is_fan(benchmark: &str) -> bool {
    let under_title = |entry: &catalog::Entry| NAMES[&key(entry.title)];
    catalog::find(benchmark).is_some_and(|entry| entry.name != "bw" && under_title(entry) == "bw")
}

/// The catalog's name for these words, or else all of them as a name.
fn benchmark(words: &str) -> String {
    match NAMES.get(&key(words)) {
        Some(&name) => name.to_owned(),
        None => Vec::from_iter(words_of(words)).join("_").to_lowercase(),
    }
}

/// The text before a word such as `v5.8`, its number, and the text after it.
fn split_at_version(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices(" v").find_map(|(at, mark)| {
        let rest = &text[at + mark.len()..];
        let (number, after) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
        (number.starts_with(|c: char| c.is_ascii_digit())).then_some((&text[..at], number, after))
    })
}

impl Title {
    /// Reads a comment such as `OSU MPI-CUDA Bandwidth Test v5.8`. Words that are not known, wherever
    /// they stand, make it another benchmark.
    pub fn parse(comment: &str) -> Option<Self> {
        let Some(text) = comment.strip_prefix("OSU") else {
            return Self::of_python(comment);
        };
        let (is_own, text) = (text.strip_prefix("-RS")).map_or((false, text), |text| (true, text));
        let version = split_at_version(text);
        let is_doubtful = !text.contains(" Test");
        if is_doubtful && version.is_none() {
            return None;
        }
        let (before, number, after) = version.unwrap_or((text, "", ""));
        let (program, after) = match after.strip_prefix(" (osu-rs ") {
            Some(rest) => {
                let (ours, after) = rest.split_once(')').unwrap_or((rest, ""));
                (Some(format!("osu-rs {ours}")), after)
            }
            None if is_own => (Some(format!("osu-rs {number}")), after),
            None => (version.map(|_| format!("OMB {number}")), after),
        };
        let mut words = format!("{before} {after} ").replacen(" Test ", " ", 1);
        let accelerator = ["CUDA", "ROCM", "OPENACC", "SYCL"]
            .into_iter()
            .find(|kind| words.contains(&format!("-{kind}")));
        if let Some(kind) = accelerator {
            words = words.replace(&format!("-{kind}"), "");
        }
        Some(Self {
            benchmark: Some(benchmark(&words)).filter(|name| !name.is_empty()),
            program,
            accelerator,
            is_doubtful,
        })
    }

    /// OMB-Py measures through Python, so its benchmarks have names of their own.
    fn of_python(comment: &str) -> Option<Self> {
        let starts = ["OMB Python MPI ", "OMB-Py MPI "];
        let text = starts
            .into_iter()
            .find_map(|start| comment.strip_prefix(start))?;
        let (before, after) = text.split_once(" Test")?;
        Some(Self {
            benchmark: Some(Tool::OmbPy.benchmark(&benchmark(&format!("{before} {after}")))),
            program: Some(Tool::OmbPy.name().to_owned()),
            ..Self::default()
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
    // A user's own comment may well start with these words.
    match comment.split_once(": ") {
        Some(("Start", "clock")) => return vec![("start", "clock".to_owned())],
        Some(("Collective", name)) if rules::COLLECTIVES.contains(&name) => {
            return vec![(COLLECTIVE, name.to_owned())];
        }
        _ => {}
    }
    let stated = LABELS.iter().filter_map(|&(label, name)| {
        let value = comment.split_once(label)?.1.split(']').next()?;
        Some((name, value.trim().to_owned()))
    });
    stated.collect()
}
