//! `--min-ranks`: a collective on the job's first ranks, then on twice as many, and so on.

use super::{Recorder, sweep};
use crate::benchmarks::{Benchmark, Site};
use crate::engine::Counts;
use crate::failure::Failure;
use crate::options::Options;
use crate::options::shapes::Root;
use crate::plan::Plan;
use crate::ranks::{Control, Rounds};

/// The numbers of ranks that come before the whole job's.
pub fn smaller_counts(options: &Options, all: u32) -> Result<Vec<u32>, Failure> {
    let Some(least) = options.sweep.min_ranks else {
        return Ok(Vec::new());
    };
    if least > all {
        return Err(Failure::Usage(format!(
            "--min-ranks {least} is more than the job's {all} ranks"
        )));
    }
    if let Root::Fixed(root) = options.collective.root
        && root >= least
    {
        return Err(Failure::Usage(format!(
            "-k fixed:{root} is not among the first {least} ranks, with which --min-ranks starts"
        )));
    }
    let doubling = std::iter::successors(Some(least), |ranks| ranks.checked_mul(2));
    Ok(doubling.take_while(|ranks| *ranks < all).collect())
}

/// Runs what the `whole` job will run on its first `ranks`, while the others sleep. All ranks call
/// this together, and get the same result.
pub fn run(
    (benchmark, whole): (&'static dyn Benchmark, &Plan),
    ranks: u32,
    counts: &mut Counts,
    control: &Control,
    rounds: &Rounds,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    let mut result = Ok(());
    match control.first(ranks) {
        None => control.sit_out(),
        Some((part, comm)) => {
            let site = Site {
                comm,
                hosts: whole.site.hosts.clone(),
                gpu: whole.site.gpu.clone(),
                opening: None,
                run: None,
                ..*whole.site
            };
            result = Plan::new(benchmark, whole.options.clone(), &site, &part).and_then(|plan| {
                sweep::run(&plan, counts, &part, rounds, &mut sweep::EveryRow, recorder)
            });
        }
    }
    let result = control.decide(|| result);
    // Or the whole job's first row would get this part's lost packets.
    recorder.wires.read(control, Vec::new());
    result
}
