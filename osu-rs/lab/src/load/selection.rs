//! The flags that choose what is loaded.

use std::ops::RangeInclusive;

use clap::ValueEnum;
use osu_model::{catalog, peer, units};

#[derive(clap::Args, Default, Debug, Clone)]
#[command(next_help_heading = "What to compare")]
pub struct Selection {
    /// The side to measure the others against [default: the first]
    #[arg(long, value_name = "LABEL")]
    pub baseline: Option<String>,
    /// Compare these passes of the same runs, by name or by table number: `untouched,zero`, `1,2`
    #[arg(long, value_delimiter = ',', value_name = "PASS,PASS")]
    pub passes: Vec<String>,
    /// Metrics, such as p99_us [default: each table's main figure]
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    pub metric: Vec<String>,
    /// Only these benchmarks
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    benchmark: Vec<String>,
    /// Only these message sizes: `8`, `1K:1M`, `64K:`
    #[arg(long, value_name = "MIN:MAX", value_parser = units::sizes_to_select)]
    sizes: Option<RangeInclusive<u64>>,
    /// What it means when a file holds several tables that look alike
    #[arg(long, value_enum, default_value_t = Tables::Auto)]
    pub tables: Tables,
    /// Only the N-th of each file's tables that look alike
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), conflicts_with = "tables")]
    pub table: Option<u32>,
    /// Compare OMB, nccl-tests and IMB with each other, where they measure the same thing
    #[arg(long)]
    pub across_tools: bool,
    #[arg(skip)]
    pub(super) surveys: bool,
}

#[derive(ValueEnum, Default, Debug, Clone, Copy, PartialEq)]
pub enum Tables {
    /// `apart` if there are at least as many files as tables in one, otherwise `launches`
    #[default]
    Auto,
    /// They are different sweeps: first tables go with first tables
    Apart,
    /// Each is a launch of its own
    Launches,
}

impl Selection {
    /// Only these benchmarks, unless there are none, and these sizes.
    pub fn of(benchmark: Vec<String>, sizes: Option<RangeInclusive<u64>>) -> Self {
        Self {
            benchmark,
            sizes,
            ..Self::default()
        }
    }

    /// Also fills each side's survey, which takes several times the memory.
    pub fn with_survey(self) -> Self {
        Self {
            surveys: true,
            ..self
        }
    }

    pub fn wants_benchmark(&self, name: &str) -> bool {
        let is_named =
            |name: &str| (self.benchmark.iter()).any(|wanted| catalog::short_name(wanted) == name);
        self.benchmark.is_empty()
            || is_named(name)
            || (self.across_tools && peer::counterparts(name).any(|found| is_named(found.omb)))
    }

    pub fn wants_size(&self, size: Option<u64>) -> bool {
        self.sizes
            .as_ref()
            .zip(size)
            .is_none_or(|(range, size)| range.contains(&size))
    }
}
