//! Whether this rank is getting anywhere, and if not, whom it waits for. `--timeout` reads it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::{Control, Hosts};
use crate::sys;

static TICKS: AtomicU64 = AtomicU64::new(0);
static IN_LOOP: AtomicBool = AtomicBool::new(false);
static STATE: Mutex<State> = Mutex::new(State {
    has_started: false,
    hosts: None,
    awaited: Awaited::All,
    slack: Duration::ZERO,
    watch: None,
});

/// `MPI_Init` gets at least this long, however short the timeout.
pub(super) const START_UP: Duration = Duration::from_secs(10);
/// The longest pause between two looks.
pub(super) const LONGEST_INTERVAL: Duration = Duration::from_secs(1);
/// For this long after a rank was stopped, that explains a signal from the launcher.
const STOP_IS_RECENT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Awaited {
    All,
    /// In a link map, for the other end of the link.
    Partner(u32),
    /// In a link map, for the round to end. Rank 0 learns which ranks have not finished.
    Round(Vec<u32>),
}

struct State {
    has_started: bool,
    hosts: Option<Hosts>,
    awaited: Awaited,
    slack: Duration,
    watch: Option<Watch>,
}

struct Watch {
    rank: u32,
    timeout: Duration,
    ticks: u64,
    still_since: Instant,
    last_look: Instant,
    /// When the process last came back from being stopped, and how long that had lasted.
    stop: Option<(Instant, Duration)>,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().expect("a panic ends the job")
}

/// Notes that something finished. A plain load and store: a locked add would show in the figures.
#[inline(always)]
pub fn tick() {
    TICKS.store(TICKS.load(Relaxed).wrapping_add(1), Relaxed);
}

/// Inside a loop, the ranks wait for nothing but messages.
pub fn set_in_loop(in_loop: bool) {
    tick();
    IN_LOOP.store(in_loop, Relaxed);
}

/// Outside the loops a rank may wait this much longer, for peers that fill or check buffers.
pub fn allow_slack(slack: Duration) {
    let mut state = state();
    state.slack = state.slack.max(slack);
}

pub fn start_up_is_over(hosts: &Hosts) {
    tick();
    let mut state = state();
    (state.has_started, state.hosts) = (true, Some(hosts.clone()));
}

/// All ranks call this together. Afterwards each can name the host of any other.
pub fn share_hosts(control: &Control) {
    let hosts = control.decide(|| state().hosts.clone());
    state().hosts = hosts;
}

pub(super) fn has_started() -> bool {
    state().has_started
}

pub fn set_awaited(awaited: Awaited) {
    state().awaited = awaited;
}

pub(super) fn begin_watch(timeout: Duration, rank: u32) {
    state().watch = Some(Watch {
        rank,
        timeout,
        ticks: 0,
        still_since: Instant::now(),
        last_look: Instant::now(),
        stop: None,
    });
}

pub(super) fn timeout() -> Option<Duration> {
    Some(state().watch.as_ref()?.timeout)
}

/// How things stand on this rank.
pub(super) struct Look {
    pub still_for: Duration,
    /// How long it may stand still.
    pub limit: Duration,
    pub awaited: Awaited,
}

/// `None` without a timeout.
pub(super) fn look() -> Option<Look> {
    let state = &mut *state();
    let (watch, now, ticks) = (state.watch.as_mut()?, Instant::now(), TICKS.load(Relaxed));
    let absence = now - std::mem::replace(&mut watch.last_look, now);
    let was_stopped = absence > watch.timeout + 2 * LONGEST_INTERVAL;
    if was_stopped {
        watch.stop = Some((now, absence));
    }
    if was_stopped || ticks != watch.ticks || sys::is_working_on_memory() {
        (watch.ticks, watch.still_since) = (ticks, now);
    }
    Some(Look {
        still_for: now - watch.still_since,
        limit: match (state.has_started, IN_LOOP.load(Relaxed)) {
            (false, _) => watch.timeout.max(START_UP),
            (true, false) => watch.timeout + state.slack,
            (true, true) => watch.timeout,
        },
        awaited: state.awaited.clone(),
    })
}

/// Why this rank gives up, with the ranks in question and their hosts.
pub(super) fn complaint() -> String {
    let state = state();
    let Watch { rank, timeout, .. } = *state.watch.as_ref().expect("there is a timeout");
    let head = format!("rank {rank}: --timeout:");
    let Some(hosts) = &state.hosts else {
        let seconds = timeout.max(START_UP).as_secs_f64();
        return format!(
            "{head} MPI did not start in {seconds} s; a rank is stopped, or cannot be reached"
        );
    };
    let ranks = hosts.ranks;
    let suspects = match &state.awaited {
        Awaited::Partner(partner) => vec![*partner],
        Awaited::Round(late) if !late.is_empty() => late.clone(),
        _ => (0..ranks).filter(|other| *other != rank).collect(),
    };
    let whom = match suspects[..] {
        [one] => format!("rank {one}"),
        _ => "a rank".into(),
    };
    format!(
        "{head} no iteration finished in {} s; {whom} is stopped, or cannot be reached ({} waits for {})",
        timeout.as_secs_f64(),
        hosts.of([rank]),
        hosts.of(suspects),
    )
}

/// If another rank's timeout is the likely reason for a signal, what this rank knows of it.
pub(super) fn explain_signal() -> Option<String> {
    let look = look()?;
    let state = state();
    let watch = state.watch.as_ref()?;
    if let Some((_, length)) = watch.stop.filter(|(end, _)| end.elapsed() < STOP_IS_RECENT) {
        let hosts = state.hosts.as_ref()?;
        let others = (0..hosts.ranks).filter(|other| *other != watch.rank);
        return Some(format!(
            "--timeout: {} was stopped for {:.0} s, and {} could not reach it",
            hosts.of([watch.rank]),
            length.as_secs_f64(),
            hosts.of(others),
        ));
    }
    drop(state);
    (look.still_for >= look.limit).then(complaint)
}
