//! One rank that holds up the others.

use super::evidence::{Evidence, Finding, Witness};
use super::rules::NOTABLE_SHARE;
use super::words::{duration, figure, percent};

const CAUSE: &str = "slow_rank";
const REMEDY: &str = "swap its node or core with another rank's to see whether the delay follows";

/// How many times the other ranks' mean a slow rank takes.
const FACTOR: f64 = 3.0;
/// Ranks leave a barrier up to one message's latency apart, so means may differ by twice that.
const MARGIN_ON_ONE_HOST_US: f64 = 20.0;
const MARGIN_ACROSS_HOSTS_US: f64 = 200.0;
/// Below this many iterations, a mean says little about a rank.
const MIN_ITERATIONS: f64 = 10.0;

pub fn find(evidence: &Evidence) -> Option<Finding> {
    by_mean(evidence).or_else(|| by_sleep(evidence))
}

/// Whether every rank does the same work. In the others, a root or its tree sets the pace.
fn is_symmetric(benchmark: &str) -> bool {
    ["all", "barrier", "reduce_scatter", "multi_lat"]
        .iter()
        .any(|part| benchmark.contains(part))
}

fn by_mean(evidence: &Evidence) -> Option<Finding> {
    let iterations = Some(evidence.iterations).filter(|&count| count >= MIN_ITERATIONS)?;
    let (slowest, _) = evidence.most(|rank| rank.mean_us.unwrap_or(0.0));
    let mean_us = slowest.mean_us?;
    let others = (evidence.ranks.iter()).filter(|rank| rank.place.rank != slowest.place.rank);
    // One stall does not make a slow rank, nor does time in which it or a peer had no CPU.
    let denied_us = |rank: &Witness| rank.waited_us() + rank.in_timed_loop(rank.counters.steal_us);
    let peer_denied_us = others.clone().map(denied_us).fold(0.0, f64::max);
    let excused_us = slowest.max_us.unwrap_or(0.0) + denied_us(slowest) + peer_denied_us;
    let usual_us = (mean_us * iterations - excused_us) / (iterations - 1.0);
    let mut means: Vec<f64> = others.filter_map(|rank| rank.mean_us).collect();
    means.sort_by(f64::total_cmp);
    let (others_us, which) = match is_symmetric(&evidence.table.benchmark) {
        true => (*means.get(means.len() / 2)?, "the other ranks'"),
        false if slowest.place.rank != 0 && means.len() >= 2 => (*means.last()?, "the next rank's"),
        false => return None,
    };
    let one_host = (evidence.ranks.iter()).all(|rank| rank.place.host == slowest.place.host);
    let margin_us = match one_host {
        true => MARGIN_ON_ONE_HOST_US,
        false => MARGIN_ACROSS_HOSTS_US,
    };
    let slow = others_us > 0.0 && usual_us >= (FACTOR * others_us).max(others_us + margin_us);
    slow.then(|| Finding {
        cause: CAUSE,
        message: format!(
            "{} is slow: {} its mean is {}, {} times {which} {}; {REMEDY}",
            slowest.name(),
            evidence.place(),
            duration(mean_us),
            figure((mean_us / others_us).round()),
            duration(others_us),
        ),
        lost_us: (mean_us - others_us) * iterations,
        certain: false,
    })
}

/// A rank that is late for a call slows every rank alike, and only the counters tell them apart.
fn by_sleep(evidence: &Evidence) -> Option<Finding> {
    let (sleeper, slept_us) = evidence.most(|rank| rank.slept_us());
    let asleep = |rank: &&Witness| rank.slept_us() > slept_us / 10.0;
    let alone = evidence.ranks.len() > 1 && evidence.ranks.iter().filter(asleep).count() == 1;
    // The main thread of a threaded benchmark sleeps by design.
    let threaded = evidence.table.benchmark.ends_with("_mt");
    (alone && !threaded && slept_us >= NOTABLE_SHARE * evidence.timed_us).then(|| Finding {
        cause: CAUSE,
        message: format!(
            "{} is slow: it was asleep or stopped for {} of the time {} ({}) while the other ranks \
             ran; see what it waits for with strace-profile",
            sleeper.name(),
            percent(slept_us / evidence.timed_us),
            evidence.place(),
            duration(slept_us),
        ),
        lost_us: slept_us,
        certain: false,
    })
}
