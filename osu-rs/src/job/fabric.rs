//! `OSU_EXPECT_FABRIC`: a job that was meant for RDMA fails if it measured anything else.
//!
//! Each library has its own switches against TCP, and passes over the others' in silence. What
//! carried the bytes is known whatever the library.

use osu_model::host_list;
use osu_model::record::{DeviceKind, Network, Run};

use crate::failure::Failure;

const VARIABLE: &str = "OSU_EXPECT_FABRIC";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fabric {
    Rdma,
    Efa,
}

impl Fabric {
    /// A job within one node needs no fabric.
    pub fn expected(run: &Run) -> Result<Option<Self>, Failure> {
        let fabric = match std::env::var_os(VARIABLE).unwrap_or_default() {
            word if word.is_empty() || word == "any" => return Ok(None),
            word if word == "rdma" => Self::Rdma,
            word if word == "efa" => Self::Efa,
            word => {
                let refusal = format!("{VARIABLE} must be rdma, efa or any, not {word:?}");
                return Err(Failure::Usage(refusal));
            }
        };
        Ok((run.nodes.len() > 1).then_some(fabric))
    }

    pub fn carried(self, hosts: &[Network]) -> Result<(), Failure> {
        let (name, fits): (_, fn(DeviceKind) -> bool) = match self {
            Self::Rdma => ("rdma", DeviceKind::is_rdma),
            Self::Efa => ("efa", |kind| kind == DeviceKind::Efa),
        };
        let fault = |host: &Network| {
            let carriers = host.carriers().filter(|device| device.kind.leaves_host());
            let (right, wrong): (Vec<_>, Vec<_>) = carriers.partition(|device| fits(device.kind));
            match wrong.first() {
                Some(device) => Some(format!("{} over {}", device.kind.words(), device.name)),
                None => right
                    .is_empty()
                    .then(|| "no such port that could be seen".into()),
            }
        };
        let Some(first) = hosts.iter().find_map(fault) else {
            return Ok(());
        };
        let alike = hosts
            .iter()
            .filter(|host| fault(host).as_ref() == Some(&first));
        Err(Failure::Run(format!(
            "{VARIABLE} is {name}, but {} used {first}, so these figures are not that fabric's; \
             `osu doctor` there lists the ports, and the value `any` accepts any network",
            host_list::fold(alike.map(|host| host.host.as_str()))
        )))
    }
}

#[cfg(test)]
mod tests {
    use osu_model::record::Device;
    use osu_model::record::DeviceKind::{Efa, Roce, SharedMemory, Tcp};

    use super::*;

    #[test]
    fn every_host_must_be_seen_to_use_the_fabric_and_nothing_else() {
        let host = |(name, kinds): (&str, &[DeviceKind])| {
            let mut host = Network::default();
            host.host = name.into();
            for kind in kinds {
                let mut device = Device::default();
                (device.name, device.kind, device.carried) = ("x".into(), *kind, true);
                host.devices.push(device);
            }
            host
        };
        let verdict = |fabric: Fabric, second: &[DeviceKind]| {
            let hosts = [("n1", &[SharedMemory, Efa][..]), ("n2", second)].map(host);
            (fabric.carried(&hosts).err()).map(|failure| failure.to_string())
        };
        assert_eq!(verdict(Fabric::Efa, &[Efa]), None);
        assert_eq!(verdict(Fabric::Rdma, &[Roce]), None);
        for (fabric, second, fault) in [
            (Fabric::Efa, &[Roce][..], "n2 used RoCE over x"),
            (Fabric::Rdma, &[Roce, Tcp], "n2 used TCP over x"),
            (Fabric::Rdma, &[SharedMemory], "n2 used no such port"),
        ] {
            assert!(verdict(fabric, second).unwrap().contains(fault));
        }
    }
}
