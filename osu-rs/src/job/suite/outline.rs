//! A benchmark's rows and how much each moves, which is known before it is planned.

use osu_model::catalog::{Entry, Family, Form};

use super::priority;
use crate::benchmarks::Spec;
use crate::engine::FEWEST_FOR_INTERVAL;
use crate::options::{Flags, Options};
use crate::plan::{self, Plan};

/// About what the headers of a message weigh.
const ENVELOPE: f64 = 64.0;
/// A loop that overlaps computes for as long as the first loop communicated, and may then wait
/// for as long again.
const PASSES_WITH_OVERLAP: f64 = 2.5;

/// Benchmarks of one kind move their bytes at about the same rate: a family, and whether they
/// stream windows of messages.
pub type Kind = (Family, bool);

#[derive(Debug, Clone)]
pub struct Outline {
    pub name: &'static str,
    pub kind: Kind,
    /// As [`priority::place`].
    pub place: usize,
    pub is_key: bool,
    /// How often a row goes through its iterations, over all its loops and `-c`.
    pub passes: f64,
    /// The fewest timed iterations of a row.
    pub iterations: u64,
    /// Table by table, each ascending.
    pub rows: Vec<Row>,
}

#[derive(Debug, Clone, Copy)]
pub struct Row {
    pub table: usize,
    /// Within its table.
    pub index: usize,
    pub size: usize,
    /// The bytes that one iteration puts through the busiest port.
    pub traffic: f64,
    pub warmup: u64,
}

/// The numbers of ranks and of hosts.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    pub ranks: u32,
    pub hosts: usize,
}

impl Outline {
    /// `options` are the benchmark's own.
    pub fn foreseen(spec: &Spec, options: &Options, extent: Extent) -> Self {
        let mut sizes = plan::likely_sizes(spec, options);
        let window = options.sweep.window.filter(|_| spec.takes(Flags::WINDOW));
        if spec.takes(Flags::MEM_LIMIT) {
            let blocks = messages(spec.entry, None, extent);
            sizes.retain(|size| *size as f64 * blocks <= options.sweep.mem_limit as f64);
        }
        let tables = (0..options.sweep.datatypes.len().max(1)).map(|_| (&sizes[..], window));
        Self::new(spec, options, extent, tables)
    }

    pub fn planned(plan: &Plan, extent: Extent) -> Self {
        let streams = plan.spec.takes(Flags::WINDOW);
        let tables = plan.sweeps.iter();
        let tables = tables.map(|sweep| (&sweep.sizes[..], streams.then_some(sweep.window)));
        Self::new(&plan.spec, &plan.options, extent, tables)
    }

    fn new<'a>(
        spec: &Spec,
        options: &Options,
        extent: Extent,
        tables: impl Iterator<Item = (&'a [usize], Option<usize>)>,
    ) -> Self {
        let mut rows = Vec::new();
        for (table, (sizes, window)) in tables.enumerate() {
            let messages = messages(spec.entry, window, extent);
            rows.extend(sizes.iter().enumerate().map(|(index, &size)| Row {
                table,
                index,
                size,
                traffic: messages * (size as f64 + ENVELOPE),
                warmup: plan::warmup(spec, &options.pace, size, window.unwrap_or(1)),
            }));
        }
        let entry = spec.entry;
        let overlaps = entry.form == Form::NonBlocking || entry.name == "partitioned_latency";
        let checks = (options.validation).map_or(0.0, |unchecked| 1.0 + f64::from(unchecked));
        Self {
            name: entry.name,
            kind: (entry.family, spec.takes(Flags::WINDOW)),
            place: priority::place(entry),
            is_key: priority::is_key(entry),
            passes: checks + if overlaps { PASSES_WITH_OVERLAP } else { 1.0 },
            iterations: (options.pace.iterations).map_or(FEWEST_FOR_INTERVAL, u64::from),
            rows,
        }
    }
}

/// The messages of a row's size that pass the busiest port, one after another, in an iteration.
/// It depends on the library's algorithm, so it is only where the forecast starts from.
fn messages(entry: &Entry, window: Option<usize>, Extent { ranks, hosts }: Extent) -> f64 {
    let steps_of_a_tree = f64::from(ranks).log2().ceil();
    match (window, entry.family, entry.operation) {
        (Some(window), _, "bw_fan_in" | "bw_fan_out") => (window * (hosts.max(2) - 1)) as f64,
        (Some(window), ..) => window as f64,
        (_, Family::PointToPoint | Family::OneSided | Family::Neighborhood, _) => 2.0,
        (.., "barrier" | "bcast" | "reduce" | "allreduce") => steps_of_a_tree,
        (.., "reduce_scatter" | "reduce_scatter_block") => steps_of_a_tree.min(2.0),
        _ => f64::from(ranks - 1),
    }
}
