//! Measures one size: warm-up, timed batches, and the combining of the ranks' samples.

use std::time::{Duration, Instant};

use osu_host::Probe;
use osu_model::metric;
use osu_model::phase::Phase;
use osu_model::record::{RankRow, Row};

use super::distribution::Distribution;
use super::runner::{Counts, Prepare, Runner};
use super::{Figure, Layout, Schedule, Stock, Trace};
use crate::cli::options::Options;
use crate::job::{Control, Rounds};
use crate::sys::Comm;

/// What a benchmark measures with.
pub struct Meter<'a> {
    pub control: &'a Control,
    pub(super) rounds: &'a Rounds,
    pub(super) comm: Comm,
    pub(super) options: &'a Options,
    pub(super) probe: &'a mut Probe,
    pub(super) stock: &'a mut Stock,
    pub(super) layout: Layout,
    pub(super) size: Option<u64>,
    pub(super) counts: &'a mut Counts,
    pub schedule: Schedule,
    /// Whether the figure comes from a loop that reads no clock, and the samples from a second.
    /// Only rank 0 may take times then.
    pub takes_span: bool,
}

/// A measurement, as one rank sees it.
#[derive(Default)]
pub struct Outcome {
    pub iterations: u64,
    /// 0 if this rank takes no times.
    pub own_mean_us: f64,
    /// On rank 0 only.
    pub row: Option<Row>,
    /// On rank 0, with `-G`.
    pub trace: Option<Trace>,
}

impl Meter<'_> {
    /// All ranks call this together.
    pub fn measure(&mut self, figure: Figure, prepare: Prepare) -> Outcome {
        let (control, schedule) = (self.control, self.schedule);
        // Iterations that run one by one leave no span to time.
        let mut span = (self.takes_span && !self.stock.policy.is_stepwise()).then_some(0.0);
        let mut trace = (control.is_root() && !self.options.graph.is_empty()).then(Trace::default);
        let mut runner = Runner::new(
            self.comm,
            self.size,
            self.layout,
            self.stock,
            self.counts,
            prepare,
        );
        let takes_times = runner.takes_times();
        let scale = figure.microseconds_per_second();
        let mut own = OwnTimes {
            samples: self.options.samples.then(Vec::new),
            ..OwnTimes::default()
        };
        let mut distribution = Distribution::default();
        let (mut done, mut batch) = (0, schedule.next_batch(0, Duration::ZERO, None));
        let mut elapsed = Duration::ZERO;

        while batch > 0 {
            let samples = distribution.batch(if takes_times || control.is_root() {
                batch as usize
            } else {
                0
            });
            let warms_up = done == 0 && schedule.warmup > 0;
            // Reading these files takes long enough to show in a peer's first iteration.
            let before = self.probe.read();
            if warms_up {
                let mut first = [0.0];
                runner.run(Phase::Warmup, schedule.warmup, &mut first, true);
                own.first = Some(first[0] * scale);
            }
            let start = Instant::now();
            if let Some(seconds) = &mut span {
                *seconds += runner.span(batch, !warms_up);
            }
            runner.run(Phase::Timed, batch, samples, !warms_up && span.is_none());
            elapsed += start.elapsed();
            runner.counts.tally.add_span(&before, &self.probe.read());

            if takes_times {
                samples.iter_mut().for_each(|sample| *sample *= scale);
                own.add(samples);
            }
            control.average_on_root(batch as usize, samples, takes_times);
            if let Some(trace) = &mut trace {
                trace.extend(samples);
            }
            if control.is_root() {
                distribution.absorb(batch as usize)
            } else {
                distribution.discard()
            }
            done += batch;
            batch = match schedule.adapts() {
                _ if self.rounds.is_interrupted(control) => 0,
                true => control
                    .decide(|| schedule.next_batch(done, elapsed, distribution.median_precision())),
                false => schedule.next_batch(done, elapsed, None),
            };
        }

        if span.is_some() && schedule.warmup == 0 {
            // The very first iteration was part of the span.
            own.first = None;
        }
        let own_mean_us = own.total / done as f64;
        let times = if takes_times {
            own.into_row(done)
        } else {
            RankRow::default()
        };
        let ranks = control.gather(&RankRow {
            rank: self.comm.rank,
            counters: runner.counts.tally.counters(),
            ..times
        });
        let row = ranks.map(|ranks| {
            let mut row = figure.row(
                span.map_or(distribution.mean(), |seconds| seconds * scale / done as f64),
                &distribution,
                ranks,
                &self.options.tail_lat,
            );
            row.metrics
                .insert(metric::WARMUP_ITERATIONS.to_owned(), schedule.warmup as f64);
            Row {
                size: self.size,
                ..row
            }
        });
        Outcome {
            iterations: done,
            own_mean_us,
            row,
            trace,
        }
    }
}

/// This rank's own times, in microseconds.
#[derive(Default)]
struct OwnTimes {
    first: Option<f64>,
    total: f64,
    max: f64,
    samples: Option<Vec<f64>>,
}

impl OwnTimes {
    fn add(&mut self, samples: &[f64]) {
        self.first = self.first.or(samples.first().copied());
        self.total += samples.iter().sum::<f64>();
        self.max = samples.iter().copied().fold(self.max, f64::max);
        if let Some(kept) = &mut self.samples {
            kept.extend_from_slice(samples);
        }
    }

    fn into_row(self, iterations: u64) -> RankRow {
        RankRow {
            mean_us: Some(self.total / iterations as f64),
            max_us: Some(self.max),
            first_iteration_us: self.first,
            samples_us: self.samples,
            ..RankRow::default()
        }
    }
}
