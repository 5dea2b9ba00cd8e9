//! The one engine: it owns sweep, warm-up, timing and recording, for every benchmark.
//!
//! Measuring code never prints. It hands record lines to a [`Recorder`].

mod distribution;
mod events;
mod figure;
pub mod huge_pages;
mod kernel;
pub mod marks;
mod meter;
mod rotation;
mod runner;
mod schedule;
mod stock;
mod trace;
mod validation;

use std::collections::HashMap;

pub use distribution::{EXACT_SAMPLES, Percent};
pub use events::{EventChoice, Events};
pub use figure::Figure;
pub use kernel::{Kernel, Loops, Stretch, Timing};
pub use meter::{Meter, Outcome};
use osu_host::{Probe, Tally};
use osu_model::metric;
use osu_model::phase::Phase;
use runner::Counts;
pub use schedule::{Goal, Schedule};
pub use stock::{Buffers, Layout, Policy, Stock};
pub use trace::Trace;

use crate::benchmarks::Sizes;
use crate::data::Datatype;
use crate::failure::Failure;
use crate::job::{Control, Recorder};
use crate::output::Details;
use crate::plan::{Plan, Sweep};

/// Runs every sweep of the plan. All ranks call this together, and get the same result.
pub fn run(
    plan: &Plan,
    policy: Policy,
    events: Events,
    control: &Control,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    let stock = Stock::new(policy, plan.comm.rank);
    let mut engine = Engine {
        plan,
        control,
        stock,
        probe: Probe::open(),
        counts: Counts {
            tally: Tally::default(),
            events,
        },
        iterations: HashMap::new(),
    };
    plan.sweeps
        .iter()
        .try_for_each(|sweep| engine.sweep(sweep, recorder))
}

struct Engine<'a> {
    plan: &'a Plan<'a>,
    control: &'a Control,
    stock: Stock,
    probe: Probe,
    /// The iterations that the first pass ran, which later passes repeat so as to be comparable.
    /// By datatype, window and size.
    iterations: HashMap<(Datatype, usize, usize), u64>,
    counts: Counts,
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
        let key = (sweep.datatype, sweep.window, size);
        if let Some(&iterations) = self.iterations.get(&key) {
            schedule = Schedule {
                iterations,
                goal: None,
                ..schedule
            };
        }
        let size = (plan.spec.sizes != Sizes::Absent).then_some(size as u64);
        marks::enter(Phase::Setup, size, None);
        self.counts.tally = Tally::default();
        let mut meter = Meter {
            control,
            comm: plan.comm,
            options: &plan.options,
            probe: &mut self.probe,
            stock: &mut self.stock,
            layout: plan.benchmark.layout(&case),
            size,
            counts: &mut self.counts,
            schedule,
            takes_span: false,
        };
        let Outcome {
            iterations,
            row,
            trace,
            ..
        } = plan.benchmark.measure(&case, &mut meter);
        self.iterations.insert(key, iterations);
        let events = plan
            .options
            .papi
            .as_ref()
            .and_then(|_| control.gather(&self.counts.events.take()))
            .unwrap_or_default();

        let checked = schedule.warmup + iterations;
        let wrong = plan
            .options
            .validation
            .then(|| validation::validate(control, plan.benchmark, &case, checked))
            .flatten();
        control.decide(|| {
            let mut row = row.expect("rank 0 has the row");
            if let Some(wrong) = &wrong {
                row.metrics.insert(
                    metric::VALIDATION_PASSED.to_owned(),
                    wrong.is_empty().into(),
                );
            }
            if plan.setup.derived.is_some() {
                row.metrics
                    .insert(metric::TRANSMIT_SIZE.to_owned(), case.transmitted() as f64);
            }
            for (event, count) in events.iter().flatten() {
                *row.metrics.entry(metric::event(event)).or_default() += *count as f64;
            }
            let earliest = wrong.iter().flatten().next().cloned();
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
}
