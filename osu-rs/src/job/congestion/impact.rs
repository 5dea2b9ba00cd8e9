//! How much the load slowed a test, and whether the network did that.

use fastrand::Rng;
use osu_model::stats;

use super::spread::{Spread, quantile};
use super::tally::Trio;

/// With fewer cycles there is no interval, and so no verdict.
pub const FEWEST_CYCLES: usize = 6;
const RESAMPLES: usize = 1000;
/// Resampling a few cycles understates their spread. So an interval of 95% leaves out only this
/// share of the resamples at each end, and is then widened by n / (n - 1).
const LEFT_OUT: f64 = 0.005;
/// Where the control itself slows the victims, it only approximates what the load does to their
/// CPUs. The network must then add this many times as much.
const MARGIN_FOR_BUSY_CPUS: f64 = 3.0;
/// A host that took part in fewer cycles is not named.
const FEWEST_CYCLES_OF_HOST: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct Statistic {
    share: f64,
    /// An impact up to this is none to speak of.
    pub bar: f64,
}

pub const MEDIAN: Statistic = Statistic {
    share: 0.5,
    bar: 1.5,
};
pub const TAIL: Statistic = Statistic {
    share: 0.99,
    bar: 3.0,
};

impl Statistic {
    fn bar_for_network(self, are_cpus_busy: bool) -> f64 {
        self.bar
            * if are_cpus_busy {
                MARGIN_FOR_BUSY_CPUS
            } else {
                1.0
            }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Congested,
    /// The control slows the victims too, and hides what the network may add.
    BusyCpus,
    Unclear,
    Unaffected,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        ["congested", "busy-cpus", "unclear", "unaffected"][self as usize]
    }
}

fn plain([alone, _, loaded]: Trio<f64>) -> f64 {
    loaded / alone
}

fn net([alone, control, loaded]: Trio<f64>) -> f64 {
    loaded / alone.max(control)
}

fn of_control([alone, control, _]: Trio<f64>) -> f64 {
    control / alone
}

#[derive(Debug)]
pub struct Impact {
    pub times_us: Trio<f64>,
    /// Of the plain impact.
    pub interval: Option<[f64; 2]>,
    pub verdict: Verdict,
}

impl Impact {
    /// Whole cycles are resampled, because the samples of one are not independent.
    pub fn of(cycles: &[Trio<Spread>], statistic: Statistic) -> Self {
        let times = |cycles: &[&Trio<Spread>], statistic: Statistic| {
            let of = |condition: usize| Vec::from_iter(cycles.iter().map(|one| &one[condition]));
            [0, 1, 2].map(|condition| quantile(&of(condition), statistic.share))
        };
        let [times_us, medians_us] =
            [statistic, MEDIAN].map(|of| times(&Vec::from_iter(cycles), of));
        if cycles.len() < FEWEST_CYCLES {
            return Self {
                times_us,
                interval: None,
                verdict: Verdict::Unclear,
            };
        }
        let mut random = Rng::with_seed(0);
        let mut draw = |_| &cycles[random.usize(..cycles.len())];
        let resample = |_| times(&Vec::from_iter(cycles.iter().map(&mut draw)), statistic);
        let resamples = Vec::from_iter((0..RESAMPLES).map(resample));
        let interval = |ratio: fn(Trio<f64>) -> f64| {
            let mut ratios = Vec::from_iter(resamples.iter().copied().map(ratio));
            ratios.sort_by(f64::total_cmp);
            let (centre, count) = (ratio(times_us), cycles.len() as f64);
            let end = |share| stats::quantile(&ratios, share) / centre;
            [LEFT_OUT, 1.0 - LEFT_OUT].map(|share| centre * end(share).powf(count / (count - 1.0)))
        };
        let are_cpus_busy =
            of_control(times_us) > statistic.bar || of_control(medians_us) > MEDIAN.bar;
        let bar = statistic.bar_for_network(are_cpus_busy);
        let verdict = match interval(plain) {
            _ if interval(net)[0] > bar => Verdict::Congested,
            [_, high] if high <= statistic.bar => Verdict::Unaffected,
            _ if are_cpus_busy && net(times_us) <= bar => Verdict::BusyCpus,
            _ => Verdict::Unclear,
        };
        Self {
            times_us,
            interval: Some(interval(plain)),
            verdict,
        }
    }

    pub fn plain(&self) -> f64 {
        plain(self.times_us)
    }

    pub fn net(&self) -> f64 {
        net(self.times_us)
    }

    pub fn of_control(&self) -> f64 {
        of_control(self.times_us)
    }
}

/// What the load did to one victim host's median.
#[derive(Debug, Clone, Copy)]
pub struct HostImpact {
    /// In its median cycle.
    pub plain: f64,
    /// Whether the network slowed it in more than three quarters of its cycles.
    pub has_suffered: bool,
}

impl HostImpact {
    pub fn of(cycles: &[Trio<f64>]) -> Option<Self> {
        let typical =
            |ratio: fn(Trio<f64>) -> f64| stats::median_of(cycles.iter().copied().map(ratio));
        let bar = MEDIAN.bar_for_network(typical(of_control)? > MEDIAN.bar);
        let slowed = cycles.iter().filter(|times| net(**times) > bar).count();
        Some(Self {
            plain: typical(plain)?,
            has_suffered: slowed >= FEWEST_CYCLES_OF_HOST && 4 * slowed > 3 * cycles.len(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each phase's times lie within a factor of `e^noise` of its condition's.
    fn cycles(count: usize, times: Trio<f64>, noise: f64, random: &mut Rng) -> Vec<Trio<Spread>> {
        let mut phase = |us: f64| {
            let level = us * (noise * (random.f64() - random.f64())).exp();
            Spread::of(&[0.9, 0.95, 1.0, 1.05, 1.1].map(|factor| level * factor))
        };
        Vec::from_iter((0..count).map(|_| times.map(&mut phase)))
    }

    #[test]
    fn only_what_the_control_does_not_explain_is_congestion() {
        for (count, times, noise, expected) in [
            (12, [10.0, 10.0, 10.0], 0.1, Verdict::Unaffected),
            (12, [10.0, 10.0, 20.0], 0.1, Verdict::Congested),
            (12, [10.0, 80.0, 80.0], 0.1, Verdict::BusyCpus),
            (12, [10.0, 80.0, 200.0], 0.1, Verdict::BusyCpus),
            (12, [10.0, 80.0, 800.0], 0.1, Verdict::Congested),
            // A control that is quicker than the victims alone must not make an impact.
            (12, [10.0, 4.0, 10.0], 0.1, Verdict::Unaffected),
            (12, [10.0, 10.0, 15.0], 0.3, Verdict::Unclear),
            (5, [10.0, 10.0, 10.0], 0.1, Verdict::Unclear),
        ] {
            let cycles = cycles(count, times, noise, &mut Rng::with_seed(1));
            assert_eq!(Impact::of(&cycles, MEDIAN).verdict, expected, "{times:?}");
        }
    }

    #[test]
    fn the_interval_holds_the_true_impact_in_nineteen_of_twenty_runs() {
        let mut random = Rng::with_seed(1);
        let misses = |_: &usize| {
            let cycles = cycles(FEWEST_CYCLES, [10.0, 10.0, 30.0], 1.0, &mut random);
            let [low, high] = Impact::of(&cycles, MEDIAN).interval.unwrap();
            !(low..=high).contains(&3.0)
        };
        let misses = (0..400).filter(misses).count();
        assert!(misses <= 20, "{misses} of 400");
    }

    #[test]
    fn a_host_suffers_only_if_most_of_its_partners_see_it() {
        let host = |slow: usize| {
            let cycles = [vec![[1.0, 1.0, 9.0]; slow], vec![[1.0; 3]; 12 - slow]].concat();
            HostImpact::of(&cycles).unwrap().has_suffered
        };
        assert_eq!([6, 9, 10].map(host), [false, false, true]);
    }
}
