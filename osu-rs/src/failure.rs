//! Why a job ends badly.

use serde::{Deserialize, Serialize};

/// An error that every rank knows of, so that all of them can stop together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Run(String),
    #[error("{0}")]
    Validation(String),
}

impl Failure {
    /// The same failure, with `context` before its message.
    pub fn with_context(&self, context: &str) -> Self {
        let message = format!("{context}: {self}");
        match self {
            Self::Usage(_) => Self::Usage(message),
            Self::Run(_) => Self::Run(message),
            Self::Validation(_) => Self::Validation(message),
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Usage(_) => 2,
            Self::Run(_) | Self::Validation(_) => 1,
        }
    }
}

/// Writes a line to standard error in one piece, so that a launcher cannot split it.
pub fn tell(line: &str) {
    use std::io::Write;
    // There is nowhere left to report a failure to write here.
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn tell_error(message: impl std::fmt::Display) {
    tell(&format!("osu: error: {message}"));
}
