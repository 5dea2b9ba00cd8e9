//! The kernel's counters, read at the edges of a size's phases.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::thread::{self, ThreadId};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use osu_model::record::Counters;

use crate::quota::{Quotas, Throttling};
use crate::{detour, files, topology};

/// The counters that are cheap enough to read between warm-up and timed loop.
#[derive(Debug, Clone, Copy)]
pub struct Usage {
    at: Instant,
    cpu_us: u64,
    page_faults: u64,
    voluntary_switches: u64,
    involuntary_switches: u64,
}

impl Usage {
    /// One `getrusage` for all the process's threads, and no allocation.
    pub fn now() -> Self {
        // Only a syscall filter can make it fail; the counts then stay at 0.
        let usage = getrusage(UsageWho::RUSAGE_SELF).ok();
        Self {
            at: Instant::now(),
            cpu_us: usage.map_or(0, |u| (u.user_time() + u.system_time()).num_microseconds())
                as u64,
            page_faults: usage.map_or(0, |u| u.minor_page_faults() + u.major_page_faults()) as u64,
            voluntary_switches: usage.map_or(0, |u| u.voluntary_context_switches()) as u64,
            involuntary_switches: usage.map_or(0, |u| u.involuntary_context_switches()) as u64,
        }
    }
}

const PATHS: [&str; 3] = [
    "/proc/thread-self/schedstat",
    "/proc/thread-self/sched",
    "/proc/stat",
];

/// Reads the counters in `/proc` and the cgroups.
#[derive(Debug)]
pub struct Probe {
    /// The [`PATHS`], as the thread that opened them sees them.
    files: [Option<File>; 3],
    opener: ThreadId,
    quotas: Option<Quotas>,
    tick_us: f64,
}

/// One reading of a [`Probe`].
#[derive(Debug, Clone)]
pub struct Slow {
    at: Instant,
    cpu: Option<u32>,
    run_queue_wait_ns: Option<u64>,
    migrations: Option<u64>,
    cpus: BTreeMap<u32, CpuTimes>,
    throttling: Option<Throttling>,
}

#[derive(Debug, Clone, PartialEq)]
struct CpuTimes {
    idle_us: f64,
    steal_us: f64,
}

impl Probe {
    pub fn open() -> Self {
        let ticks = nix::unistd::sysconf(nix::unistd::SysconfVar::CLK_TCK);
        Self {
            files: PATHS.map(|path| File::open(path).ok()),
            opener: thread::current().id(),
            quotas: Quotas::find(Path::new("/")),
            tick_us: 1e6 / ticks.ok().flatten().unwrap_or(100) as f64,
        }
    }

    /// Takes about 100 µs, so keep it away from any rank's timed loop. The scheduler's counters
    /// are those of the calling thread.
    pub fn read(&self) -> Slow {
        let at = Instant::now();
        let is_opener = thread::current().id() == self.opener;
        let read = |index: usize| match &self.files[index] {
            Some(file) if is_opener => files::text_again(file),
            _ => files::text(PATHS[index]),
        };
        let [schedstat, sched, stat] = [0, 1, 2].map(|index| read(index).unwrap_or_default());
        Slow {
            at,
            cpu: detour::current_cpu().map(|cpu| cpu as u32),
            run_queue_wait_ns: run_queue_wait_ns(&schedstat),
            migrations: files::field(&sched, "se.nr_migrations"),
            cpus: cpu_times(&stat, self.tick_us),
            throttling: self.quotas.as_ref().map(Quotas::read),
        }
    }
}

/// The fields are run time, wait time and time slices. A kernel that keeps none prints `0 0 0`.
fn run_queue_wait_ns(schedstat: &str) -> Option<u64> {
    let mut fields = schedstat.split(' ').skip(1).map(|field| field.parse().ok());
    let (wait, slices) = (fields.next()??, fields.next()??);
    (slices > 0).then_some(wait)
}

fn cpu_times(stat: &str, tick_us: f64) -> BTreeMap<u32, CpuTimes> {
    let of_cpu = |line: &str| {
        let (cpu, ticks) = line.strip_prefix("cpu")?.split_once(' ')?;
        let column = |index| Some(ticks.split(' ').nth(index)?.parse::<f64>().ok()? * tick_us);
        let times = CpuTimes {
            // Time in I/O wait is idle time too.
            idle_us: column(3)? + column(4)?,
            steal_us: column(7)?,
        };
        Some((cpu.parse().ok()?, times))
    };
    stat.lines().filter_map(of_cpu).collect()
}

/// Adds up one rank's counters for one size.
#[derive(Debug, Clone, Default)]
pub struct Tally(Counters);

impl Tally {
    pub fn add_warmup(&mut self, before: &Usage, after: &Usage) {
        self.0.page_faults_warmup += after.page_faults.saturating_sub(before.page_faults);
    }

    pub fn add_timed(&mut self, before: &Usage, after: &Usage) {
        let growth = |count: fn(&Usage) -> u64| count(after).saturating_sub(count(before));
        self.0.page_faults_timed += growth(|usage| usage.page_faults);
        self.0.voluntary_switches += growth(|usage| usage.voluntary_switches);
        self.0.involuntary_switches += growth(|usage| usage.involuntary_switches);
        self.0.timed_cpu_us += growth(|usage| usage.cpu_us) as f64;
        self.0.timed_us += microseconds(before.at, after.at);
    }

    pub fn add_span(&mut self, before: &Slow, after: &Slow) {
        let growth = |count: fn(&Slow) -> Option<u64>| count(after)?.checked_sub(count(before)?);
        let on_cpu = |cpu: &u32, time: fn(&CpuTimes) -> f64| {
            Some((time(after.cpus.get(cpu)?) - time(before.cpus.get(cpu)?)).max(0.0))
        };
        let steal = after.cpu.and_then(|cpu| on_cpu(&cpu, |cpu| cpu.steal_us));
        let allowed = topology::allowed_cpus().iter();
        let idle = allowed.map(|cpu| on_cpu(cpu, |cpu| cpu.idle_us)).sum();
        let counters = &mut self.0;
        counters.span_us += microseconds(before.at, after.at);
        counters.last_cpu = after.cpu;
        add(&mut counters.migrations, growth(|slow| slow.migrations));
        add(
            &mut counters.run_queue_wait_us,
            growth(|slow| slow.run_queue_wait_ns).map(|ns| ns as f64 / 1e3),
        );
        add(&mut counters.steal_us, steal);
        add(&mut counters.idle_us, idle);
        if let (Some(before), Some(after)) = (&before.throttling, &after.throttling) {
            let total = counters.throttled_us.get_or_insert(0.0);
            for (id, us) in after.since(before) {
                *total += us;
                *counters.throttled_by_cgroup_us.entry(id).or_default() += us;
            }
        }
    }

    pub fn counters(&self) -> Counters {
        self.0.clone()
    }
}

fn add<T: Default + std::ops::AddAssign>(total: &mut Option<T>, amount: Option<T>) {
    if let Some(amount) = amount {
        *total.get_or_insert_default() += amount;
    }
}

fn microseconds(from: Instant, to: Instant) -> f64 {
    to.saturating_duration_since(from).as_nanos() as f64 / 1e3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_and_steal_time_are_read_for_each_cpu() {
        let stat =
            "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 2 3 4 5 6 7 8 9 10\ncpu3 0 0 0 0 0 0 0 2\nintr 1";
        let times = |idle_us, steal_us| CpuTimes { idle_us, steal_us };
        let expected = [(0, times(9e4, 8e4)), (3, times(0.0, 2e4))];
        assert_eq!(cpu_times(stat, 1e4), expected.into());
    }

    #[test]
    fn a_kernel_without_scheduler_statistics_gives_no_wait() {
        assert_eq!(run_queue_wait_ns("500 70 3"), Some(70));
        assert_eq!(run_queue_wait_ns("0 0 0"), None);
        assert_eq!(run_queue_wait_ns(""), None);
    }

    #[test]
    fn batches_add_up() {
        let probe = Probe::open();
        let mut tally = Tally::default();
        for _ in 0..2 {
            let (slow, usage) = (probe.read(), Usage::now());
            std::thread::sleep(std::time::Duration::from_millis(5));
            tally.add_timed(&usage, &Usage::now());
            tally.add_span(&slow, &probe.read());
        }
        let counters = tally.counters();
        assert!(counters.voluntary_switches >= 2);
        assert!(counters.span_us > counters.timed_us && counters.timed_us >= 1e4);
    }
}
