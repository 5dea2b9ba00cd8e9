//! CPU quotas, and the time for which they stopped a cgroup.

use std::collections::BTreeMap;
use std::path::Path;

use osu_model::record::CpuLimit;

use crate::cgroup::{self, Cgroup, Version};
use crate::files;

/// The cgroups that can throttle this process.
#[derive(Debug)]
pub struct Quotas {
    limited: Vec<(Cgroup, CpuLimit)>,
    /// The innermost group that has `cpu.stat.local` (Linux 6.6), and its id. That file also
    /// counts throttling by ancestors that a container cannot see.
    local: Option<(Cgroup, String)>,
}

/// Microseconds of throttling since each group was made.
#[derive(Debug, Clone, Default)]
pub struct Throttling {
    by_limit: BTreeMap<String, f64>,
    local: BTreeMap<String, f64>,
}

impl Quotas {
    /// `None` if the process cannot see its CPU cgroup.
    pub fn find(root: &Path) -> Option<Self> {
        let lineage = cgroup::lineage(root, "cpu");
        lineage.first()?;
        let local = lineage
            .iter()
            .find(|group| throttled_us(group, "cpu.stat.local").is_some())
            .map(|group| (group.clone(), group.id()));
        let limited = lineage.into_iter().filter_map(|group| {
            let limit = CpuLimit {
                cpus: quota(&group)?,
                id: group.id(),
                cgroup: group.name.clone(),
            };
            Some((group, limit))
        });
        Some(Self {
            limited: limited.collect(),
            local,
        })
    }

    pub fn limits(&self) -> Vec<CpuLimit> {
        let limits = self.limited.iter().map(|(_, limit)| limit.clone());
        limits.collect()
    }

    pub fn read(&self) -> Throttling {
        let entry = |group, id: &String, file| Some((id.clone(), throttled_us(group, file)?));
        let (limited, local) = (self.limited.iter(), self.local.iter());
        Throttling {
            by_limit: limited
                .filter_map(|(group, limit)| entry(group, &limit.id, "cpu.stat"))
                .collect(),
            local: local
                .filter_map(|(group, id)| entry(group, id, "cpu.stat.local"))
                .collect(),
        }
    }
}

impl Throttling {
    /// The groups that were throttled since `before`, by id.
    pub fn since(&self, before: &Self) -> BTreeMap<String, f64> {
        let growth = |now: &BTreeMap<String, f64>, then: &BTreeMap<String, f64>| {
            now.iter()
                .filter_map(|(id, now)| Some((id.clone(), now - then.get(id)?)))
                .filter(|(_, us)| *us > 0.0)
                .collect::<BTreeMap<_, _>>()
        };
        let visible = growth(&self.by_limit, &before.by_limit);
        match visible.is_empty() {
            true => growth(&self.local, &before.local),
            false => visible,
        }
    }
}

/// The group's own quota, in CPUs.
fn quota(group: &Cgroup) -> Option<f64> {
    let (quota, period) = match group.version {
        Version::V1 => (
            group.number("cpu.cfs_quota_us")?,
            group.number("cpu.cfs_period_us")?,
        ),
        Version::V2 => {
            let text = group.text("cpu.max")?;
            let (quota, period) = text.split_once(' ')?;
            (quota.parse().ok()?, period.parse().ok()?)
        }
    };
    (period > 0).then(|| quota as f64 / period as f64)
}

fn throttled_us(group: &Cgroup, file: &str) -> Option<f64> {
    let stat = group.text(file)?;
    Some(match group.version {
        Version::V1 => files::field(&stat, "throttled_time")? as f64 / 1e3,
        Version::V2 => files::field(&stat, "throttled_usec")? as f64,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cgroup::V2_MOUNT;
    use crate::files::fake_root;

    #[test]
    fn v2_throttling_is_read_from_a_limited_ancestor_or_else_from_the_local_count() {
        let pod_stat = "sys/fs/cgroup/pod/cpu.stat";
        let local_stat = "sys/fs/cgroup/pod/app/cpu.stat.local";
        let root = fake_root(&[
            V2_MOUNT,
            ("proc/self/cgroup", "0::/pod/app"),
            ("sys/fs/cgroup/pod/app/cpu.max", "max 100000"),
            ("sys/fs/cgroup/pod/cpu.max", "50000 100000"),
            (pod_stat, "nr_throttled 1\nthrottled_usec 100"),
            (local_stat, "throttled_usec 100"),
        ]);
        let quotas = Quotas::find(root.path()).unwrap();
        let [limit] = &quotas.limits()[..] else {
            panic!("{quotas:?}")
        };
        assert_eq!((limit.cgroup.as_str(), limit.cpus), ("/pod", 0.5));

        let before = quotas.read();
        assert!(quotas.read().since(&before).is_empty());
        std::fs::write(root.path().join(local_stat), "throttled_usec 400").unwrap();
        let hidden = quotas.read().since(&before);
        assert_eq!(Vec::from_iter(hidden.into_values()), [300.0]);
        std::fs::write(root.path().join(pod_stat), "throttled_usec 900").unwrap();
        let visible = quotas.read().since(&before);
        assert_eq!(visible, [(limit.id.clone(), 800.0)].into());
    }
}
