//! `--timeout`: a thread that ends the rank when its count of iterations stands still.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use super::endings;

static TICKS: AtomicU64 = AtomicU64::new(0);
static STARTED: AtomicBool = AtomicBool::new(false);

/// `MPI_Init` gets at least this long, however short the timeout.
const START_UP: Duration = Duration::from_secs(10);
const SESSION_START_UP: Duration = Duration::from_secs(61);

/// Notes that something finished. A plain load and store: a locked add would show in the figures.
#[inline(always)]
pub fn tick() {
    TICKS.store(TICKS.load(Relaxed).wrapping_add(1), Relaxed);
}

pub fn start_up_is_over() {
    tick();
    STARTED.store(true, Relaxed);
}

pub fn watch(timeout: Duration, rank: u32) {
    // Rank 0 speaks for the job. Rank 1 does if rank 0 is the one that is stuck, then the rest.
    let deference = Duration::from_secs(4) * rank.min(2);
    let interval = (timeout / 8).clamp(Duration::from_millis(1), Duration::from_secs(1));
    thread::spawn(move || {
        let (mut ticks, mut since) = (TICKS.load(Relaxed), Instant::now());
        loop {
            thread::sleep(interval);
            let (limit, stuck) = match STARTED.load(Relaxed) {
                true => (timeout, "no iteration finished"),
                false => (timeout.max(START_UP), "MPI did not start"),
            };
            if ticks != TICKS.load(Relaxed) {
                (ticks, since) = (TICKS.load(Relaxed), Instant::now());
            } else if since.elapsed() >= limit + deference {
                let seconds = limit.as_secs_f64();
                endings::give_up(&format!(
                    "rank {rank}: --timeout: {stuck} in {seconds} s; a rank is stopped, or cannot be reached"
                ));
            }
        }
    });
}

/// Ranks that start a session and ranks that do not wait for each other before they can compare
/// their flags, so only a deadline can end that.
pub fn watch_session(timeout: Option<Duration>, rank: u32) {
    let limit = timeout.unwrap_or(SESSION_START_UP).max(START_UP);
    // Before `watch` gives up, since this message says more.
    let wait = limit - Duration::from_secs(1);
    thread::spawn(move || {
        thread::sleep(wait);
        if !STARTED.load(Relaxed) {
            endings::give_up(&format!(
                "rank {rank}: the session did not reach all ranks in {} s; give -I to every rank, or allow longer with --timeout",
                wait.as_secs()
            ));
        }
    });
}
