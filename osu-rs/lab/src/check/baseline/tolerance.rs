//! The rule of `--tolerance`: every size against the baseline's slowest launch.

use osu_model::metric;

use crate::check::measured::Measured;
use crate::{stats, words};

/// `tolerance` is in per cent. Sizes that the results lack are left to the caller.
pub fn faults(saved: &Measured, found: &Measured, name: &str, tolerance: f64) -> Vec<String> {
    let fault = |size: &Option<u64>| {
        let new = stats::median(found.values(name, *size)?);
        let (old, slowdown) = match (metric::higher_is_better(name), saved.values(name, *size)?) {
            (true, &[lowest, ..]) => (lowest, stats::ratio(new, lowest)),
            (false, &[.., highest]) => (highest, stats::ratio(highest, new)),
            (_, []) => return None,
        };
        (slowdown > 1.0 + tolerance / 100.0).then(|| {
            let [new, old] = [new, old].map(|value| words::amount(value, name));
            let (place, quantity) = (super::place(*size), words::quantity(name).0);
            format!("{place}{quantity} is {new} against {old}, {slowdown:.2}× slower")
        })
    };
    saved.metrics[name].keys().filter_map(fault).collect()
}
