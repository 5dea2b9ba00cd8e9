//! How much a map measures, and for how long. Within an allowance, pairs get less time before
//! any are left out.

use std::time::Duration;

use osu_model::links::Schedule;

use crate::options::Links;

/// Second looks get as long as the rounds took, and at least this many times a pair's time.
const FEWEST_SECOND_LOOKS: u32 = 600;
/// The shares of an allowance for the rounds and for the pairings. The rest is for second looks.
const SHARES: [f64; 2] = [0.5, 0.15];
/// An allowance holds a pair's time at least this often, so that one slow host can be confirmed.
const FEWEST_PAIR_TIMES: u32 = 50;
/// A round takes about this many times as long as a pair that is alone.
const ROUND_COST: f64 = 1.3;

pub struct Pace {
    pub pair_time: Duration,
    pub schedule: Schedule,
    pub pairings: u32,
    members: u32,
    allowance: Option<Duration>,
}

impl Pace {
    pub fn new(options: &Links, members: u32, allowance: Option<Duration>) -> Self {
        let schedule = Schedule::new(members, options.rounds);
        let (mut pair_time, mut pairings) = (options.pair_time, options.pairings);
        if let Some(all) = allowance {
            let fitting = all.mul_f64(SHARES[0] / ROUND_COST) / schedule.rounds();
            pair_time = fitting
                .clamp(pair_time / 2, pair_time)
                .min(all / FEWEST_PAIR_TIMES);
            pairings = pairings.min(
                all.mul_f64(SHARES[1] / ROUND_COST)
                    .div_duration_f64(pair_time) as u32,
            );
        }
        Self {
            pair_time,
            schedule,
            pairings,
            members,
            allowance,
        }
    }

    /// `pair_cost` is what a pair was seen to take, with its check.
    pub fn rounds_to_leave_out(&self, pair_cost: Duration, spent: Duration) -> u32 {
        let Some(all) = self.allowance.filter(|_| !pair_cost.is_zero()) else {
            return 0;
        };
        let time = all.saturating_sub(spent).mul_f64(SHARES[0]);
        let fitting = (time.div_duration_f64(pair_cost) / ROUND_COST) as u32;
        self.schedule.rounds().saturating_sub(fitting.max(1))
    }

    pub fn leave_out(&mut self, rounds: u32) {
        self.schedule = Schedule::new(self.members, Some(self.schedule.rounds() - rounds));
    }

    pub fn remark(&self, left_out: u32) -> Option<String> {
        let (kept, all) = (self.schedule.rounds(), self.schedule.rounds() + left_out);
        (left_out > 0).then(|| format!("the budget leaves the link map {kept} of its {all} rounds, so it can miss a slow link"))
    }

    /// For the pairings, the search for bottlenecks and the suspects.
    pub fn time_to_look_again(&self, spent: Duration) -> Duration {
        let wanted = spent.max(self.pair_time.saturating_mul(FEWEST_SECOND_LOOKS));
        let wanted = wanted.saturating_add(self.pair_time.saturating_mul(2 * self.pairings));
        // The last measurement may begin just before the end.
        let left = |all: Duration| all.saturating_sub(spent + 3 * self.pair_time);
        self.allowance.map_or(wanted, |all| wanted.min(left(all)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_shortens_the_pairs_first_and_then_samples_them() {
        let options = Links {
            nodes: false,
            rounds: None,
            pair_time: Duration::from_millis(100),
            slow_factor: None,
            group_file: None,
            groups: Vec::new(),
            pairings: 8,
        };
        let fitted = |members, seconds: Option<u64>| {
            let mut pace = Pace::new(&options, members, seconds.map(Duration::from_secs));
            pace.leave_out(pace.rounds_to_leave_out(pace.pair_time.mul_f64(0.99), Duration::ZERO));
            (
                pace.pair_time.as_millis(),
                pace.schedule.rounds(),
                pace.pairings,
            )
        };
        assert_eq!(fitted(1000, None), (100, 999, 8));
        assert_eq!(fitted(6, Some(60)), (100, 5, 8));
        assert_eq!(fitted(300, Some(60)), (77, 299, 8));
        assert_eq!(fitted(1000, Some(60)), (50, 466, 8));
        assert_eq!(fitted(6, Some(1)), (20, 5, 5));
    }
}
