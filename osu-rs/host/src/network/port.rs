//! A network device as sysfs shows it: what it is, and its counters.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use osu_model::record::{Device, DeviceKind, Pcie};
use serde::{Deserialize, Serialize};

use crate::files;

/// What a counter counts. A direction is 0 for sent and 1 for received.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Bytes(usize),
    /// Of four bytes each.
    Words(usize),
    Packets(usize),
    Retries,
    Drops,
    Errors,
    /// It is recorded, but no rule reads it.
    Other,
}

impl Role {
    pub fn is_volume(self) -> bool {
        matches!(self, Self::Bytes(_) | Self::Words(_) | Self::Packets(_))
    }
}

/// Files below a device's folder. Drivers have different ones, and any may be absent.
pub type Counters = &'static [(&'static str, Role)];

/// Counters by their names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading(pub BTreeMap<String, (Role, u64)>);

impl Reading {
    /// A counter that was reset, or could not be read both times, is left out.
    pub fn since(&self, before: &Self) -> Self {
        let growth = |(name, &(role, now)): (&String, &(Role, u64))| {
            let growth = now.checked_sub(before.0.get(name)?.1)?;
            Some((name.clone(), (role, growth)))
        };
        Self(self.0.iter().filter_map(growth).collect())
    }

    pub fn sum(&self, role: Role) -> Option<u64> {
        self.of(role).map(|(_, count)| count).reduce(|a, b| a + b)
    }

    pub fn of(&self, role: Role) -> impl Iterator<Item = (&str, u64)> {
        let all = self.0.iter().filter(move |(_, (own, _))| *own == role);
        all.map(|(name, (_, count))| (name.as_str(), *count))
    }

    /// Some drivers count the same bytes in two places.
    pub fn bytes(&self, way: usize) -> Option<u64> {
        let words = self.sum(Role::Words(way)).map(|words| words * 4);
        words.or(self.sum(Role::Bytes(way)))
    }

    pub fn packets(&self, way: usize) -> Option<u64> {
        self.of(Role::Packets(way)).map(|(_, count)| count).max()
    }

    /// The bytes of the busier direction, or its packets where bytes are not counted.
    pub fn volume(&self) -> u64 {
        let packets = self.packets(0).max(self.packets(1));
        self.busier_way_bytes().or(packets).unwrap_or(0)
    }

    pub fn busier_way_bytes(&self) -> Option<u64> {
        self.bytes(0).max(self.bytes(1))
    }
}

/// An address, and the length of its network's prefix.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Address(pub IpAddr, pub u32);

impl Address {
    /// Every host's container bridge has the same address, and leads to no other host.
    pub fn is_neighbour_of(self, other: Self) -> bool {
        let shared_bits = match (self.0, other.0) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            _ => return false,
        };
        self.0 != other.0 && shared_bits >= self.1.max(other.1)
    }
}

/// An interface, or one port of an RDMA adapter.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Port {
    /// Without what the counters will add.
    pub device: Device,
    pub addresses: Vec<Address>,
    /// The files under `/dev` through which a process uses an RDMA port.
    pub device_files: Vec<PathBuf>,
    /// The interface that shares an RDMA port's wire.
    pub interface: Option<String>,
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub counters: Counters,
}

impl Port {
    /// `adapter` is its `device` folder, which a device made in software lacks.
    pub fn new(name: String, kind: DeviceKind, adapter: &Path, rate: Result<f64, &str>) -> Self {
        let mut device = Device::default();
        (device.name, device.kind) = (name, kind);
        device.rate_mbit_s = rate.ok();
        device.rate_doubt = rate.err().map(str::to_owned);
        // Virtio and Slingshot put a folder of their own below the PCI device's.
        let on_bus = [adapter.to_owned(), adapter.join("..")];
        let numa_node = |folder: &PathBuf| files::text(folder.join("numa_node"));
        device.numa_node = on_bus
            .iter()
            .find_map(numa_node)
            .and_then(|n| n.parse().ok());
        device.pcie = pcie(adapter);
        Self {
            device,
            ..Self::default()
        }
    }

    pub fn read(&self, wanted: impl Fn(Role) -> bool) -> Reading {
        let read = |&(file, role): &(&str, Role)| {
            // Slingshot writes `VALUE@TIME`, and a driver that lacks a counter may write `N/A`.
            let count = files::text(self.folder.join(file))?;
            let count = count.split('@').next()?.parse().ok()?;
            Some((file.rsplit('/').next()?.to_owned(), (role, count)))
        };
        let wanted = self.counters.iter().filter(|(_, role)| wanted(*role));
        Reading(wanted.filter_map(read).collect())
    }
}

/// A virtual function reads `Unknown` and a width of 0 or 255.
fn pcie(adapter: &Path) -> Option<Pcie> {
    let speed = |file| leading_number(&adapter.join(file));
    let lanes = |file| files::number(adapter.join(file)).filter(|lanes| (1..=32).contains(lanes));
    let mut pcie = Pcie::default();
    pcie.lanes = lanes("current_link_width")? as u32;
    pcie.gt_s = speed("current_link_speed")?;
    pcie.max_lanes = lanes("max_link_width").map(|lanes| lanes as u32);
    pcie.max_gt_s = speed("max_link_speed");
    Some(pcie)
}

/// The positive number in a file such as `16.0 GT/s PCIe`.
pub fn leading_number(file: &Path) -> Option<f64> {
    let number: f64 = files::text(file)?.split(' ').next()?.parse().ok()?;
    (number > 0.0 && number.is_finite()).then_some(number)
}

/// The names in a folder, in order.
pub fn entries(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names =
        Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    names.sort();
    names
}
