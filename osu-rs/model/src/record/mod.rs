//! The record of a launch: JSON Lines, one [`Line`] each.
//!
//! A record is a `run` line, then `table`, `row` and other lines as they happen, then an
//! `end` line. One that lacks an `end` line with status `complete` is incomplete.
//!
//! Within a format version, fields and kinds of line are only ever added. Readers pass over
//! those they do not know, and missing fields take their defaults.

mod links;
mod network;
mod results;
mod run;

pub use links::{Bottleneck, HostGroup, LinkGroups, LinkMap, LinkOutcome, LinkSizes, Links, Slow};
pub use network::{Device, DeviceKind, LibrarySettings, Network, Pcie, Peer};
pub use results::{Counters, Observed, RankRow, Row, Table};
pub use run::{Clock, CpuLimit, Library, Node, Rank, Run, host_labels};
use serde::{Deserialize, Serialize};

use crate::cause::{self, Cause};

/// The version that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// One line of a record, told apart by its `type` field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Line {
    Run(Box<Run>),
    Table(Table),
    Row(Row),
    Observed(Observed),
    Warning(Warning),
    Skipped(Skipped),
    LinkMap(LinkMap),
    Links(Links),
    LinkSizes(LinkSizes),
    LinkGroups(LinkGroups),
    Slow(Slow),
    Bottleneck(Bottleneck),
    LinkOutcome(LinkOutcome),
    Network(Network),
    LibrarySettings(LibrarySettings),
    End(End),
    /// A kind of line from a later release.
    #[serde(other)]
    Unknown,
}

impl Line {
    /// The line as JSON, ending in a newline.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string(self).expect("a record's map keys are all text");
        json + "\n"
    }

    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

/// The causes of the warnings that tell of the machine, and not of the command line.
pub const CAUSES: &[&str] = cause::MACHINE_NAMES;

/// Something that casts doubt on the figures, or explains them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Warning {
    /// A stable identifier, such as `shared_core` or `cpu_quota`.
    pub cause: String,
    /// The finding in plain words, with its evidence and remedy.
    pub message: String,
    /// The table it concerns, if not the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

impl Warning {
    /// A warning about the whole run.
    pub fn of(cause: Cause, message: impl Into<String>) -> Self {
        Self::new(cause.name, message)
    }

    /// The same for a cause that is known only by its name.
    pub fn new(cause: &str, message: impl Into<String>) -> Self {
        Self {
            cause: cause.to_owned(),
            message: message.into(),
            ..Self::default()
        }
    }
}

/// A benchmark that `osu suite` left out, or under `--budget` some of its sizes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    pub benchmark: String,
    pub reason: String,
}

/// The closing line.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct End {
    pub status: Status,
    /// The number of `row` lines before this one.
    pub rows: u64,
    /// Why the run did not complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The signal that ended a soak run before its time, on all ranks together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_by: Option<String>,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    Complete,
    /// Validation found a wrong byte.
    Failed,
    /// An error, a signal or the timeout ended the run early.
    #[default]
    #[serde(other)]
    Incomplete,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_fields_from_later_releases_are_passed_over() {
        assert_eq!(
            Line::from_json(r#"{"type":"later","x":1}"#).unwrap(),
            Line::Unknown
        );
        let line = Line::from_json(r#"{"type":"end","status":"later","rows":3,"x":1}"#).unwrap();
        assert_eq!(
            line,
            Line::End(End {
                status: Status::Incomplete,
                rows: 3,
                ..End::default()
            })
        );
    }
}
