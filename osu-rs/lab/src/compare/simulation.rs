//! Seeded simulations of how often a comparison is wrong.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, LogNormal, Pareto};

use super::{Options, Verdict, compare};
use crate::data::Shape;
use crate::load::{Cell, Kind, Series, Side};

const SIZES: u32 = 19;

/// A draw of one latency.
type Noise<'a> = &'a dyn Fn(&mut ChaCha8Rng) -> f64;

fn side(launches: usize, factor: f64, noise: Noise<'_>, random: &mut ChaCha8Rng) -> Side {
    let mut series = Series::default();
    for size in 0..SIZES {
        let mut values: Vec<_> = (0..launches).map(|_| factor * noise(random)).collect();
        values.sort_by(f64::total_cmp);
        series.cells.insert(
            Some(1 << size),
            Cell {
                values,
                ..Cell::default()
            },
        );
    }
    let kind = Kind {
        shape: Shape::default(),
        metric: "latency_us".to_owned(),
        position: None,
        environment: None,
    };
    Side {
        series: [(kind, series)].into(),
        ..Side::default()
    }
}

/// The share of comparisons with `worse` or `better` at any size.
fn alarm_rate(trials: u64, launches: usize, factor: f64, noise: Noise<'_>) -> f64 {
    let mut rules = Options::default().rules;
    rules.resamples = 200;
    let alarms = (0..trials).filter(|&trial| {
        let mut random = ChaCha8Rng::seed_from_u64(trial);
        let sides = [1.0, factor].map(|factor| side(launches, factor, noise, &mut random));
        compare(&sides, &rules)[0].curves[0]
            .points
            .iter()
            .any(|point| matches!(point.verdict, Verdict::Worse | Verdict::Better))
    });
    alarms.count() as f64 / trials as f64
}

#[test]
fn equal_heavy_tailed_samples_rarely_raise_an_alarm() {
    let pareto = Pareto::new(10.0, 1.5).unwrap();
    let log_normal = LogNormal::new(0.0, 1.0).unwrap();
    let cases: [(&str, usize, Noise<'_>); 3] = [
        ("Pareto", 20, &|random| pareto.sample(random)),
        ("log-normal", 6, &|random| log_normal.sample(random)),
        ("Pareto, two decimals", 10, &|random| {
            (pareto.sample(random) * 1.6_f64).round() / 100.0
        }),
    ];
    for (name, launches, noise) in cases {
        let rate = alarm_rate(1000, launches, 1.0, noise);
        println!(
            "{name}, {launches} launches a side: {:.1}% false alarms",
            rate * 100.0
        );
        assert!(rate <= 0.05, "{name}: {rate}");
    }
}

#[test]
fn a_real_slowdown_is_found_among_heavy_tails() {
    let pareto = Pareto::new(10.0, 1.5).unwrap();
    let rate = alarm_rate(100, 20, 1.5, &|random| pareto.sample(random));
    println!(
        "Pareto, 20 launches a side, 1.5 times slower: {:.0}% found",
        rate * 100.0
    );
    assert!(rate >= 0.95, "{rate}");
}
