//! Where the time of a message does not grow smoothly with its size.

use serde::Serialize;

use super::eager::{self, Limit};
use crate::stats;

/// A step is this many times the time that the sizes around it lead one to expect.
const STEP: f64 = 1.4;
/// Where a setting foretells a step, less is enough.
const FORETOLD_STEP: f64 = 1.15;
/// A step must also be this many times the curve's noise, both as logarithms.
const ABOVE_NOISE: f64 = 3.0;
/// In a curve with several spikes of this factor, only a step that a setting foretells counts.
const SPIKE: f64 = 3.0;
/// Between sizes that lie further apart than this factor, a step cannot be told from a slope.
const WIDEST_GAP: u64 = 4;
/// A size is called slower than a larger one from this factor on.
const SLOWER: f64 = 1.5;

/// A size, and the time of one message in µs. A curve has them in rising order of size.
pub type Point = (u64, f64);

#[derive(Serialize)]
pub struct Step {
    pub from_size: u64,
    pub size: u64,
    pub from_us: f64,
    pub to_us: f64,
    /// Over the time that was to be expected at `size`.
    pub factor: f64,
    pub setting: Option<Limit>,
}

#[derive(Serialize)]
pub struct Inversion {
    pub size: u64,
    pub larger_size: u64,
    /// How many times as long the smaller message takes.
    pub factor: f64,
}

/// For each point, the fastest of it and all larger sizes. Noise only ever adds time, so this is
/// the curve without its spikes.
fn floor(points: &[Point]) -> Vec<Point> {
    let mut floor = points.to_vec();
    for index in (1..floor.len()).rev() {
        if floor[index].1 < floor[index - 1].1 {
            floor[index - 1] = floor[index];
        }
    }
    floor
}

/// `disturbed` has the sizes whose times tell of the scheduler.
pub fn steps(points: &[Point], limits: &[Limit], disturbed: &[u64]) -> Vec<Step> {
    // The first size often pays for a connection, which says nothing about the rest.
    let spikes = inversions(points.get(1..).unwrap_or_default());
    let spikes = spikes
        .iter()
        .filter(|one| one.factor >= SPIKE && !disturbed.contains(&one.size));
    let is_rough = spikes.count() > 1;
    let floor = Vec::from_iter(floor(points).into_iter().map(|(_, time)| time));
    let above_floor = points.iter().zip(&floor);
    let above_floor = above_floor.map(|((_, time), floor)| (time / floor).ln());
    let noise = stats::median_of(above_floor).unwrap_or(0.0);
    let bytes = |to: usize| (points[to].0 - points[to - 1].0) as f64;
    let slope = |to: usize| (floor[to] - floor[to - 1]) / bytes(to);
    // It takes two sizes on either side to show that the curve has two levels.
    let step = |at: usize| {
        let ((from_size, from_us), (size, to_us)) = (points[at - 1], points[at]);
        let before = from_us.max(floor[at - 2]);
        let expected = before + slope(at - 1).max(slope(at + 1)) * bytes(at);
        let setting = eager::matching(limits, from_size, size);
        let least = setting.map_or(STEP, |_| FORETOLD_STEP);
        // Where times double with the size, a spike hides under the next size, so that must agree.
        let later = (at + 2..points.len()).take(2).map(slope).reduce(f64::min);
        let traced_back = floor[at + 1] - later.unwrap_or(slope(at - 1)) * bytes(at + 1);
        let factor = floor[at].min(traced_back) / expected;
        let is_disturbed = (points[at..=at + 1].iter()).any(|(size, _)| disturbed.contains(size));
        let is_step = size <= from_size.saturating_mul(WIDEST_GAP)
            && (setting.is_some() || !(is_rough || is_disturbed))
            && factor.ln() >= least.ln().max(ABOVE_NOISE * noise);
        is_step.then(|| Step {
            from_size,
            size,
            from_us,
            to_us,
            factor,
            setting: setting.cloned(),
        })
    };
    let inner = 2..points.len().saturating_sub(1);
    inner.filter_map(step).collect()
}

pub fn inversions(points: &[Point]) -> Vec<Inversion> {
    let pairs = points.iter().zip(floor(points));
    let all = pairs.map(|(&(size, time), (larger_size, fastest))| Inversion {
        size,
        larger_size,
        factor: time / fastest,
    });
    all.filter(|inversion| inversion.factor >= SLOWER).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// From 1 B to 4 MiB: 2 µs, 10 GB/s, and a handshake from 16 KiB on.
    fn curve(handshake_us: f64, mut noise: impl FnMut() -> f64) -> Vec<Point> {
        let point = |size: u64| {
            let handshake = if size >= 16384 { handshake_us } else { 0.0 };
            (size, (2.0 + size as f64 / 1e4 + handshake) * noise())
        };
        (0..23).map(|shift| 1 << shift).map(point).collect()
    }

    #[test]
    fn noise_and_stalls_make_few_steps_and_hide_few() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut noise = || match random.random_bool(0.03) {
            true => random.random_range(1.5..10.0),
            false => random.random_range(0.9..1.1),
        };
        let mut count = |handshake_us, is_counted: fn(&Step) -> bool| {
            let curves = (0..1000).map(|_| steps(&curve(handshake_us, &mut noise), &[], &[]));
            curves.filter(|steps| steps.iter().any(is_counted)).count()
        };
        let invented = count(0.0, |_| true);
        let found = count(4.0, |step| step.size == 16384);
        assert!(invented <= 40 && found >= 850, "{invented} and {found}");
    }

    #[test]
    fn a_spike_is_slower_than_a_larger_size_and_no_step() {
        let mut points = curve(0.0, || 1.0);
        points[10].1 *= 3.0;
        assert!(steps(&points, &[], &[]).is_empty());
        let found = inversions(&points);
        let found = found.iter().map(|one| (one.size, one.larger_size));
        assert_eq!(Vec::from_iter(found), [(1024, 2048)]);
    }
}
