//! What a launch was asked to do, in typed groups. `cli` resolves the flags into these, once.

mod choices;
mod events;
mod flags;
pub mod pair_file;
mod percent;
mod placement;
pub mod shapes;
mod sizes;
pub mod values;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use choices::{Format, Fresh, Pattern, PlotFormat, RankDetail, Start, Synchronization};
pub use events::{Event, EventChoice};
pub use flags::Flags;
use osu_model::cause;
use osu_model::record::Warning;
pub use percent::Percent;
pub use placement::{MemoryWish, Placement};
use shapes::{Counts, DerivedChoice, ModelChoice, Neighborhood, Root};
pub use sizes::SizeChoice;

use crate::data::{Datatype, Init};
use crate::sys::WindowKind;

/// The windows of `-V`.
pub const VARIED_WINDOWS: [usize; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

/// A value is `None` only where its default depends on the benchmark.
#[derive(Debug, Clone)]
pub struct Options {
    pub launch: Launching,
    pub sweep: Sweeping,
    pub pace: Pace,
    pub sampling: Sampling,
    pub buffers: Buffering,
    /// With `-c`: the unchecked operations before each checked one.
    pub validation: Option<u32>,
    pub output: Writing,
    pub point_to_point: PointToPoint,
    pub collective: Collective,
    pub one_sided: OneSided,
    pub training: Training,
    pub links: Links,
    pub congestion: Congestion,
    pub suite: Suite,
    pub tuning: Tuning,
    /// The flags given that have no effect on this benchmark.
    pub idle: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Launching {
    pub session: bool,
    pub timeout: Option<Duration>,
    pub budget: Option<Duration>,
    pub expect_nodes: Option<u32>,
    pub ignores_known_faults: bool,
}

#[derive(Debug, Clone)]
pub struct Sweeping {
    pub sizes: SizeChoice,
    /// The first number of ranks of a rank sweep.
    pub min_ranks: Option<u32>,
    /// Each once. Empty without `-T`.
    pub datatypes: Vec<Datatype>,
    /// Messages in flight at once; `None` for each of the [`VARIED_WINDOWS`].
    pub window: Option<usize>,
    pub mem_limit: usize,
    pub derived: Option<DerivedChoice>,
}

#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub iterations: Option<u32>,
    pub warmup: Option<u32>,
    pub precision: Option<f64>,
    pub max_time: Option<Duration>,
    /// Of a soak run.
    pub duration: Option<Duration>,
    pub in_suite: bool,
}

#[derive(Debug, Clone)]
pub struct Sampling {
    pub percentiles: Vec<Percent>,
    pub keeps_samples: bool,
    /// Whether the samples' order is kept, for plots.
    pub keeps_trace: bool,
    pub events: Vec<Event>,
}

#[derive(Debug, Clone)]
pub struct Buffering {
    pub send: Option<Init>,
    pub receive: Option<Init>,
    pub passes: Vec<Init>,
    pub fresh: Option<Fresh>,
    /// Whether each message of a window has memory of its own.
    pub separate_slots: bool,
    pub cold_cache: bool,
    pub huge_pages: bool,
    pub memory: Option<MemoryWish>,
    pub assumes_cuda_aware: bool,
}

#[derive(Debug, Clone)]
pub struct Writing {
    pub format: Format,
    pub record: Option<PathBuf>,
    pub rank_detail: RankDetail,
    pub quiet: bool,
    pub full: bool,
    pub plots: Vec<PlotFormat>,
    pub event_counts: Option<PathBuf>,
    pub validation_log: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy)]
pub struct PointToPoint {
    pub pairs: Option<u32>,
    pub prints_rate: bool,
    pub partitions: u32,
    /// The threads or forked processes of the sender and the receiver.
    pub helpers: Option<Counts>,
}

#[derive(Debug, Clone)]
pub struct Collective {
    pub root: Root,
    pub in_place: bool,
    pub start: Start,
    pub test_calls: u32,
    pub neighborhood: Neighborhood,
}

#[derive(Debug, Clone, Copy)]
pub struct OneSided {
    pub window: Option<WindowKind>,
    pub synchronization: Option<Synchronization>,
}

#[derive(Debug, Clone)]
pub struct Training {
    pub model: ModelChoice,
    pub compute_time: Option<Duration>,
    pub fusion: usize,
    pub cycle_time: Duration,
}

#[derive(Debug, Clone)]
pub struct Links {
    pub nodes: bool,
    pub rounds: Option<u32>,
    pub pair_time: Duration,
    /// Without it, the threshold follows the links' spread.
    pub slow_factor: Option<f64>,
    pub group_file: Option<PathBuf>,
    /// Each as `NAME=HOSTS`.
    pub groups: Vec<String>,
    pub pairings: u32,
}

#[derive(Debug, Clone)]
pub struct Congestion {
    /// Host names. Without any, the victims are drawn.
    pub victims: Vec<String>,
    pub victim_share_pct: f64,
    /// In ascending order, each once.
    pub patterns: Vec<Pattern>,
    pub load_bytes: usize,
    pub time: Duration,
    pub seed: u32,
}

#[derive(Debug, Clone)]
pub struct Suite {
    /// Benchmarks and families.
    pub chosen: Vec<String>,
    pub skip: Vec<String>,
    pub link_map: bool,
}

#[derive(Debug, Clone)]
pub struct Tuning {
    pub collectives: Vec<String>,
    pub rules: Option<PathBuf>,
}

impl Options {
    pub fn idle_warnings(&self, name: &str) -> Vec<Warning> {
        let warning =
            |flag| Warning::of(cause::NO_EFFECT, format!("{flag} has no effect on {name}"));
        self.idle.iter().map(warning).collect()
    }

    /// Each flag that names a file which no other output may replace, and that file.
    pub fn inputs(&self) -> Vec<(&'static str, &Path)> {
        let mut inputs = Vec::new();
        if let Some(DerivedChoice::File(path)) = &self.sweep.derived {
            inputs.push(("-D", path.as_path()));
        }
        if let Neighborhood::File(path) = &self.collective.neighborhood {
            inputs.push(("-N", path));
        }
        if let ModelChoice::File(path) = &self.training.model {
            inputs.push(("--model", path));
        }
        inputs.extend(
            self.links
                .group_file
                .as_deref()
                .map(|path| ("--groups", path)),
        );
        inputs.extend((self.tuning.rules.as_deref()).map(|path| ("--rules", path)));
        inputs
    }

    /// A suite's options for a benchmark that takes these `flags`.
    pub fn for_member(&self, flags: Flags) -> Self {
        let mut member = self.clone();
        member.pace.in_suite = true;
        member
            .sweep
            .datatypes
            .retain(|_| flags.contains(Flags::TYPE));
        member
            .buffers
            .memory
            .take_if(|_| !flags.contains(Flags::DEVICE));
        member
            .validation
            .take_if(|_| !flags.contains(Flags::VALIDATION));
        member.output.full &= flags.contains(Flags::FULL);
        member
    }
}
