//! `-P`: counts the processor's and the kernel's events in the timed loops, through perf_event.

use std::fs::{self, File};
use std::io::{self, Read};

use crate::options::Event;
use crate::ranks::abort;
use crate::sys::open_counter;

/// This rank's counters. Without `-P` there are none, and they cost nothing.
#[derive(Default)]
pub struct Events {
    counters: Vec<Counter>,
}

struct Counter {
    /// With `:u` if the kernel's own share is left out.
    name: String,
    file: File,
    total: u64,
    at_start: u64,
}

impl Events {
    pub fn open(events: &[Event]) -> Result<Self, String> {
        let open = |event: &Event| {
            let Event {
                name, kind, number, ..
            } = *event;
            if let Some(preset) = event.level_3_preset
                && !osu_host::generic_cache_events_are_level_3()
            {
                return Err(format!(
                    "-P cannot count {preset}: on this processor the kernel's nearest event, {name}, is not known to count the L3 cache; ask for {name} if that will do"
                ));
            }
            let (name, file) = match open_counter(kind, number, false) {
                Err(error)
                    if error.kind() == io::ErrorKind::PermissionDenied
                        && event.has_user_share() =>
                {
                    (format!("{name}:u"), open_counter(kind, number, true))
                }
                opened => (name.to_owned(), opened),
            };
            let file = file
                .map_err(|error| format!("-P cannot count {}: {}", event.name, explain(&error)))?;
            Ok(Counter {
                name,
                file,
                total: 0,
                at_start: 0,
            })
        };
        let mut counters: Vec<Counter> = events.iter().map(open).collect::<Result<_, String>>()?;
        counters
            .iter_mut()
            .try_for_each(|counter| counter.read().map(drop))?;
        Ok(Self { counters })
    }

    pub(super) fn start(&mut self) {
        for counter in &mut self.counters {
            counter.at_start = counter.read().unwrap_or_else(|error| abort(error));
        }
    }

    pub(super) fn stop(&mut self) {
        for counter in &mut self.counters {
            counter.total += counter.read().unwrap_or_else(|error| abort(error)) - counter.at_start;
        }
    }

    /// The counts since this was last called.
    pub fn take(&mut self) -> Vec<(String, u64)> {
        let take =
            |counter: &mut Counter| (counter.name.clone(), std::mem::take(&mut counter.total));
        self.counters.iter_mut().map(take).collect()
    }
}

impl Counter {
    fn read(&mut self) -> Result<u64, String> {
        let mut count = [0; 8];
        let read = self
            .file
            .read_exact(&mut count)
            .map(|()| u64::from_ne_bytes(count));
        read.map_err(|_| {
            format!(
                "-P: the processor has no counter left for {}; ask for fewer events",
                self.name
            )
        })
    }
}

fn explain(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM) => {
            let level = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_else(|_| "unknown".into());
            format!(
                "the kernel denies it (kernel.perf_event_paranoid is {}); lower that, or grant CAP_PERFMON, \
                 which a container's seccomp profile also asks for",
                level.trim()
            )
        }
        Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::EINVAL) => {
            "the kernel offers no such counter here; many virtual machines have no hardware counters".into()
        }
        Some(libc::ENOSYS) => "the kernel has no perf_event_open".into(),
        _ => error.to_string(),
    }
}
