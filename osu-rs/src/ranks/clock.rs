//! Rank 0's clock as every other rank knows it, and how wrong that knowledge can be.
//!
//! A rank asks the one above it in the tree for the time. The answer was read between the question
//! and its arrival, so it is off by half the round trip at most, on top of that rank's own error.
//! The clocks are set again so often that their drift stays small, and it counts towards the bound.

use super::Control;
use crate::sys::now;

/// Of which the one with the shortest round trip counts.
const QUESTIONS: usize = 16;
/// The clocks run this many times as long as it takes to set them.
const RUNNING_TO_SETTING: f64 = 10.0;

/// All times are in seconds.
#[derive(Debug, Clone, Copy, Default)]
struct Setting {
    /// By this rank's own clock.
    made: f64,
    /// What must be added to that clock.
    offset: f64,
    error: f64,
}

impl Setting {
    /// The error at a `time` before the `next` setting, if the clocks drift at a steady rate.
    fn error_at(self, time: f64, next: Self) -> f64 {
        let at_next = (next.offset - self.offset).abs() + next.error;
        let share = ((time - self.made) / (next.made - self.made)).clamp(0.0, 1.0);
        self.error + share * (at_next - self.error)
    }
}

pub struct SharedClock {
    control: Control,
    setting: Setting,
    /// The shared time at which it must be set again. All ranks agree on it.
    expiry: f64,
    /// The last time, by this rank's own clock, that relied on the setting.
    last_use: Option<f64>,
    worst_error: f64,
}

impl SharedClock {
    /// It is not set yet.
    pub fn new(control: &Control) -> Self {
        Self {
            control: control.clone(),
            setting: Setting::default(),
            expiry: -1.0,
            last_use: None,
            worst_error: 0.0,
        }
    }

    pub fn now(&self) -> f64 {
        now() + self.setting.offset
    }

    /// The shared time at which the last rank made this call.
    pub fn meet(&mut self) -> f64 {
        let [met] = self.control.latest([self.now()]);
        if met < self.expiry {
            return met;
        }
        self.set();
        self.control.latest([self.now()])[0]
    }

    /// What this rank's own clock reads at a shared time. The error then counts towards the bound.
    pub fn own_time(&mut self, shared: f64) -> f64 {
        *self.last_use.insert(shared - self.setting.offset)
    }

    /// The most by which any rank's [`own_time`](Self::own_time) has been wrong since the last call.
    /// All ranks call this together.
    pub fn take_error_bound(&mut self) -> f64 {
        self.set();
        let [worst] = (self.control).latest([std::mem::take(&mut self.worst_error)]);
        worst
    }

    fn set(&mut self) {
        let start = now();
        let ask = |_| {
            let made = now();
            let [told, error] = self.control.ask_parent();
            let half_trip = (now() - made) / 2.0;
            Setting {
                made,
                offset: told - (made + half_trip),
                error: error + half_trip,
            }
        };
        let questions = (0..QUESTIONS).filter(|_| !self.control.is_root());
        let best = questions
            .map(ask)
            .min_by(|a, b| a.error.total_cmp(&b.error));
        let next = best.unwrap_or(Setting {
            made: start,
            ..Setting::default()
        });
        let last = std::mem::replace(&mut self.setting, next);
        if let Some(time) = self.last_use.take() {
            self.worst_error = (self.worst_error.max(last.error)).max(last.error_at(time, next));
        }
        (self.control).answer_children(QUESTIONS, || [self.now(), next.error]);
        // Not the time that this took: one stall would let the clocks drift for long.
        let setting_time = 2.0 * QUESTIONS as f64 * next.error;
        let [done, setting_time] = self.control.latest([self.now(), setting_time]);
        self.expiry = done + RUNNING_TO_SETTING * setting_time;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_counts_as_far_as_it_had_come_when_the_clock_was_used() {
        let setting = |made, offset| Setting {
            made,
            offset,
            error: 1.0,
        };
        let (first, next) = (setting(100.0, 5.0), setting(200.0, -3.0));
        let errors = [100.0, 125.0, 200.0].map(|time| first.error_at(time, next));
        assert_eq!(errors, [1.0, 3.0, 9.0]);
    }
}
