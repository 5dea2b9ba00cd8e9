//! Medians and quantiles.

/// Of values in ascending order, of which there must be at least one. It interpolates between
/// neighbours, as NumPy does by default.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (
        sorted[place.floor() as usize],
        sorted[place.ceil() as usize],
    );
    below * (1.0 - place.fract()) + above * place.fract()
}

/// Of values in ascending order, of which there must be at least one.
pub fn median(sorted: &[f64]) -> f64 {
    quantile(sorted, 0.5)
}

/// The median of values in any order, if there are any.
pub fn median_of(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (!values.is_empty()).then(|| median(&values))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_values() {
        assert_eq!(median_of([9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median_of([9.0, 1.0, 4.0, 2.0]), Some(3.0));
        assert_eq!(median_of([]), None);
    }
}
