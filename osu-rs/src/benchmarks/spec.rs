//! The facts about a benchmark that do not depend on the size.

use osu_model::catalog::Entry;

use crate::data::{Datatype, Init};
use crate::failure::Failure;
use crate::options::Flags;
use crate::sys::ThreadLevel;

/// A benchmark's defaults and demands. Start from one of the constructors.
#[derive(Debug, Clone, Copy)]
pub struct Spec {
    pub entry: &'static Entry,
    pub class: Class,
    pub ranks: Ranks,
    pub flags: Flags,
    /// Flags that scripts pass to OMB to no effect. They get a warning, not a refusal.
    pub idle_flags: Flags,
    pub datatype: Datatype,
    pub fill: Fill,
    pub sizes: Sizes,
    /// What OMB asks of `MPI_Init_thread`, where it calls that.
    pub thread_level: Option<ThreadLevel>,
    /// The first line of its help, if that is not its title.
    pub about: Option<&'static str>,
    pub help: &'static [Help],
}

/// A flag that means something of its own in one benchmark.
#[derive(Debug, Clone, Copy)]
pub struct Help {
    pub flag: char,
    pub value_name: Option<&'static str>,
    pub text: &'static str,
}

/// The rows of a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    Doubling,
    /// `-m 0:N` also adds a row of empty messages.
    FromZero,
    OneElement,
    /// One row, whose size the benchmark knows once it is set up.
    Own,
    /// One row, without size or datatype.
    Absent,
}

impl Spec {
    pub const fn latency(entry: &'static Entry) -> Self {
        Self {
            entry,
            class: Class::LATENCY,
            ranks: Ranks::Two,
            flags: Flags::LOOP
                .union(Flags::DATA)
                .union(Flags::DERIVED)
                .union(Flags::BUFFER_NUM),
            idle_flags: Flags::empty(),
            datatype: Datatype::Char,
            fill: Fill {
                send: Init::Byte(b'a'),
                receive: Init::Byte(b'b'),
                each_size: true,
            },
            sizes: Sizes::FromZero,
            thread_level: None,
            about: None,
            help: &[],
        }
    }

    pub const fn bandwidth(entry: &'static Entry) -> Self {
        Self {
            class: Class::BANDWIDTH,
            flags: Self::latency(entry).flags.union(Flags::WINDOW),
            idle_flags: Flags::TEST_CALLS,
            sizes: Sizes::Doubling,
            ..Self::latency(entry)
        }
    }

    pub const fn collective(entry: &'static Entry) -> Self {
        Self {
            class: Class::COLLECTIVE,
            ranks: Ranks::AtLeastTwo,
            flags: Flags::LOOP
                .union(Flags::DATA)
                .union(Flags::FULL)
                .union(Flags::MEM_LIMIT),
            idle_flags: Flags::ARRAY_SIZE.union(Flags::COMPUTE_TARGET),
            fill: Fill {
                send: Init::ONES,
                receive: Init::ZERO,
                each_size: false,
            },
            sizes: Sizes::Doubling,
            ..Self::latency(entry)
        }
    }

    pub fn takes(&self, flags: Flags) -> bool {
        self.flags.contains(flags)
    }

    pub fn fit_ranks(&self, found: u32) -> Result<(), Failure> {
        self.ranks.unmet(found).map_or(Ok(()), |required| {
            Err(Failure::Usage(format!(
                "this test requires {required}, and the job has {found}; for example: mpirun -n 2 osu {}",
                self.entry.name
            )))
        })
    }

    /// The default sizes and counts, for the help.
    pub fn defaults(&self) -> String {
        let Class {
            max_size,
            small,
            large,
        } = self.class;
        let counts = |(timed, warmup)| format!("-i {timed} -x {warmup}");
        if self.takes(Flags::SIZES) {
            let (mebibytes, bound) = (max_size >> 20, Class::LARGE_ABOVE);
            format!(
                "Defaults: -m 1:{mebibytes}M; {} up to {bound} bytes, {} above.",
                counts(small),
                counts(large)
            )
        } else if self.takes(Flags::COUNTS) {
            format!("Defaults: {}.", counts(small))
        } else {
            String::new()
        }
    }

    /// For an operation whose requests or windows are bound to addresses, which cannot rotate.
    pub fn with_fixed_addresses(self) -> Self {
        Self {
            flags: self.flags - Flags::COLD_CACHE,
            ..self
        }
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
    Even,
    Any,
}

impl Ranks {
    /// What is required, if `ranks` does not meet it.
    pub fn unmet(self, ranks: u32) -> Option<&'static str> {
        match self {
            Self::Two => (ranks != 2).then_some("exactly two processes"),
            Self::AtLeastTwo => (ranks < 2).then_some("at least two processes"),
            Self::Even => (ranks % 2 == 1).then_some("an even number of processes"),
            Self::Any => None,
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
