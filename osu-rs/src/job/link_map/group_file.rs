//! Reads which hosts share a switch: Slurm's `topology.conf`, what `kubectl get nodes -L LABEL`
//! prints, or lines of `NAME: HOSTS`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use osu_model::host_list;

/// By host: the name of its group.
#[derive(Debug, Default)]
pub struct Membership(pub HashMap<String, String>);

impl Membership {
    /// Where a host `may_repeat`, its first group counts.
    fn add(&mut self, group: &str, hosts: &str, may_repeat: bool) -> Result<(), String> {
        let (group, hosts) = (group.trim(), host_list::expand(hosts)?);
        if group.is_empty() || hosts.is_empty() || group.contains(char::is_control) {
            return Err("a group needs a name and at least one host".to_owned());
        }
        if self.0.len() + hosts.len() > host_list::MOST_HOSTS {
            return Err(format!(
                "the groups may have {} hosts at most",
                host_list::MOST_HOSTS
            ));
        }
        for host in hosts {
            match self.0.entry(host) {
                Entry::Vacant(free) => drop(free.insert(group.to_owned())),
                Entry::Occupied(taken) if may_repeat || taken.get() == group => {}
                Entry::Occupied(taken) => {
                    return Err(format!(
                        "{} is in both {} and {group}",
                        taken.key(),
                        taken.get()
                    ));
                }
            }
        }
        Ok(())
    }

    /// `NAME=HOSTS` or `NAME: HOSTS`.
    pub fn add_named(&mut self, text: &str) -> Result<(), String> {
        let parts = text.split_once([':', '=']);
        let (group, hosts) =
            parts.ok_or("a group is a name and its hosts, as in leaf1=n[01-16]")?;
        self.add(group, hosts, false)
    }

    /// Slurm lets a node hang on several switches. Those above the leaves are passed over.
    fn add_switch(&mut self, line: &str) -> Result<(), String> {
        let line = line.split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let value = |wanted: &str| {
            let mut settings = line
                .split_whitespace()
                .filter_map(|word| word.split_once('='));
            Some(
                settings
                    .find(|(key, _)| key.eq_ignore_ascii_case(wanted))?
                    .1
                    .trim_matches('"'),
            )
        };
        match (
            value("SwitchName").or(value("BlockName")),
            value("Nodes"),
            value("Switches"),
        ) {
            (Some(name), Some(nodes), None) => self.add(name, nodes, true),
            (Some(_), ..) => Ok(()),
            _ if value("BlockSizes").or(value("AggregatedBlock")).is_some() => Ok(()),
            _ => Err("a line of topology.conf needs SwitchName or BlockName".to_owned()),
        }
    }

    /// A node without the label has one cell less than the heading, and no group.
    fn add_node(&mut self, heading: &[&str], line: &str) -> Result<(), String> {
        let cells = Vec::from_iter(line.split_whitespace());
        match heading.len().checked_sub(cells.len()) {
            Some(0) if cells[cells.len() - 1] != "<none>" => {
                self.add(cells[cells.len() - 1], cells[0], false)
            }
            Some(0 | 1) => Ok(()),
            _ => Err(format!(
                "it has {} columns, and the heading has {}",
                cells.len(),
                heading.len()
            )),
        }
    }

    /// An error continues the file's name.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut lines, mut goes_on) = (Vec::<(usize, String)>::new(), false);
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let line = line.split('#').next().unwrap_or_default().trim();
            let text = line.trim_end_matches('\\');
            match lines.last_mut().filter(|_| goes_on) {
                Some((_, start)) => start.push_str(text),
                None if !text.is_empty() => lines.push((number, text.to_owned())),
                None => {}
            }
            goes_on = line.ends_with('\\');
        }
        let first = lines.first().map_or("", |(_, line)| line);
        let heading = Vec::from_iter(first.split_whitespace());
        let is_kubectl = heading.first() == Some(&"NAME");
        if is_kubectl && !matches!(heading[..], [_, _] | [_, .., "VERSION", _]) {
            return Err(" must have the column of exactly one label, as `kubectl get nodes -L LABEL` prints it".to_owned());
        }
        let key = first
            .split('=')
            .next()
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let is_slurm = ["switchname", "blockname", "blocksizes"].contains(&key.as_str());
        let mut groups = Self::default();
        for (number, line) in &lines[usize::from(is_kubectl)..] {
            let added = match (is_kubectl, is_slurm) {
                (true, _) => groups.add_node(&heading, line),
                (_, true) => groups.add_switch(line),
                _ => groups.add_named(line),
            };
            added.map_err(|fault| format!(", line {number}: {fault}"))?;
        }
        match groups.0.is_empty() {
            true => Err(" puts no host in a group".to_owned()),
            false => Ok(groups),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_formats_give_the_same_groups() {
        for text in [
            "# racks\r\na: n1, n2\r\n\r\nb=n3\r\n",
            "SwitchName=a Nodes=n[1-2] LinkSpeed=100 # leaf\nswitchname=b \\\n  nodes=n[2-3]\nSwitchName=top Switches=a,b",
            "SwitchName=top Level=1 Nodes=n[1-3] Switches=a,b\nSwitchName=a Level=0 Nodes=n[1-2]\nSwitchName=b Nodes=n3",
            "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n3\nBlockSizes=2",
            "NAME STATUS ROLES AGE VERSION RACK\nn1 Ready <none> 1d v1.31 a\nn2 Ready <none> 1d v1.31 a\n\
             n3 Ready <none> 1d v1.31 b\ncp Ready control-plane 1d v1.31\n",
        ] {
            let expected = [("n1", "a"), ("n2", "a"), ("n3", "b")]
                .map(|(host, group)| (host.into(), group.into()));
            assert_eq!(
                Membership::parse(text).unwrap().0,
                expected.into(),
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_unclear_is_refused_with_its_line() {
        for (text, phrase) in [
            ("", " puts no host"),
            ("a: n1\nb: n[1-2]", ", line 2: n1 is in both a and b"),
            ("a: n1\nn2 n3", ", line 2: a group is a name and its hosts"),
            ("a:", ", line 1: a group needs"),
            (
                "SwitchName=a Nodes=n1\nInclude more.conf",
                ", line 2: a line of topology.conf",
            ),
            (
                "NAME STATUS ROLES AGE VERSION\nn1 Ready x 1d v1",
                " must have the column",
            ),
            (
                "NAME STATUS ROLES AGE VERSION A B\nn1 Ready x 1d v1 a",
                " must have the column",
            ),
        ] {
            assert!(
                Membership::parse(text).unwrap_err().starts_with(phrase),
                "{text}"
            );
        }
    }
}
