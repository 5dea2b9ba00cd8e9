//! The flags, each declared once with its help and the group by which benchmarks take it.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use osu_model::units;

use crate::data::Init;
use crate::options::shapes::{self, Counts, DerivedChoice, Neighborhood, Root};
use crate::options::values::{self, Datatypes};
use crate::options::{
    EventChoice, Flags, Format, Fresh, Pattern, Percent, PlotFormat, RankDetail, SizeChoice, Start,
    Synchronization,
};
use crate::sys::WindowKind;

const BUFFERS: &str = "Buffer experiments";
const OUTPUT: &str = "Output";
const LIMITS: &str = "Limits";

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum BufferNum {
    Single,
    Multiple,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Accelerator {
    Cuda,
    Managed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ComputeTarget {
    Cpu,
}

macro_rules! arguments {
    ($($(#[$attribute:meta])* $field:ident: $kind:ty => $group:ident,)*) => {
        /// The command line as typed.
        #[derive(Debug, Parser)]
        #[command(infer_long_args = true, args_override_self = true, disable_version_flag = true)]
        pub struct Arguments {
            $($(#[$attribute])* pub $field: $kind,)*
        }

        /// The group of the flag that clap knows by this id.
        pub fn group_of(id: &str) -> Flags {
            match id {
                $(stringify!($field) => Flags::$group,)*
                _ => Flags::EVERYWHERE,
            }
        }
    };
}

// Aliases keep the abbreviations that a newer flag would make ambiguous.
arguments! {
    /// Leave out these benchmarks or families
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    skip: Vec<String> => SUITE,
    /// Also map the links, as `osu link-map` does, with its options below
    #[arg(long)]
    link_map: bool => SUITE,
    /// Fit the whole job into this time, such as 90s or 5m, and say what was left out
    #[arg(long, value_name = "TIME", value_parser = units::duration, allow_hyphen_values = true, conflicts_with = "duration")]
    budget: Option<Duration> => BUDGET,
    /// The rules file to write; without it, the gains are only shown
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf> => TUNING,
    /// Measure pairs of nodes, through the lowest rank of each
    #[arg(long)]
    nodes: bool => LINKS,
    /// Sample: give each rank only N partners
    #[arg(long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    rounds: Option<u32> => LINKS,
    /// The time budget of a pair
    #[arg(long, aliases = ["pai", "pair"], value_name = "SECS", default_value = "0.1", value_parser = units::duration, allow_hyphen_values = true)]
    pair_time: Duration => LINKS,
    /// Name links that are more than X times worse than a healthy link of their class [default: follows the links' spread]
    #[arg(long, value_name = "X", value_parser = values::factor, allow_negative_numbers = true)]
    slow_factor: Option<f64> => LINKS,
    /// The hosts of each switch or rack: Slurm's topology.conf, `kubectl get nodes -L LABEL`, or lines of `NAME: HOSTS`
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf> => LINKS,
    /// One such group, as in leaf1=n[01-16]; may be repeated
    #[arg(long, value_name = "NAME=HOSTS", conflicts_with = "groups")]
    group: Vec<String> => LINKS,
    /// Random pairings over which the bisection bandwidth is measured
    #[arg(long, value_name = "N", default_value = "8", value_parser = values::count(0..=10_000), allow_negative_numbers = true)]
    pairings: u32 => LINKS,
    /// The hosts that measure, while all others load the network [default: drawn by --victim-share]
    #[arg(long, value_name = "HOST,...", value_delimiter = ',', conflicts_with = "victim_share")]
    victims: Vec<String> => CONGESTION,
    /// The share of the hosts that measure; at least two do, and at least two load the network
    #[arg(long, value_name = "PCT", default_value = "20", value_parser = values::percentage, allow_negative_numbers = true)]
    victim_share: f64 => CONGESTION,
    /// What the congestors send, all at once
    #[arg(long, value_name = "PATTERN,...", default_values = ["alltoall", "incast"], value_delimiter = ',', ignore_case = true)]
    patterns: Vec<Pattern> => CONGESTION,
    /// The size of the congestors' messages
    #[arg(long, value_name = "BYTES", default_value = "32K", value_parser = units::buffer_size, allow_negative_numbers = true)]
    congestor_size: usize => CONGESTION,
    /// About how long the congestion test takes
    #[arg(long, value_name = "SECS", default_value = "20", value_parser = units::duration, allow_hyphen_values = true)]
    congestion_time: Duration => CONGESTION,
    /// Draws the victims, their pairs and the targets of incast
    #[arg(long, value_name = "N", default_value = "1", value_parser = values::count(0..=u32::MAX), allow_negative_numbers = true)]
    seed: u32 => CONGESTION,
    /// mnist, resnet50, or a file with each layer's number of parameters, first layer first
    #[arg(long, value_name = "NAME|FILE", default_value = "resnet50")]
    model: PathBuf => TRAINING,
    /// The simulated forward and backward pass [default: 5ms for mnist, 100ms for resnet50]
    #[arg(long, value_name = "SECS", value_parser = units::duration, allow_hyphen_values = true)]
    compute_time: Option<Duration> => TRAINING,
    /// Fuse ready gradients into allreduces of up to this size; 0 fuses none
    #[arg(long, value_name = "BYTES", default_value = "128M", value_parser = units::buffer_size, allow_negative_numbers = true)]
    fusion: usize => TRAINING,
    /// How often the ranks agree on which gradients are ready
    #[arg(long, value_name = "SECS", default_value = "1ms", value_parser = units::duration, allow_hyphen_values = true)]
    cycle_time: Duration => TRAINING,

    /// Message sizes in bytes, doubling from MIN, or a list such as 8,1K,64K; K, M and G are powers of 1024
    #[arg(short = 'm', long, value_name = "[MIN:]MAX", value_parser = SizeChoice::parse, allow_hyphen_values = true)]
    message_size: Option<SizeChoice> => SIZES,
    /// Measure on the first N ranks, then on twice as many, and so on up to all
    #[arg(long, value_name = "N", value_parser = values::count(2..=i32::MAX as u32), allow_negative_numbers = true, conflicts_with = "duration")]
    min_ranks: Option<u32> => RANK_SWEEP,
    /// What begins an iteration: a barrier, as in OMB, or an agreed time of a synchronised clock
    #[arg(long, value_name = "WHEN", default_value = "barrier", ignore_case = true)]
    start: Start => START,
    /// Timed iterations for each size
    #[arg(short = 'i', long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    iterations: Option<u32> => COUNTS,
    /// Untimed iterations before them
    #[arg(short = 'x', long, value_name = "N", value_parser = values::count(0..=u32::MAX), allow_negative_numbers = true)]
    warmup: Option<u32> => COUNTS,
    /// mpi_char, mpi_int, mpi_float, mpi_double, or all (the first three); may be repeated
    #[arg(short = 'T', long = "type", value_name = "TYPE", value_parser = values::datatypes, value_delimiter = ',')]
    datatypes: Vec<Datatypes> => TYPE,
    /// Also print the lowest and highest mean of any rank, and the iterations
    #[arg(short = 'f', long)]
    full: bool => FULL,
    /// Also print percentiles [default: 50,90,99]
    #[arg(
        short = 'z', long, value_name = "P,P,...", value_parser = values::percentile, value_delimiter = ',',
        num_args = 0..=1, require_equals = true, default_missing_values = ["50", "90", "99"],
        action = clap::ArgAction::Set
    )]
    tail_lat: Vec<Percent> => TAILS,
    /// Check every received byte, in a pass of its own after each timed loop
    #[arg(short = 'c', long)]
    validation: bool => VALIDATION,
    /// The same, and write each size's result to a new folder; OMB's -c log[:DIR]
    #[arg(long, value_name = "DIR")]
    validation_log: Option<PathBuf> => VALIDATION,
    /// Unchecked operations before each checked one [default: 0]
    #[arg(short = 'u', long, value_name = "N", value_parser = values::count(0..=10), allow_negative_numbers = true)]
    validation_warmup: Option<u32> => VALIDATION,
    /// Messages in flight at once [default: 64]
    #[arg(short = 'W', long, value_name = "N", value_parser = values::count(1..=1 << 20), allow_negative_numbers = true)]
    window_size: Option<u32> => WINDOW,
    /// One buffer throughout, or new ones for each size and window slot [default: single]
    #[arg(short = 'b', long, aliases = ["b", "bu"], value_name = "MODE", ignore_case = true)]
    buffer_num: Option<BufferNum> => BUFFER_NUM,
    /// Leave out sizes whose buffer would be larger than this [default: 512M]
    #[arg(short = 'M', long, value_name = "BYTES", value_parser = units::buffer_size, allow_negative_numbers = true)]
    mem_limit: Option<usize> => MEM_LIMIT,
    /// Use MPI_IN_PLACE
    #[arg(short = 'l', long)]
    in_place: bool => IN_PLACE,
    /// The root: fixed:RANK, or rotate for the next rank in each iteration [default: fixed:0]
    #[arg(short = 'k', long, value_name = "ROOT", value_parser = shapes::root)]
    root_rank: Option<Root> => ROOT,
    /// Calls of MPI_Test during the computation [default: 0]
    #[arg(short = 't', long, value_name = "N", value_parser = shapes::counts, allow_negative_numbers = true)]
    num_test_calls: Option<Counts> => TEST_CALLS,
    /// The neighbours: cart:DIMENSIONS:RADIUS, or graph:FILE with source,destination lines [default: cart:1:1]
    #[arg(short = 'N', long, value_name = "SHAPE", value_parser = shapes::neighborhood)]
    nhbr: Option<Neighborhood> => NEIGHBORHOOD,
    /// Send a derived datatype: cont, vect:STRIDE:BLOCK, or indx:FILE with displacement,length lines
    #[arg(short = 'D', long, value_name = "SHAPE", value_parser = shapes::derived)]
    ddt: Option<DerivedChoice> => DERIVED,
    /// Measure windows of 1, 2, 4 ... 128 messages, in place of -W
    #[arg(short = 'V', long)]
    vary_window: bool => PAIRS,
    /// Pairs of ranks that take part [default: all]
    #[arg(short = 'p', long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    num_pairs: Option<u32> => PAIRS,
    /// Whether to print message rates [default: 1]
    #[arg(short = 'R', long, value_name = "0|1", value_parser = values::count(0..=1), allow_negative_numbers = true)]
    print_rate: Option<u32> => PAIRS,
    /// Partitions of a message [default: 8]
    #[arg(short = 'q', long, value_name = "N", value_parser = values::count(1..=1 << 20), allow_negative_numbers = true)]
    partitions: Option<u32> => PARTITIONS,
    /// How the window is made [default: allocate; create in get_acc_latency and with -d]
    #[arg(short = 'w', long, value_name = "KIND", ignore_case = true)]
    win_options: Option<WindowKind> => ONE_SIDED,
    /// How operations are completed [default: flush; lock in get_acc_latency, pscw in put_bibw]
    #[arg(short = 's', long, value_name = "MODE", ignore_case = true)]
    sync_option: Option<Synchronization> => ONE_SIDED,
    /// Start MPI as a session
    #[arg(short = 'I', long)]
    session: bool => EVERYWHERE,
    /// Plot each size's iteration times, on standard error or in the working directory
    #[arg(
        short = 'G',
        long,
        aliases = ["g", "gr"],
        value_name = "FORMAT,...",
        value_delimiter = ',',
        ignore_case = true
    )]
    graph: Vec<PlotFormat> => PLOTS,
    /// Count events such as cycles or PAPI_TOT_INS in the timed loops, and write them to FILE
    #[arg(short = 'P', long, value_name = "EVENT,...:FILE", value_parser = EventChoice::parse)]
    papi: Option<EventChoice> => EVENTS,
    /// The size of OMB's GPU work
    #[arg(short = 'a', long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true)]
    array_size: Option<u32> => ARRAY_SIZE,
    /// Where the overlapped computation runs
    #[arg(short = 'r', long, value_name = "TARGET", ignore_case = true)]
    cuda_target: Option<ComputeTarget> => COMPUTE_TARGET,
    /// Print the title line, which holds the version
    #[arg(short = 'v', long)]
    version: bool => EVERYWHERE,
    /// Put the buffers on the GPU, in device memory or in managed memory
    #[arg(short = 'd', long, value_name = "KIND", ignore_case = true)]
    accelerator: Option<Accelerator> => DEVICE,
    /// Trust that MPI takes GPU memory, although it does not say so
    #[arg(long)]
    assume_cuda_aware: bool => DEVICE,
    /// Where each side's buffers lie: H host, D device, MH or MD managed and kept on host or device
    #[arg(value_name = "H H")]
    placement: Vec<String> => EVERYWHERE,

    /// The send buffer's contents: untouched, zero, ones, pattern or random [default: as OMB]
    #[arg(long, value_name = "MODE", value_parser = values::init, help_heading = BUFFERS)]
    send_init: Option<Init> => BUFFERS,
    /// The receive buffer's contents, likewise
    #[arg(long, value_name = "MODE", value_parser = values::init, help_heading = BUFFERS)]
    recv_init: Option<Init> => BUFFERS,
    /// One whole sweep for each mode, with the receive buffer set to it first
    #[arg(
        long, value_name = "MODE,MODE,...", value_parser = values::init, value_delimiter = ',',
        conflicts_with = "recv_init", help_heading = BUFFERS
    )]
    passes: Vec<Init> => BUFFERS,
    /// Map new buffers, outside the timed region, for each size or iteration
    #[arg(long, value_name = "WHEN", ignore_case = true, help_heading = BUFFERS)]
    fresh_buffers: Option<Fresh> => BUFFERS,
    /// Rotate through a pool of twice the last-level cache
    #[arg(long, help_heading = BUFFERS)]
    cold_cache: bool => COLD_CACHE,
    /// Back the buffers with huge pages
    #[arg(long, help_heading = BUFFERS)]
    huge_pages: bool => BUFFERS,

    /// What standard output carries
    #[arg(long, value_name = "FORMAT", default_value = "table", ignore_case = true, help_heading = OUTPUT)]
    format: Format => EVERYWHERE,
    /// Also write the record to FILE as JSON Lines, row by row; compressed if it ends in .gz
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    output: Option<PathBuf> => EVERYWHERE,
    /// Put every rank's iteration times in the JSON record
    #[arg(long, help_heading = OUTPUT)]
    samples: bool => SAMPLING,
    /// The ranks whose own times and counters each row of the record keeps
    #[arg(long, value_name = "WHICH", default_value = "all", ignore_case = true, help_heading = OUTPUT)]
    rank_detail: RankDetail => EVERYWHERE,
    /// Print no warnings
    #[arg(long, help_heading = OUTPUT)]
    quiet: bool => EVERYWHERE,

    /// Iterate each size until the median's 95% interval is at most PCT per cent wide
    #[arg(long, value_name = "PCT", value_parser = values::percentage, allow_negative_numbers = true, help_heading = LIMITS)]
    precision: Option<f64> => SAMPLING,
    /// Iterate each size for this long at most [default with --precision: 5]
    #[arg(long, value_name = "SECS", value_parser = units::duration, allow_negative_numbers = true, help_heading = LIMITS)]
    max_time: Option<Duration> => SAMPLING,
    /// Soak: repeat the tables for this long, such as 30m or 8h, with the time on each row
    #[arg(long, value_name = "SECS", value_parser = units::duration, allow_hyphen_values = true, help_heading = LIMITS)]
    duration: Option<Duration> => SOAK,
    /// End the job when no iteration finishes for this long
    #[arg(long, value_name = "SECS", value_parser = units::duration, allow_negative_numbers = true, help_heading = LIMITS)]
    timeout: Option<Duration> => EVERYWHERE,
    /// Fail unless the ranks run on exactly N nodes
    #[arg(long, value_name = "N", value_parser = values::count(1..=u32::MAX), allow_negative_numbers = true, help_heading = LIMITS)]
    expect_nodes: Option<u32> => EVERYWHERE,
    /// Run a benchmark that this MPI library is known to get wrong, as when testing a mended one
    #[arg(long, help_heading = LIMITS)]
    ignore_known_faults: bool => EVERYWHERE,
}
