//! Whole suites on made-up networks, whose rows take what a formula says.

use osu_model::catalog::Family;

use super::*;

const MIB: usize = 1 << 20;

/// Every fifth streams windows of 64 messages, and the first four are key benchmarks.
fn outlines(count: usize, sizes: [usize; 2]) -> Vec<Outline> {
    let outline = |place: usize| {
        let streams = place % 5 == 1;
        let doubling = std::iter::successors(Some(sizes[0]), |size| Some(size * 2));
        let row = |(index, size)| Row {
            table: 0,
            index,
            size,
            traffic: if streams { 64.0 } else { 3.0 } * (size + 64) as f64,
            warmup: 10,
        };
        let sizes = doubling.take_while(|size| *size <= sizes[1]);
        Outline {
            name: place.to_string().leak(),
            kind: (Family::Blocking, streams),
            place,
            is_key: place < 4,
            passes: 2.0,
            iterations: 4,
            rows: sizes.enumerate().map(row).collect(),
        }
    };
    (0..count).map(outline).collect()
}

#[derive(Clone)]
struct Trial {
    outlines: Vec<Outline>,
    per_byte: f64,
    /// The sounding's seconds per byte, over the true ones.
    sounding_error: f64,
    /// With a seed, each row takes up to 10% more or less, and one in 50 stalls for 0.1 s.
    seed: Option<u64>,
}

struct Outcome {
    seconds: f64,
    /// For each benchmark.
    sizes: Vec<Vec<usize>>,
}

impl Trial {
    fn at(megabytes_a_second: f64) -> Self {
        Self {
            outlines: outlines(30, [1, 4 * MIB]),
            per_byte: 1e-6 / megabytes_a_second,
            sounding_error: 1.0,
            seed: None,
        }
    }

    fn run(&self, budget: f64) -> Outcome {
        let network = Network {
            per_exchange: 20e-6,
            per_byte: self.per_byte * self.sounding_error,
        };
        let mut agenda = Agenda::new(network, self.outlines.clone(), true);
        let mut random = self.seed.map(fastrand::Rng::with_seed);
        let (mut seconds, mut sizes) = (0.0, Vec::new());
        for outline in &self.outlines {
            assert!(agenda.turn_to(outline.name));
            let mut kept = Vec::new();
            while let Some(&row) = agenda.choose(budget - seconds).rows.first() {
                agenda.pass_over(row.index - agenda.rows()[0].index);
                let warmup = agenda.warmup(&row);
                // The benchmarks' true traffic is up to 40% off the outline's.
                let algorithm = [1.0, 1.4, 0.6][outline.place % 3];
                let bytes = row.traffic * algorithm * (warmup + 4) as f64 * outline.passes;
                let mut time = 0.02 + bytes * self.per_byte;
                if let Some(random) = &mut random {
                    time *= 0.9 + 0.2 * random.f64();
                    time += if random.u32(..50) == 0 { 0.1 } else { 0.0 };
                }
                agenda.measured([warmup, 100], time);
                seconds += time;
                kept.push(row.size);
            }
            agenda.finish(0.0);
            sizes.push(kept);
        }
        Outcome { seconds, sizes }
    }
}

impl Outcome {
    fn rows(&self) -> usize {
        self.sizes.iter().map(Vec::len).sum()
    }
}

#[test]
fn a_budget_is_neither_overrun_nor_wasted_on_any_network() {
    for rate in [2.5, 25.0, 1e3, 2e4] {
        for (count, sounding_error) in [(30, 1.0), (30, 0.1), (30, 4.0), (2, 1.0), (1, 1.0)] {
            let trial = Trial {
                outlines: outlines(count, [1, 4 * MIB]),
                sounding_error,
                ..Trial::at(rate)
            };
            for budget in [3.0, 5.0, 20.0, 60.0, 600.0] {
                let outcome = trial.run(budget);
                let case = format!(
                    "{rate} MB/s, {count}, {sounding_error}: {} of {budget} s",
                    outcome.seconds
                );
                assert!(outcome.seconds <= budget, "{case}");
                let is_whole = outcome.rows() == count * 23;
                assert!(is_whole || outcome.seconds >= budget / 2.0, "{case}");
            }
        }
    }
}

#[test]
fn a_suite_that_fits_loses_nothing() {
    for rate in [2.5, 25.0, 1e3, 2e4] {
        for sounding_error in [0.3, 1.0, 1.5] {
            let trial = Trial {
                sounding_error,
                ..Trial::at(rate)
            };
            let whole = trial.run(1e9);
            assert_eq!(whole.rows(), 30 * 23);
            let snug = trial.run(whole.seconds * 1.1);
            assert_eq!(snug.rows(), whole.rows(), "{rate} MB/s, {sounding_error}");
        }
    }
}

#[test]
fn sizes_go_before_benchmarks_and_each_table_keeps_a_spread() {
    let outcome = Trial::at(25.0).run(10.0);
    for (place, sizes) in outcome.sizes.iter().enumerate() {
        let largest = if place % 5 == 1 { 256 } else { 16 << 10 };
        assert!(
            sizes[0] == 1 && sizes[sizes.len() - 1] >= largest,
            "{sizes:?}"
        );
    }
    assert!(outcome.rows() < 30 * 23 / 2);
    // Benchmarks 0 and 15 differ only in that the first is a key one.
    assert!(outcome.sizes[0].last() > outcome.sizes[15].last());
}

#[test]
fn the_least_important_benchmarks_go_first_even_if_their_turn_is_earlier() {
    let mut trial = Trial::at(25.0);
    trial.outlines[4..].reverse();
    let outcome = trial.run(2.0);
    let ran = |place| {
        let turn = trial.outlines.iter().position(|one| one.place == place);
        !outcome.sizes[turn.unwrap()].is_empty()
    };
    assert!((0..8).all(ran) && !(22..30).any(ran), "{:?}", outcome.sizes);
}

#[test]
fn noisy_launches_keep_nearly_the_same_rows() {
    for (rate, budget) in [(2.5, 20.0), (25.0, 20.0), (25.0, 60.0), (2e4, 8.0)] {
        let run = |seed| {
            let seed = Some(seed);
            Trial {
                seed,
                ..Trial::at(rate)
            }
            .run(budget)
        };
        let launches = Vec::from_iter((0..6).map(run));
        let (mut shared, mut rows) = (0, 0);
        for pair in launches.windows(2) {
            for (one, other) in pair[0].sizes.iter().zip(&pair[1].sizes) {
                shared += one.iter().filter(|size| other.contains(size)).count();
                rows += one.len();
            }
        }
        assert!(shared * 10 >= rows * 9, "{rate} MB/s: {shared} of {rows}");
    }
}

#[test]
fn a_first_row_that_is_too_long_is_never_begun() {
    let trial = Trial {
        outlines: outlines(3, [MIB, 4 * MIB]),
        ..Trial::at(2.5)
    };
    let outcome = trial.run(40.0);
    let firsts = Vec::from_iter(outcome.sizes.iter().map(|sizes| sizes.first()));
    assert_eq!(firsts, [Some(&MIB), None, Some(&MIB)]);
    assert!(outcome.seconds < 40.0);
    assert_eq!(trial.run(5.0).rows(), 0);
}

#[test]
fn without_a_sounding_the_first_table_shows_how_slow_the_network_is() {
    let outlines = outlines(10, [1, MIB]);
    let seconds = |outline: &Outline, row: &Row| 0.02 + row.traffic * 14.0 * outline.passes * 4e-7;
    let mut agenda = Agenda::new(Network::FAST, outlines.clone(), false);
    agenda.turn_to(outlines[0].name);
    for row in &outlines[0].rows {
        agenda.measured([row.warmup, 4], seconds(&outlines[0], row));
    }
    agenda.finish(0.0);
    let rest = outlines[1..].iter();
    let rest = rest.flat_map(|outline| outline.rows.iter().map(|row| seconds(outline, row)));
    let ratio = agenda.total() / rest.sum::<f64>();
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}
