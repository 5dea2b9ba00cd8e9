//! The facts about a benchmark that do not depend on the size.

use std::fmt;

use osu_model::catalog;

use crate::data::{Datatype, Init};
use crate::output::Columns;

/// A benchmark's defaults and demands. Start from one of the constants.
#[derive(Debug, Clone, Copy)]
pub struct Spec {
    /// Its name in [`catalog`].
    pub name: &'static str,
    pub class: Class,
    pub ranks: Ranks,
    /// Which of the [`OPTIONAL_FLAGS`](crate::cli::options::OPTIONAL_FLAGS) it takes.
    pub flags: &'static [&'static str],
    pub columns: Columns,
    pub datatype: Datatype,
    pub fill: Fill,
    /// Whether `-m 0:N` adds a row of empty messages.
    pub has_empty_size: bool,
}

impl Spec {
    pub const LATENCY: Self = Self {
        name: "",
        class: Class::LATENCY,
        ranks: Ranks::Two,
        flags: &["buffer_num"],
        columns: Columns::Latency,
        datatype: Datatype::Char,
        fill: Fill {
            send: Init::Byte(b'a'),
            receive: Init::Byte(b'b'),
            each_size: true,
        },
        has_empty_size: true,
    };

    pub const BANDWIDTH: Self = Self {
        class: Class::BANDWIDTH,
        flags: &["buffer_num", "window_size"],
        columns: Columns::Bandwidth,
        has_empty_size: false,
        ..Self::LATENCY
    };

    pub const COLLECTIVE: Self = Self {
        class: Class::COLLECTIVE,
        ranks: Ranks::AtLeastTwo,
        flags: &["full", "mem_limit", "in_place"],
        fill: Fill {
            send: Init::ONES,
            receive: Init::ZERO,
            each_size: false,
        },
        has_empty_size: false,
        ..Self::LATENCY
    };

    pub fn entry(&self) -> &'static catalog::Entry {
        catalog::find(self.name).expect("every benchmark is in the catalog")
    }

    pub fn takes(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }
}

/// OMB's buffer contents.
#[derive(Debug, Clone, Copy)]
pub struct Fill {
    pub send: Init,
    pub receive: Init,
    /// Whether they are written before each size, or once for a table.
    pub each_size: bool,
}

/// The numbers of ranks that a benchmark can run on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ranks {
    Two,
    AtLeastTwo,
}

impl Ranks {
    /// What is required, if `ranks` does not meet it.
    pub fn unmet(self, ranks: u32) -> Option<&'static str> {
        match self {
            Self::Two => (ranks != 2).then_some("exactly two processes"),
            Self::AtLeastTwo => (ranks < 2).then_some("at least two processes"),
        }
    }
}

/// OMB's default sizes and counts.
#[derive(Debug, Clone, Copy)]
pub struct Class {
    pub max_size: usize,
    /// Timed and warm-up iterations up to [`LARGE_ABOVE`](Self::LARGE_ABOVE) bytes.
    pub small: (u32, u32),
    pub large: (u32, u32),
}

impl Class {
    const LARGE_ABOVE: usize = 8192;
    pub const LATENCY: Self = Self {
        max_size: 4 << 20,
        small: (10_000, 100),
        large: (1000, 10),
    };
    pub const BANDWIDTH: Self = Self {
        max_size: 4 << 20,
        small: (100, 10),
        large: (20, 2),
    };
    pub const COLLECTIVE: Self = Self {
        max_size: 1 << 20,
        small: (1000, 100),
        large: (100, 10),
    };

    /// Timed and warm-up iterations at this size.
    pub fn counts(&self, size: usize) -> (u32, u32) {
        if size > Self::LARGE_ABOVE {
            self.large
        } else {
            self.small
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            max_size,
            small,
            large,
        } = self;
        write!(
            out,
            "Defaults: -m 1:{}M; -i {} -x {} ",
            max_size >> 20,
            small.0,
            small.1
        )?;
        write!(
            out,
            "up to {} bytes, -i {} -x {} above.",
            Self::LARGE_ABOVE,
            large.0,
            large.1
        )
    }
}
