//! The two hosts of a run, where its command or the name of its file gives them.

use std::net::Ipv4Addr;

use osu_model::host_list;

/// In the order of their ranks.
pub type Hosts = [String; 2];

/// The launchers' flags that take a list of hosts.
const HOST_FLAGS: [&str; 7] = [
    "-H",
    "-host",
    "--host",
    "-hosts",
    "--hosts",
    "-w",
    "--nodelist",
];
/// Words that may stand between two hosts.
const JOINERS: [&str; 3] = ["to", "vs", "and"];
const LONGEST_NAME: usize = 255;

/// `None` unless there are exactly two. A domain is dropped, since few sources give it.
pub fn two<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Hosts> {
    let mut distinct = Vec::new();
    for name in names {
        let short = match name.parse::<Ipv4Addr>() {
            Ok(_) => name,
            Err(_) => name.split('.').next()?,
        };
        if !distinct.contains(&short) {
            distinct.push(short);
        }
        if distinct.len() > 2 || short.is_empty() {
            return None;
        }
    }
    let hosts: [&str; 2] = distinct.try_into().ok()?;
    Some(hosts.map(str::to_owned))
}

/// The hosts that a launcher was given, as in `mpirun -H n1:1,n2:1` or `srun -w n[1-2]`.
pub fn in_command(command: &str) -> Option<Vec<String>> {
    let mut words = command.split([' ', '=']).filter(|word| !word.is_empty());
    words.find(|word| HOST_FLAGS.contains(word))?;
    let list = words.next()?.trim_matches(['\'', '"']);
    let without_slots = list.split(',').filter_map(|entry| entry.split(':').next());
    let hosts = host_list::expand(&Vec::from_iter(without_slots).join(",")).ok()?;
    // OMB's own `-w` takes a window's kind.
    (hosts.len() > 1).then_some(hosts)
}

/// Two names side by side that differ only in their digits, as in `bw_n01_n02.log`, or a host list
/// of two, as in `bw_n[01-02].log`. Any looser rule would take `bw_ucx_np2.log` for a pair.
pub fn in_file_name(name: &str) -> Option<Hosts> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    if let Some((before, rest)) = name.split_once('[') {
        let stem = before.rsplit(['_', '.', ' ']).next()?;
        let numbers = rest.split_once(']')?.0;
        let hosts = host_list::expand(&format!("{stem}[{numbers}]")).ok()?;
        return two(hosts.iter().map(String::as_str)).filter(|hosts| is_host(&hosts[0]));
    }
    let words = words_of(name);
    let span =
        |first: usize, len: usize| Some(&name[words[first].0..words.get(first + len - 1)?.1]);
    (1..=words.len() / 2).rev().find_map(|len| {
        let mut found = (0..words.len() - len).filter_map(|first| {
            let is_joined = JOINERS.contains(&span(first + len, 1)?);
            let second = first + len + usize::from(is_joined);
            words.get(second)?;
            let (one, other) = (span(first, len)?, span(second, len)?);
            (is_host(one) && outline(one).eq(outline(other))).then(|| two([one, other]))?
        });
        // Three hosts in a row are no pair.
        Some(found.next()?).map(|hosts| found.next().is_none().then_some(hosts))
    })?
}

fn is_host(name: &str) -> bool {
    name.parse::<Ipv4Addr>().is_ok()
        || name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.contains(|c: char| c.is_ascii_digit())
            && !name.contains('_')
}

/// Where each run of letters and digits begins and ends.
fn words_of(name: &str) -> Vec<(usize, usize)> {
    let runs =
        (name.as_bytes()).chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric());
    let mut end = 0;
    let place = |run: &[u8]| {
        end += run.len();
        (run[0].is_ascii_alphanumeric()).then_some((end - run.len(), end))
    };
    runs.filter_map(place).collect()
}

/// The name with a zero for each number.
fn outline(name: &str) -> impl Iterator<Item = u8> {
    let parts = (name.as_bytes()).chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    parts.map(|part| {
        if part[0].is_ascii_digit() {
            b'0'
        } else {
            part[0]
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_give_two_hosts() {
        for (name, expected) in [
            ("node01-node02.txt", "node01 node02"),
            ("osu_bw_n9_n10.out.gz", "n9 n10"),
            (
                "nccl_N2_G1_cnode2-001_cnode2-004.log",
                "cnode2-001 cnode2-004",
            ),
            ("gpu-7-gpu-12", "gpu-7 gpu-12"),
            ("lat.r1n2_to_r2n1.20260101.log", "r1n2 r2n1"),
            ("n1.hpc.example,n2.hpc.example.log", "n1 n2"),
            ("ip-10-0-1-2_ip-10-0-1-31.log", "ip-10-0-1-2 ip-10-0-1-31"),
            ("10.0.0.1_10.0.0.12.log", "10.0.0.1 10.0.0.12"),
            ("pingpong_gpu-[01,07].out", "gpu-01 gpu-07"),
            ("größe_n1_n2.log", "n1 n2"),
        ] {
            let found = in_file_name(name).map(|hosts| hosts.join(" "));
            assert_eq!(found.as_deref(), Some(expected), "{name}");
        }
    }

    #[test]
    fn other_file_names_give_none() {
        for name in [
            "",
            "run_1_2.log",
            "osu_allreduce-2-iter-13.out",
            "bw_ucx_np2.log",
            "nccl_N10_G1.log",
            "2026-01-02_2026-01-03.log",
            "n1_n2_n3.log",
            "n1_n1.log",
            "n[1-3].log",
            "log[1,2",
            "slurm-1234_5.out",
            "bw_n1_to",
        ] {
            assert_eq!(in_file_name(name), None, "{name}");
        }
    }

    #[test]
    fn commands_give_their_hosts() {
        for (command, expected) in [
            ("mpirun -n 2 -H alpha:1,beta:1 osu_bw", Some("alpha beta")),
            ("srun --nodelist='n[1-3]' osu_bw", Some("n1 n2 n3")),
            ("mpirun -H $one,$other osu_bw", None),
            ("mpirun -n 2 osu_put_bw -w create", None),
        ] {
            let found = in_command(command).map(|hosts| hosts.join(" "));
            assert_eq!(found.as_deref(), expected, "{command}");
        }
    }
}
