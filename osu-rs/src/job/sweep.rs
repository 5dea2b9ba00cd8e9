//! Takes a plan through its tables and sizes, and hands the engine's rows to the recorder.

use std::collections::HashMap;

use osu_host::diagnosis;
use osu_host::network::Watch;
use osu_model::metric;
use osu_model::phase::Phase;
use osu_model::record::Table;

use super::Recorder;
use crate::benchmarks::{Case, Sizes};
use crate::data::Datatype;
use crate::engine::{Buffers, Check, Counts, Meter, Method, Stock, marks};
use crate::failure::Failure;
use crate::output::Details;
use crate::plan::{Plan, Sweep};
use crate::ranks::{Control, Rounds};

/// Runs every sweep of the plan once, unless the `rounds` end first. All ranks call this together,
/// and get the same result.
pub fn run(
    plan: &Plan,
    counts: &mut Counts,
    control: &Control,
    rounds: &Rounds,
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
        iterations: HashMap::new(),
    };
    let mut sweeps = plan.sweeps.iter().take_while(|_| !rounds.is_over());
    sweeps.try_for_each(|sweep| sweeper.sweep(sweep, recorder))
}

struct Sweeper<'a> {
    plan: &'a Plan<'a>,
    control: &'a Control,
    rounds: &'a Rounds,
    stock: Stock,
    counts: &'a mut Counts,
    /// The iterations that the first pass ran, which later passes repeat so as to be comparable.
    /// By datatype, window and size.
    iterations: HashMap<(Datatype, usize, usize), u64>,
}

impl Sweeper<'_> {
    fn sweep(&mut self, sweep: &Sweep, recorder: &mut Recorder) -> Result<(), Failure> {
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
            recorder.table(table, plan.sheet(sweep), plan.setup.observed.clone())
        })?;
        let largest = plan.largest_case(sweep);
        let layout = plan.setup.workload.layout(&largest);
        self.stock.begin(largest.contents, sweep.datatype, layout);
        let mut sizes = sweep.sizes.iter().take_while(|_| !rounds.is_over());
        sizes.try_for_each(|&size| self.size(sweep, size, recorder))?;
        marks::enter(Phase::Setup, None, None);
        Ok(())
    }

    fn size(&mut self, sweep: &Sweep, size: usize, recorder: &mut Recorder) -> Result<(), Failure> {
        let (plan, control, rounds) = (self.plan, self.control, self.rounds);
        let (workload, case) = (&plan.setup.workload, plan.case(sweep, size));
        let mut schedule = plan.schedule(size, sweep.window);
        let key = (sweep.datatype, sweep.window, size);
        if let Some(&iterations) = self.iterations.get(&key) {
            (schedule.iterations, schedule.goal) = (iterations, None);
        }
        let size = (plan.spec.sizes != Sizes::Absent).then_some(size as u64);
        marks::enter(Phase::Setup, size, None);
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
        let wrong = self.validate(&case, iterations, &mut recorder.wires.watch);
        let carriage = recorder.wires.read(control, workload.receivers(&case));

        let was_cut_short = rounds.is_interrupted(control);
        control.decide(|| {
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
        })
    }

    /// With `-c`, on rank 0: each rank's first wrong byte in words, earliest first.
    fn validate(&self, case: &Case, iterations: u64, watch: &mut Watch) -> Option<Vec<String>> {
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
        Some(
            check
                .run(self.control, self.rounds, watch)?
                .into_iter()
                .map(describe)
                .collect(),
        )
    }
}
