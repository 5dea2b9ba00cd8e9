//! How far apart the cores of two ranks are, as the time that a cache line takes there and back.
//!
//! A hypervisor or a scheduler can move a rank to another chiplet at any time, which slows shared
//! memory severalfold. This control involves no MPI, so it tells that from a slower library.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, process};

use osu_model::stats;

use osu_host::OWN_SHARED_FILES;

use super::unix_time;
use crate::ranks::Control;
use crate::sys::SharedLines;

/// On each line, after one that lets the ranks meet.
const ROUND_TRIPS: u64 = 16;
/// Ranks that share a core cannot answer each other, and must not wait for a time slice.
const PATIENCE: Duration = Duration::from_micros(500);
const POLLS_BETWEEN_CLOCKS: usize = 4096;

pub struct Distance {
    shared: SharedLines,
    leads: bool,
    /// Each reading uses new numbers, so that one which was given up cannot confuse the next.
    readings: u64,
}

impl Distance {
    /// Both ranks of a job on one host call this together. Both get `None` if they share no memory.
    pub fn open(control: &Control) -> Option<Self> {
        let (leads, mut shared) = (control.is_root(), None);
        let path = control.decide(|| {
            let name = format!("{OWN_SHARED_FILES}{}-{}", process::id(), unix_time());
            shared = SharedLines::create(name.as_ref()).ok();
            shared.is_some().then(|| PathBuf::from(name))
        })?;
        let shared = shared.or_else(|| SharedLines::open(&path).ok());
        let is_lacking = control.judge(&shared.is_none(), |lacks| lacks.contains(&true));
        if leads {
            // Nothing else could be done about a file that stays.
            let _ = fs::remove_file(path);
        }
        shared.filter(|_| !is_lacking).map(|shared| Self {
            shared,
            leads,
            readings: 0,
        })
    }

    /// Both ranks call this at about the same time. It is `None` if one kept the other waiting.
    pub fn round_trip_ns(&mut self) -> Option<f64> {
        self.readings += 1;
        let first = self.readings * 2 * (ROUND_TRIPS + 1);
        let deadline = Instant::now() + PATIENCE;
        let round_trip = |line: &AtomicU64, number: u64| {
            let [call, answer] = [0, 1].map(|part| first + 2 * number + part);
            if self.leads {
                line.store(call, Relaxed);
                wait_for(line, answer, deadline)
            } else {
                wait_for(line, call, deadline).map(|()| line.store(answer, Relaxed))
            }
        };
        // Lines belong to different parts of the last-level cache, so one alone would not be typical.
        let mut times = [0.0; SharedLines::COUNT];
        for (line, time) in self.shared.lines().zip(&mut times) {
            round_trip(line, 0)?;
            let start = Instant::now();
            (1..=ROUND_TRIPS).try_for_each(|number| round_trip(line, number))?;
            *time = start.elapsed().as_nanos() as f64 / ROUND_TRIPS as f64;
        }
        times.sort_by(f64::total_cmp);
        Some(stats::median(&times))
    }
}

fn wait_for(line: &AtomicU64, value: u64, deadline: Instant) -> Option<()> {
    while (0..POLLS_BETWEEN_CLOCKS).all(|_| line.load(Relaxed) != value) {
        deadline.checked_duration_since(Instant::now())?;
    }
    Some(())
}
