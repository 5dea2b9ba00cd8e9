//! From the winner at each measured size to rules for the sizes round it.

use std::ops::Range;

/// Gives ranges of sizes with their algorithm, from the `sizes` in ascending order with theirs.
///
/// A size stands for those from three quarters of it to half as much again, which leaves no gap
/// between sizes that double. Nothing is claimed of sizes further from any measurement.
pub fn ranges(sizes: &[(usize, usize)]) -> Vec<(Range<usize>, usize)> {
    let mut ranges: Vec<(Range<usize>, usize)> = Vec::new();
    for (index, &(size, algorithm)) in sizes.iter().enumerate() {
        let halfway = |(other, _): &(usize, usize)| (size + other).div_ceil(2);
        let start = (3 * size)
            .div_ceil(4)
            .max(sizes[..index].last().map_or(0, halfway));
        let end = (3 * size).div_ceil(2).max(1);
        let end = end.min(sizes.get(index + 1).map_or(end, halfway));
        match ranges.last_mut() {
            Some((last, own)) if (last.end, *own) == (start, algorithm) => last.end = end,
            _ => ranges.push((start..end, algorithm)),
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_lies_in_its_own_range_and_far_sizes_in_none() {
        let doubling = [(1, 7), (2, 7), (4, 0), (8, 5), (16, 5)];
        assert_eq!(ranges(&doubling), [(1..3, 7), (3..6, 0), (6..24, 5)]);
        let listed = [(100, 1), (101, 2), (4000, 2)];
        assert_eq!(
            ranges(&listed),
            [(75..101, 1), (101..152, 2), (3000..6000, 2)]
        );
        assert_eq!(ranges(&[(0, 3)]), [(0..1, 3)]);
    }
}
