//! The frame round any measurement: the record is opened, filled round by round, and closed.

use std::time::Duration;

use osu_model::launcher::Launch;
use osu_model::record::Run;
use osu_model::words;

use super::distance::Distance;
use super::wires::Wires;
use super::{Recorder, rank_sweep, sweep};
use crate::benchmarks::{Benchmark, Site};
use crate::engine::{Counts, Events};
use crate::failure::Failure;
use crate::options::Options;
use crate::plan::Plan;
use crate::ranks::{Control, Rounds, abort, endings, progress};

/// Rank 0 is silent while it asks the library for its settings, which loads all its components.
pub const READING_SETTINGS: Duration = Duration::from_secs(20);

pub fn benchmark(
    benchmark: &'static dyn Benchmark,
    options: Options,
    site: &Site,
    control: &Control,
) -> Result<(), Failure> {
    let plan = Plan::new(benchmark, options, site, control)?;
    let smaller = rank_sweep::smaller_counts(&plan.options, site.comm.size())?;
    let mut counts = Counts::new(control.all_succeed(Events::open(&plan.options.sampling.events))?);
    in_rounds(&plan.options, site, control, |recorder, rounds| {
        for &ranks in &smaller {
            rank_sweep::run(
                (benchmark, &plan),
                ranks,
                &mut counts,
                control,
                rounds,
                recorder,
            )?;
        }
        sweep::run(
            &plan,
            &mut counts,
            control,
            rounds,
            &mut sweep::EveryRow,
            recorder,
        )
    })
}

/// All ranks call this together, and each `round` must give all of them the same result.
pub fn in_rounds(
    options: &Options,
    site: &Site,
    control: &Control,
    mut round: impl FnMut(&mut Recorder, &Rounds) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if control.is_root() || options.pace.duration.is_some() {
        endings::watch_signals(options.pace.duration.map_or(Duration::ZERO, |_| grace()))
            .unwrap_or_else(|error| abort(format_args!("cannot watch for signals: {error}")));
    }
    let wires = Wires::open(control, site.run.as_ref());
    let mut recorder = Recorder::new(wires);
    let mut result = control.decide(|| {
        let run = site.opening.as_ref().expect("rank 0 has the survey");
        check_nodes(run, options.launch.expect_nodes)?;
        recorder.open(options, run)
    });
    let is_pair_on_record = || {
        recorder.run.ranks.len() == 2
            && recorder.run.nodes.len() == 1
            && recorder.output().writes_record()
    };
    if result.is_ok() && control.decide(is_pair_on_record) {
        recorder.distance = Distance::open(control);
    }
    progress::start_up_is_over(&site.hosts);
    let rounds = Rounds::new(options.pace.duration);
    while result.is_ok() && rounds.advance() {
        result = round(&mut recorder, &rounds);
    }
    let hosts = recorder.wires.close(control);
    progress::allow_slack(READING_SETTINGS);
    control.decide(|| recorder.close(result, hosts, rounds.signal()))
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
            let names = words::some_of(run.nodes.iter().map(|node| node.name.clone()), 8);
            Err(Failure::Run(format!(
                "--expect-nodes {expected}, but the ranks run on {found} node(s): {names}"
            )))
        }
        _ => Ok(()),
    }
}
