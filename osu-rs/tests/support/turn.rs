//! Keeps jobs apart, so that one test's ranks do not disturb another's timing.

use std::cell::Cell;
use std::sync::Mutex;
use std::{panic, thread};

static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` while no other test launches anything.
pub fn take<T>(work: impl FnOnce() -> T) -> T {
    let _turn = (!HAS_TURN.get()).then(|| TURN.lock());
    work()
}

/// Maps the cases two at a time, for jobs whose outcome does not depend on the real clock. A short
/// job is mostly start-up, which keeps only one core busy.
pub fn side_by_side<Case: Send, T: Send>(
    cases: impl IntoIterator<Item = Case>,
    check: impl Fn(Case) -> T + Sync,
) -> Vec<T> {
    let queue = Mutex::new(Vec::from_iter(cases).into_iter().enumerate());
    let next = || queue.lock().unwrap().next();
    let work = || {
        HAS_TURN.set(true);
        Vec::from_iter(std::iter::from_fn(next).map(|(index, case)| (index, check(case))))
    };
    // A skip is reported under its thread's name.
    let test = thread::current().name().unwrap().to_owned();
    let mut results: Vec<_> = take(|| {
        thread::scope(|scope| {
            let start = |_| {
                thread::Builder::new()
                    .name(test.clone())
                    .spawn_scoped(scope, work)
                    .unwrap()
            };
            let joined = [0, 1].map(start).map(|worker| worker.join());
            joined
                .into_iter()
                .flat_map(|results| results.unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        })
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
