//! The flags of the benchmarks.

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use osu_model::record::Warning;

pub use super::choices::{
    Accelerator, BufferNum, Format, Fresh, PlotFormat, Synchronization, WindowKind,
};
use super::cluster::{LinkOptions, SuiteOptions, TrainingOptions};
use super::shapes::{self, Counts, DerivedChoice, Neighborhood, Root};
pub use super::values::SizeRange;
use super::values::{self, Datatypes};
use crate::data::{Datatype, Init};
use crate::engine::{EventChoice, Percent};
use crate::sys::Memory;

const BUFFERS: &str = "Buffer experiments";
const OUTPUT: &str = "Output";
const LIMITS: &str = "Limits";

/// The command line as typed. [`Plan`](crate::plan::Plan) applies defaults and checks the whole.
#[derive(Debug, Clone, Parser)]
#[command(
    infer_long_args = true,
    args_override_self = true,
    disable_version_flag = true
)]
pub struct Options {
    #[command(flatten)]
    pub suite: SuiteOptions,
    #[command(flatten)]
    pub links: LinkOptions,
    #[command(flatten)]
    pub training: TrainingOptions,

    /// Message sizes in bytes, doubling from MIN; K, M and G are powers of 1024
    #[arg(short = 'm', long, value_name = "[MIN:]MAX", value_parser = values::size_range, allow_hyphen_values = true)]
    pub message_size: Option<SizeRange>,
    /// Timed iterations for each size
    #[arg(short = 'i', long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    pub iterations: Option<u32>,
    /// Untimed iterations before them
    #[arg(short = 'x', long, value_name = "N", value_parser = values::count(0..=u32::MAX), allow_negative_numbers = true)]
    pub warmup: Option<u32>,
    /// mpi_char, mpi_int, mpi_float, mpi_double, or all (the first three); may be repeated
    #[arg(short = 'T', long = "type", value_name = "TYPE", value_parser = values::datatypes, value_delimiter = ',')]
    pub datatypes: Vec<Datatypes>,
    /// Also print the lowest and highest mean of any rank, and the iterations
    #[arg(short = 'f', long)]
    pub full: bool,
    /// Also print percentiles [default: 50,90,99]
    #[arg(
        short = 'z', long, value_name = "P,P,...", value_parser = values::percentile, value_delimiter = ',',
        num_args = 0..=1, require_equals = true, default_missing_values = ["50", "90", "99"],
        action = clap::ArgAction::Set
    )]
    pub tail_lat: Vec<Percent>,
    /// Check every received byte, in a pass of its own after each timed loop
    #[arg(short = 'c', long)]
    pub validation: bool,
    /// The same, and write each size's result to a new folder; OMB's -c log[:DIR]
    #[arg(long, value_name = "DIR")]
    pub validation_log: Option<PathBuf>,
    /// Unchecked operations before each checked one [default: 0]
    #[arg(short = 'u', long, value_name = "N", value_parser = values::count(0..=10), allow_negative_numbers = true)]
    pub validation_warmup: Option<u32>,
    /// Messages in flight at once [default: 64]
    #[arg(short = 'W', long, value_name = "N", value_parser = values::count(1..=1 << 20), allow_negative_numbers = true)]
    pub window_size: Option<u32>,
    /// One buffer throughout, or new ones for each size and window slot [default: single]
    #[arg(short = 'b', long, value_name = "MODE", ignore_case = true)]
    pub buffer_num: Option<BufferNum>,
    /// Leave out sizes whose buffer would be larger than this [default: 512M]
    #[arg(short = 'M', long, value_name = "BYTES", value_parser = values::size, allow_negative_numbers = true)]
    pub mem_limit: Option<usize>,
    /// Use MPI_IN_PLACE
    #[arg(short = 'l', long)]
    pub in_place: bool,
    /// The root: fixed:RANK, or rotate for the next rank in each iteration [default: fixed:0]
    #[arg(short = 'k', long, value_name = "ROOT", value_parser = shapes::root)]
    pub root_rank: Option<Root>,
    /// Calls of MPI_Test during the computation [default: 0]
    #[arg(short = 't', long, value_name = "N", value_parser = shapes::counts, allow_negative_numbers = true)]
    pub num_test_calls: Option<Counts>,
    /// The neighbours: cart:DIMENSIONS:RADIUS, or graph:FILE with source,destination lines [default: cart:1:1]
    #[arg(short = 'N', long, value_name = "SHAPE", value_parser = shapes::neighborhood)]
    pub nhbr: Option<Neighborhood>,
    /// Send a derived datatype: cont, vect:STRIDE:BLOCK, or indx:FILE with displacement,length lines
    #[arg(short = 'D', long, value_name = "SHAPE", value_parser = shapes::derived)]
    pub ddt: Option<DerivedChoice>,
    /// Measure windows of 1, 2, 4 ... 128 messages, in place of -W
    #[arg(short = 'V', long)]
    pub vary_window: bool,
    /// Pairs of ranks that take part [default: all]
    #[arg(short = 'p', long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    pub num_pairs: Option<u32>,
    /// Whether to print message rates [default: 1]
    #[arg(short = 'R', long, value_name = "0|1", value_parser = values::count(0..=1), allow_negative_numbers = true)]
    pub print_rate: Option<u32>,
    /// Partitions of a message [default: 8]
    #[arg(short = 'q', long, value_name = "N", value_parser = values::count(1..=1 << 20), allow_negative_numbers = true)]
    pub partitions: Option<u32>,
    /// How the window is made [default: allocate; create in get_acc_latency and with -d]
    #[arg(short = 'w', long, value_name = "KIND", ignore_case = true)]
    pub win_options: Option<WindowKind>,
    /// How operations are completed [default: flush; lock in get_acc_latency, pscw in put_bibw]
    #[arg(short = 's', long, value_name = "MODE", ignore_case = true)]
    pub sync_option: Option<Synchronization>,
    /// Start MPI as a session
    #[arg(short = 'I', long)]
    pub session: bool,
    /// Plot each size's iteration times, on standard error or in the working directory
    #[arg(
        short = 'G',
        long,
        value_name = "FORMAT,...",
        value_delimiter = ',',
        ignore_case = true
    )]
    pub graph: Vec<PlotFormat>,
    /// Count events such as cycles or PAPI_TOT_INS in the timed loops, and write them to FILE
    #[arg(short = 'P', long, value_name = "EVENT,...:FILE", value_parser = EventChoice::parse)]
    pub papi: Option<EventChoice>,
    /// The size of OMB's GPU work
    #[arg(short = 'a', long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    pub array_size: Option<u32>,
    /// Print the title line, which holds the version
    #[arg(short = 'v', long)]
    pub version: bool,
    /// Put the buffers on the GPU, in device memory or in managed memory
    #[arg(short = 'd', long, value_name = "KIND", ignore_case = true)]
    pub accelerator: Option<Accelerator>,
    /// Trust that MPI takes GPU memory, although it does not say so
    #[arg(long)]
    pub assume_cuda_aware: bool,
    /// Where each side's buffers lie: H host, D device, MH or MD managed and kept on host or device
    #[arg(value_name = "H H")]
    pub placement: Vec<String>,

    /// The send buffer's contents: untouched, zero, ones, pattern or random [default: as OMB]
    #[arg(long, value_name = "MODE", value_parser = values::init, help_heading = BUFFERS)]
    pub send_init: Option<Init>,
    /// The receive buffer's contents, likewise
    #[arg(long, value_name = "MODE", value_parser = values::init, help_heading = BUFFERS)]
    pub recv_init: Option<Init>,
    /// One whole sweep for each mode, with the receive buffer set to it first
    #[arg(
        long, value_name = "MODE,MODE,...", value_parser = values::init, value_delimiter = ',',
        conflicts_with = "recv_init", help_heading = BUFFERS
    )]
    pub passes: Vec<Init>,
    /// Map new buffers, outside the timed region, for each size or iteration
    #[arg(long, value_name = "WHEN", ignore_case = true, help_heading = BUFFERS)]
    pub fresh_buffers: Option<Fresh>,
    /// Rotate through a pool of twice the last-level cache
    #[arg(long, help_heading = BUFFERS)]
    pub cold_cache: bool,
    /// Back the buffers with huge pages
    #[arg(long, help_heading = BUFFERS)]
    pub huge_pages: bool,

    /// What standard output carries
    #[arg(long, value_name = "FORMAT", default_value = "table", ignore_case = true, help_heading = OUTPUT)]
    pub format: Format,
    /// Also write the record to FILE as JSON Lines, row by row
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub output: Option<PathBuf>,
    /// Put every rank's iteration times in the JSON record
    #[arg(long, help_heading = OUTPUT)]
    pub samples: bool,
    /// Print no warnings
    #[arg(long, help_heading = OUTPUT)]
    pub quiet: bool,

    /// Iterate each size until the median's 95% interval is at most PCT per cent wide
    #[arg(long, value_name = "PCT", value_parser = values::precision, allow_negative_numbers = true, help_heading = LIMITS)]
    pub precision: Option<f64>,
    /// Iterate each size for this long at most [default with --precision: 5]
    #[arg(long, value_name = "SECS", value_parser = values::seconds, allow_negative_numbers = true, help_heading = LIMITS)]
    pub max_time: Option<Duration>,
    /// Soak: repeat the tables for this long, such as 30m or 8h, with the time on each row
    #[arg(long, value_name = "SECS", value_parser = values::seconds, allow_hyphen_values = true, help_heading = LIMITS)]
    pub duration: Option<Duration>,
    /// End the job when no iteration finishes for this long
    #[arg(long, value_name = "SECS", value_parser = values::seconds, allow_negative_numbers = true, help_heading = LIMITS)]
    pub timeout: Option<Duration>,
    /// Fail unless the ranks run on exactly N nodes
    #[arg(long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true, help_heading = LIMITS)]
    pub expect_nodes: Option<u32>,

    /// The flags given that have no effect on this benchmark.
    #[arg(skip)]
    pub idle: Vec<String>,
    /// The suite's benchmarks and families, which share their place with the buffers' words.
    #[arg(skip)]
    pub chosen: Vec<String>,
    /// Whether these are the flags of a benchmark within the suite.
    #[arg(skip)]
    pub in_suite: bool,
}

impl Options {
    /// Managed memory needs no `-d`, but `D D` without it is host memory, as in OMB.
    pub fn uses_gpu(&self) -> bool {
        let is_managed = |word: &String| Memory::named(word).is_some_and(Memory::is_managed);
        self.accelerator.is_some() || self.placement.iter().any(is_managed)
    }

    pub fn idle_warnings(&self, name: &str) -> Vec<Warning> {
        let warning = |flag| Warning::new("no_effect", format!("{flag} has no effect on {name}"));
        self.idle.iter().map(warning).collect()
    }

    pub fn window_size(&self) -> u32 {
        self.window_size.unwrap_or(64)
    }

    pub fn partitions(&self) -> u32 {
        self.partitions.unwrap_or(8)
    }

    /// The types of `-T`, each once.
    pub fn datatypes(&self, default: Datatype) -> Vec<Datatype> {
        let mut datatypes = Vec::new();
        for datatype in self.datatypes.iter().flat_map(|entry| &entry.0) {
            if !datatypes.contains(datatype) {
                datatypes.push(*datatype);
            }
        }
        if datatypes.is_empty() {
            vec![default]
        } else {
            datatypes
        }
    }

    /// `-t` as calls of `MPI_Test`.
    pub fn test_calls(&self) -> Result<u32, String> {
        match self.num_test_calls {
            None => Ok(0),
            Some(Counts(None, calls)) => Ok(calls),
            Some(Counts(Some(first), second)) => Err(format!(
                "-t {first}:{second}: expected one number of MPI_Test calls"
            )),
        }
    }

    /// `-t` as the sender's and receiver's threads or processes. One number is the receiver's.
    pub fn helpers(
        &self,
        what: &str,
        default: [u32; 2],
        lone_sender: u32,
    ) -> Result<[u32; 2], String> {
        let Some(Counts(sender, receiver)) = self.num_test_calls else {
            return Ok(default);
        };
        match sender
            .into_iter()
            .chain([receiver])
            .find(|count| !(1..=127).contains(count))
        {
            Some(count) => Err(format!("-t: a rank has from 1 to 127 {what}, not {count}")),
            None => Ok([sender.unwrap_or(lone_sender), receiver]),
        }
    }
}
