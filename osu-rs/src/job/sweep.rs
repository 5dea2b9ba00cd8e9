//! Takes a plan through its tables and sizes, and hands the engine's rows to the recorder.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use osu_host::diagnosis;
use osu_model::metric;
use osu_model::phase::Phase;
use osu_model::record::Table;

use super::Recorder;
use super::distance::Distance;
use crate::benchmarks::{Case, Sizes};
use crate::data::Datatype;
use crate::engine::{Buffers, Check, Counts, Meter, Method, Schedule, Stock, marks};
use crate::failure::Failure;
use crate::output::Details;
use crate::plan::{Plan, Sweep};
use crate::ranks::{Control, Rounds};

/// Chooses the rows that are measured, and hears how they went. All ranks call it together.
pub trait Guide {
    /// The next row of the plan's sweep with this `number`, among its sizes from the index `first`.
    fn next(&mut self, plan: &Plan, number: usize, first: usize, _: &Recorder) -> Option<Step>;

    /// Called now and then during the pass of `-c`.
    fn checking(&mut self) {}

    fn measured(&mut self, _: Spent, _: &Recorder) {}
}

/// A row to measure.
pub struct Step {
    /// Among its sweep's sizes.
    pub index: usize,
    pub schedule: Schedule,
    /// The largest size that is likely to follow, for which the buffers are made.
    pub largest: usize,
}

/// What a row took on this rank.
#[derive(Debug, Clone, Copy)]
pub struct Spent {
    pub in_all: Duration,
    /// Of its last timed loop.
    pub timed: Duration,
    pub iterations: u64,
}

/// Leaves the plan as it is.
pub struct EveryRow;

impl Guide for EveryRow {
    fn next(&mut self, plan: &Plan, number: usize, first: usize, _: &Recorder) -> Option<Step> {
        let Sweep { sizes, window, .. } = &plan.sweeps[number];
        Some(Step {
            index: first,
            schedule: plan.schedule(*sizes.get(first)?, *window),
            largest: *sizes.last()?,
        })
    }
}

/// Runs every sweep of the plan once, unless the `rounds` end first. All ranks call this together,
/// and get the same result.
pub fn run(
    plan: &Plan,
    counts: &mut Counts,
    control: &Control,
    rounds: &Rounds,
    guide: &mut dyn Guide,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    control.decide(|| {
        recorder.warn(&plan.setup.warnings)?;
        recorder.warn(diagnosis::crowded_threads(&recorder.run, &plan.setup.threads).as_slice())
    })?;
    let mut sweeper = Sweeper {
        plan,
        control,
        rounds,
        stock: Stock::new(plan.policy, plan.site.comm.rank()),
        counts,
        guide,
        iterations: HashMap::new(),
        has_table: false,
    };
    (0..plan.sweeps.len()).try_for_each(|number| sweeper.sweep(number, recorder))
}

struct Sweeper<'a> {
    plan: &'a Plan<'a>,
    control: &'a Control,
    rounds: &'a Rounds,
    stock: Stock,
    counts: &'a mut Counts,
    guide: &'a mut dyn Guide,
    /// The iterations that the first pass ran, which later passes repeat so as to be comparable.
    /// By datatype, window and size.
    iterations: HashMap<(Datatype, usize, usize), u64>,
    has_table: bool,
}

impl Sweeper<'_> {
    /// A sweep of which the guide wants no row has no table.
    fn sweep(&mut self, number: usize, recorder: &mut Recorder) -> Result<(), Failure> {
        let (plan, sweep) = (self.plan, &self.plan.sweeps[number]);
        let so_far = plan.sweeps[..=number].chunk_by(|one, next| one.pass == next.pass);
        marks::set_pass(sweep.pass.as_ref().map(|_| so_far.count() as u32));
        let (mut first, mut stocked) = (0, None);
        while !self.rounds.is_over()
            && let Some(step) = self.guide.next(plan, number, first, recorder)
        {
            if first == 0 {
                self.open_table(sweep, recorder)?;
                self.has_table = true;
            }
            let size = sweep.sizes[step.index];
            if stocked < Some(size) {
                let largest = plan.case(sweep, step.largest);
                let layout = plan.setup.workload.layout(&largest);
                self.stock.begin(largest.contents, sweep.datatype, layout);
                stocked = Some(step.largest);
            }
            self.size(sweep, size, step.schedule, recorder)?;
            first = step.index + 1;
        }
        marks::set_pass(None);
        if first > 0 {
            marks::enter(Phase::Setup, None, None);
        }
        Ok(())
    }

    fn open_table(&self, sweep: &Sweep, recorder: &mut Recorder) -> Result<(), Failure> {
        let Self { plan, rounds, .. } = *self;
        self.control.decide(|| {
            let table = Table {
                benchmark: plan.spec.entry.name.to_owned(),
                pass: sweep.pass.clone(),
                datatype: (plan.spec.sizes != Sizes::Absent).then(|| sweep.datatype.name().into()),
                round: rounds.current(),
                settings: plan.settings(sweep),
                ..Table::default()
            };
            let sheet = plan.sheet(sweep, !self.has_table);
            recorder.table(table, sheet, plan.setup.observed.clone())
        })
    }

    fn size(
        &mut self,
        sweep: &Sweep,
        size: usize,
        mut schedule: Schedule,
        recorder: &mut Recorder,
    ) -> Result<(), Failure> {
        let start = Instant::now();
        let (plan, control, rounds) = (self.plan, self.control, self.rounds);
        let (workload, case) = (&plan.setup.workload, plan.case(sweep, size));
        let key = (sweep.datatype, sweep.window, size);
        if let Some(&iterations) = self.iterations.get(&key) {
            (schedule.iterations, schedule.goal) = (iterations, None);
        }
        let size = (plan.spec.sizes != Sizes::Absent).then_some(size as u64);
        marks::enter(Phase::Setup, size, None);
        let distance = (recorder.distance.as_mut()).and_then(Distance::round_trip_ns);
        self.counts.reset();
        let mut meter = Meter {
            control,
            rounds,
            comm: case.comm,
            sampling: &plan.options.sampling,
            stock: &mut self.stock,
            counts: self.counts,
            watch: &mut recorder.wires.watch,
            layout: workload.layout(&case),
            size,
            schedule,
            method: Method::Samples,
        };
        let outcome = workload.measure(&case, &mut meter);
        self.iterations.insert(key, outcome.iterations);
        let events = match plan.options.sampling.events.is_empty() {
            true => Vec::new(),
            false => control
                .gather(&self.counts.events.take())
                .unwrap_or_default(),
        };
        let iterations = schedule.warmup + outcome.iterations;
        let wrong = self.validate(&case, iterations, recorder);
        let carriage = recorder.wires.read(control, workload.receivers(&case));

        let was_cut_short = rounds.is_interrupted(control);
        let result = control.decide(|| {
            let earliest = wrong.iter().flatten().next().cloned();
            if was_cut_short && earliest.is_none() {
                return Ok(());
            }
            let mut row = outcome.row.expect("rank 0 has the row");
            recorder.wires.complete(&mut row, &carriage);
            let added = [
                (
                    metric::VALIDATION_PASSED,
                    wrong.as_ref().map(|wrong| wrong.is_empty().into()),
                ),
                (
                    metric::TRANSMIT_SIZE,
                    case.derived.map(|_| case.transmitted() as f64),
                ),
                (metric::CORE_DISTANCE, distance),
                (
                    metric::SWEEP_RANKS,
                    (plan.options.sweep.min_ranks).map(|_| case.comm.size().into()),
                ),
                (metric::EMPTY_CALL, plan.is_empty_call(&case).then_some(1.0)),
            ];
            for (name, value) in added {
                row.metrics
                    .extend(value.map(|value| (name.to_owned(), value)));
            }
            for (event, count) in events.iter().flatten() {
                *row.metrics.entry(metric::event(event)).or_default() += *count as f64;
            }
            let trace = outcome.trace;
            recorder.row(
                row,
                Details {
                    trace,
                    events,
                    wrong,
                },
            )?;
            earliest.map_or(Ok(()), |wrong| Err(Failure::Validation(wrong)))
        });
        let spent = Spent {
            in_all: start.elapsed(),
            timed: outcome.elapsed,
            iterations: outcome.iterations,
        };
        self.guide.measured(spent, recorder);
        result
    }

    /// With `-c`, on rank 0: each rank's first wrong byte in words, earliest first.
    fn validate(
        &mut self,
        case: &Case,
        iterations: u64,
        recorder: &mut Recorder,
    ) -> Option<Vec<String>> {
        let (unchecked, workload) = (self.plan.options.validation?, &self.plan.setup.workload);
        let (case, rounds_each) = workload.validation(case);
        let buffers = Buffers::apart(workload.layout(&case), self.plan.policy.pages);
        let check = Check {
            kernel: workload.kernel(&case, &buffers),
            iterations,
            rounds_each,
            round_bytes: case.bytes() * case.window,
            unchecked,
        };
        let (size, datatype) = (case.bytes(), case.datatype.name());
        let describe = |(iteration, rank, wrong)| {
            format!(
                "validation failed on rank {rank} at size {size} ({datatype}): {wrong}, in checked iteration {iteration}"
            )
        };
        let watch = &mut recorder.wires.watch;
        let found = check.run(self.control, self.rounds, watch, || self.guide.checking())?;
        Some(found.into_iter().map(describe).collect())
    }
}
