//! The one engine: it owns sweep, warm-up, timing and recording, for every benchmark.
//!
//! Measuring code never prints. It hands record lines to a [`Recorder`].

mod distribution;
mod figure;
pub mod huge_pages;
mod kernel;
pub mod marks;
mod meter;
mod rotation;
mod runner;
mod schedule;
mod stock;
mod validation;

use std::collections::HashMap;

pub use distribution::{EXACT_SAMPLES, Percent};
pub use figure::Figure;
pub use kernel::{Kernel, Loops, Timing};
pub use meter::{Meter, Outcome};
use osu_host::Probe;
use osu_model::metric;
use osu_model::phase::Phase;
pub use schedule::{Goal, Schedule};
pub use stock::{Buffers, Layout, Policy, Stock};

use crate::data::Datatype;
use crate::failure::Failure;
use crate::job::{Control, Recorder};
use crate::plan::{Plan, Sweep};

/// Runs every sweep of the plan. All ranks call this together, and get the same result.
pub fn run(
    plan: &Plan,
    policy: Policy,
    control: &Control,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    let stock = Stock::new(policy, plan.comm.rank);
    let mut engine = Engine {
        plan,
        control,
        stock,
        probe: Probe::open(),
        counts: HashMap::new(),
    };
    plan.sweeps
        .iter()
        .try_for_each(|sweep| engine.sweep(sweep, recorder))
}

struct Engine<'a> {
    plan: &'a Plan,
    control: &'a Control,
    stock: Stock,
    probe: Probe,
    /// The iterations that the first pass ran, which later passes repeat so as to be comparable.
    counts: HashMap<(Datatype, usize), u64>,
}

impl Engine<'_> {
    fn sweep(&mut self, sweep: &Sweep, recorder: &mut Recorder) -> Result<(), Failure> {
        let plan = self.plan;
        self.control
            .decide(|| recorder.table(plan, sweep, &self.stock.policy))?;
        self.stock
            .begin(sweep, plan.benchmark.layout(&plan.largest_case(sweep)));
        sweep
            .sizes
            .iter()
            .try_for_each(|&size| self.size(sweep, size, recorder))?;
        marks::enter(Phase::Setup, None, None);
        Ok(())
    }

    fn size(&mut self, sweep: &Sweep, size: usize, recorder: &mut Recorder) -> Result<(), Failure> {
        let Self { plan, control, .. } = *self;
        let case = plan.case(sweep, size);
        let mut schedule = plan.schedule(size);
        if let Some(&iterations) = self.counts.get(&(sweep.datatype, size)) {
            schedule = Schedule {
                iterations,
                goal: None,
                ..schedule
            };
        }
        marks::enter(Phase::Setup, Some(size as u64), None);
        let mut meter = Meter {
            control,
            comm: plan.comm,
            options: &plan.options,
            probe: &mut self.probe,
            stock: &mut self.stock,
            layout: plan.benchmark.layout(&case),
            size: Some(size as u64),
            schedule,
        };
        let Outcome { iterations, row } = plan.benchmark.measure(&case, &mut meter);
        self.counts.insert((sweep.datatype, size), iterations);

        let checked = schedule.warmup + iterations;
        let wrong = plan
            .options
            .validation
            .then(|| validation::validate(control, plan.benchmark, &case, checked));
        control.decide(|| {
            let mut row = row.expect("rank 0 has the row");
            if let Some(wrong) = &wrong {
                row.metrics
                    .insert(metric::VALIDATION_PASSED.to_owned(), wrong.is_none().into());
            }
            recorder.row(row)?;
            wrong
                .flatten()
                .map_or(Ok(()), |wrong| Err(Failure::Validation(wrong)))
        })
    }
}
