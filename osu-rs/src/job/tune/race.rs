//! Which algorithm is the fastest at one size, in as few rounds as will tell.
//!
//! A round times each algorithm once, in a random order. Only who won a round counts as evidence,
//! so one stall cannot decide anything, and nothing is assumed about how the times are distributed.

use osu_model::stats::median_of;

/// The library's own choice is the first entrant.
pub const DEFAULT: usize = 0;
/// In most rounds, the default must take this many times as long as an algorithm that replaces it.
const LEAST_GAIN: f64 = 1.03;
/// The shares of the rounds that a slightly and a plainly faster algorithm are taken to win.
const WINS: [f64; 2] = [0.7, 0.95];
/// Equal algorithms ever reach these odds in one race of as many (Ville's inequality).
const SIGNIFICANT: f64 = 20.0;
const MOST_ROUNDS: usize = 48;
const MOST_REMATCHES: usize = 120;
/// A suspect is cleared once the rounds that it has not lost by this ratio lead by so many.
const CLEARED: (f64, usize) = (1.015, 6);

/// One entrant's times and another's, of which the rounds that both have run count.
#[derive(Clone, Copy)]
struct Duel<'a>(&'a [f64], &'a [f64]);

impl Duel<'_> {
    /// After each round: how much likelier it is that the one is faster, than that it is not.
    fn odds(self) -> impl Iterator<Item = f64> {
        (self.0.iter().zip(self.1)).scan([1.0; 2], |odds, (own, other)| {
            for (odds, wins) in odds.iter_mut().zip(WINS) {
                *odds *= 2.0 * if own < other { wins } else { 1.0 - wins };
            }
            Some((odds[0] + odds[1]) / 2.0)
        })
    }

    /// The rounds that the one has won by this ratio, and all rounds.
    fn wins_by(self, ratio: f64) -> (usize, usize) {
        let rounds = self.0.iter().zip(self.1);
        let wins = rounds.clone().filter(|(own, other)| *own * ratio < **other);
        (wins.count(), rounds.len())
    }

    fn is_won(self, needed_odds: f64) -> bool {
        let (wins, rounds) = self.wins_by(LEAST_GAIN);
        2 * wins > rounds && self.odds().any(|odds| odds >= needed_odds)
    }

    /// Whether the one will hardly come to win most rounds clearly.
    fn is_hopeless(self) -> bool {
        let (wins, rounds) = self.wins_by(LEAST_GAIN);
        rounds >= 4 && 20 * (wins + 1) < 9 * rounds
    }
}

fn median(times: &[f64]) -> f64 {
    median_of(times.iter().copied()).unwrap_or(f64::INFINITY)
}

/// Decides who runs in each round.
pub trait Contest {
    /// The entrants of the next round. There are none once it is decided.
    fn next(&mut self) -> Vec<usize>;
    fn record(&mut self, entrant: usize, time: f64);
}

pub struct Race {
    /// By entrant, from the first round until it stopped.
    times: Vec<Vec<f64>>,
    challengers: Vec<usize>,
    rounds: usize,
}

impl Race {
    pub fn new(challengers: Vec<usize>) -> Self {
        Self {
            times: vec![Vec::new(); challengers.iter().max().map_or(1, |last| last + 1)],
            challengers,
            rounds: 0,
        }
    }

    pub fn median(&self, entrant: usize) -> f64 {
        median(&self.times[entrant])
    }

    /// The fastest of those that are significantly faster than the default.
    pub fn winner(&self) -> Option<usize> {
        let proven = self.challengers.iter().filter(|own| self.is_proven(**own));
        self.fastest(proven.copied())
    }

    fn fastest(&self, entrants: impl Iterator<Item = usize>) -> Option<usize> {
        entrants.min_by(|a, b| self.median(*a).total_cmp(&self.median(*b)))
    }

    fn duel(&self, one: usize, other: usize) -> Duel<'_> {
        Duel(&self.times[one], &self.times[other])
    }

    fn is_proven(&self, entrant: usize) -> bool {
        self.duel(entrant, DEFAULT).is_won(SIGNIFICANT)
    }

    fn has_lost(&self, entrant: usize, leader: usize) -> bool {
        let times = &self.times[entrant];
        let best = times.iter().copied().fold(f64::INFINITY, f64::min);
        // Twice the leader's time after two rounds, and ever less as luck evens out.
        let far_behind = 1.0 + 0.5f64.powi(self.rounds as i32 - 2);
        best > far_behind * self.median(leader)
            || self.duel(leader, entrant).odds().last() >= Some(SIGNIFICANT)
            || self.duel(entrant, DEFAULT).is_hopeless()
    }

    /// Whether more rounds could gain next to nothing.
    fn is_settled(&self) -> bool {
        self.winner().is_some_and(|winner| {
            let is_level = |other: &usize| {
                let ratio = self.median(*other) / self.median(winner);
                (1.0 / LEAST_GAIN..=LEAST_GAIN).contains(&ratio)
            };
            self.challengers.iter().all(is_level)
        })
    }
}

impl Contest for Race {
    fn next(&mut self) -> Vec<usize> {
        let all = self.challengers.iter().copied().chain([DEFAULT]);
        if let Some(leader) = self.fastest(all).filter(|_| self.rounds >= 2) {
            let mut left = self.challengers.clone();
            left.retain(|entrant| !self.has_lost(*entrant, leader));
            self.challengers = left;
        }
        let has_default_time = self.rounds > 0;
        if self.challengers.is_empty() && has_default_time
            || self.is_settled()
            || self.rounds == MOST_ROUNDS
        {
            return Vec::new();
        }
        self.rounds += 1;
        let is_open = self.challengers.iter().any(|own| !self.is_proven(*own));
        let default = (is_open || !has_default_time).then_some(DEFAULT);
        self.challengers.iter().copied().chain(default).collect()
    }

    fn record(&mut self, entrant: usize, time: f64) {
        self.times[entrant].push(time);
    }
}

/// The winner against the default, in samples that had no part in choosing it.
pub struct Rematch {
    winner: usize,
    /// Of the default, and of the winner.
    times: [Vec<f64>; 2],
    needed: f64,
}

impl Rematch {
    /// In a job of so many `races`, equal algorithms pass any rematch in one job of twenty at most.
    pub fn new(winner: usize, races: usize) -> Self {
        Self {
            winner,
            times: Default::default(),
            needed: SIGNIFICANT * races as f64,
        }
    }

    /// Of the default, and of the winner.
    pub fn medians(&self) -> [f64; 2] {
        self.times.each_ref().map(|times| median(times))
    }

    /// An algorithm that mostly wins must not lose more in stalls of its own. One stall is forgiven.
    pub fn is_won(&self) -> bool {
        let [default, own] = self
            .times
            .each_ref()
            .map(|times| times.iter().sum::<f64>() - times.iter().copied().fold(0.0, f64::max));
        self.duel().is_won(self.needed) && own < default
    }

    fn duel(&self) -> Duel<'_> {
        Duel(&self.times[1], &self.times[0])
    }

    fn next_unless(&self, gives_up: bool) -> Vec<usize> {
        match gives_up || self.is_won() || self.times[0].len() == MOST_REMATCHES {
            true => Vec::new(),
            false => vec![DEFAULT, self.winner],
        }
    }
}

impl Contest for Rematch {
    fn next(&mut self) -> Vec<usize> {
        self.next_unless(self.duel().is_hopeless())
    }

    fn record(&mut self, entrant: usize, time: f64) {
        self.times[usize::from(entrant != DEFAULT)].push(time);
    }
}

/// Whether a change slows a call down. Harm that is missed would be written into the rules, so
/// the change is a suspect until it is cleared. It runs in the default's place.
pub struct Inquiry(Rematch);

impl Inquiry {
    pub fn new(races: usize) -> Self {
        Self(Rematch::new(DEFAULT + 1, races))
    }

    fn has_cleared(&self) -> bool {
        let (losses, rounds) = self.0.duel().wins_by(CLEARED.0);
        rounds >= 2 * losses + CLEARED.1
    }

    /// How many times as long the call takes with the change, if that counts against it. A loss that
    /// the noise leaves open does if it is more than the seconds that the change `saves` elsewhere.
    pub fn harm(&self, saves: f64) -> Option<f64> {
        let [with, without] = self.0.medians();
        let is_open = !self.has_cleared() && with > (without * CLEARED.0).max(without + saves);
        (self.0.is_won() || is_open).then_some(with / without)
    }
}

impl Contest for Inquiry {
    fn next(&mut self) -> Vec<usize> {
        self.0.next_unless(self.has_cleared())
    }

    fn record(&mut self, entrant: usize, time: f64) {
        self.0.record(entrant, time);
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const RACES: usize = 115;

    /// The confirmed winner, and how often each entrant was timed.
    fn tune(entrants: usize, mut time: impl FnMut(usize) -> f64) -> (Option<usize>, Vec<usize>) {
        let mut samples = vec![0; entrants];
        let mut hold = |contest: &mut dyn Contest| {
            while let round @ [_, ..] = &contest.next()[..] {
                for &entrant in round {
                    samples[entrant] += 1;
                    contest.record(entrant, time(entrant));
                }
            }
        };
        let mut race = Race::new((1..entrants).collect());
        hold(&mut race);
        let winner = race.winner().filter(|winner| {
            let mut rematch = Rematch::new(*winner, RACES);
            hold(&mut rematch);
            rematch.is_won()
        });
        (winner, samples)
    }

    /// Off by up to that `share`, and stalled one time in twenty.
    fn noise(random: &mut Rng, share: f64) -> f64 {
        let stall = if random.f64() < 0.05 { 5.0 } else { 1.0 };
        stall * (1.0 + share * (random.f64() - random.f64()))
    }

    #[test]
    fn equal_algorithms_get_a_rule_in_at_most_one_job_of_twenty() {
        let mut random = Rng::with_seed(1);
        for share in [0.02, 0.9] {
            let has_rule =
                |_: &u32| (0..RACES).any(|_| tune(6, |_| noise(&mut random, share)).0.is_some());
            assert!((0..20).filter(has_rule).count() <= 1, "{share}");
        }
    }

    #[test]
    fn the_choice_is_within_five_per_cent_of_the_best_and_the_losers_stop_early() {
        let mut random = Rng::with_seed(2);
        let times = [100.0, 300.0, 100.0, 40.0, 41.0, 46.0, 60.0, 95.0];
        let jobs = (0..200).map(|_| tune(8, |own| times[own] * noise(&mut random, 0.1)));
        let (winners, samples): (Vec<_>, Vec<_>) = jobs.unzip();
        let close = winners.iter().filter(|own| matches!(own, Some(3 | 4)));
        assert!(close.count() >= 196, "{winners:?}");
        let mean = |own: usize| samples.iter().map(|job| job[own]).sum::<usize>() / 200;
        assert!(mean(1) == 2 && mean(6) <= 5, "{samples:?}");
    }

    #[test]
    fn an_inquiry_finds_harm_that_is_smaller_than_the_noise_and_seldom_any_where_there_is_none() {
        let mut random = Rng::with_seed(4);
        let mut found = |slowed: f64, saves: f64| {
            let is_found = |_: &u32| {
                let mut inquiry = Inquiry::new(RACES);
                while let round @ [_, ..] = &inquiry.next()[..] {
                    for &own in round {
                        inquiry.record(
                            own,
                            [slowed, 1.0][own] * (1.0 + 0.12 * (random.f64() - random.f64())),
                        );
                    }
                }
                inquiry.harm(saves).is_some()
            };
            (0..200).filter(is_found).count()
        };
        let counts = [(1.07, 1.0), (1.04, 0.0), (1.0, 0.0), (1.0, 0.1)].map(|(a, b)| found(a, b));
        assert!(
            matches!(counts, [195..=200, 180..=200, 0..=10, 0]),
            "{counts:?}"
        );
    }

    #[test]
    fn a_gain_that_is_smaller_than_the_noise_is_mostly_found() {
        let mut random = Rng::with_seed(3);
        let is_found = |_: &u32| {
            tune(2, |own| [110.0, 100.0][own] * noise(&mut random, 0.2))
                .0
                .is_some()
        };
        let found = (0..200).filter(is_found).count();
        assert!(found >= 130, "{found}");
    }

    #[test]
    fn a_gain_that_is_tiny_or_passes_or_is_paid_for_in_stalls_is_not_kept() {
        assert_eq!(tune(2, |own| [100.0, 98.0][own]).0, None);
        assert_eq!(tune(2, |own| [100.0, 96.0][own]).0, Some(1));
        let scripted = |challenger: fn(u32) -> f64| {
            let mut round = 0;
            tune(2, |own| {
                round += own as u32;
                if own == DEFAULT {
                    100.0
                } else {
                    challenger(round)
                }
            })
        };
        let (winner, samples) = scripted(|round| if round <= 6 { 50.0 } else { 100.0 });
        assert_eq!((winner, samples[1]), (None, 6 + 4));
        assert_eq!(
            scripted(|round| if round % 8 == 0 { 5e3 } else { 50.0 }).0,
            None
        );
        assert_eq!(
            scripted(|round| if round == 8 { 5e3 } else { 50.0 }).0,
            Some(1)
        );
    }

    #[test]
    fn a_default_without_a_challenger_is_still_timed() {
        assert_eq!(tune(1, |_| 1.0), (None, vec![1]));
    }
}
