//! A soak run over time: which figures drifted, and when it stalled.

use std::collections::BTreeMap;
use std::time::Duration;

use osu_model::metric;

use crate::data::{Log, Row, Table};
use crate::{stats, words};

/// The start and the end of a run are this share of its rounds each.
const END_SHARE: usize = 5;
/// With fewer rounds, each end would be a single one.
const FEWEST_ROUNDS: usize = 2 * END_SHARE;
/// A smaller change is not called drift.
pub const NOTABLE_DRIFT: f64 = 1.1;

#[derive(Debug)]
pub struct Soak {
    pub source: String,
    /// In seconds since 1970: when the first row and the last were finished.
    pub span: [f64; 2],
    pub courses: Vec<Course>,
}

/// One size of one table, round by round.
#[derive(Debug)]
pub struct Course {
    /// Such as `latency · MPI_CHAR · 2 ranks at 8 B`.
    pub title: String,
    /// The median where the rows have it, since a stall moves the mean.
    pub metric: &'static str,
    /// Never empty.
    pub samples: Vec<Sample>,
}

#[derive(Debug, Clone, Copy)]
pub struct Sample {
    pub time: f64,
    pub value: f64,
    /// Only records and CSV tell of stalls.
    pub stalls: Option<Stalls>,
}

#[derive(Debug, Clone, Copy)]
pub struct Stalls {
    pub count: f64,
    pub share_pct: f64,
    pub longest_us: f64,
}

/// The medians at the two ends of a course.
pub struct Drift {
    pub ends: [f64; 2],
    /// Above 1, the end is slower.
    pub slowdown: f64,
    /// Whether it is notable, and the middle halves of the two ends do not overlap.
    pub is_clear: bool,
}

impl Soak {
    /// One for each launch in the log that was a soak run.
    pub fn all_in(log: &Log, wants_size: impl Fn(Option<u64>) -> bool) -> Vec<Self> {
        let mut launches: BTreeMap<Option<u32>, Vec<Course>> = BTreeMap::new();
        for table in log.tables.iter().filter(|table| table.is_soak()) {
            launches
                .entry(table.launch)
                .or_default()
                .extend(courses(table, &wants_size));
        }
        let soak = |courses: Vec<Course>| {
            let times = || {
                courses
                    .iter()
                    .flat_map(|course| &course.samples)
                    .map(|sample| sample.time)
            };
            let span = [times().reduce(f64::min)?, times().reduce(f64::max)?];
            Some(Self {
                source: log.source.clone(),
                span,
                courses,
            })
        };
        launches.into_values().filter_map(soak).collect()
    }

    pub fn rounds(&self) -> usize {
        self.courses
            .iter()
            .map(|course| course.samples.len())
            .max()
            .unwrap_or(0)
    }

    /// The clear drifts first; among those, slowdowns first, and then the larger.
    pub fn drifts(&self) -> Vec<(&Course, Drift)> {
        let mut drifts: Vec<_> = self
            .courses
            .iter()
            .filter_map(|course| Some((course, course.drift()?)))
            .collect();
        let kind = |drift: &Drift| (drift.is_clear, drift.is_clear && drift.slowdown > 1.0);
        let size = |drift: &Drift| drift.slowdown.ln().abs();
        drifts.sort_by(|(_, a), (_, b)| kind(b).cmp(&kind(a)).then(size(b).total_cmp(&size(a))));
        drifts
    }

    /// Its drift and stalls in one line.
    pub fn headline(&self) -> String {
        let drifts = self.drifts();
        let clear = drifts.iter().filter(|(_, drift)| drift.is_clear).count();
        let drift = match drifts.first() {
            None => format!("drift needs {FEWEST_ROUNDS} rounds to show"),
            Some(_) if clear == 0 => "no drift".to_owned(),
            Some((_, drift)) => format!(
                "{clear} of {} drifted, up to {}",
                words::count(drifts.len(), "figure"),
                change(drift.slowdown)
            ),
        };
        let stalls = self.stalls();
        let count: f64 = stalls.iter().map(|(.., stalls)| stalls.count).sum();
        let stalls = match stalls.first() {
            Some((.., worst)) => format!(
                "; {}, the longest {}",
                words::count(count as usize, "stall"),
                words::amount(worst.longest_us, metric::MAX)
            ),
            None if self.courses[0].samples[0].stalls.is_some() => "; no stalls".to_owned(),
            None => String::new(),
        };
        let time = words::duration(Duration::from_secs(
            (self.span[1] - self.span[0]).round() as u64
        ));
        format!(
            "{}, {} in {time}: {drift}{stalls}",
            self.source,
            words::count(self.rounds(), "round")
        )
    }

    /// The rows with stalls, from the longest stall down.
    pub fn stalls(&self) -> Vec<(&Course, f64, Stalls)> {
        let of_course = |course| {
            let samples = Course::samples(course);
            samples.filter_map(move |sample| {
                Some((
                    course,
                    sample.time,
                    sample.stalls.filter(|stalls| stalls.count > 0.0)?,
                ))
            })
        };
        let mut stalls: Vec<_> = self.courses.iter().flat_map(of_course).collect();
        stalls.sort_by(|a, b| b.2.longest_us.total_cmp(&a.2.longest_us));
        stalls
    }
}

/// `1.25× slower`.
pub fn change(slowdown: f64) -> String {
    match slowdown >= 1.0 {
        true => format!("{slowdown:.2}× slower"),
        false => format!("{:.2}× faster", 1.0 / slowdown),
    }
}

fn courses(table: &Table, wants_size: impl Fn(Option<u64>) -> bool) -> Vec<Course> {
    let median = table.rows[0].value(metric::P50).map(|_| metric::P50);
    let Some(name) = median.or(table.main_metric(&table.rows[0])) else {
        return Vec::new();
    };
    let stalls = |row: &Row| {
        Some(Stalls {
            count: row.value(metric::STALLS)?,
            share_pct: row.value(metric::STALL_SHARE)?,
            longest_us: row.value(metric::MAX)?,
        })
    };
    let mut sizes: BTreeMap<Option<u64>, Vec<Sample>> = BTreeMap::new();
    for row in table.rows.iter().filter(|row| wants_size(row.size)) {
        if let (Some(time), Some(value)) = (
            row.value(metric::TIME),
            row.value(name).filter(|value| *value > 0.0),
        ) {
            sizes.entry(row.size).or_default().push(Sample {
                time,
                value,
                stalls: stalls(row),
            });
        }
    }
    let course = |(size, samples): (Option<u64>, _)| Course {
        title: table.shape.title() + &words::at_size(size),
        metric: name,
        samples,
    };
    sizes.into_iter().map(course).collect()
}

impl Course {
    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.samples.iter()
    }

    /// The values of the first rounds and of the last, each in ascending order.
    fn ends(&self) -> [Vec<f64>; 2] {
        let (samples, len) = (&self.samples, (self.samples.len() / END_SHARE).max(1));
        [&samples[..len], &samples[samples.len() - len..]].map(|end| {
            let mut values: Vec<f64> = end.iter().map(|sample| sample.value).collect();
            values.sort_by(f64::total_cmp);
            values
        })
    }

    /// Turns a value into how many times slower it is than the first rounds.
    pub fn against_start(&self) -> impl Fn(f64) -> f64 + use<> {
        let (start, is_rate) = (
            stats::median(&self.ends()[0]),
            metric::higher_is_better(self.metric),
        );
        move |value| {
            if is_rate {
                start / value
            } else {
                value / start
            }
        }
    }

    pub fn drift(&self) -> Option<Drift> {
        let quartiles = |end: Vec<f64>| [0.25, 0.5, 0.75].map(|share| stats::quantile(&end, share));
        let [first, last] = self.ends().map(quartiles);
        let slowdown = self.against_start()(last[1]);
        let are_apart = first[2] < last[0] || last[2] < first[0];
        (self.samples.len() >= FEWEST_ROUNDS).then_some(Drift {
            ends: [first[1], last[1]],
            slowdown,
            is_clear: are_apart && slowdown.max(1.0 / slowdown) >= NOTABLE_DRIFT,
        })
    }
}
