//! Whether a record is complete, for everything that reads one.

use std::fmt;

use crate::record::{End, Status};

/// Why a record is not complete.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shortfall {
    NoClosingLine,
    /// The run failed or ended early, for this reason if it gave one.
    EndedBadly(Option<String>),
    RowsLost {
        read: u64,
        written: u64,
    },
}

/// Holds the closing line, if one came, against the number of `row` lines that were read.
pub fn check(end: Option<&End>, rows_read: u64) -> Result<(), Shortfall> {
    match end {
        None => Err(Shortfall::NoClosingLine),
        Some(end) if end.status != Status::Complete => {
            Err(Shortfall::EndedBadly(end.error.clone()))
        }
        Some(end) if end.rows != rows_read => Err(Shortfall::RowsLost {
            read: rows_read,
            written: end.rows,
        }),
        Some(_) => Ok(()),
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoClosingLine => out.write_str("the record has no closing line"),
            Self::EndedBadly(Some(reason)) => out.write_str(reason),
            Self::EndedBadly(None) => out.write_str("the record is marked incomplete"),
            Self::RowsLost { read, written } => {
                write!(out, "{read} of the record's {written} rows are readable")
            }
        }
    }
}

impl std::error::Error for Shortfall {}
