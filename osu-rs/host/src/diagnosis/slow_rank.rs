//! One rank that holds up the others.

use osu_model::record::Table;
use osu_model::{catalog, cause};

use super::evidence::{Evidence, Finding, Witness};
use super::rules::NOTABLE_SHARE;
use super::words::{duration, figure, percent};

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

/// How the work is spread over the ranks that take times.
enum Work {
    Even,
    /// A root or its tree sets the pace. A root that rotates is nobody in particular.
    Rooted(Option<u32>),
}

/// `None` where ranks may have any share of it: in a graph from a file, or an unknown benchmark.
fn work(table: &Table) -> Option<Work> {
    let setting = |name: &str| table.settings.get(name).map(String::as_str);
    if setting("neighborhood").is_some_and(|shape| shape.starts_with("graph:")) {
        return None;
    }
    let root = setting("root").unwrap_or("fixed:0").strip_prefix("fixed:");
    Some(match catalog::find(&table.benchmark)?.is_rooted {
        true => Work::Rooted(root.and_then(|rank| rank.parse().ok())),
        false => Work::Even,
    })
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
    let (others_us, which) = match work(evidence.table)? {
        Work::Even => (*means.get(means.len() / 2)?, "the other ranks'"),
        Work::Rooted(root) if root == Some(slowest.place.rank) || means.len() < 2 => return None,
        Work::Rooted(_) => (*means.last()?, "the next rank's"),
    };
    let one_host = (evidence.ranks.iter()).all(|rank| rank.place.host == slowest.place.host);
    let margin_us = match one_host {
        true => MARGIN_ON_ONE_HOST_US,
        false => MARGIN_ACROSS_HOSTS_US,
    };
    let slow = others_us > 0.0 && usual_us >= (FACTOR * others_us).max(others_us + margin_us);
    slow.then(|| Finding {
        cause: cause::SLOW_RANK,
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
    let threaded = catalog::find(&evidence.table.benchmark).is_some_and(|entry| entry.is_threaded);
    (alone && !threaded && slept_us >= NOTABLE_SHARE * evidence.timed_us).then(|| Finding {
        cause: cause::SLOW_RANK,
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
