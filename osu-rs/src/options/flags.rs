//! Which flags a benchmark takes.

bitflags::bitflags! {
    /// Groups of flags. Each flag names its own where it is declared.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Flags: u64 {
        /// Those that every benchmark takes.
        const EVERYWHERE = 0;
        const SIZES = 1;
        const COUNTS = 1 << 1;
        /// What needs a loop, and is not OMB's.
        const SAMPLING = 1 << 2;
        const TAILS = 1 << 3;
        const TYPE = 1 << 4;
        const VALIDATION = 1 << 5;
        const BUFFERS = 1 << 6;
        const COLD_CACHE = 1 << 7;
        const EVENTS = 1 << 8;
        const DERIVED = 1 << 9;
        const WINDOW = 1 << 10;
        const BUFFER_NUM = 1 << 11;
        const PAIRS = 1 << 12;
        const PARTITIONS = 1 << 13;
        /// `-t`, in any of its three meanings.
        const TEST_CALLS = 1 << 14;
        const FULL = 1 << 15;
        const MEM_LIMIT = 1 << 16;
        const ARRAY_SIZE = 1 << 17;
        const IN_PLACE = 1 << 18;
        const ROOT = 1 << 19;
        const NEIGHBORHOOD = 1 << 20;
        const ONE_SIDED = 1 << 21;
        const PLOTS = 1 << 22;
        const SOAK = 1 << 23;
        const DEVICE = 1 << 24;
        const SUITE = 1 << 25;
        const LINKS = 1 << 26;
        const TRAINING = 1 << 27;
        const COMPUTE_TARGET = 1 << 28;
        const CONGESTION = 1 << 29;
        const START = 1 << 30;
        const RANK_SWEEP = 1 << 31;
        const BUDGET = 1 << 32;
        const TUNING = 1 << 33;

        /// Those of any timed loop.
        const LOOP = Self::COUNTS.bits() | Self::SAMPLING.bits() | Self::TAILS.bits()
            | Self::EVENTS.bits() | Self::PLOTS.bits() | Self::SOAK.bits();
        /// Those of any operation that moves data.
        const DATA = Self::SIZES.bits() | Self::TYPE.bits() | Self::VALIDATION.bits()
            | Self::BUFFERS.bits() | Self::COLD_CACHE.bits() | Self::DEVICE.bits();
    }
}
