//! Endings that the ranks cannot agree on first: a local error, a panic, a signal, the timeout.
//!
//! Returning would finalize MPI, and wait for ranks that are waiting for this one.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, signal_name};

use super::progress;
use crate::failure::tell_error;
use crate::sys;

static RANK: OnceLock<u32> = OnceLock::new();
static CLOSE_RECORD: OnceLock<Box<dyn Fn(String) + Send + Sync>> = OnceLock::new();
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static WILL_STOP: AtomicBool = AtomicBool::new(false);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// How long ranks that have agreed to stop may take to end MPI.
const FINALIZE: Duration = Duration::from_secs(10);

/// Makes a panic on this rank end the whole job.
pub fn abort_on_panic(rank: u32) {
    RANK.get_or_init(|| rank);
    std::panic::set_hook(Box::new(|panic| {
        abort(panic.to_string().replace('\n', " "))
    }));
}

/// Ends the job because of an error on this rank alone.
pub fn abort(message: impl Display) -> ! {
    let message = format!("rank {}: {message}", RANK.get().unwrap_or(&0));
    last_words(&message);
    sys::abort_job(1)
}

/// Ends this rank from a thread that may not call MPI. The launcher ends the others.
pub fn give_up(message: &str) -> ! {
    last_words(message);
    sys::exit_now(1)
}

/// Never returns once another thread has begun to end this rank. In the moment that this takes,
/// a peer could otherwise get the rank's results, and close the record of a failed job as complete.
pub(super) fn halt_if_ending() {
    while IS_ENDING.load(Relaxed) {
        thread::park();
    }
}

fn last_words(message: &str) {
    IS_ENDING.store(true, Relaxed);
    tell_error(message);
    close_record(message.to_owned());
    // A launcher that learns of the end first drops what it has not yet forwarded.
    thread::sleep(Duration::from_millis(200));
}

/// Has `close` called with the reason if the job ends early.
pub fn protect_record(close: impl Fn(String) + Send + Sync + 'static) {
    CLOSE_RECORD.get_or_init(|| Box::new(close));
}

/// The signal that this rank has caught.
pub fn signal() -> Option<i32> {
    Some(SIGNAL.load(Relaxed)).filter(|signal| *signal != 0)
}

pub fn ranks_will_stop() {
    WILL_STOP.store(true, Relaxed);
}

/// After a signal, gives the ranks `grace` to agree that they stop. If they cannot, a rank is
/// stuck or dead, and the launcher's signal was no request: the record is incomplete.
pub fn watch_signals(grace: Duration) -> std::io::Result<()> {
    // A signal that the user has shut out, as nohup does, stays shut out.
    let mut signals = Signals::new(
        [SIGTERM, SIGINT, SIGHUP]
            .into_iter()
            .filter(|signal| !sys::is_ignored(*signal)),
    )?;
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            SIGNAL.store(signal, Relaxed);
            let ended = format!("ended by {}", signal_name(signal).unwrap_or("a signal"));
            let reason = progress::explain_signal().map(|timeout| format!("{timeout}; {ended}"));
            thread::sleep(grace);
            if WILL_STOP.load(Relaxed) {
                thread::sleep(FINALIZE);
            }
            close_record(reason.unwrap_or(ended));
            let _ = emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// Gives up after a moment: the output may be a full pipe, or locked by the thread that failed.
pub(super) fn close_record(error: String) {
    let Some(close) = CLOSE_RECORD.get() else {
        return;
    };
    let (closed, wait) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        close(error);
        let _ = closed.send(());
    });
    let _ = wait.recv_timeout(Duration::from_millis(500));
}
