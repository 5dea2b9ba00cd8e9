//! The frame round any measurement: the record is opened, filled round by round, and closed.

use std::time::Duration;

use osu_model::launcher::Launch;
use osu_model::record::Run;

use super::{Control, Recorder, Rounds, abort, endings, memory, progress, survey};
use crate::benchmarks::{Benchmark, Site};
use crate::cli::options::Options;
use crate::engine::{self, Counts, Events};
use crate::failure::Failure;
use crate::plan::Plan;

pub fn benchmark(
    benchmark: &'static dyn Benchmark,
    options: Options,
    site: &Site,
    control: &Control,
) -> Result<(), Failure> {
    let plan = Plan::new(benchmark, options, site, control)?;
    let policy = memory::provide(control, &plan)?;
    let mut counts = Counts::default();
    if let Some(choice) = &plan.options.papi {
        counts.events = control.all_succeed(Events::open(&choice.events))?;
    }
    in_rounds(&plan.options, site, control, |recorder, rounds| {
        control.decide(|| recorder.warn(&plan.warnings))?;
        engine::run(&plan, policy, &mut counts, control, rounds, recorder)
    })
}

/// All ranks call this together, and each `round` must give all of them the same result.
pub fn in_rounds(
    options: &Options,
    site: &Site,
    control: &Control,
    mut round: impl FnMut(&mut Recorder, &Rounds) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if control.is_root() || options.duration.is_some() {
        endings::watch_signals(options.duration.map_or(Duration::ZERO, |_| grace()))
            .unwrap_or_else(|error| abort(format_args!("cannot watch for signals: {error}")));
    }
    let run = survey::survey(control, site);
    let mut recorder = Recorder::default();
    let mut result = control.decide(|| {
        let run = run.expect("rank 0 has the survey");
        check_nodes(&run, options.expect_nodes)?;
        recorder.open(options, run)
    });
    progress::start_up_is_over();
    let rounds = Rounds::new(options.duration);
    while result.is_ok() && rounds.advance() {
        result = round(&mut recorder, &rounds);
    }
    control.decide(|| recorder.close(result, rounds.signal()))
}

/// Just under the time from a launcher's SIGTERM to its SIGKILL: 1 s in Open MPI, 5 s in Flux.
fn grace() -> Duration {
    match Launch::detect() {
        Some(launch) if launch.launcher == "open-mpi" => Duration::from_millis(800),
        _ => Duration::from_secs(4),
    }
}

fn check_nodes(run: &Run, expected: Option<u32>) -> Result<(), Failure> {
    let found = run.nodes.len();
    match expected {
        Some(expected) if expected as usize != found => {
            let names: Vec<_> = run
                .nodes
                .iter()
                .take(8)
                .map(|node| node.name.as_str())
                .collect();
            let more = if found > names.len() { ", ..." } else { "" };
            let names = names.join(", ");
            Err(Failure::Run(format!(
                "--expect-nodes {expected}, but the ranks run on {found} node(s): {names}{more}"
            )))
        }
        _ => Ok(()),
    }
}
