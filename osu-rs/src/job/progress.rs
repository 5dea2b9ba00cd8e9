//! `--timeout`: a thread that ends the rank when its count of iterations stands still.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use super::endings;

static TICKS: AtomicU64 = AtomicU64::new(0);
static STARTED: AtomicBool = AtomicBool::new(false);
/// In a link map: the rank that this one is measuring with, or [`RESTING`].
static PARTNER: AtomicI64 = AtomicI64::new(NO_PAIRS);
const NO_PAIRS: i64 = -1;
const RESTING: i64 = -2;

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

/// Lets the timeout name the link that is stuck.
pub fn pair_with(partner: Option<u32>) {
    tick();
    PARTNER.store(partner.map_or(RESTING, i64::from), Relaxed);
}

pub fn end_pairs() {
    PARTNER.store(NO_PAIRS, Relaxed);
}

/// Rank 0 speaks for the job. Rank 1 does if rank 0 is the one that is stuck, then the rest.
/// In a link map, those that wait for their partner know more than any.
fn deference(rank: u32, partner: i64) -> Duration {
    Duration::from_secs(4)
        * match partner {
            NO_PAIRS => rank.min(2),
            RESTING => 2 + rank.min(2),
            _ => u32::from(partner < rank.into()),
        }
}

pub fn watch(timeout: Duration, rank: u32) {
    let interval = (timeout / 8).clamp(Duration::from_millis(1), Duration::from_secs(1));
    thread::spawn(move || {
        let (mut ticks, mut since) = (TICKS.load(Relaxed), Instant::now());
        loop {
            thread::sleep(interval);
            let partner = PARTNER.load(Relaxed);
            let (limit, stuck) = match STARTED.load(Relaxed) {
                true => (timeout, "no iteration finished"),
                false => (timeout.max(START_UP), "MPI did not start"),
            };
            if ticks != TICKS.load(Relaxed) {
                (ticks, since) = (TICKS.load(Relaxed), Instant::now());
            } else if since.elapsed() >= limit + deference(rank, partner) {
                let seconds = limit.as_secs_f64();
                let whom = if partner < 0 {
                    "a rank".into()
                } else {
                    format!("rank {partner}")
                };
                endings::give_up(&format!(
                    "rank {rank}: --timeout: {stuck} in {seconds} s; {whom} is stopped, or cannot be reached"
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
