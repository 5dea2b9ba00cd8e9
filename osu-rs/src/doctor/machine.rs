//! The host's devices and limits.

use nix::sys::resource::{Resource, getrlimit};
use osu_host::Outlook;
use osu_model::record::Device;
use osu_model::words::{bit_rate, count, rounded_size};

use super::Report;
use crate::sys::Gpu;

pub fn describe_host(Outlook { node, rank, .. }: &Outlook, report: &mut Report) {
    let container =
        (rank.container.as_ref()).map(|runtime| format!(", in a container ({runtime})"));
    let container = container.unwrap_or_default();
    report.note("Host", format!("{}, {}{container}", rank.host, node.kernel));
}

pub fn examine(outlook: &Outlook, report: &mut Report) {
    let inactive = outlook.inactive_ports.iter();
    let mut devices = Vec::from_iter(outlook.devices.iter().map(in_words));
    devices.extend(inactive.map(|port| format!("{port}: not active")));
    if !outlook.devices.iter().any(|device| device.kind.is_rdma()) {
        devices.push("There is no active RDMA port.".into());
    }
    (devices.into_iter()).for_each(|device| report.note("Network", device));
    let gpu = Gpu::open(0).map_or_else(|why| format!("none: {why}"), |gpu| gpu.name);
    report.note("GPU", gpu);

    let rank = &outlook.rank;
    let size = |bytes: Option<u64>| bytes.map_or("no limit".into(), rounded_size);
    let quota = (rank.cpu_quota).map(|cpus| format!(", with a quota of {}", count(cpus, "CPU")));
    let rooms = osu_host::memory_room();
    let available = rooms.iter().map(|room| room.available_bytes).min();
    let files = getrlimit(Resource::RLIMIT_NOFILE).map(|(files, _)| files.to_string());
    for limit in [
        format!("CPUs: {}{}", rank.cpu_set, quota.unwrap_or_default()),
        format!(
            "Available memory: {}",
            available.map_or("unknown".into(), rounded_size)
        ),
        format!("Locked memory: {}", size(outlook.lockable_bytes)),
        format!("/dev/shm: {}", size(rank.shm_bytes)),
        format!("Open files: {}", files.unwrap_or("unknown".into())),
    ] {
        report.note("Limits", limit);
    }
    report.warnings.extend_from_slice(&outlook.warnings);
}

fn in_words(device: &Device) -> String {
    let facts = [
        Some(device.kind.words().to_owned()),
        device.rate_mbit_s.map(bit_rate),
        device.mtu.map(|mtu| format!("MTU {mtu}")),
        device.numa_node.map(|node| format!("NUMA node {node}")),
    ];
    let facts = Vec::from_iter(facts.into_iter().flatten());
    format!("{}: {}", device.name, facts.join(", "))
}
