//! The lines of nccl-tests that are no rows, and the command that a log echoes before them.

use super::columns::Header;
use super::options::{Options, Step};
use super::run::{Device, IN_PLACE, OUT_OF_PLACE, collective_of};
use crate::words;

/// A comment that nccl-tests prints.
pub enum Sign<'a> {
    Version {
        is_rccl: bool,
        version: &'a str,
        library: Option<u32>,
    },
    Program(&'a str),
    Options {
        options: Options,
        is_rccl: bool,
    },
    Blocking,
    Device(Device),
    LowerMaximum(u64),
    /// The line above the header, with its pass if it has only one.
    Passes(Option<&'static str>),
    Header(Header),
    OutOfBounds(u64),
    TooSlow,
}

impl<'a> Sign<'a> {
    pub fn parse(comment: &'a str) -> Option<Self> {
        let mut words = comment.split_ascii_whitespace();
        let after_colon = || comment.split_once(':')?.1.split_ascii_whitespace().next();
        Some(match words.next()? {
            tool @ ("nccl-tests" | "rccl-tests") if words.next()? == "version" => Self::Version {
                is_rccl: tool == "rccl-tests",
                version: words.next()?,
                library: words.find_map(|word| word.split_once("-library=")?.1.parse().ok()),
            },
            "Collective" if comment.starts_with("Collective test starting") => {
                Self::Program(after_colon()?)
            }
            // Only early versions of rccl-tests have a colon here.
            first @ ("nThread" | "nThread:" | "nThreads:") => Self::Options {
                options: options(comment),
                is_rccl: first != "nThread",
            },
            "Blocking" if words.next()? == "Enabled:" => Self::Blocking,
            "Rank" => Self::Device(device(comment)?),
            "Reducing" if words.next()? == "maxBytes" => {
                Self::LowerMaximum(words.nth(1)?.parse().ok()?)
            }
            OUT_OF_PLACE if comment.contains(IN_PLACE) => Self::Passes(None),
            OUT_OF_PLACE => Self::Passes(Some(OUT_OF_PLACE)).alone(words.next())?,
            IN_PLACE => Self::Passes(Some(IN_PLACE)).alone(words.next())?,
            "size" => Self::Header(Header::parse(comment)?),
            "Out" if comment.starts_with("Out of bounds values") => {
                Self::OutOfBounds(after_colon()?.parse().ok()?)
            }
            "Avg" if comment.starts_with("Avg bus bandwidth") && comment.ends_with("FAILED") => {
                Self::TooSlow
            }
            _ => return None,
        })
    }

    /// Prose can start with the name of a pass too.
    fn alone(self, next_word: Option<&str>) -> Option<Self> {
        next_word.is_none_or(|word| word == "(+").then_some(self)
    }

    /// Its place in a run's heading. One that does not come after the last begins another run.
    pub fn place(&self) -> Option<u8> {
        match self {
            Self::Version { .. } => Some(1),
            Self::Program(_) => Some(2),
            Self::Options { .. } => Some(3),
            Self::Device(device) if device.rank == 0 => Some(4),
            Self::Passes(_) => Some(5),
            Self::Header(_) => Some(6),
            _ => None,
        }
    }
}

/// Reads `nThread 1 nGpus 8 minBytes 8 maxBytes 1024 step: 2(factor) warmup iters: 5 iters: 20 …`.
fn options(comment: &str) -> Options {
    let comment = comment
        .replace("warmup iters", "warmup")
        .replace("agg iters", "agg");
    let words = Vec::from_iter(comment.split_ascii_whitespace());
    let value = |name: &str| {
        let pair = words
            .chunks_exact(2)
            .find(|pair| pair[0].trim_end_matches(':') == name);
        Some(pair?[1])
    };
    let number = |name| value(name)?.parse::<u64>().ok();
    let step = value("step").and_then(|step| match step.split_once('(')? {
        (factor, "factor)") => Some(Step::Factor(factor.parse().ok()?)),
        (bytes, "bytes)") => Some(Step::Bytes(bytes.parse().ok()?)),
        _ => None,
    });
    Options {
        minimum: number("minBytes"),
        maximum: number("maxBytes"),
        step,
        iterations: number("iters"),
        aggregated: number("agg").unwrap_or(1),
        graph_launches: number("graph").unwrap_or(0),
        misalignment: number("unalign").unwrap_or(0),
        is_blocking: false,
    }
}

/// Reads `Rank 0 Group 0 Pid 25 on node01 device 0 [0x10] A100-SXM4-40GB`.
fn device(comment: &str) -> Option<Device> {
    let (place, model) = comment.split_once(']')?;
    let words = Vec::from_iter(place.split_ascii_whitespace());
    let value = |name: &str| Some(words.chunks_exact(2).find(|pair| pair[0] == name)?[1]);
    let number = |name| value(name)?.parse().ok();
    value("device")?;
    Some(Device {
        rank: number("Rank")?,
        group: number("Group").unwrap_or(0),
        pid: number("Pid")?,
        host: value("on")?.to_owned(),
        model: model.trim().to_owned(),
    })
}

/// The evidence, if nccl-tests itself says in `line` that it failed.
pub fn failure(line: &str) -> Option<String> {
    const FAILURES: [&str; 7] = [
        ": Test NCCL failure",
        ": Test CUDA failure",
        ": Test HIP failure",
        ": Test timeout (",
        ": Test failure ",
        "Invalid number of GPUs: ",
        "The number of requested GPUs (",
    ];
    let may_be = line.contains(": Test ") || line.contains(" GPUs");
    (may_be && FAILURES.iter().any(|sign| line.contains(sign))).then(|| words::shorten(line, 160))
}

/// A command that starts one of the programs.
pub struct Command {
    /// `None` if the line starts several different ones.
    pub collective: Option<&'static str>,
    pub is_rccl: bool,
    /// From the program on, because a launcher's arguments can hold secrets.
    pub line: String,
}

impl Command {
    pub fn parse(line: &str) -> Option<Self> {
        const LAUNCHERS: [&str; 6] = ["mpirun", "mpiexec", "srun", "flux", "aprun", "jsrun"];
        if !line.contains("_perf") {
            return None;
        }
        let words = line.split_ascii_whitespace();
        let words = Vec::from_iter(words.map(|word| word.trim_matches(['"', '\'', ';'])));
        let is_launcher = |word: &&str| {
            let name = word.rsplit('/').next().unwrap_or_default();
            LAUNCHERS.contains(&name.split('.').next().unwrap_or_default())
        };
        let launcher = words.iter().position(is_launcher).unwrap_or(words.len());
        // A build's output or a listing names the programs too.
        let is_started = |&at: &usize| {
            let after_prompt = at > 0 && words[at - 1].ends_with(['$', '#', '+', '%']);
            launcher < at
                || words
                    .get(at + 1)
                    .is_some_and(|next| next.starts_with('-') && *next != "->")
                || (words[at].starts_with("./") && after_prompt)
        };
        let mut programs = (0..words.len())
            .filter(is_started)
            .filter_map(|at| Some((at, collective_of(words[at])?)));
        let (at, collective) = programs.next()?;
        Some(Self {
            collective: programs
                .all(|(_, other)| other == collective)
                .then_some(collective),
            is_rccl: words[at].contains("rccl"),
            line: words[at..].join(" "),
        })
    }
}
