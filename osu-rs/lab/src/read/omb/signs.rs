//! What the lines around a table tell: the command, a failure, a lost feature.

use osu_model::catalog;
use osu_model::cause::{self, Cause};
use osu_model::record::{Slow, Warning};

use crate::words;

pub const OWN_ERROR: &str = "osu: error: ";
/// How launchers, MPI libraries, OMB and osu-rs announce that a job failed.
const FAILURES: [&str; 25] = [
    OWN_ERROR,
    "Signal: ",
    "Segmentation fault",
    "Bus error",
    "exited on signal",
    "exited with exit code",
    "exited with non-zero status",
    "a non-zero exit code",
    "Exited with exit code",
    "BAD TERMINATION",
    "MPI_ABORT was invoked",
    "called MPI_Abort",
    "An error occurred in MPI_",
    "Fatal error in ",
    "has lost communication with a remote daemon",
    "job.exception",
    "CANCELLED AT",
    "oom-kill",
    "OOMKilled",
    "srun: error",
    "mpirun: killing job",
    "Abort is already in progress",
    "command terminated with exit code",
    "DATA VALIDATION ERROR",
    "fail data validation",
];

/// A printed warning does not state its cause. These words tell those that a check must not miss.
const WARNINGS: [(&str, Cause); 11] = [
    ("other hosts' traffic made", cause::CONGESTION),
    (
        "cannot tell whether the network slows",
        cause::UNCLEAR_IMPACT,
    ),
    ("links looked slow", cause::UNCONFIRMED_LINKS),
    ("ask for the RDMA transport", cause::TCP_FALLBACK),
    ("leads to the same hosts", cause::SLOW_INTERFACE),
    ("link errors were counted", cause::LINK_ERRORS),
    (" lost packets: ", cause::PACKET_LOSS),
    ("packets were lost", cause::PACKET_LOSS),
    ("renegotiate the link", cause::LINK_SPEED),
    ("has a PCIe link of", cause::LINK_SPEED),
    ("has an MTU of", cause::MTU_MISMATCH),
];

/// The evidence, if `line` says that a job failed.
pub fn failure(line: &str) -> Option<String> {
    if line.contains("\"complete\"") || line.contains("\"finish\"") {
        // Flux's event log: `{"name":"complete","context":{"status":36608}}` holds a wait status.
        let status = line.split_once("\"status\":")?.1.trim_start();
        let status: u32 = status
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()?;
        return (status != 0).then(|| {
            format!(
                "Flux reports exit status {}",
                if status > 255 {
                    status >> 8
                } else {
                    128 + (status & 127)
                }
            )
        });
    }
    let failed =
        matches!(line, "Killed" | "Terminated") || FAILURES.iter().any(|sign| line.contains(sign));
    failed.then(|| words::shorten(line, 160))
}

/// Flux writes these to standard error, which a saved log often has before the table.
pub fn is_flux_summary(line: &str) -> bool {
    line.contains("flux-job:") || line.contains("job.exception")
}

pub fn warning(line: &str) -> Option<Warning> {
    if line.contains("Read -1, expected") {
        let message = "Open MPI printed `Read -1, expected …`: single-copy between ranks is denied, as in a container without ptrace rights";
        return Some(Warning::of(cause::LOST_SINGLE_COPY, message));
    }
    let message = line.split_once("# warning: ")?.1;
    let mut known = WARNINGS.into_iter();
    let known = known.find(|(words, _)| message.contains(words));
    let cause = known.map_or(cause::LOGGED, |(_, cause)| cause);
    Some(Warning::of(cause, message))
}

/// The benchmarks of which, by this line of `osu suite`'s standard error, a budget left sizes out.
pub fn thinned(line: &str) -> Option<impl Iterator<Item = &str>> {
    let (names, reason) = line.split_once("# skipped ")?.1.split_once(": ")?;
    (reason.starts_with("only these sizes")).then(|| names.split(", "))
}

/// Whether it names a benchmark's program, as a note or a command above a table does.
pub fn names_benchmark(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    line.contains("osu_")
        && words.any(|word| word.starts_with("osu_") && catalog::find(word).is_some())
}

/// Reads a link map's `slow node: NAME …` or `slow link: RANK RANK …`.
pub fn finding(line: &str) -> Option<Slow> {
    let mut slow = Slow::default();
    let mut words;
    if let Some((_, rest)) = line.split_once("slow node: ") {
        words = rest.split(' ');
        slow.node = words.next().map(str::to_owned);
    } else {
        words = line.split_once("slow link: ")?.1.split(' ');
        let ends = words.by_ref().take(2);
        slow.ranks = ends.filter_map(|rank| rank.parse().ok()).collect();
    }
    slow.evidence = words.collect::<Vec<_>>().join(" ");
    Some(slow)
}

/// A launch command that a log echoes before its table.
pub struct Command {
    pub line: String,
    pub benchmark: &'static str,
    pub ranks: Option<u32>,
    /// Without arguments, a benchmark goes through the default sizes.
    pub bare: bool,
}

impl Command {
    pub fn parse(line: &str) -> Option<Self> {
        const LAUNCHERS: [&str; 5] = ["mpirun", "mpiexec", "srun", "flux", "aprun"];
        if !line.contains("osu_") {
            return None;
        }
        let words: Vec<_> = line.split_whitespace().collect();
        let file_name = |index: usize| words[index].rsplit('/').next().unwrap_or_default();
        let launcher = (0..words.len()).find(|&index| {
            LAUNCHERS.contains(&file_name(index).split('.').next().unwrap_or_default())
        })?;
        let (program, entry) = (launcher..words.len()).find_map(|index| {
            Some((
                index,
                catalog::find(file_name(index).strip_prefix("osu_")?)?,
            ))
        })?;
        let ranks = (launcher..program).find_map(|index| match words[index] {
            "-n" | "-np" | "--np" | "--ntasks" => words[index + 1].parse().ok(),
            word => word
                .strip_prefix("--ntasks=")
                .or(word.strip_prefix("-n"))?
                .parse()
                .ok(),
        });
        Some(Self {
            line: words[launcher..].join(" "),
            benchmark: entry.name,
            ranks,
            bare: program + 1 == words.len(),
        })
    }
}
