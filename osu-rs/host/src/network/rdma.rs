//! The host's active RDMA ports: InfiniBand, RoCE, EFA and Slingshot.

use std::path::{Path, PathBuf};

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::unistd::{AccessFlags, access};
use osu_model::record::DeviceKind;

use super::interfaces;
use super::port::{self, Counters, Port, Role};
use crate::files;

const VERBS_COUNTERS: Counters = &[
    ("counters/port_xmit_data", Role::Words(0)),
    ("counters/port_rcv_data", Role::Words(1)),
    ("counters/port_xmit_packets", Role::Packets(0)),
    ("counters/port_rcv_packets", Role::Packets(1)),
    ("counters/port_xmit_discards", Role::Drops),
    ("counters/port_xmit_wait", Role::Other),
    ("counters/symbol_error", Role::Errors),
    ("counters/link_downed", Role::Errors),
    ("counters/link_error_recovery", Role::Errors),
    ("counters/port_rcv_errors", Role::Errors),
    ("counters/local_link_integrity_errors", Role::Errors),
    ("counters/excessive_buffer_overrun_errors", Role::Errors),
    // mlx5.
    ("hw_counters/packet_seq_err", Role::Retries),
    ("hw_counters/local_ack_timeout_err", Role::Retries),
    ("hw_counters/roce_adp_retrans", Role::Retries),
    ("hw_counters/out_of_buffer", Role::Drops),
    ("hw_counters/out_of_sequence", Role::Other),
    // EFA.
    ("hw_counters/tx_bytes", Role::Bytes(0)),
    ("hw_counters/rx_bytes", Role::Bytes(1)),
    ("hw_counters/tx_pkts", Role::Packets(0)),
    ("hw_counters/rx_pkts", Role::Packets(1)),
    ("hw_counters/retrans_pkts", Role::Retries),
    ("hw_counters/retrans_timeout_events", Role::Other),
    ("hw_counters/rx_drops", Role::Drops),
    // Soft-RoCE, which counts no bytes.
    ("hw_counters/sent_pkts", Role::Packets(0)),
    ("hw_counters/rcvd_pkts", Role::Packets(1)),
    // Only this one counts the retries after a timeout, which is how a lost small message shows.
    ("hw_counters/completer_retry_err", Role::Retries),
    ("hw_counters/rcvd_seq_err", Role::Other),
    ("hw_counters/out_of_seq_request", Role::Other),
    ("hw_counters/link_downed", Role::Errors),
];

const SLINGSHOT_COUNTERS: Counters = &[
    ("hni_sts_tx_ok_octets", Role::Bytes(0)),
    ("hni_sts_rx_ok_octets", Role::Bytes(1)),
    ("pct_spt_timeouts", Role::Retries),
    ("pct_sct_timeouts", Role::Retries),
    ("pct_retry_srb_requests", Role::Other),
    ("hni_llr_tx_replay_event", Role::Other),
    ("hni_pcs_uncorrected_cw", Role::Errors),
];

/// Each verbs port's adapter and number, and its state, such as `ACTIVE` or `DOWN`.
fn verbs_states(root: &Path) -> Vec<[String; 3]> {
    let (class, mut states) = (root.join("sys/class/infiniband"), Vec::new());
    for adapter in port::entries(&class) {
        let ports = class.join(&adapter).join("ports");
        states.extend(port::entries(&ports).into_iter().filter_map(|number| {
            let state = files::text(ports.join(&number).join("state"))?;
            Some([adapter.clone(), number, state.split_once(": ")?.1.into()])
        }));
    }
    states
}

/// Such as `mlx5_0:1 (DOWN)`.
pub fn inactive_ports(root: &Path) -> Vec<String> {
    let states = verbs_states(root).into_iter();
    let inactive = states.filter(|[.., state]| state != "ACTIVE");
    Vec::from_iter(inactive.map(|[adapter, number, state]| format!("{adapter}:{number} ({state})")))
}

pub fn ports(root: &Path) -> Vec<Port> {
    let states = verbs_states(root);
    let active = states.iter().filter(|[.., state]| state == "ACTIVE");
    let mut ports =
        Vec::from_iter(active.filter_map(|[adapter, number, _]| verbs_port(root, adapter, number)));
    let slingshot = port::entries(&root.join("sys/class/cxi")).into_iter();
    ports.extend(slingshot.filter_map(|name| slingshot_port(root, name)));
    ports
}

fn verbs_port(root: &Path, adapter: &str, number: &str) -> Option<Port> {
    let home = root.join("sys/class/infiniband").join(adapter);
    let (folder, hardware) = (home.join("ports").join(number), home.join("device"));
    let kind = match files::text(folder.join("link_layer"))?.as_str() {
        "InfiniBand" => DeviceKind::Infiniband,
        "Ethernet" => DeviceKind::Roce,
        _ => DeviceKind::Efa,
    };
    let interface = files::text(folder.join("gid_attrs/ndevs/0"));
    let interface = interface.filter(|_| kind == DeviceKind::Roce);
    let wire = (interface.as_ref()).map(|name| root.join("sys/class/net").join(name));
    let rate = match hardware.exists() {
        // A RoCE port only approximates its Ethernet's rate in InfiniBand's steps.
        true => (wire.as_deref().and_then(|wire| interfaces::rate(wire).ok()))
            .or_else(|| data_rate(&folder.join("rate"), kind))
            .ok_or("it states no rate"),
        false => Err("it is made in software, and its stated rate means nothing"),
    };
    let mut port = Port::new(format!("{adapter}:{number}"), kind, &hardware, rate);
    port.device.mtu = wire.as_deref().and_then(interfaces::mtu);
    Some(Port {
        device_files: verbs_files(root, adapter),
        interface,
        folder,
        counters: VERBS_COUNTERS,
        ..port
    })
}

/// In Mbit/s. The file reads `40 Gb/sec (4X QDR)`, which up to FDR includes the line code.
fn data_rate(file: &Path, kind: DeviceKind) -> Option<f64> {
    let (text, gbit_s) = (files::text(file)?, port::leading_number(file)?);
    let is = |names: &[&str]| names.iter().any(|name| text.ends_with(name));
    let coding = match kind {
        DeviceKind::Infiniband if is(&["X)", "SDR)", "DDR)", "QDR)"]) => 0.8,
        DeviceKind::Infiniband if is(&["FDR)"]) => 56.25 / 56.0 * 64.0 / 66.0,
        _ => 1.0,
    };
    Some((gbit_s * 1e3 * coding).round())
}

/// Omni-Path's own libraries open a file of the adapter's name.
fn verbs_files(root: &Path, adapter: &str) -> Vec<PathBuf> {
    let class = root.join("sys/class/infiniband_verbs");
    let mut names = port::entries(&class);
    names.retain(|name| files::text(class.join(name).join("ibdev")).as_deref() == Some(adapter));
    let files = names
        .iter()
        .map(|name| root.join("dev/infiniband").join(name));
    files.chain([root.join("dev").join(adapter)]).collect()
}

/// The adapter's Ethernet interface tells the state and the rate of the link that they share.
fn slingshot_port(root: &Path, name: String) -> Option<Port> {
    let hardware = root.join("sys/class/cxi").join(&name).join("device");
    let interface = port::entries(&hardware.join("net")).into_iter().next();
    let wire = (interface.as_ref()).map(|name| hardware.join("net").join(name));
    let state = wire
        .as_ref()
        .and_then(|wire| files::text(wire.join("operstate")));
    if state.is_some_and(|state| state == "down") {
        return None;
    }
    let rate = wire
        .as_deref()
        .map_or(Err("it states no rate"), interfaces::rate);
    Some(Port {
        device_files: vec![root.join("dev").join(&name)],
        interface,
        folder: hardware.join("telemetry"),
        counters: SLINGSHOT_COUNTERS,
        ..Port::new(name, DeviceKind::Slingshot, &hardware, rate)
    })
}

/// Whether this process may open any of the ports.
pub fn can_open(root: &Path, ports: &[Port]) -> bool {
    // Without `infiniband_verbs` in sysfs, it is not known which file is whose.
    let folder = root.join("dev/infiniband");
    let verbs = port::entries(&folder).into_iter();
    let verbs = verbs.filter_map(|name| name.starts_with("uverbs").then(|| folder.join(name)));
    let own = ports.iter().flat_map(|port| port.device_files.clone());
    (own.chain(verbs)).any(|file| access(&file, AccessFlags::R_OK | AccessFlags::W_OK).is_ok())
}

/// The memory that this process may register with a port; `None` if there is no limit.
pub fn lockable_bytes() -> Option<u64> {
    const CAP_IPC_LOCK: u64 = 1 << 14;
    let status = files::text("/proc/self/status").unwrap_or_default();
    let powers = files::value(&status, "CapEff").and_then(|hex| u64::from_str_radix(hex, 16).ok());
    // The power counts only outside a user namespace, where the map spans every user.
    let users = files::text("/proc/self/uid_map");
    let is_exempt = powers.is_some_and(|powers| powers & CAP_IPC_LOCK != 0)
        && users.is_none_or(|map| map.ends_with(" 4294967295"));
    let (limit, _) = getrlimit(Resource::RLIMIT_MEMLOCK).ok()?;
    (limit != RLIM_INFINITY && !is_exempt).then_some(limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(ports: &[(&str, &[(&str, &str)])]) -> tempfile::TempDir {
        let files = ports.iter().flat_map(|(folder, files)| {
            let path = move |file| format!("sys/class/{folder}/{file}");
            files.iter().map(move |(file, text)| (path(file), *text))
        });
        let files = Vec::from_iter(files);
        files::fake_root(&Vec::from_iter(files.iter().map(|(a, b)| (a.as_str(), *b))))
    }

    fn port(layer: &'static str, rate: &'static str) -> [(&'static str, &'static str); 4] {
        [
            ("ports/1/state", "4: ACTIVE"),
            ("ports/1/link_layer", layer),
            ("ports/1/rate", rate),
            ("device/numa_node", "0"),
        ]
    }

    #[test]
    fn each_kind_of_active_port_gives_its_data_rate() {
        let root = tree(&[
            ("infiniband/a", &port("InfiniBand", "40 Gb/sec (4X QDR)")),
            ("infiniband/b", &port("InfiniBand", "56 Gb/sec (4X FDR)")),
            ("infiniband/c", &port("InfiniBand", "200 Gb/sec (4X HDR)")),
            ("infiniband/c", &[("ports/2/state", "1: DOWN")]),
            ("infiniband/d", &port("Ethernet", "40 Gb/sec (4X QDR)")),
            ("infiniband/e", &port("Unknown", "100 Gb/sec (4X EDR)")),
            (
                "infiniband/rxe0",
                &port("Ethernet", "2.5 Gb/sec (1X SDR)")[..3],
            ),
            ("cxi/cxi0/device/net/hsn0", &[("speed", "200000")]),
            ("cxi/cxi1/device/net/hsn1", &[("operstate", "down")]),
        ]);
        let found = ports(root.path()).into_iter().map(|port| port.device);
        let found = Vec::from_iter(found.map(|port| (port.name, port.kind, port.rate_mbit_s)));
        let expected = [
            ("a:1", DeviceKind::Infiniband, Some(32e3)),
            ("b:1", DeviceKind::Infiniband, Some(54_545.0)),
            ("c:1", DeviceKind::Infiniband, Some(200e3)),
            ("d:1", DeviceKind::Roce, Some(40e3)),
            ("e:1", DeviceKind::Efa, Some(100e3)),
            ("rxe0:1", DeviceKind::Roce, None),
            ("cxi0", DeviceKind::Slingshot, Some(200e3)),
        ];
        assert_eq!(found, expected.map(|(a, b, c)| (a.to_owned(), b, c)));
    }

    #[test]
    fn counters_are_read_in_each_drivers_form() {
        let root = tree(&[
            ("infiniband/a", &port("InfiniBand", "100 Gb/sec (4X EDR)")),
            (
                "infiniband/a/ports/1/counters",
                &[("port_xmit_data", "250")],
            ),
            (
                "infiniband/a/ports/1/counters",
                &[("port_rcv_data", "N/A (no PMA)")],
            ),
            (
                "cxi/cxi0/device/telemetry",
                &[("hni_sts_tx_ok_octets", "77@1700000000.5")],
            ),
        ]);
        let bytes = |port: &Port| [0, 1].map(|way| port.read(Role::is_volume).bytes(way));
        let found = Vec::from_iter(ports(root.path()).iter().map(bytes));
        assert_eq!(found, [[Some(1000), None], [Some(77), None]]);
    }

    #[test]
    fn soft_roce_counts_each_retry_once() {
        let retries = |all, after_a_gap| {
            let counters = [("completer_retry_err", all), ("rcvd_seq_err", after_a_gap)];
            let root = tree(&[
                ("infiniband/a", &port("Ethernet", "2.5 Gb/sec (1X SDR)")),
                ("infiniband/a/ports/1/hw_counters", &counters),
            ]);
            ports(root.path())[0].read(|_| true).sum(Role::Retries)
        };
        // As a port read them after losses among small messages, and among large ones.
        assert_eq!(retries("4", "0"), Some(4));
        assert_eq!(retries("104", "89"), Some(104));
    }

    #[test]
    fn a_port_can_be_opened_only_through_a_device_file() {
        let root = tree(&[
            ("infiniband/a", &port("InfiniBand", "100 Gb/sec (4X EDR)")),
            ("infiniband_verbs/uverbs3", &[("ibdev", "a")]),
        ]);
        let (root, found) = (root.path(), ports(root.path()));
        assert!(!can_open(root, &found));
        std::fs::create_dir_all(root.join("dev/infiniband")).unwrap();
        std::fs::write(&found[0].device_files[0], "").unwrap();
        assert!(root.join("dev/infiniband/uverbs3").exists() && can_open(root, &found));
    }
}
