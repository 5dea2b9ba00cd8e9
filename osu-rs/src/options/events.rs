//! The events that `-P` can count.

use std::path::PathBuf;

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
    pub kind: u32,
    pub number: u64,
    /// The preset by which it was asked for, if that promises the third level of cache.
    pub level_3_preset: Option<&'static str>,
}

impl Event {
    /// Switches and migrations happen in the kernel, so without it they would count 0.
    pub fn has_user_share(&self) -> bool {
        self.kind != SOFTWARE || !(3..=4).contains(&self.number)
    }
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
        let mut events: Vec<Event> = Vec::new();
        for asked in names.split(',') {
            let is_asked = |name: &str| !name.is_empty() && name.eq_ignore_ascii_case(asked);
            let &(name, preset, kind, number) = KNOWN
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
            let level_3_preset =
                Some(preset).filter(|name| is_asked(name) && name.contains("_L3_"));
            match events.iter_mut().find(|event| event.name == name) {
                Some(event) => event.level_3_preset = event.level_3_preset.or(level_3_preset),
                None => events.push(Event {
                    name,
                    kind,
                    number,
                    level_3_preset,
                }),
            }
        }
        Ok(Self {
            events,
            path: path.into(),
        })
    }
}
