//! Tells a small difference from noise, by measuring suspect links and healthy ones in turn.

use super::bench::median;

const FEWEST_TURNS: usize = 3;
/// A suspect that is no slower than this, on its own, speaks for all of them.
const HARDLY_SLOWER: f32 = 1.05;
const MOST_TURNS: usize = 16;
/// The standard score of a rank-sum test: one chance in 700. It takes seven turns to reach.
const CERTAIN: f32 = 3.0;
/// And one chance in 30, which three turns can reach.
const LIKELY: f32 = 1.9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// With the medians of the suspects and of the controls, and the turns taken.
    Slower([f32; 2], usize),
    Alike,
}

/// Whether every one of the `suspects` is slower than the `controls`, and together by `factor`.
/// `None` if `bandwidth` runs out of time.
pub fn duel(
    suspects: &[[u32; 2]],
    controls: &[[u32; 2]],
    factor: f32,
    mut bandwidth: impl FnMut([u32; 2]) -> Option<f32>,
) -> Option<Outcome> {
    let (mut own, mut healthy) = (Vec::new(), Vec::new());
    for turns in 1..=MOST_TURNS {
        own.push(bandwidth(suspects[(turns - 1) % suspects.len()])?);
        healthy.push(bandwidth(controls[(turns - 1) % controls.len()])?);
        if turns < FEWEST_TURNS.max(suspects.len()) {
            continue;
        }
        let medians = [median(&own), median(&healthy)];
        let raised = Vec::from_iter(own.iter().map(|share| share * factor));
        let is_futile = turns >= 2 * FEWEST_TURNS && score(&own, &healthy) <= 0.0;
        if is_futile || score(&healthy, &raised) >= LIKELY {
            break;
        }
        let is_slow = |first: usize| {
            let of_one = Vec::from_iter(own[first..].iter().step_by(suspects.len()).copied());
            medians[1] >= median(&of_one) * HARDLY_SLOWER
        };
        if medians[1] > medians[0] * factor
            && score(&own, &healthy) >= CERTAIN
            && (0..suspects.len()).all(is_slow)
        {
            return Some(Outcome::Slower(medians, turns));
        }
    }
    Some(Outcome::Alike)
}

/// Mann and Whitney's, for two lists of one length.
fn score(lower: &[f32], higher: &[f32]) -> f32 {
    let below = |low: &f32| higher.iter().filter(|high| low < *high).count();
    let (wins, len) = (
        lower.iter().map(below).sum::<usize>() as f32,
        lower.len() as f32,
    );
    (wins - len * len / 2.0) / (len * ((2.0 * len + 1.0) / 12.0).sqrt())
}
