//! The host's network interfaces, which carry TCP.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;

use nix::ifaddrs::getifaddrs;
use nix::net::if_::{InterfaceFlags, if_nametoindex};
use osu_model::record::DeviceKind;

use super::port::{self, Address, Counters, Port, Role};
use super::sockets::socket_address;
use crate::files;

const COUNTERS: Counters = &[
    ("statistics/tx_bytes", Role::Bytes(0)),
    ("statistics/rx_bytes", Role::Bytes(1)),
    ("statistics/tx_dropped", Role::Drops),
    ("statistics/rx_dropped", Role::Drops),
    ("statistics/rx_missed_errors", Role::Drops),
    ("statistics/tx_errors", Role::Errors),
    ("statistics/rx_errors", Role::Errors),
    ("carrier_changes", Role::Errors),
];

/// What veth, tun and bridges say, whatever lies beneath them.
const VIRTUAL_MBIT_S: f64 = 10_000.0;
/// The drivers of adapters that a hypervisor makes up, speed and all.
const EMULATED: [&str; 2] = ["vmxnet3", "e1000"];

/// The addresses of each interface that is up.
pub fn addresses() -> nix::Result<BTreeMap<String, Vec<Address>>> {
    let mut all = BTreeMap::<String, Vec<Address>>::new();
    for entry in getifaddrs()?.filter(|entry| entry.flags.contains(InterfaceFlags::IFF_RUNNING)) {
        let ip = |address: Option<_>| Some(socket_address(&address?)?.ip());
        let prefix = match (ip(entry.address), ip(entry.netmask)) {
            // Each of a Kubernetes node's many veths has such an address, and no other.
            (Some(IpAddr::V6(own)), _) if own.is_unicast_link_local() => continue,
            (_, Some(IpAddr::V4(mask))) => mask.to_bits().count_ones(),
            (_, Some(IpAddr::V6(mask))) => mask.to_bits().count_ones(),
            _ => continue,
        };
        // An alias is called `eth0:1`.
        let name = entry.interface_name.split(':').next().unwrap_or_default();
        let own = ip(entry.address).map(|own| Address(own, prefix));
        all.entry(name.to_owned()).or_default().extend(own);
    }
    Ok(all)
}

/// A container may see the sysfs of another network namespace, with other devices of the same names.
pub fn is_in_sysfs(root: &Path, name: &str) -> bool {
    let index = files::number(root.join("sys/class/net").join(name).join("ifindex"));
    index.is_some() && index == if_nametoindex(name).ok().map(u64::from)
}

pub fn describe(root: &Path, name: &str, addresses: Vec<Address>) -> Port {
    let folder = root.join("sys/class/net").join(name);
    let adapter = hardware(&folder).unwrap_or_else(|| folder.join("device"));
    let mut port = Port::new(name.to_owned(), DeviceKind::Tcp, &adapter, rate(&folder));
    port.device.mtu = mtu(&folder);
    Port {
        addresses,
        folder,
        counters: COUNTERS,
        ..port
    }
}

/// An interface of which only the name and the addresses are known.
pub fn unseen(name: &str, addresses: Vec<Address>) -> Port {
    let mut port = Port::default();
    (port.device.name, port.device.kind) = (name.to_owned(), DeviceKind::Tcp);
    port.device.rate_doubt = Some("sysfs does not show it".to_owned());
    Port { addresses, ..port }
}

pub fn mtu(folder: &Path) -> Option<u32> {
    files::number(folder.join("mtu")).map(|mtu| mtu as u32)
}

/// The `device` folder of the interface, or of the first one beneath a bond or a VLAN.
fn hardware(folder: &Path) -> Option<std::path::PathBuf> {
    let own = Some(folder.join("device")).filter(|device| device.exists());
    own.or_else(|| {
        let mut lower = port::entries(folder).into_iter();
        lower.find_map(|name| {
            name.starts_with("lower_")
                .then(|| hardware(&folder.join(name)))?
        })
    })
}

/// In Mbit/s, or why it is not known.
pub fn rate(folder: &Path) -> Result<f64, &'static str> {
    // An unknown speed reads -1, or in old drivers 65535 or 4294967295.
    let speed = port::leading_number(&folder.join("speed"));
    let speed = speed.filter(|speed| ![65_535.0, 4_294_967_295.0].contains(speed));
    let speed = speed.ok_or("it states no speed")?;
    let is_made_up = match hardware(folder) {
        Some(adapter) => std::fs::read_link(adapter.join("driver"))
            .is_ok_and(|driver| EMULATED.iter().any(|name| driver.ends_with(name))),
        None => speed == VIRTUAL_MBIT_S || folder.join("tun_flags").exists(),
    };
    match is_made_up || folder.join("bridge").exists() {
        true => Err("it is a virtual device, whose stated speed means nothing"),
        false => Ok(speed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_speed_that_means_something_is_a_rate() {
        let root = files::fake_root(&[
            ("veth/speed", "10000"),
            ("shaped/speed", "200"),
            ("virtio/speed", "-1"),
            ("tun/speed", "10"),
            ("tun/tun_flags", "0x1001"),
            ("ten/speed", "10000"),
            ("ten/device/vendor", "0x8086"),
            ("vlan/speed", "10000"),
            ("vlan/lower_ten/device/vendor", "0x8086"),
            ("vmware/speed", "10000"),
            ("vmware/device/vendor", "0x15ad"),
        ]);
        let driver = root.path().join("vmware/device/driver");
        std::os::unix::fs::symlink("../../bus/pci/drivers/vmxnet3", driver).unwrap();
        let names = [
            "veth", "shaped", "virtio", "tun", "ten", "vlan", "vmware", "gone",
        ];
        let rates = names.map(|name| rate(&root.path().join(name)).ok());
        let ten = Some(1e4);
        assert_eq!(rates, [None, Some(200.0), None, None, ten, ten, None, None]);
    }

    #[test]
    fn an_adapter_tells_its_numa_node_and_pcie_link() {
        let root = files::fake_root(&[
            ("sys/class/net/eth0/mtu", "9000"),
            ("sys/class/net/eth0/device/numa_node", "1"),
            ("sys/class/net/eth0/device/current_link_width", "8"),
            (
                "sys/class/net/eth0/device/current_link_speed",
                "8.0 GT/s PCIe",
            ),
            ("sys/class/net/eth0/device/max_link_width", "16"),
            ("sys/class/net/vf/device/numa_node", "-1"),
            ("sys/class/net/vf/device/current_link_width", "0"),
            ("sys/class/net/vf/device/current_link_speed", "Unknown"),
        ]);
        let [real, vf] = ["eth0", "vf"].map(|name| describe(root.path(), name, vec![]).device);
        let pcie = real.pcie.unwrap();
        assert_eq!((real.mtu, real.numa_node), (Some(9000), Some(1)));
        assert_eq!(
            (&*pcie.to_string(), pcie.max_lanes),
            ("x8 at 8 GT/s", Some(16))
        );
        assert_eq!(pcie.mbit_s().round(), 63_015.0);
        assert_eq!((vf.numa_node, vf.pcie), (None, None));
    }

    #[test]
    fn the_loopback_has_its_address_and_its_place_in_sysfs() {
        let own = Address([127, 0, 0, 1].into(), 8);
        assert!(addresses().unwrap()["lo"].contains(&own));
        let other = files::fake_root(&[("sys/class/net/lo/ifindex", "7")]);
        assert!(!is_in_sysfs(other.path(), "lo"));
    }
}
