//! `--start clock`: all ranks begin each iteration at an agreed time, and not as they leave a barrier.

use std::cell::RefCell;
use std::rc::Rc;

use osu_model::metric;
use osu_model::record::Row;

use super::drivers::Drive;
use crate::engine::Timing;
use crate::ranks::{Control, SharedClock};
use crate::sys::collective::{Call, Operation};
use crate::sys::now;

/// A start is missed if a rank is late by more than these seconds, and by more than this share of
/// the iteration before.
const TOLERANCE: (f64, f64) = (1e-6, 0.05);
/// An iteration whose start is missed this often in a row counts as it is.
const MOST_TRIES: u32 = 5;
/// The seconds from the first agreement to its start.
const FIRST_LEAD: f64 = 1e-3;
/// Until this many seconds before a start, a rank leaves its core to one that shares it.
const YIELDS_UNTIL: f64 = 50e-6;

/// All times are in seconds. All ranks call its methods together.
pub struct Starter {
    control: Control,
    clock: SharedClock,
    /// How far ahead the next start is set. All ranks work out the same.
    lead: f64,
    last_time: Option<f64>,
    /// In the timed iterations: the starts that were missed, and those of them that count.
    missed: u64,
    late: u64,
}

impl Starter {
    pub fn new(control: &Control) -> Rc<RefCell<Self>> {
        Rc::new(RefCell::new(Self {
            control: control.clone(),
            clock: SharedClock::new(control),
            lead: FIRST_LEAD,
            last_time: None,
            missed: 0,
            late: 0,
        }))
    }

    /// Gives this rank's time from the agreed start to the end, and whether all were on time.
    fn try_once(&mut self, operation: &mut impl FnMut()) -> (f64, bool) {
        let met = self.clock.meet();
        let heard_after = self.clock.now() - met;
        let start = self.clock.own_time(met + self.lead);
        while start - now() > YIELDS_UNTIL {
            std::thread::yield_now();
        }
        let mut began = now();
        while began < start {
            began = now();
        }
        operation();
        let time = now() - start;
        let [heard_after, lateness, longest] =
            (self.control).latest([heard_after, began - start, time]);
        self.lead = (2.0 * heard_after + TOLERANCE.0).max(self.lead / 2.0);
        // This iteration's own time would favour the slow ones.
        let usual = self.last_time.replace(longest - lateness);
        let tolerance = TOLERANCE.1 * usual.unwrap_or(longest - lateness);
        (time, lateness <= tolerance.max(TOLERANCE.0))
    }

    /// Adds how the starts went since the last call, on the rank that has the `row`.
    pub fn account(&mut self, row: Option<&mut Row>) {
        let figures = [
            (metric::CLOCK_ERROR, self.clock.take_error_bound() * 1e6),
            (
                metric::MISSED_STARTS,
                std::mem::take(&mut self.missed) as f64,
            ),
            (
                metric::LATE_ITERATIONS,
                std::mem::take(&mut self.late) as f64,
            ),
        ];
        if let Some(row) = row {
            (row.metrics).extend(figures.map(|(name, value)| (name.to_owned(), value)));
        }
    }
}

/// Drives an operation as `D` does, from an agreed time.
pub struct OnTime<D> {
    inner: D,
    starter: Rc<RefCell<Starter>>,
    warmup: u64,
    /// Of the latest iteration: this rank's time, the starts missed, and whether the last one was.
    latest: (f64, u32, bool),
}

impl<D> OnTime<D> {
    pub fn new(inner: D, starter: &Rc<RefCell<Starter>>, warmup: u64) -> Self {
        Self {
            inner,
            starter: Rc::clone(starter),
            warmup,
            latest: Default::default(),
        }
    }
}

impl<D: Drive> Drive for OnTime<D> {
    const TIMING: Timing = Timing::Own;

    fn drive<C: Call>(&mut self, operation: &mut Operation<C>) {
        let mut starter = self.starter.borrow_mut();
        for earlier in 0..MOST_TRIES {
            let (time, is_on_time) = starter.try_once(&mut || self.inner.drive(operation));
            self.latest = (time, earlier + u32::from(!is_on_time), !is_on_time);
            if is_on_time {
                break;
            }
        }
    }

    fn own_seconds(&mut self, iteration: u64) -> f64 {
        let (time, missed, is_late) = self.latest;
        if iteration >= self.warmup {
            let mut starter = self.starter.borrow_mut();
            starter.missed += u64::from(missed);
            starter.late += u64::from(is_late);
        }
        match D::TIMING {
            Timing::Own => self.inner.own_seconds(iteration),
            _ => time,
        }
    }
}
