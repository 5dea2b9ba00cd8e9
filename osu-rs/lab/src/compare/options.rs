//! The flags that `compare` and `report` share.

use std::ops::RangeInclusive;

use clap::{Parser, ValueEnum};
use osu_model::catalog;

use crate::words;

#[derive(Parser, Debug, Clone)]
#[command(about = None, long_about = None)]
pub struct Options {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub rules: Rules,
}

impl Default for Options {
    fn default() -> Self {
        Self::parse_from(["osu-lab"])
    }
}

#[derive(clap::Args, Debug, Clone)]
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
    #[arg(long, value_name = "MIN:MAX", value_parser = words::size_range)]
    sizes: Option<RangeInclusive<u64>>,
    /// What it means when a file holds several tables that look alike
    #[arg(long, value_enum, default_value_t = Tables::Auto)]
    pub tables: Tables,
    /// Only the N-th of each file's tables that look alike
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), conflicts_with = "tables")]
    pub table: Option<u32>,
}

#[derive(ValueEnum, Debug, Clone, Copy, PartialEq)]
pub enum Tables {
    /// `apart` if there are at least as many files as tables in one, otherwise `launches`
    Auto,
    /// They are different sweeps: first tables go with first tables
    Apart,
    /// Each is a launch of its own
    Launches,
}

#[derive(clap::Args, Debug, Clone)]
#[command(next_help_heading = "How to judge")]
pub struct Rules {
    /// The difference that does not matter, in per cent [default: a study's own, or 2]
    #[arg(long, value_name = "PCT", value_parser = per_cent)]
    pub(super) tolerance: Option<f64>,
    /// The tests among which the chance of any false alarm stays under 5%
    #[arg(long, value_enum, default_value_t = Family::Sizes)]
    pub correct_across: Family,
    /// Compare tables of different rank counts or datatypes when nothing closer exists
    #[arg(long)]
    pub allow_unlike: bool,
    /// The seed of the bootstrap
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// The number of bootstrap resamples
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1000..=1_000_000))]
    pub resamples: u32,
}

#[derive(ValueEnum, Debug, Clone, Copy, PartialEq)]
pub enum Family {
    /// The sizes of one table
    Sizes,
    /// Every size of every table and candidate
    All,
}

impl Rules {
    pub const DEFAULT_TOLERANCE: f64 = 2.0;

    /// In per cent.
    pub fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(Self::DEFAULT_TOLERANCE)
    }
}

impl Selection {
    pub fn wants_benchmark(&self, name: &str) -> bool {
        self.benchmark.is_empty()
            || self
                .benchmark
                .iter()
                .any(|wanted| catalog::short_name(wanted) == name)
    }

    pub fn wants_size(&self, size: Option<u64>) -> bool {
        self.sizes
            .as_ref()
            .zip(size)
            .is_none_or(|(range, size)| range.contains(&size))
    }
}

fn per_cent(text: &str) -> Result<f64, String> {
    let value = text
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|value| (0.0..100.0).contains(value));
    value.ok_or_else(|| "give a percentage from 0 to below 100".to_owned())
}
