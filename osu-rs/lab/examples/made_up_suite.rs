//! Blows a real record up to a job too large to run here: `made_up_suite RANKS <RECORD >FILE.gz`.
//!
//! Each rank gets a node of its own and invented times, with a heavy tail. The outliers are then
//! chosen, and the lines compressed, as by `osu --rank-detail outliers --output FILE.gz`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use osu_model::record::{Device, DeviceKind, Line, Network, Node, Peer, Rank, RankRow};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn name(rank: u32) -> String {
    format!("node{rank:05}")
}

fn host(model: &Network, rank: u32, ranks: u32, random: &mut ChaCha8Rng) -> Network {
    let mut bytes = || random.random_range(1..1 << 40);
    let mut device = Device::default();
    (device.name, device.kind, device.carried) = ("eth0".into(), DeviceKind::Tcp, true);
    (device.sent_bytes, device.received_bytes) = (Some(bytes()), Some(bytes()));
    device.peers = Vec::from_iter((1..=16).map(|step| {
        let mut peer = Peer::default();
        peer.host = Some(name((rank + step * step) % ranks));
        (peer.sent_bytes, peer.received_bytes, peer.sent_packets) = (bytes(), bytes(), bytes());
        peer
    }));
    let mut host = model.clone();
    (host.host, host.node, host.ranks, host.devices) = (name(rank), rank, vec![rank], vec![device]);
    host
}

fn main() -> Result<()> {
    let ranks = std::env::args()
        .nth(1)
        .context("give the number of ranks")?;
    let (ranks, mut random) = (ranks.parse()?, ChaCha8Rng::seed_from_u64(1));
    let write = |line: &Line| {
        let mut member = GzEncoder::new(Vec::new(), Compression::default());
        member.write_all(line.to_json().as_bytes())?;
        io::stdout().write_all(&member.finish()?)
    };
    for text in io::stdin().lines() {
        let mut line = Line::from_json(&text?)?;
        match &mut line {
            Line::Run(run) => {
                run.nodes = Vec::from_iter((0..ranks).map(|rank| Node {
                    id: format!("{:032x}", random.random::<u128>()),
                    name: name(rank),
                    ..run.nodes[0].clone()
                }));
                run.ranks = Vec::from_iter((0..ranks).map(|rank| Rank {
                    rank,
                    node: rank,
                    host: name(rank),
                    ..run.ranks[0].clone()
                }));
            }
            Line::Row(row) if !row.ranks.is_empty() => {
                let mut tail = || random.random::<f64>().powf(-0.5);
                row.ranks = Vec::from_iter((0..ranks).map(|rank| {
                    let mut own = RankRow {
                        rank,
                        mean_us: Some(tail()),
                        max_us: Some(tail()),
                        first_iteration_us: Some(tail()),
                        ..row.ranks[0].clone()
                    };
                    let counters = &mut own.counters;
                    (counters.timed_us, counters.timed_cpu_us) = (tail(), tail());
                    (counters.span_us, counters.run_queue_wait_us) = (tail(), Some(tail()));
                    own
                }));
                row.keep_outliers();
            }
            Line::Network(model) => {
                let mut hosts = (0..ranks).map(|rank| host(model, rank, ranks, &mut random));
                hosts.try_for_each(|host| write(&Line::Network(host)))?;
                continue;
            }
            _ => {}
        }
        write(&line)?;
    }
    Ok(())
}
