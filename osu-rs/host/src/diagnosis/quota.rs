//! CPU quotas as a cause.

use std::collections::BTreeMap;

use osu_model::cause;
use osu_model::record::{CpuLimit, Rank, Row, Run, Warning};

use super::evidence::Evidence;
use super::words::{counted, duration};

pub const HIDDEN_REMEDY: &str =
    "raise the CPU limit of the pod or job to one CPU a rank, or remove it";

/// A node's index and a cgroup's id.
type Group<'a> = (u32, &'a str);

/// Microseconds of throttling by cgroup. The ranks of one cgroup all saw the same count.
pub fn throttling<'a>(run: &Run, row: &'a Row) -> BTreeMap<Group<'a>, f64> {
    let mut groups = BTreeMap::new();
    for (rank, result) in run.ranks.iter().zip(&row.ranks) {
        for (id, &us) in &result.counters.throttled_by_cgroup_us {
            let longest = groups.entry((rank.node, id.as_str())).or_insert(us);
            *longest = us.max(*longest);
        }
    }
    groups
}

/// A quota and the ranks that live on it.
struct Shared<'a> {
    limit: &'a CpuLimit,
    first: &'a Rank,
    ranks: f64,
}

fn limits(run: &Run) -> BTreeMap<Group<'_>, Shared<'_>> {
    let mut groups = BTreeMap::new();
    for rank in &run.ranks {
        for limit in &rank.cpu_limits {
            let shared = groups.entry((rank.node, &*limit.id)).or_insert(Shared {
                limit,
                first: rank,
                ranks: 0.0,
            });
            shared.ranks += 1.0;
        }
    }
    groups
}

impl Shared<'_> {
    fn name(&self) -> String {
        match self.limit.cgroup.as_str() {
            "/" => format!("the cgroup of {}", self.first.host),
            path => format!("cgroup {path} on {}", self.first.host),
        }
    }

    fn allowance(&self) -> String {
        let (cpus, ranks) = (counted(self.limit.cpus, "CPU"), counted(self.ranks, "rank"));
        format!("a limit of {cpus} for {ranks}")
    }

    fn remedy(&self) -> String {
        match self.limit.cpus < self.ranks {
            true => format!("raise the CPU limit to {}, or remove it", self.ranks),
            false => "other threads or processes use up the rest, so raise or remove the CPU limit"
                .to_owned(),
        }
    }
}

/// The evidence and remedy for the row's most throttled cgroup, if there is one.
pub fn explain(evidence: &Evidence) -> Option<String> {
    let groups = throttling(evidence.run, evidence.row);
    let (group, us) = groups.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let time = duration(us);
    Some(match limits(evidence.run).get(&group) {
        Some(shared) => format!(
            "{} was throttled for {time} (summed over CPUs) by {}; {}",
            shared.name(),
            shared.allowance(),
            shared.remedy()
        ),
        None => format!(
            "the cgroup of {} was throttled for {time} (summed over CPUs) by a limit outside its \
             container; {HIDDEN_REMEDY}",
            evidence
                .most(|rank| rank.counters.throttled_us.unwrap_or(0.0))
                .0
                .name()
        ),
    })
}

/// The warning for a quota that cannot keep its ranks running, in a job too short to show it.
pub fn too_low(run: &Run) -> Option<Warning> {
    let supply = |shared: &Shared| shared.limit.cpus / shared.ranks;
    let low = limits(run)
        .into_values()
        .filter(|shared| supply(shared) < 1.0);
    let lowest = low.min_by(|a, b| supply(a).total_cmp(&supply(b)))?;
    let message = format!(
        "{} has {}; throttling cost these timed loops little, but it stalls longer ones; {}",
        lowest.name(),
        lowest.allowance(),
        lowest.remedy()
    );
    Some(Warning::of(cause::CPU_QUOTA, message))
}
