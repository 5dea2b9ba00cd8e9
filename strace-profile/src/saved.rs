//! The file that `run` saves for each rank: strace's lines, or their tally, between two records.
//!
//! ```text
//! # strace-profile begin {"format":1,…}
//! 4711 1798189455.697477 close(3) = 0 <0.000012>     (or: # strace-profile summary {…})
//! # strace-profile end {…}
//! ```

use serde::{Deserialize, Serialize};

use crate::tally::Tally;

const PREFIX: &str = "# strace-profile ";
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Begin {
    pub format: u32,
    /// The same on every rank of a launch; `None` if the launcher tells nothing of the kind.
    pub launch: Option<String>,
    pub launcher: Option<String>,
    pub rank: u32,
    pub ranks: Option<u32>,
    pub host: String,
    /// Without its arguments, which may be secret.
    pub program: String,
    pub started_unix_us: u64,
    /// From `--filter`.
    pub filter: Option<String>,
    /// Syscalls that the filter did not ask for but the wrapper needed.
    pub hidden: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct End {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub wall_seconds: f64,
    /// User and system time of the program and strace together.
    pub cpu_seconds: f64,
}

pub enum Record {
    Begin(Begin),
    Summary(Tally),
    End(End),
}

impl Record {
    pub fn to_line(&self) -> Vec<u8> {
        let (kind, json) = match self {
            Self::Begin(begin) => ("begin", serde_json::to_string(begin)),
            Self::Summary(tally) => ("summary", serde_json::to_string(tally)),
            Self::End(end) => ("end", serde_json::to_string(end)),
        };
        let json = json.expect("records have only text keys");
        format!("{PREFIX}{kind} {json}\n").into_bytes()
    }

    pub fn starts(line: &[u8]) -> bool {
        line.starts_with(PREFIX.as_bytes())
    }

    /// `None` for a line that is no record.
    pub fn parse(line: &[u8]) -> Option<Result<Self, String>> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = line.strip_prefix(PREFIX.as_bytes())?;
        let (kind, json) = text.split_at(memchr::memchr(b' ', text)?);
        let record = match kind {
            b"begin" => match serde_json::from_slice(json) {
                Ok(Versioned { format }) if format != FORMAT => {
                    return Some(Err(format!(
                        "profile format {format} is not the format {FORMAT} that this version reads; use a newer strace-profile"
                    )));
                }
                _ => serde_json::from_slice(json).map(Self::Begin),
            },
            b"summary" => serde_json::from_slice(json).map(Self::Summary),
            // Cut in its last record, a profile is merely incomplete.
            b"end" => Ok(Self::End(serde_json::from_slice(json).ok()?)),
            _ => return None,
        };
        Some(record.map_err(|error| format!("the profile's record is damaged: {error}")))
    }
}
