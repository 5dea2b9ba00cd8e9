//! `-P`: counts the processor's and the kernel's events in the timed loops, through perf_event.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use crate::job::abort;
use crate::sys::open_counter;

// The kinds and numbers of perf_event_open(2).
const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const CACHE: u32 = 3;
const READ_MISS: u64 = 1 << 16;

/// perf's name, PAPI's preset if it has one, kind and number.
const KNOWN: [(&str, &str, u32, u64); 17] = [
    ("cycles", "PAPI_TOT_CYC", HARDWARE, 0),
    ("instructions", "PAPI_TOT_INS", HARDWARE, 1),
    ("cache-references", "PAPI_L3_TCA", HARDWARE, 2),
    ("cache-misses", "PAPI_L3_TCM", HARDWARE, 3),
    ("branches", "PAPI_BR_INS", HARDWARE, 4),
    ("branch-misses", "PAPI_BR_MSP", HARDWARE, 5),
    ("ref-cycles", "PAPI_REF_CYC", HARDWARE, 9),
    ("L1-dcache-load-misses", "PAPI_L1_DCM", CACHE, READ_MISS),
    ("L1-icache-load-misses", "PAPI_L1_ICM", CACHE, READ_MISS | 1),
    ("LLC-load-misses", "PAPI_L3_LDM", CACHE, READ_MISS | 2),
    ("dTLB-load-misses", "PAPI_TLB_DM", CACHE, READ_MISS | 3),
    ("iTLB-load-misses", "PAPI_TLB_IM", CACHE, READ_MISS | 4),
    ("task-clock", "", SOFTWARE, 1),
    ("page-faults", "", SOFTWARE, 2),
    ("context-switches", "", SOFTWARE, 3),
    ("cpu-migrations", "", SOFTWARE, 4),
    ("major-faults", "", SOFTWARE, 6),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Event {
    pub name: &'static str,
    kind: u32,
    number: u64,
}

/// The argument of `-P`.
#[derive(Debug, Clone)]
pub struct EventChoice {
    pub events: Vec<Event>,
    pub path: PathBuf,
}

impl EventChoice {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (names, path) = text
            .split_once(':')
            .filter(|(_, path)| !path.is_empty())
            .ok_or("expected EVENT,EVENT,...:FILE")?;
        let mut events = Vec::new();
        for asked in names.split(',') {
            let is_asked = |name: &str| !name.is_empty() && name.eq_ignore_ascii_case(asked);
            let &(name, _, kind, number) = KNOWN
                .iter()
                .find(|known| is_asked(known.0) || is_asked(known.1))
                .ok_or_else(|| {
                    let known = KNOWN
                        .iter()
                        .flat_map(|known| [known.0, known.1])
                        .filter(|name| !name.is_empty());
                    format!(
                        "'{asked}' is none of {}",
                        known.collect::<Vec<_>>().join(", ")
                    )
                })?;
            let event = Event { name, kind, number };
            if !events.contains(&event) {
                events.push(event);
            }
        }
        Ok(Self {
            events,
            path: path.into(),
        })
    }
}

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
            let Event { name, kind, number } = *event;
            // Switches and migrations happen in the kernel, so without it they would count 0.
            let has_user_share = kind != SOFTWARE || !(3..=4).contains(&number);
            let (name, file) = match open_counter(kind, number, false) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied && has_user_share => {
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
    pub(super) fn take(&mut self) -> Vec<(String, u64)> {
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
