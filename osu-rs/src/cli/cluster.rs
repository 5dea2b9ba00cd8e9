//! The flags of the suite, the link map and the training step.

use std::time::Duration;

use clap::Args;

use super::values;

#[derive(Debug, Clone, Args)]
pub struct SuiteOptions {
    /// Leave out these benchmarks or families
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Also map the links, as `osu link-map` does, with the four options below
    #[arg(long)]
    pub link_map: bool,
}

#[derive(Debug, Clone, Args)]
pub struct LinkOptions {
    /// Measure pairs of nodes, through the lowest rank of each
    #[arg(long)]
    pub nodes: bool,
    /// Sample: give each rank only N partners
    #[arg(long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    pub rounds: Option<u32>,
    /// The time budget of a pair
    #[arg(long, value_name = "SECS", default_value = "0.1", value_parser = values::seconds, allow_hyphen_values = true)]
    pub pair_time: Duration,
    /// Name links that are more than X times worse than their like
    #[arg(long, value_name = "X", default_value = "2", value_parser = values::factor, allow_negative_numbers = true)]
    pub slow_factor: f64,
}

#[derive(Debug, Clone, Args)]
pub struct TrainingOptions {
    /// mnist, resnet50, or a file with each layer's number of parameters, first layer first
    #[arg(long, value_name = "NAME|FILE", default_value = "resnet50")]
    pub model: std::path::PathBuf,
    /// The simulated forward and backward pass [default: 5ms for mnist, 100ms for resnet50]
    #[arg(long, value_name = "SECS", value_parser = values::seconds, allow_hyphen_values = true)]
    pub compute_time: Option<Duration>,
    /// Fuse ready gradients into allreduces of up to this size; 0 fuses none
    #[arg(long, value_name = "BYTES", default_value = "128M", value_parser = values::size, allow_negative_numbers = true)]
    pub fusion: usize,
    /// How often the ranks agree on which gradients are ready
    #[arg(long, value_name = "SECS", default_value = "1ms", value_parser = values::seconds, allow_hyphen_values = true)]
    pub cycle_time: Duration,
}
