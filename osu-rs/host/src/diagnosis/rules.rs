//! Which cause a row's evidence supports.

use std::collections::BTreeSet;

use osu_model::{cause, metric};

use super::evidence::{Evidence, Finding, Witness};
use super::words::{counted, duration, numbered, percent, times, way_to_bind};
use super::{quota, slow_rank};
use crate::cpu_list;

/// The share of a timed loop that must be lost before it needs explaining.
pub const NOTABLE_SHARE: f64 = 0.2;
/// Throttling is never chance, so less of it is reported.
const NOTABLE_THROTTLING: f64 = 0.05;
/// The part of the stalls' time that one rank's counter must cover to explain them. The other
/// ranks' counters may hold as much again.
const EXPLAINS: f64 = 1.0 / 3.0;
/// A rank that moves this often, in number and in rate, has not merely settled after start-up.
const MANY_MIGRATIONS: f64 = 10.0;
const MANY_MIGRATIONS_A_SECOND: f64 = 10.0;
/// Idle and steal time come in 10 ms ticks, so one tick proves next to nothing.
const TWO_TICKS_US: f64 = 20_000.0;
/// Tasks that share a CPU swap sooner than this; a quota stops them for longer.
const LONGEST_TIME_SLICE_US: f64 = 15_000.0;
/// A cautious cost for mapping and clearing a 4 KiB page.
const PAGE_FAULT_US: f64 = 1.0;
/// An MPI library touches a few dozen pages of its own queues as it goes.
const MANY_PAGE_FAULTS: f64 = 200.0;
const NOTABLE_PAGE_FAULT_SHARE: f64 = 0.02;

/// At most one finding each about lost CPU time, a slow rank and page faults.
pub fn findings(evidence: &Evidence, crowded_ranks: &BTreeSet<u32>) -> Vec<Finding> {
    let crowded = |rank: &Witness| crowded_ranks.contains(&rank.place.rank);
    // A tracer and a shared core have their warnings already, and would pass for other causes.
    let expected = evidence.run.traced || evidence.ranks.iter().any(crowded);
    let slow = slow_rank::find(evidence).filter(|_| !evidence.run.traced);
    let explained = slow.is_some() || faults_explain_stalls(evidence);
    let cpu = match throttled(evidence) {
        None if !expected => migrating(evidence)
            .or_else(|| waiting(evidence))
            .or_else(|| stolen(evidence))
            .or_else(|| unknown(evidence).filter(|_| !explained)),
        throttled => throttled,
    };
    let faults = page_faults(evidence).filter(|_| !faults_were_asked_for(evidence));
    [cpu, slow, faults].into_iter().flatten().collect()
}

fn is_stalled(evidence: &Evidence) -> bool {
    evidence.stall_share >= NOTABLE_SHARE
}

fn explains_stalls(evidence: &Evidence, us: f64) -> bool {
    is_stalled(evidence) && us >= EXPLAINS * evidence.stalled_us
}

/// The symptom and its cost, if `off_cpu_us` explains the stalls or is notable by itself. Long
/// iterations all lose some time, so none of them stands out as a stall.
fn symptom(evidence: &Evidence, off_cpu_us: f64, notable_share: f64) -> Option<(String, f64)> {
    if explains_stalls(evidence, off_cpu_us) {
        return Some((evidence.stalls_in_words(), evidence.stalled_us));
    }
    let share = off_cpu_us / evidence.timed_us;
    (share >= notable_share).then(|| {
        let (share, place) = (percent(share), evidence.place());
        let words = format!("a rank had no CPU for {share} of the time {place}");
        (words, off_cpu_us)
    })
}

fn throttled(evidence: &Evidence) -> Option<Finding> {
    let (_, us) = evidence.most(|rank| rank.in_timed_loop(rank.counters.throttled_us));
    let (symptom, lost_us) = symptom(evidence, us, NOTABLE_THROTTLING)?;
    Some(Finding {
        cause: cause::CPU_QUOTA,
        message: format!("{symptom}; {}", quota::explain(evidence)?),
        lost_us,
        certain: true,
    })
}

fn bind(rank: &Witness) -> String {
    let way = way_to_bind(rank.place, "--bind-to core, or --cpu-bind=cores with srun");
    format!("bind each rank to a core ({way})")
}

fn unbound_in_words(rank: &Witness) -> String {
    let cpus = numbered("CPU", cpu_list::parse(&rank.place.cpu_set));
    let moves = match rank.counters.migrations {
        Some(1..) => format!(" and migrated {}", times(rank.migrations())),
        _ => String::new(),
    };
    format!("is not bound: it may run on {cpus}{moves}")
}

fn migrating(evidence: &Evidence) -> Option<Finding> {
    let (rank, moves) = evidence.most(|rank| match rank.migrations() >= MANY_MIGRATIONS {
        true if rank.is_unbound() => rank.migrations(),
        _ => 0.0,
    });
    let often = moves > 0.0 && moves >= MANY_MIGRATIONS_A_SECOND * rank.counters.span_us / 1e6;
    let (symptom, lost_us) = match is_stalled(evidence) {
        true => (evidence.stalls_in_words() + ";", evidence.stalled_us),
        false => (evidence.place() + ",", rank.waited_us()),
    };
    often.then(|| Finding {
        cause: cause::UNBOUND_RANKS,
        message: format!(
            "{symptom} {} {}; {}",
            rank.name(),
            unbound_in_words(rank),
            bind(rank)
        ),
        lost_us,
        certain: true,
    })
}

fn waiting(evidence: &Evidence) -> Option<Finding> {
    let (rank, waited_us) = evidence.most(|rank| rank.waited_us());
    let (symptom, lost_us) = symptom(evidence, waited_us, NOTABLE_SHARE)?;
    let (name, wait) = (rank.name(), duration(waited_us));
    let cpus = cpu_list::parse(&rank.place.cpu_set);
    let preempted = rank.counters.involuntary_switches as f64;
    // A rank that waits beside an idle CPU has no neighbour to blame.
    let idle_us = rank.counters.idle_us.filter(|&us| us >= TWO_TICKS_US);
    let idle = idle_us.is_some_and(|us| us - rank.slept_us() >= waited_us / 2.0);
    let held_back = cpus.len() == 1 || waited_us >= preempted * LONGEST_TIME_SLICE_US;
    let cpus = numbered("CPU", cpus);
    let (cause, message) = if idle && held_back {
        let message = format!(
            "{symptom}; {name} was ready to run for {wait} while {cpus} stood idle, which points to \
             a limit outside its container; {}",
            quota::HIDDEN_REMEDY
        );
        (cause::CPU_QUOTA, message)
    } else if idle && rank.is_unbound() {
        let unbound = unbound_in_words(rank);
        let message = format!(
            "{symptom}; {name} waited {wait} for a CPU while another was idle, and {unbound}; {}",
            bind(rank)
        );
        (cause::UNBOUND_RANKS, message)
    } else {
        let preempted = times(preempted);
        let also = match rank.is_unbound() {
            true => format!(
                "; the rank {}, so also {}",
                unbound_in_words(rank),
                bind(rank)
            ),
            false => String::new(),
        };
        let message = format!(
            "{symptom}; {name} was preempted {preempted} and waited {wait} while a busy neighbour \
             used {cpus}; stop or move the other work, or ask for exclusive cores{also}"
        );
        (cause::BUSY_NEIGHBOUR, message)
    };
    Some(Finding {
        cause,
        message,
        lost_us,
        certain: false,
    })
}

fn stolen(evidence: &Evidence) -> Option<Finding> {
    // Not bounded by the time off the CPU: some kernels book stolen time as the task's own.
    let (rank, steal_us) = evidence.most(|rank| {
        let counters = rank.counters;
        let timed_part = counters.timed_us / counters.span_us.max(counters.timed_us).max(1.0);
        counters.steal_us.unwrap_or(0.0) * timed_part
    });
    let counted_us = rank.counters.steal_us.filter(|&us| us >= TWO_TICKS_US)?;
    let (symptom, lost_us) = symptom(evidence, steal_us, NOTABLE_SHARE)?;
    Some(Finding {
        cause: cause::STEAL_TIME,
        message: format!(
            "{symptom}; the hypervisor took {} from the CPU of {}; use a virtual machine with \
             dedicated cores",
            duration(counted_us),
            rank.name(),
        ),
        lost_us,
        certain: false,
    })
}

fn most_faults<'a>(evidence: &'a Evidence) -> (&'a Witness<'a>, f64) {
    evidence.most(|rank| rank.counters.page_faults_timed as f64)
}

/// In a virtual machine a fault costs several times the cautious figure.
fn faults_explain_stalls(evidence: &Evidence) -> bool {
    let (_, faults) = most_faults(evidence);
    faults >= MANY_PAGE_FAULTS && explains_stalls(evidence, 2.0 * faults * PAGE_FAULT_US)
}

fn faults_were_asked_for(evidence: &Evidence) -> bool {
    let fresh = evidence.table.settings.get("fresh_buffers");
    fresh.is_some_and(|fresh| fresh == "iteration")
}

fn page_faults(evidence: &Evidence) -> Option<Finding> {
    // A link map has no loop to warm up, and its medians leave the first touches out.
    evidence.row.metric(metric::ITERATIONS)?;
    let (rank, faults) = most_faults(evidence);
    let lost_us = (faults * PAGE_FAULT_US).min(evidence.timed_us);
    let stalls = faults_explain_stalls(evidence);
    let costly = faults >= MANY_PAGE_FAULTS
        && lost_us >= NOTABLE_PAGE_FAULT_SHARE * rank.counters.timed_cpu_us;
    let untouched = ["send_init", "recv_init"].iter().any(|setting| {
        let mode = evidence.table.settings.get(*setting);
        mode.is_some_and(|mode| mode == "untouched")
    });
    let remedy = if untouched {
        "fill the buffers first (--recv-init zero, --send-init pattern) or warm up for longer (-x)"
    } else {
        "warm up for longer (-x); if they stay, the MPI library maps memory in each call, which \
         larger MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_ values prevent"
    };
    let symptom = match stalls {
        true => evidence.stalls_in_words() + ";",
        false => evidence.place() + ",",
    };
    (costly || stalls).then(|| Finding {
        cause: cause::PAGE_FAULTS,
        message: format!(
            "{symptom} {} took {faults} page faults in the timed loop's {}, so the times include \
             mapping memory; {remedy}",
            rank.name(),
            counted(evidence.iterations, "iteration"),
        ),
        lost_us,
        certain: true,
    })
}

fn unknown(evidence: &Evidence) -> Option<Finding> {
    if !is_stalled(evidence) {
        return None;
    }
    let longest = |counter: fn(&Witness) -> Option<f64>| {
        let known: Option<Vec<f64>> = evidence.ranks.iter().map(counter).collect();
        known.map_or("not known".to_owned(), |us| {
            duration(us.into_iter().fold(0.0, f64::max))
        })
    };
    Some(Finding {
        cause: cause::UNKNOWN,
        message: format!(
            "{} ({}); cause unknown: the counters do not cover it (throttling {}, wait for a CPU \
             {}, steal time {}, asleep {}, page faults {}); if it recurs, look at the network, at \
             interrupts, or at the system calls with strace-profile",
            evidence.stalls_in_words(),
            duration(evidence.stalled_us),
            longest(|rank| rank.counters.throttled_us),
            longest(|rank| rank.counters.run_queue_wait_us),
            longest(|rank| rank.counters.steal_us),
            longest(|rank| Some(rank.slept_us())),
            most_faults(evidence).1,
        ),
        lost_us: evidence.stalled_us,
        certain: false,
    })
}
