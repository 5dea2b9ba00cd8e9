//! How long rows will take, learnt from the rows so far.
//!
//! A light row takes about the same time whatever its size, because its loop ends by the clock. A
//! heavy one adds the time of the bytes that its warm-up and its fewest iterations move.

use super::outline::{Kind, Outline, Row};
use crate::plan::SUITE_MAX_TIME;

/// A rate learnt earlier counts as much as this many seconds of a heavy row, so that one stall
/// cannot move it far.
const INERTIA: f64 = 0.05;
/// A mean counts its first guess as the first of these many values, and follows the latest
/// ones once it has the second.
const MEMORY: [f64; 2] = [2.0, 64.0];
/// A value counts as at most this many times the mean, or the value before it.
const CLIP: f64 = 3.0;
/// A row of at most this size is light, however long it takes.
const TINY: usize = 64;
/// A light row takes this many seconds on any network.
const LEAST_ROW: f64 = 3e-3;
/// About how many exchanges the ranks need to agree on a row, or on a plan.
const BOOKKEEPING: f64 = 20.0;

/// In seconds.
#[derive(Debug, Clone, Copy)]
pub struct Network {
    pub per_exchange: f64,
    pub per_byte: f64,
}

impl Network {
    /// Where nothing has been measured. Rows correct too fast a guess sooner than too slow a one.
    pub const FAST: Self = Self {
        per_exchange: 1e-6,
        per_byte: 1e-10,
    };
}

#[derive(Clone, Copy)]
struct Mean {
    value: f64,
    weight: f64,
    latest: f64,
}

impl Mean {
    fn new(value: f64) -> Self {
        Self {
            value,
            weight: MEMORY[0],
            latest: value,
        }
    }

    fn add(&mut self, value: f64) {
        self.weight = MEMORY[1].min(self.weight + 1.0);
        let clipped = value.min(CLIP * self.value.max(self.latest));
        self.value += (clipped - self.value) / self.weight;
        self.latest = value;
    }
}

/// All times are in seconds.
pub struct Forecast {
    network: Network,
    /// Whether a warm-up gets no longer than a timed loop.
    trims_warmup: bool,
    /// For one pass of a light row.
    first_guess: f64,
    /// One iteration of such a row.
    light_iteration: Mean,
    /// What a benchmark takes outside its rows.
    set_up: Mean,
    kinds: Vec<Kindred>,
    current: Evidence,
}

/// What the benchmarks of one kind have shown.
struct Kindred {
    kind: Kind,
    light_pass: Mean,
    /// Of each that had a heavy row.
    per_byte: Option<Mean>,
}

/// What the benchmark under way has shown.
#[derive(Default)]
struct Evidence {
    /// Once it has had a heavy row.
    per_byte: Option<f64>,
    light_rows: usize,
    /// The quickest of those.
    quickest: Option<f64>,
    latest: f64,
}

/// What one benchmark's rows are expected to cost.
#[derive(Clone, Copy)]
pub struct Rates<'a> {
    forecast: &'a Forecast,
    outline: &'a Outline,
    light_row: f64,
    per_byte: f64,
}

impl Forecast {
    /// `iterations` are the fewest that a row times.
    pub fn new(network: Network, iterations: u64, trims_warmup: bool) -> Self {
        let exchanges = |count: f64| LEAST_ROW + network.per_exchange * count;
        Self {
            network,
            trims_warmup,
            first_guess: exchanges(BOOKKEEPING + iterations as f64),
            light_iteration: Mean::new(network.per_exchange),
            set_up: Mean::new(exchanges(BOOKKEEPING)),
            kinds: Vec::new(),
            current: Evidence::default(),
        }
    }

    pub fn set_up(&self) -> f64 {
        self.set_up.value
    }

    /// For a benchmark that is still to come.
    pub fn later<'a>(&'a self, outline: &'a Outline) -> Rates<'a> {
        // Its own kind, or else the best known of those that stream windows if it does.
        let likeness = |other: &&Kindred| {
            let is_alike = other.kind.1 == outline.kind.1;
            (
                other.kind == outline.kind,
                is_alike,
                other.light_pass.weight as u64,
            )
        };
        let light_pass = self.kinds.iter().max_by_key(likeness);
        let light_pass = light_pass.map_or(self.first_guess, |kindred| kindred.light_pass.value);
        let with_rates = self.kinds.iter().filter(|other| other.per_byte.is_some());
        let per_byte = with_rates
            .max_by_key(likeness)
            .and_then(|other| other.per_byte);
        let per_byte = per_byte.map(|mean| mean.value).or(self.current.per_byte);
        Rates {
            forecast: self,
            outline,
            light_row: light_pass * outline.passes,
            per_byte: per_byte.unwrap_or(self.network.per_byte),
        }
    }

    /// For the benchmark under way.
    pub fn current<'a>(&'a self, outline: &'a Outline) -> Rates<'a> {
        let usual = self.later(outline);
        // One row alone can have been a stall.
        let own = self
            .current
            .quickest
            .filter(|_| self.current.light_rows > 1);
        Rates {
            light_row: usual.light_row.max(own.unwrap_or(0.0)),
            per_byte: self.current.per_byte.unwrap_or(usual.per_byte),
            ..usual
        }
    }

    /// A row of the benchmark under way took `seconds`, with these iterations.
    pub fn learn(&mut self, outline: &Outline, row: &Row, [warmup, timed]: [u64; 2], seconds: f64) {
        let Rates {
            light_row,
            per_byte,
            ..
        } = self.current(outline);
        let Evidence {
            quickest, latest, ..
        } = self.current;
        let light_row = light_row.max(quickest.unwrap_or(0.0));
        let bytes = row.traffic * (warmup + outline.iterations) as f64 * outline.passes;
        // One slow row can be a stall. Two that grow as their sizes do are a slow network.
        let grows = latest > 2.0 * light_row && seconds > 1.4 * latest;
        if row.size > TINY && (grows || bytes * per_byte > light_row) {
            let moving = (seconds - light_row).max(seconds / 4.0);
            self.current.per_byte = Some((moving + INERTIA) / (bytes + INERTIA / per_byte));
        } else {
            let fixed = (seconds - bytes * per_byte).max(seconds / 4.0);
            self.kindred(outline).light_pass.add(fixed / outline.passes);
            // A window's iteration says little about a single message's.
            if !outline.kind.1 {
                let iterations = (warmup + timed) as f64 * outline.passes;
                self.light_iteration.add(fixed / iterations);
            }
            self.current.light_rows += 1;
            self.current.quickest = Some(quickest.map_or(fixed, |other| other.min(fixed)));
        }
        self.current.latest = seconds;
    }

    /// The benchmark under way has ended, and took `set_up` outside its rows.
    pub fn finish(&mut self, outline: &Outline, set_up: f64) {
        self.set_up.add(set_up);
        if let Some(per_byte) = std::mem::take(&mut self.current).per_byte {
            match &mut self.kindred(outline).per_byte {
                Some(mean) => mean.add(per_byte),
                none => *none = Some(Mean::new(per_byte)),
            }
        }
    }

    fn kindred(&mut self, outline: &Outline) -> &mut Kindred {
        let known = self.kinds.iter().position(|one| one.kind == outline.kind);
        let at = known.unwrap_or_else(|| {
            self.kinds.push(Kindred {
                kind: outline.kind,
                light_pass: Mean::new(self.later(outline).light_row / outline.passes),
                per_byte: None,
            });
            self.kinds.len() - 1
        });
        &mut self.kinds[at]
    }
}

impl Rates<'_> {
    pub fn warmup(&self, row: &Row) -> u64 {
        if !self.forecast.trims_warmup {
            return row.warmup;
        }
        let iteration = self.forecast.light_iteration.value + row.traffic * self.per_byte;
        let fitting = (SUITE_MAX_TIME.as_secs_f64() / iteration).ceil() as u64;
        row.warmup.min(fitting)
    }

    pub fn row(&self, row: &Row) -> f64 {
        let iterations = (self.warmup(row) + self.outline.iterations) as f64;
        self.light_row + row.traffic * iterations * self.outline.passes * self.per_byte
    }

    pub fn rows(&self, rows: &[Row]) -> f64 {
        rows.iter().map(|row| self.row(row)).sum()
    }
}
