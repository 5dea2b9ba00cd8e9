//! What NCCL says under `NCCL_DEBUG=INFO` about the way that the data takes.

use std::collections::{BTreeMap, BTreeSet};

use osu_model::record::Warning;
use osu_model::{cause, host_list};

use crate::data::observed;
use crate::words;

/// A line such as `node01:25:66 [0] NCCL INFO Connected all trees`.
pub struct Message<'a> {
    /// What stands before the process id: the host, and whatever was on the line before.
    pub lead: &'a str,
    pub text: &'a str,
}

impl<'a> Message<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (before, text) = ["NCCL INFO ", "NCCL WARN "]
            .into_iter()
            .find_map(|level| line.contains(level).then(|| line.split_once(level))?)?;
        let ids = before.rsplit_once(" [").map_or("", |(ids, _)| ids);
        Some(Self {
            lead: ids.rsplitn(3, ':').nth(2).unwrap_or_default(),
            text,
        })
    }

    pub fn host(&self) -> &'a str {
        self.lead
            .split_ascii_whitespace()
            .next_back()
            .unwrap_or_default()
    }

    pub fn fact(&self) -> Option<Fact<'a>> {
        let text = self.text;
        Some(if let Some(name) = text.strip_prefix("Using network ") {
            Fact::Network(name.trim())
        } else if let Some(rest) = text.strip_prefix("NET/") {
            match rest.split_once(' ')? {
                ("IB", ": No device found.") => Fact::NoPort,
                ("IB", rest) => Fact::Ports(rest.strip_prefix(": Using")?),
                ("Socket", rest) => Fact::Interfaces(rest.strip_prefix(": Using")?),
                ("OFI", rest) if rest.starts_with("Selected ") => {
                    Fact::Provider(rest.split_once(" is ")?.1.split([' ', ',']).next()?)
                }
                _ => return None,
            }
        } else if text.starts_with("NCCL_IB_DISABLE set by environment to 1") {
            Fact::PortsOff
        } else {
            Fact::Channel(text.split_once(" via ")?.1.trim()).of_known_kind()?
        })
    }
}

pub enum Fact<'a> {
    Network(&'a str),
    /// That of libfabric.
    Provider(&'a str),
    Ports(&'a str),
    NoPort,
    PortsOff,
    /// Those that sockets may use. NCCL lists them even where they only serve to start up.
    Interfaces(&'a str),
    /// Such as `NET/IB/0/GDRDMA` or `P2P/IPC/read`.
    Channel(&'a str),
}

impl Fact<'_> {
    fn of_known_kind(self) -> Option<Self> {
        const KINDS: [&str; 5] = ["NET/", "COLLNET/", "P2P/", "SHM/", "direct shared memory"];
        let is_known = |way: &str| KINDS.iter().any(|kind| way.starts_with(kind));
        matches!(self, Self::Channel(way) if is_known(way)).then_some(self)
    }
}

const SOCKET_CHANNEL: &str = "NET/Socket";
/// NVLink between hosts.
const MULTI_NODE_NVLINK: &str = "P2P/MNNVL";

#[derive(Default)]
pub struct Transport {
    networks: BTreeSet<String>,
    providers: BTreeSet<String>,
    channels: BTreeSet<String>,
    ports: BTreeSet<String>,
    interfaces: BTreeSet<String>,
    hosts: BTreeSet<String>,
    hosts_without_port: BTreeSet<String>,
    are_ports_off: bool,
}

fn insert(set: &mut BTreeSet<String>, item: &str) {
    if !item.is_empty() && !set.contains(item) {
        set.insert(item.to_owned());
    }
}

/// The items of `[0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0:…`.
fn numbered(list: &str) -> impl Iterator<Item = &str> {
    let items = list.split(';').next().unwrap_or_default().split(' ');
    items.filter_map(|item| Some(item.split_once(']')?.1))
}

impl Transport {
    pub fn add(&mut self, host: &str, fact: &Fact<'_>) {
        insert(&mut self.hosts, host);
        match *fact {
            Fact::Network(name) => insert(&mut self.networks, name),
            Fact::Provider(name) => insert(&mut self.providers, name),
            Fact::Ports(list) => numbered(list).for_each(|port| insert(&mut self.ports, port)),
            Fact::NoPort => insert(&mut self.hosts_without_port, host),
            Fact::PortsOff => self.are_ports_off = true,
            // Without the address that follows each name.
            Fact::Interfaces(list) => (numbered(list).filter_map(|item| item.split(':').next()))
                .for_each(|name| insert(&mut self.interfaces, name)),
            Fact::Channel(way) => {
                let mut parts = way.split('/');
                let kind = match (parts.next().unwrap_or_default(), parts.next()) {
                    (kind @ ("NET" | "COLLNET"), Some(network)) => {
                        let direct = if way.contains("/GDRDMA") {
                            "/GDRDMA"
                        } else {
                            ""
                        };
                        &format!("{kind}/{network}{direct}")
                    }
                    _ if way.starts_with(MULTI_NODE_NVLINK) => MULTI_NODE_NVLINK,
                    ("P2P", _) => "P2P",
                    _ => "SHM",
                };
                insert(&mut self.channels, kind);
            }
        }
    }

    fn net_channels(&self) -> impl Iterator<Item = &str> {
        (self.channels.iter()).filter_map(|kind| kind.strip_prefix("NET/")?.split('/').next())
    }

    /// `spans_hosts` is `None` where the log lacks its list of ranks.
    fn uses_network(&self, spans_hosts: Option<bool>) -> bool {
        let has_channel = self.net_channels().next().is_some();
        spans_hosts.unwrap_or(has_channel || self.hosts.len() > 1)
            && (has_channel || !self.channels.contains(MULTI_NODE_NVLINK))
    }

    pub fn observed(&self, spans_hosts: Option<bool>) -> BTreeMap<String, String> {
        let list = |set: &BTreeSet<String>| Vec::from_iter(set.iter().cloned()).join(", ");
        let mut facts = vec![(observed::CHANNELS, list(&self.channels))];
        if self.uses_network(spans_hosts) {
            let mut networks = BTreeSet::from_iter(self.net_channels().map(str::to_owned));
            if networks.is_empty() {
                networks.clone_from(&self.networks);
            }
            let mut network = list(&networks);
            if network.contains("Libfabric") && !self.providers.is_empty() {
                network += &format!(" ({})", list(&self.providers));
            }
            facts.extend([
                (observed::NETWORK, network),
                (observed::PORTS, list(&self.ports)),
            ]);
        }
        let stated = facts.into_iter().filter(|(_, value)| !value.is_empty());
        stated
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    /// The line by which TCP carried the data.
    fn sign_of_sockets(&self) -> Option<String> {
        let is_chosen = |name: &str| self.networks.iter().any(|network| network.contains(name));
        let is_tcp = |name: &&String| name.starts_with("tcp") || *name == "sockets";
        // Some old versions do not name their choice.
        let has_no_other = self.networks.is_empty()
            && self.ports.is_empty()
            && self.providers.is_empty()
            && !self.interfaces.is_empty()
            && (self.are_ports_off || !self.hosts_without_port.is_empty());
        if self.channels.contains(SOCKET_CHANNEL) {
            Some(format!("its channels go via {SOCKET_CHANNEL}"))
        } else if (is_chosen("Socket") || has_no_other) && self.net_channels().next().is_none() {
            Some(format!("it chose {SOCKET_CHANNEL} as its network"))
        } else {
            let provider = self
                .providers
                .iter()
                .find(is_tcp)
                .filter(|_| is_chosen("Libfabric"));
            provider.map(|name| format!("it chose libfabric's provider {name}"))
        }
    }

    /// The warning that `library` sent the data between `hosts` over TCP.
    pub fn finding(
        &self,
        library: &str,
        hosts: &[String],
        spans_hosts: Option<bool>,
    ) -> Option<Warning> {
        let mut evidence = self
            .sign_of_sockets()
            .filter(|_| self.uses_network(spans_hosts))?;
        let fold = |hosts: &mut dyn Iterator<Item = &String>| {
            words::shorten(&host_list::fold(hosts.map(String::as_str)), 120)
        };
        let hosts = match hosts {
            [] if self.hosts.len() < 2 => "hosts".to_owned(),
            [] => fold(&mut self.hosts.iter()),
            _ => fold(&mut hosts.iter()),
        };
        if !self.interfaces.is_empty() {
            evidence += &format!(
                ", on {}",
                words::some_of(self.interfaces.iter().cloned(), 3)
            );
        }
        let remedy = if self.are_ports_off {
            evidence += ", and NCCL_IB_DISABLE is set";
            "unset it"
        } else if !self.hosts_without_port.is_empty() {
            let lacking = fold(&mut self.hosts_without_port.iter());
            evidence += &format!(", and it found no RDMA device on {lacking}");
            "give the job /dev/infiniband and libibverbs, or the network plugin of its cloud"
        } else {
            "see that NCCL_NET and NCCL_IB_HCA allow the RDMA ports, or install the cloud's network plugin"
        };
        let message = format!(
            "{library} carried the data between {hosts} over TCP, not RDMA: {evidence}; {remedy}"
        );
        Some(Warning::of(cause::NCCL_SOCKETS, message))
    }
}
