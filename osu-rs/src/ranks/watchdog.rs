//! `--timeout`: a thread that ends the rank when its progress stands still.

use std::thread;
use std::time::Duration;

use super::endings;
use super::progress::{self, Awaited, LONGEST_INTERVAL, START_UP};

const SESSION_START_UP: Duration = Duration::from_secs(61);

/// Rank 0 speaks for the job. Rank 1 does if rank 0 is the one that is stuck, then the rest.
/// In a link map, those that wait for their partner know more than any.
fn deference(rank: u32, awaited: &Awaited) -> Duration {
    Duration::from_secs(
        match *awaited {
            Awaited::All => 4 * rank.min(2),
            Awaited::Partner(partner) => 2 * rank.min(1) + 4 * u32::from(partner < rank),
            Awaited::Round(_) => 10 + 4 * rank.min(2),
        }
        .into(),
    )
}

pub fn watch(timeout: Duration, rank: u32) {
    let interval = (timeout / 8).clamp(Duration::from_millis(1), LONGEST_INTERVAL);
    progress::begin_watch(timeout, rank);
    thread::spawn(move || {
        while let Some(look) = progress::look() {
            let deference = deference(rank, &look.awaited);
            if rank == 0 && look.still_for >= look.limit {
                // The record comes first: once another rank has given up, the launcher may end
                // this one without warning.
                let complaint = progress::complaint();
                endings::close_record(complaint.clone());
                thread::sleep(deference);
                endings::give_up(&complaint);
            } else if look.still_for >= look.limit + deference {
                endings::give_up(&progress::complaint());
            }
            thread::sleep(interval);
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
        if !progress::has_started() {
            endings::give_up(&format!(
                "rank {rank}: the session did not reach all ranks in {} s; give -I to every rank, or allow longer with --timeout",
                wait.as_secs()
            ));
        }
    });
}
