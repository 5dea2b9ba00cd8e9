//! What a comparison of one table found, as the verdict and the table's own heading both show it.

use maud::{Markup, html};

use crate::compare::{Curve, Standing};
use crate::words;

pub fn badge(curve: &Curve<'_>) -> Markup {
    let (class, text) = match curve.standing() {
        Standing::Worse => ("worse", "worse"),
        Standing::Better => ("better", "better"),
        Standing::Missing => ("missing", "missing"),
        Standing::TooFew => ("inconclusive", "too few launches"),
        Standing::Undecided => ("inconclusive", "inconclusive"),
        Standing::Same => ("same", "same"),
    };
    html! { span class={ "badge " (class) } { (text) } }
}

/// The largest change in each direction that the test has shown, or else the widest gap.
pub fn changes(curve: &Curve<'_>) -> Vec<String> {
    let shown = curve
        .changes()
        .map(|(point, slowdown)| curve.change(slowdown) + &words::at_size(point.size));
    let mut changes = Vec::from_iter(shown);
    if changes.is_empty() {
        changes.extend(
            curve
                .gap()
                .map(|gap| format!("unconfirmed: {}", curve.gap_text(&gap))),
        );
    }
    changes
}

/// Such as `page faults in the timed loop at 1 MiB: 25600 against 0`.
pub fn counters(curve: &Curve<'_>) -> impl Iterator<Item = String> {
    curve.counter_gaps().into_iter().map(|gap| {
        let [baseline, candidate] = gap.medians.map(words::number);
        let (name, at) = (
            words::measure_with_unit(gap.metric),
            words::at_size(gap.size),
        );
        format!("{name}{at}: {candidate} against {baseline}")
    })
}
