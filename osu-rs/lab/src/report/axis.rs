//! The axes of the figures.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::words;

const MOST_TICKS: usize = 8;

/// A linear or logarithmic axis with its own ticks.
#[derive(Clone)]
pub struct Axis {
    pub low: f64,
    pub high: f64,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

/// Where a size lies on its axis. Size 0 gets the place one step below 1 B.
pub fn size_place(size: u64) -> f64 {
    if size == 0 { 0.5 } else { size as f64 }
}

/// nccl-tests trims a size to its ranks, and `≈16 GiB` is easier to read than `17179869120 B`.
pub fn short_size(bytes: u64) -> String {
    const LONG: u64 = 100_000;
    match bytes >= LONG && !bytes.is_multiple_of(1024) {
        // Just under 1 GiB would read 1024 MiB.
        true => format!(
            "≈{}",
            osu_model::words::rounded_size(bytes.saturating_add(512) / 1024 * 1024)
        ),
        false => words::size(bytes),
    }
}

fn bounds(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or((1.0, 1.0))
}

/// Free of the binary noise that multiplying a step leaves.
fn tick_label(value: f64) -> String {
    let clean: f64 = format!("{value:.9e}").parse().unwrap_or(value);
    if clean != 0.0 && !(1e-4..1e6).contains(&clean.abs()) {
        format!("{clean:e}")
    } else {
        (clean + 0.0).to_string()
    }
}

impl Axis {
    /// `sizes` are in ascending order.
    pub fn sizes(sizes: &[u64]) -> Self {
        Self::doubling(sizes, short_size)
    }

    /// Likewise.
    pub fn ranks(counts: &[u64]) -> Self {
        Self::doubling(counts, |count| count.to_string())
    }

    fn doubling(sizes: &[u64], label: fn(u64) -> String) -> Self {
        let (low, high) = bounds(sizes.iter().map(|&size| size_place(size)));
        let step = sizes.len().div_ceil(MOST_TICKS - 1).max(1);
        let ticks = sizes
            .iter()
            .rev()
            .step_by(step)
            .map(|&size| (size_place(size), label(size)));
        Self {
            low: low / 1.4,
            high: high * 1.4,
            logarithmic: true,
            ticks: ticks.collect(),
        }
    }

    /// Logarithmic unless a value is not positive.
    pub fn values(values: impl IntoIterator<Item = f64>, suffix: &str) -> Self {
        let (least, most) = bounds(values);
        let logarithmic = least > 0.0;
        let (low, high) = if logarithmic {
            let margin = (most / least).powf(0.06).max(1.01);
            (least / margin, most * margin)
        } else {
            let margin = if most > least {
                0.06 * (most - least)
            } else {
                1.0
            };
            (least - margin, most + margin)
        };
        let ticks = if logarithmic && high / low > 6.0 {
            decades(low, high)
        } else {
            even_steps(low, high)
        };
        Self {
            low,
            high,
            logarithmic,
            ticks: ticks
                .into_iter()
                .map(|tick| (tick, tick_label(tick) + suffix))
                .collect(),
        }
    }

    /// Places 0, 1, 2 … from the top down.
    pub fn rows(labels: impl ExactSizeIterator<Item = String>) -> Self {
        Self {
            low: labels.len() as f64 - 0.5,
            high: -0.5,
            logarithmic: false,
            ticks: (0..).map(f64::from).zip(labels).collect(),
        }
    }

    pub fn longest_label(&self) -> usize {
        self.ticks
            .iter()
            .map(|(_, label)| label.chars().count())
            .max()
            .unwrap_or(0)
    }
}

fn decades(low: f64, high: f64) -> Vec<f64> {
    let exponents = low.log10().floor().max(-300.0) as i32..=high.log10().ceil().min(300.0) as i32;
    let with = |factors: &[f64]| -> Vec<f64> {
        let ticks = exponents.clone().flat_map(|exponent| {
            factors
                .iter()
                .map(move |factor| factor * 10_f64.powi(exponent))
        });
        ticks.filter(|tick| (low..=high).contains(tick)).collect()
    };
    let ticks = [&[1.0, 2.0, 5.0][..], &[1.0, 3.0]]
        .into_iter()
        .map(with)
        .find(|ticks| ticks.len() <= MOST_TICKS)
        .unwrap_or_else(|| with(&[1.0]));
    let step = ticks.len().div_ceil(MOST_TICKS).max(1);
    ticks.into_iter().step_by(step).collect()
}

fn even_steps(low: f64, high: f64) -> Vec<f64> {
    let least_step = (high - low) / (MOST_TICKS - 2) as f64;
    let decade = 10_f64.powf(least_step.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|factor| factor * decade)
        .into_iter()
        .find(|&step| step >= least_step)
        .unwrap_or(10.0 * decade);
    let ticks = (0..MOST_TICKS).map(|index| ((low / step).ceil() + index as f64) * step);
    ticks.filter(|&tick| tick <= high).collect()
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let scale = |value: f64| {
            if self.logarithmic {
                value.max(0.0).ln()
            } else {
                value
            }
        };
        let share = (scale(*value) - scale(self.low)) / (scale(self.high) - scale(self.low));
        start + (f64::from(end - start) * share.clamp(0.0, 1.0)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            Vec::new()
        } else {
            self.ticks.iter().map(|&(tick, _)| tick).collect()
        }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks
            .iter()
            .find(|(tick, _)| tick == value)
            .map(|(_, label)| label.clone())
            .unwrap_or_default()
    }
}
