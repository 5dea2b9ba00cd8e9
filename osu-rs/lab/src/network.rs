//! What a record's `network` and `library_settings` lines tell, boiled down over its hosts.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use osu_model::record::{self, Device, DeviceKind, LibrarySettings, Pcie};
use osu_model::words::bit_rate;
use serde::Serialize;

#[derive(Debug, Default)]
pub struct Network {
    /// The ranks of the hosts that have a line.
    pub ranks: usize,
    /// By [`Carrier::description`].
    pub carriers: BTreeMap<String, Carrier>,
    /// The hosts that lack each piece of evidence.
    pub gaps: BTreeMap<String, BTreeSet<String>>,
}

/// A device that carried the job's bytes, and the hosts on which it is the same.
#[derive(Debug, Clone, Serialize)]
pub struct Carrier {
    pub name: String,
    pub kind: DeviceKind,
    pub rate_mbit_s: Option<f64>,
    pub rate_doubt: Option<String>,
    pub mtu: Option<u32>,
    pub pcie: Option<Pcie>,
    pub hosts: BTreeSet<String>,
}

impl Network {
    pub fn add(&mut self, line: &record::Network) {
        self.ranks += line.ranks.len();
        for carrier in line.carriers().map(Carrier::new) {
            let known = self.carriers.entry(carrier.description());
            known.or_insert(carrier).hosts.insert(line.host.clone());
        }
        for gap in &line.gaps {
            let hosts = self.gaps.entry(gap.clone()).or_default();
            hosts.insert(line.host.clone());
        }
    }

    /// Adds another launch.
    pub fn merge(&mut self, other: &Self) {
        for (description, carrier) in &other.carriers {
            let known = self.carriers.entry(description.clone());
            let known = known.or_insert_with(|| carrier.clone());
            known.hosts.extend(carrier.hosts.iter().cloned());
        }
        for (gap, hosts) in &other.gaps {
            let known = self.gaps.entry(gap.clone()).or_default();
            known.extend(hosts.iter().cloned());
        }
    }
}

impl Carrier {
    fn new(device: &Device) -> Self {
        Self {
            name: device.name.clone(),
            kind: device.kind,
            rate_mbit_s: device.rate_mbit_s,
            rate_doubt: device.rate_doubt.clone(),
            mtu: device.mtu,
            pcie: device.pcie,
            hosts: BTreeSet::new(),
        }
    }

    /// `TCP through eth0`, or `shared memory`.
    pub fn title(&self) -> String {
        match self.kind.leaves_host() {
            true => format!("{} through {}", self.kind.words(), self.name),
            false => self.kind.words().to_owned(),
        }
    }

    /// `TCP through eth0 (10 Gbit/s, MTU 1500)`.
    pub fn description(&self) -> String {
        let facts = [
            self.rate_mbit_s.map(bit_rate),
            self.mtu.map(|mtu| format!("MTU {mtu}")),
            self.pcie.map(|pcie| format!("PCIe {pcie}")),
        ];
        let facts = Vec::from_iter(facts.into_iter().flatten());
        match facts.is_empty() || !self.kind.leaves_host() {
            true => self.title(),
            false => format!("{} ({})", self.title(), facts.join(", ")),
        }
    }
}

/// The library's effective settings. There are hundreds, so tables share them.
#[derive(Debug)]
pub struct Settings {
    /// Equal for equal settings.
    pub digest: u64,
    pub values: BTreeMap<String, String>,
}

impl Settings {
    /// `None` if the library told none.
    pub fn new(line: LibrarySettings) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        line.settings.hash(&mut hasher);
        (!line.settings.is_empty()).then(|| Self {
            digest: hasher.finish(),
            values: line.settings,
        })
    }
}
