//! Measures one size: warm-up, timed batches, and the combining of the ranks' samples.

use std::time::{Duration, Instant};

use osu_host::network::Watch;
use osu_model::metric;
use osu_model::phase::Phase;
use osu_model::record::{RankRow, Row};

use super::distribution::Distribution;
use super::runner::{Prepare, Runner};
use super::slowest::Slowest;
use super::{Counts, Figure, Layout, Schedule, Stock, Trace};
use crate::options::Sampling;
use crate::ranks::{Control, Rounds};
use crate::sys::Comm;

/// What a benchmark measures one size with.
pub struct Meter<'a> {
    pub control: &'a Control,
    pub rounds: &'a Rounds,
    pub comm: Comm,
    pub sampling: &'a Sampling,
    pub stock: &'a mut Stock,
    pub counts: &'a mut Counts,
    pub watch: &'a mut Watch,
    pub layout: Layout,
    pub size: Option<u64>,
    pub schedule: Schedule,
    pub method: Method,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Samples,
    /// The figure comes from a loop that reads no clock, and the samples from a second. Only
    /// rank 0 may take times.
    Span,
    /// Also finds each iteration's slowest rank. All ranks must take times.
    SamplesAndSlowest,
}

/// A measurement, as one rank sees it.
#[derive(Default)]
pub struct Outcome {
    pub iterations: u64,
    /// How long they took on this rank.
    pub elapsed: Duration,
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
        let control = self.control;
        // Iterations that run one by one leave no span to time.
        let takes_span = self.method == Method::Span && !self.stock.policy.is_stepwise();
        let mut span = takes_span.then_some(0.0);
        let mut slowest = (self.method == Method::SamplesAndSlowest).then(Slowest::default);
        let mut trace = (control.is_root() && self.sampling.keeps_trace).then(Trace::default);
        let mut runner = Runner::new(self.comm, self.size, self.layout, self.stock, prepare);
        if let Some(lap) = runner.lap() {
            // An RDMA library registers each page that is new to it, which would then be timed.
            let lap = control.most(lap.try_into().unwrap_or(i32::MAX));
            self.schedule.warmup = self.schedule.warmup.max(lap as u64);
        }
        let schedule = self.schedule;
        let takes_times = runner.takes_times();
        let scale = figure.microseconds_per_second();
        let mut own = OwnTimes {
            samples: self.sampling.keeps_samples.then(Vec::new),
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
            self.counts.span(|counts| {
                if warms_up {
                    own.first = Some(warm_up(&mut runner, counts, schedule, control) * scale);
                }
                let start = Instant::now();
                if let Some(seconds) = &mut span {
                    *seconds += runner.span(counts, batch, !warms_up);
                }
                runner.run(
                    counts,
                    Phase::Timed,
                    batch,
                    samples,
                    !warms_up && !takes_span,
                );
                elapsed += start.elapsed();
            });

            if takes_times {
                samples.iter_mut().for_each(|sample| *sample *= scale);
                own.add(samples);
            }
            match &mut slowest {
                Some(slowest) => slowest.add(control, samples),
                None => control.average_on_root(batch as usize, samples, takes_times),
            }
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

        self.watch.note_connections();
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
            rank: self.comm.rank(),
            counters: self.counts.counters(),
            ..times
        });
        let row = ranks.map(|ranks| {
            let mut row = figure.row(
                span.map_or(distribution.mean(), |seconds| seconds * scale / done as f64),
                &distribution,
                ranks,
                &self.sampling.percentiles,
            );
            row.metrics
                .insert(metric::WARMUP_ITERATIONS.to_owned(), schedule.warmup as f64);
            slowest.inspect(|slowest| slowest.describe(&mut row));
            Row {
                size: self.size,
                ..row
            }
        });
        Outcome {
            iterations: done,
            elapsed,
            own_mean_us,
            row,
            trace,
        }
    }
}

/// Gives the seconds of the first iteration. Ranks that see no progress within a batch get several.
fn warm_up(runner: &mut Runner, counts: &mut Counts, schedule: Schedule, control: &Control) -> f64 {
    let pace = Schedule {
        iterations: schedule.warmup,
        goal: None,
        ..schedule
    };
    let (start, mut first, mut done) = (Instant::now(), [0.0], 0);
    while done < pace.iterations {
        let batch = match pace.adapts() {
            true => control.decide(|| pace.next_batch(done, start.elapsed(), None)),
            false => pace.iterations,
        };
        let timed = &mut first[..usize::from(done == 0)];
        runner.run(counts, Phase::Warmup, batch, timed, done == 0);
        done += batch;
    }
    first[0]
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
