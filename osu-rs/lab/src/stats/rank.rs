//! The Mann-Whitney test, and Holm's correction for testing many sizes.

/// The normal approximation is poor when one side has at most this many launches.
const EXACT_SMALLER_SIDE: usize = 8;
/// Bounds the work of the exact test.
const EXACT_BOTH_SIDES: usize = 200;

fn is_exact(one: usize, other: usize) -> bool {
    one.min(other) <= EXACT_SMALLER_SIDE && one + other <= EXACT_BOTH_SIDES
}

/// The two-sided p-value.
pub fn mann_whitney(one: &[f64], other: &[f64]) -> f64 {
    let (small, large) = if one.len() <= other.len() {
        (one, other)
    } else {
        (other, one)
    };
    // Ranks are doubled, so that the mean rank of tied values stays whole.
    let mut ranks = Vec::with_capacity(small.len() + large.len());
    let (mut rank_sum, mut ties) = (0, 0.0);
    let (mut small_rest, mut large_rest) = (small, large);
    while let Some(&lowest) = small_rest
        .first()
        .into_iter()
        .chain(large_rest.first())
        .min_by(|a, b| a.total_cmp(b))
    {
        let equal = |rest: &[f64]| rest.iter().take_while(|&&value| value == lowest).count();
        let (in_small, in_large) = (equal(small_rest), equal(large_rest));
        let tied = in_small + in_large;
        let rank = 2 * ranks.len() + tied + 1;
        ranks.resize(ranks.len() + tied, rank);
        rank_sum += in_small * rank;
        ties += (tied as f64).powi(3) - tied as f64;
        (small_rest, large_rest) = (&small_rest[in_small..], &large_rest[in_large..]);
    }
    if is_exact(small.len(), large.len()) {
        return exact(&ranks, small.len(), rank_sum);
    }
    let expected_sum = small.len() * (ranks.len() + 1);
    approximate(
        rank_sum.abs_diff(expected_sum) as f64 / 2.0,
        small.len(),
        large.len(),
        ties,
    )
}

/// Counts the ways to choose `chosen` of the ranks by their sum, so ties are exact too.
fn exact(ranks: &[usize], chosen: usize, rank_sum: usize) -> f64 {
    let mut ways = vec![vec![1.0]];
    ways.resize(chosen + 1, Vec::new());
    for &rank in ranks {
        for taken in (0..chosen).rev() {
            let [from, to] = ways
                .get_disjoint_mut([taken, taken + 1])
                .expect("the two places differ");
            to.resize(to.len().max(from.len() + rank), 0.0);
            to[rank..]
                .iter_mut()
                .zip(&*from)
                .for_each(|(to, from)| *to += from);
        }
    }
    let total = |ways: &[f64]| ways.iter().sum::<f64>();
    let by_sum = &ways[chosen];
    let tail = total(&by_sum[..=rank_sum]).min(total(&by_sum[rank_sum..]));
    (2.0 * tail / total(by_sum)).min(1.0)
}

/// The normal approximation for U at `distance` from its mean, with SciPy's corrections for ties
/// and continuity.
fn approximate(distance: f64, one: usize, other: usize, ties: f64) -> f64 {
    let both = (one + other) as f64;
    let variance = one as f64 * other as f64 / 12.0 * (both + 1.0 - ties / (both * (both - 1.0)));
    if distance <= 0.5 {
        return 1.0;
    }
    libm::erfc((distance - 0.5) / (2.0 * variance).sqrt())
}

/// The p-value of samples of these sizes that do not overlap at all.
pub fn smallest_p(one: usize, other: usize) -> f64 {
    if !is_exact(one, other) {
        return approximate(one as f64 * other as f64 / 2.0, one, other, 0.0);
    }
    let orders: f64 = (1..=one)
        .map(|step| (other + step) as f64 / step as f64)
        .product();
    (2.0 / orders).min(1.0)
}

/// Adjusts p-values so that the chance of any false alarm among them stays below the level.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut highest = 0.0_f64;
    for (step, index) in order.into_iter().enumerate() {
        highest = highest
            .max(p_values[index] * (p_values.len() - step) as f64)
            .min(1.0);
        adjusted[index] = highest;
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: f64, expected: f64) {
        assert!(
            (found / expected - 1.0).abs() < 1e-9,
            "{found} against {expected}"
        );
    }

    fn steps(first: f64, count: u32) -> Vec<f64> {
        (0..count).map(|step| first + f64::from(step)).collect()
    }

    /// The expected values are those of `scipy.stats.mannwhitneyu`.
    #[test]
    fn p_values_equal_scipy() {
        assert_close(mann_whitney(&steps(0.0, 5), &steps(10.0, 5)), 2.0 / 252.0);
        assert_close(
            mann_whitney(&steps(0.0, 12), &steps(6.5, 4)),
            0.26153846153846155,
        );
        assert_close(
            mann_whitney(&steps(0.0, 20), &steps(100.0, 20)),
            6.795615128173358e-08,
        );
        assert_close(
            mann_whitney(&steps(0.0, 20), &steps(5.0, 15)),
            0.21696790483989248,
        );
        // With `method=PermutationMethod()`.
        assert_close(
            mann_whitney(&[1.0, 1.0, 2.0, 2.0, 3.0], &[2.0, 3.0, 3.0, 4.0]),
            0.15873015873015872,
        );
    }

    #[test]
    fn equal_values_show_nothing() {
        assert_eq!(mann_whitney(&[1.0; 4], &[1.0; 5]), 1.0);
        assert_eq!(mann_whitney(&[1.0; 40], &[1.0; 50]), 1.0);
    }

    #[test]
    fn the_smallest_p_is_that_of_disjoint_samples() {
        for (one, other) in [(1, 1), (3, 9), (8, 8), (9, 9), (2, 400)] {
            assert_close(
                smallest_p(one as usize, other as usize),
                mann_whitney(&steps(0.0, one), &steps(1000.0, other)),
            );
        }
    }

    #[test]
    fn holm_steps_down_and_never_reorders() {
        assert_eq!(holm(&[0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9]);
    }
}
