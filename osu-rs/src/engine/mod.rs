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
pub use runner::Counts;
pub use schedule::{Goal, Schedule};
pub use stock::{Buffers, Layout, Policy, Stock};
pub use trace::Trace;

use crate::benchmarks::Sizes;
use crate::data::Datatype;
use crate::failure::Failure;
use crate::job::{Control, Recorder, Rounds};
use crate::output::Details;
use crate::plan::{Plan, Sweep};

/// Runs every sweep of the plan once, unless the `rounds` end first. All ranks call this together,
/// and get the same result.
pub fn run(
    plan: &Plan,
    policy: Policy,
    counts: &mut Counts,
    control: &Control,
    rounds: &Rounds,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    let mut engine = Engine {
        plan,
        control,
        rounds,
        stock: Stock::new(policy, plan.comm.rank),
        probe: Probe::open(),
        counts,
        iterations: HashMap::new(),
    };
    plan.sweeps
        .iter()
        .take_while(|_| !rounds.is_over())
        .try_for_each(|sweep| engine.sweep(sweep, recorder))
}

struct Engine<'a> {
    plan: &'a Plan<'a>,
    control: &'a Control,
    rounds: &'a Rounds,
    stock: Stock,
    probe: Probe,
    /// The iterations that the first pass ran, which later passes repeat so as to be comparable.
    /// By datatype, window and size.
    iterations: HashMap<(Datatype, usize, usize), u64>,
    counts: &'a mut Counts,
}

impl Engine<'_> {
    fn sweep(&mut self, sweep: &Sweep, recorder: &mut Recorder) -> Result<(), Failure> {
        let Self { plan, rounds, .. } = *self;
        self.control
            .decide(|| recorder.table(plan, sweep, &self.stock.policy, rounds.current()))?;
        self.stock
            .begin(sweep, plan.benchmark.layout(&plan.largest_case(sweep)));
        sweep
            .sizes
            .iter()
            .take_while(|_| !rounds.is_over())
            .try_for_each(|&size| self.size(sweep, size, recorder))?;
        marks::enter(Phase::Setup, None, None);
        Ok(())
    }

    fn size(&mut self, sweep: &Sweep, size: usize, recorder: &mut Recorder) -> Result<(), Failure> {
        let Self {
            plan,
            control,
            rounds,
            ..
        } = *self;
        let case = plan.case(sweep, size);
        let mut schedule = plan.schedule(size, sweep.window);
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
            rounds,
            comm: plan.comm,
            options: &plan.options,
            probe: &mut self.probe,
            stock: &mut self.stock,
            layout: plan.benchmark.layout(&case),
            size,
            counts: self.counts,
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

        let (checked, pages) = (schedule.warmup + iterations, self.stock.policy.pages);
        let wrong = plan
            .options
            .validation
            .then(|| validation::validate(control, rounds, plan.benchmark, &case, pages, checked))
            .flatten();
        let was_cut_short = rounds.is_interrupted(control);
        control.decide(|| {
            if was_cut_short && wrong.as_ref().is_none_or(Vec::is_empty) {
                return Ok(());
            }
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
