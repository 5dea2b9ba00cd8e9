//! The flags that choose among words.

use clap::ValueEnum;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Fresh {
    Size,
    Iteration,
}

impl Fresh {
    pub fn name(self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Iteration => "iteration",
        }
    }
}

/// The ranks whose own times and counters a row of the record holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum RankDetail {
    All,
    Outliers,
}

/// What lets the ranks begin an iteration of a collective.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Start {
    Barrier,
    Clock,
}

/// What congestors send.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Pattern {
    #[value(alias = "all-to-all")]
    Alltoall,
    Incast,
}

impl Pattern {
    pub fn name(self) -> &'static str {
        match self {
            Self::Alltoall => "alltoall",
            Self::Incast => "incast",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Jsonl,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PlotFormat {
    Tty,
    Png,
    Pdf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Synchronization {
    Flush,
    FlushLocal,
    Lock,
    LockAll,
    Fence,
    Pscw,
}

impl Synchronization {
    pub fn calls(self) -> &'static str {
        match self {
            Self::Flush => "MPI_Win_flush",
            Self::FlushLocal => "MPI_Win_flush_local",
            Self::Lock => "MPI_Win_lock/unlock",
            Self::LockAll => "MPI_Win_lock_all/unlock_all",
            Self::Fence => "MPI_Win_fence",
            Self::Pscw => "MPI_Win_post/start/complete/wait",
        }
    }

    /// Whether the target takes part.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Fence | Self::Pscw)
    }
}
