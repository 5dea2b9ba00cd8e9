//! The kernel's counters, read at the edges of a size's phases.

use std::path::Path;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use osu_model::record::Counters;

use crate::files;
use crate::quota::{Quotas, Throttling};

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

/// Reads the counters in `/proc` and the cgroups.
#[derive(Debug)]
pub struct Probe {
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
    /// By CPU.
    steal_us: Vec<(u32, f64)>,
    throttling: Option<Throttling>,
}

impl Probe {
    pub fn open() -> Self {
        let ticks = nix::unistd::sysconf(nix::unistd::SysconfVar::CLK_TCK);
        Self {
            quotas: Quotas::find(Path::new("/")),
            tick_us: 1e6 / ticks.ok().flatten().unwrap_or(100) as f64,
        }
    }

    /// Takes about 100 µs, so keep it away from any rank's timed loop. The scheduler's counters
    /// are those of the calling thread.
    pub fn read(&self) -> Slow {
        let read = |path| files::text(path).unwrap_or_default();
        Slow {
            at: Instant::now(),
            cpu: nix::sched::sched_getcpu().ok().map(|cpu| cpu as u32),
            run_queue_wait_ns: run_queue_wait_ns(&read("/proc/thread-self/schedstat")),
            migrations: files::field(&read("/proc/thread-self/sched"), "se.nr_migrations"),
            steal_us: steal_us(&read("/proc/stat"), self.tick_us),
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

fn steal_us(stat: &str, tick_us: f64) -> Vec<(u32, f64)> {
    let of_cpu = |line: &str| {
        let mut fields = line.strip_prefix("cpu")?.split(' ');
        let cpu = fields.next()?.parse().ok()?;
        Some((cpu, fields.nth(7)?.parse::<u64>().ok()? as f64 * tick_us))
    };
    stat.lines().filter_map(of_cpu).collect()
}

impl Slow {
    fn steal_us_of(&self, cpu: Option<u32>) -> Option<f64> {
        let entry = self.steal_us.iter().find(|entry| Some(entry.0) == cpu);
        entry.map(|entry| entry.1)
    }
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
        let steal = after
            .steal_us_of(after.cpu)
            .zip(before.steal_us_of(after.cpu));
        let counters = &mut self.0;
        counters.span_us += microseconds(before.at, after.at);
        counters.last_cpu = after.cpu;
        add(&mut counters.migrations, growth(|slow| slow.migrations));
        add(
            &mut counters.run_queue_wait_us,
            growth(|slow| slow.run_queue_wait_ns).map(|ns| ns as f64 / 1e3),
        );
        add(
            &mut counters.steal_us,
            steal.map(|(after, before)| (after - before).max(0.0)),
        );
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
    fn steal_is_the_eighth_figure_of_each_cpu() {
        let stat =
            "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 2 3 4 5 6 7 8 9 10\ncpu3 0 0 0 0 0 0 0 2\nintr 1";
        assert_eq!(steal_us(stat, 1e4), [(0, 8e4), (3, 2e4)]);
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
