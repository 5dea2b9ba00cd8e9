//! Puts the ranks of a map in the groups that the user gave.

use std::collections::BTreeMap;

use osu_model::host_list;
use osu_model::links::Places;
use osu_model::record::HostGroup;
use osu_model::words::some_of;

use super::group_file::Membership;
use crate::failure::Failure;
use crate::options::{Links, pair_file};
use crate::ranks::Control;

#[derive(Default)]
pub struct Groups {
    pub given: Vec<HostGroup>,
    /// Of the hosts that are in none.
    pub remark: Option<String>,
    /// By rank: its Kubernetes node, if it knows.
    pub nodes: Vec<Option<String>>,
}

/// Batch systems know a host without its domain, unless it is an address.
pub fn without_domain(host: &str) -> &str {
    let first = host.split('.').next().unwrap_or(host);
    if first.parse::<u8>().is_ok() {
        host
    } else {
        first
    }
}

impl Groups {
    /// All ranks call this together. Only rank 0 reads the file, and gets the groups.
    pub fn new(
        options: &Links,
        places: &Places,
        members: &[u32],
        control: &Control,
    ) -> Result<Self, Failure> {
        let mut groups = Self {
            nodes: control
                .gather(&osu_host::kubernetes_node())
                .unwrap_or_default(),
            ..Self::default()
        };
        if options.group_file.is_some() || !options.groups.is_empty() {
            control
                .decide(|| groups.fill(&read(options)?, places, members))
                .map_err(Failure::Usage)?;
        }
        Ok(groups)
    }

    fn fill(
        &mut self,
        Membership(groups): &Membership,
        places: &Places,
        members: &[u32],
    ) -> Result<(), String> {
        let (mut ranks, mut outside) = (BTreeMap::<_, Vec<u32>>::new(), Vec::new());
        for &rank in members {
            let host = places.host_name(rank);
            let mut names = self.nodes[rank as usize]
                .as_deref()
                .into_iter()
                .chain([host, without_domain(host)]);
            match names.find_map(|name| groups.get(name)) {
                Some(group) => ranks
                    .entry((host_list::order(group), group))
                    .or_default()
                    .push(rank),
                None => outside.push(host),
            }
        }
        let outside = host_list::fold(outside);
        if ranks.is_empty() {
            let mut known = Vec::from_iter(groups.keys().cloned());
            known.sort_unstable();
            return Err(format!(
                "the groups hold none of the job's hosts: they have {}, and the job runs on {outside}",
                some_of(known, 3)
            ));
        }
        self.remark = (!outside.is_empty()).then(|| {
            format!("these hosts are in no group, so their uplinks are not tried: {outside}")
        });
        let group = |((_, name), ranks): ((_, &String), _)| HostGroup::new(name.clone(), ranks);
        self.given = ranks.into_iter().map(group).collect();
        Ok(())
    }
}

fn read(options: &Links) -> Result<Membership, String> {
    if let Some(path) = &options.group_file {
        return Membership::parse(&pair_file::text(path)?)
            .map_err(|fault| format!("{}{fault}", path.display()));
    }
    let mut groups = Membership::default();
    for group in &options.groups {
        groups
            .add_named(group)
            .map_err(|fault| format!("--group '{}': {fault}", group.escape_debug()))?;
    }
    Ok(groups)
}
