//! What the devices that carried a bandwidth test could have delivered.

use std::collections::{BTreeMap, BTreeSet};

/// A sending rank and a receiving one.
pub type Flow = [u32; 2];

/// A device with less of its host's bytes carried only bookkeeping, or a token share.
const SMALLEST_SHARE: f64 = 0.05;
/// A bandwidth above this share disproves the rate.
const HIGHEST_PERCENT: f64 = 105.0;

/// The bytes that each of a host's devices moved for one row, with its rate in Mbit/s.
#[derive(Debug, Clone, Default)]
pub struct Load(pub Vec<(u64, Option<f64>)>);

impl Load {
    fn bytes(&self) -> f64 {
        self.0.iter().map(|(bytes, _)| *bytes as f64).sum()
    }

    /// In MB/s, if every device that had a share states its rate.
    pub fn rate(&self) -> Option<f64> {
        let least = (SMALLEST_SHARE * self.bytes()).max(1.0);
        let shares = self.0.iter().filter(|(bytes, _)| *bytes as f64 >= least);
        let mbit_s: f64 = shares.map(|(_, rate)| *rate).sum::<Option<f64>>()?;
        (mbit_s > 0.0).then_some(mbit_s / 8.0)
    }
}

/// The most MB/s that these flows between hosts can deliver together. `None` if a rate is unknown,
/// or if the devices have not seen the `payload` bytes that the flows moved.
pub fn capacity(flows: &BTreeSet<[usize; 2]>, loads: &[Load], payload: f64) -> Option<f64> {
    // No host sends faster than its own devices, or than those of its receivers; and so for receiving.
    let bound = |own: usize| {
        let mut hosts = BTreeMap::<usize, f64>::new();
        for flow in flows {
            *hosts.entry(flow[own]).or_default() += loads[flow[1 - own]].rate()?;
        }
        let seen: f64 = hosts.keys().map(|host| loads[*host].bytes()).sum();
        let each = |(host, others): (usize, f64)| Some(loads[host].rate()?.min(others));
        let bound = hosts.into_iter().map(each).sum::<Option<f64>>();
        bound.filter(|_| seen >= payload / 2.0)
    };
    Some(bound(0)?.min(bound(1)?)).filter(|capacity| *capacity > 0.0)
}

/// `Err` holds a share that is too high to be true.
pub fn share(bandwidth_mb_s: f64, capacity_mb_s: f64) -> Result<f64, f64> {
    match 100.0 * bandwidth_mb_s / capacity_mb_s {
        percent if percent > HIGHEST_PERCENT => Err(percent),
        percent => Ok(percent),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_capacity_follows_the_pattern_and_the_slower_end() {
        let host = |mbit_s| Load(vec![(1000, Some(mbit_s)), (10, None)]);
        let loads = [host(800.0), host(400.0), host(800.0), host(800.0)];
        let of = |flows: &[[usize; 2]]| capacity(&flows.iter().copied().collect(), &loads, 1e3);
        assert_eq!(of(&[[0, 2]]), Some(100.0));
        assert_eq!(of(&[[0, 1]]), Some(50.0));
        assert_eq!(of(&[[0, 1], [1, 0]]), Some(100.0));
        assert_eq!(of(&[[0, 2], [1, 3]]), Some(150.0));
        assert_eq!(of(&[[1, 0], [2, 0], [3, 0]]), Some(100.0));
        assert_eq!(of(&[]), None);
    }

    #[test]
    fn rails_add_up_and_any_doubt_gives_no_capacity() {
        let of = |load: Load, payload| capacity(&[[0, 1]].into(), &[load.clone(), load], payload);
        let rails = |second| Load(vec![(500, Some(800.0)), (500, second)]);
        assert_eq!(of(rails(Some(80.0)), 1e3), Some(110.0));
        assert_eq!(of(rails(None), 1e3), None);
        assert_eq!(of(rails(Some(80.0)), 1e6), None);
        assert_eq!(
            [share(90.0, 100.0), share(200.0, 100.0)],
            [Ok(90.0), Err(200.0)]
        );
    }
}
