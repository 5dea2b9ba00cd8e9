//! The flags that `compare` and `report` share.

use clap::{Parser, ValueEnum};

use crate::load::{Results, Selection};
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
#[command(next_help_heading = "How to judge")]
pub struct Rules {
    /// The difference that does not matter, in per cent [default: a study's own, or 2]
    #[arg(long, value_name = "PCT", value_parser = words::per_cent_below(100.0))]
    tolerance: Option<f64>,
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

    /// These rules, with a study's tolerance where they set none.
    pub fn for_results(&self, results: &Results) -> Self {
        let of_study = results.study.as_ref().map(|study| study.tolerance);
        Self {
            tolerance: self.tolerance.or(of_study),
            ..self.clone()
        }
    }

    /// In per cent.
    pub fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(Self::DEFAULT_TOLERANCE)
    }
}
