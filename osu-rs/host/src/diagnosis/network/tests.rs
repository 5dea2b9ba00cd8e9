//! Hardware that cannot be had, as sysfs trees. `scripts/checks/fabric` plants faults in real TCP.

use osu_model::record::{DeviceKind, RankRow};

use super::*;
use crate::network::staged::Job;

const GIGABYTE: u64 = 1_000_000_000;

/// Each warning as `cause: message`.
fn found(job: &Job) -> Vec<String> {
    let all = rdma_access(&job.ledger).into_iter();
    let all = all.chain(NetworkDiagnosis::default().warnings(&job.ledger));
    Vec::from_iter(all.map(|warning| format!("{}: {}", warning.cause, warning.message)))
}

#[track_caller]
fn assert_only(job: &mut Job, start: &str) {
    job.end(|_, _| ());
    let found = found(job);
    assert!(
        found.len() == 1 && found[0].starts_with(start),
        "{found:#?}"
    );
}

#[track_caller]
fn assert_silent(job: &mut Job) {
    job.end(|_, _| ());
    assert_eq!(found(job), [""; 0]);
}

fn ethernet(hosts: usize) -> Job {
    Job::new(hosts, &[25_000, 1000])
}

fn infiniband(hosts: usize) -> Job {
    Job::new(hosts, &[1000]).with_port("mlx5_0")
}

fn all_to_all(job: &mut Job, hosts: usize, lost: impl Fn([usize; 2]) -> u64) {
    for ends in (0..hosts * hosts).map(|pair| [pair / hosts, pair % hosts]) {
        if ends[0] != ends[1] {
            job.tcp(ends, 0, 1000, lost(ends));
        }
    }
}

#[test]
fn a_healthy_port_is_recorded_with_its_share_of_the_rate() {
    let mut job = infiniband(2);
    job.start().rdma([0, 1], "mlx5_0", 10 * GIGABYTE);
    assert_eq!(job.row(), None);
    assert_eq!(job.ledger.line_rate(&[[0, 1]], 1e4, 1e10), Some(80.0));
    assert_eq!(job.ledger.line_rate(&[[0, 0]], 1e4, 1e10), None);
    let lines = job.end(|_, _| ());
    let [port] = Vec::from_iter(lines[0].carriers())[..] else {
        panic!("{lines:#?}")
    };
    assert_eq!(
        (&*port.name, port.kind),
        ("mlx5_0:1", DeviceKind::Infiniband)
    );
    assert_eq!(
        (port.sent_bytes, port.link_errors),
        (Some(10 * GIGABYTE), Some(0))
    );
    assert!(found(&job).is_empty() && lines[0].gaps.is_empty());
}

#[test]
fn a_link_maps_share_is_its_median_links_even_if_one_link_had_a_burst() {
    let mut job = Job::new(3, &[800]);
    all_to_all(job.start(), 3, |_| 0);
    job.row();
    let links = [([0, 1], 150.0), ([0, 2], 75.0), ([1, 2], 50.0)];
    assert_eq!(job.ledger.links_rate(links.into_iter()), Some(75.0));
    assert_eq!(job.ledger.links_rate(links[..1].iter().copied()), None);
}

#[test]
fn missing_evidence_is_a_gap_and_no_claim() {
    let mut job = infiniband(2);
    job.set(1, "infiniband/mlx5_0/ports/1/counters/symbol_error", 65_535);
    // Another program's bytes, on a port that no rank has open.
    (job.start()).count(
        0,
        "infiniband/mlx5_0/ports/1/counters/port_xmit_data",
        GIGABYTE,
    );
    job.row();
    assert_eq!(job.ledger.line_rate(&[[0, 1]], 1e3, 1e9), None);
    let lines = job.end(|_, _| ());
    assert_eq!((lines[0].carriers().count(), found(&job).len()), (0, 0));
    assert!(lines[0].gaps[0].starts_with("no TCP connection or RDMA port"));
    assert!(lines[1].gaps[1].starts_with("symbol_error of mlx5_0:1 is full"));

    let mut job = Job::new(2, &[10_000, 100]);
    job.start().tcp([0, 1], 0, 1000, 0);
    job.row();
    assert_eq!(job.ledger.line_rate(&[[0, 1]], 1.0, 1e6), None);
    job.tcp([0, 1], 1, 100_000, 0);
    job.row();
    assert_eq!(job.ledger.line_rate(&[[0, 1]], 100.0, 1e8), None);
    let lines = job.end(|_, _| ());
    assert!(
        lines[0].devices[0]
            .rate_doubt
            .as_ref()
            .unwrap()
            .contains("virtual")
    );
    assert!(lines[0].gaps[0].starts_with("some rows are faster than the rate"));
    assert_eq!(found(&job), [""; 0]);
}

#[test]
fn tcp_is_a_fallback_only_if_both_ends_have_a_port() {
    let mut job = infiniband(2);
    job.start().tcp([0, 1], 0, 1000, 0);
    assert_only(
        &mut job,
        "tcp_fallback: h0 moved 976.56 KiB by TCP over eth0 (1 Gbit/s), although its InfiniBand \
         port mlx5_0:1 (100 Gbit/s) is active (likewise on h1); ",
    );
    let mut job = infiniband(2);
    job.set(1, "infiniband/mlx5_0/ports/1/state", "1: DOWN");
    job.start().tcp([0, 1], 0, 1000, 0);
    assert_silent(&mut job);
}

#[test]
fn a_port_that_is_busy_beside_a_job_on_tcp_is_not_taken_for_its_carrier() {
    let mut job = infiniband(2);
    job.start().tcp([0, 1], 0, 100_000, 0);
    job.rdma([0, 1], "mlx5_0", GIGABYTE);
    job.row();
    assert_eq!(job.ledger.line_rate(&[[0, 1]], 100.0, 1e8), Some(80.0));
    let line = &job.end(|_, _| ())[0];
    assert_eq!(
        Vec::from_iter(line.carriers().map(|wire| &wire.name)),
        ["eth0"]
    );
    assert!(line.gaps[0].starts_with("mlx5_0:1 was busy while the job used TCP"));
}

#[test]
fn a_slow_interface_is_blamed_if_it_held_the_job_up() {
    let mut job = ethernet(2);
    job.start().tcp([0, 1], 0, 1000, 0);
    job.tcp([0, 1], 1, 1000, 0);
    assert_only(
        &mut job,
        "slow_interface: h0 moved 50% of its 1.91 MiB over eth1 (1 Gbit/s), although eth0 \
         (25 Gbit/s) leads to the same hosts (likewise on h1); tell the library to use only eth0",
    );
    // Stripes in proportion to the rates cost nothing.
    let mut job = ethernet(2);
    job.start().tcp([0, 1], 0, 25_000, 0);
    job.tcp([0, 1], 1, 1000, 0);
    assert_silent(&mut job);
    // The peer has no faster way.
    let mut job = ethernet(2);
    job.set(1, "net/eth0/speed", 1000);
    job.start().tcp([0, 1], 1, 1000, 0);
    assert_silent(&mut job);
}

#[test]
fn loss_is_laid_on_the_host_that_the_lossy_connections_share() {
    let with_loss = |hosts, lost: fn([usize; 2]) -> u64| {
        let mut job = ethernet(hosts);
        all_to_all(job.start(), hosts, lost);
        job
    };
    // It loses what it receives, so only the others retransmit.
    assert_only(
        &mut with_loss(4, |[_, to]| if to == 2 { 32 } else { 0 }),
        "packet_loss: h2 lost packets: 96 of the job's 96 retransmissions were on its connections \
         over eth0, with 3 other hosts; check h2's cable",
    );
    assert_only(
        &mut with_loss(2, |[from, _]| 9 * from as u64),
        "packet_loss: packets were lost between h0 (eth0) and h1 (eth0): 9 of the 2000 segments",
    );
    let mut job = with_loss(4, |[_, to]| if to == 2 { 32 } else { 0 });
    job.end(|_, _| ());
    let blamed = [("h2".to_owned(), [cause::PACKET_LOSS].into())];
    assert_eq!(causes_by_host(&job.ledger), blamed.into());
    let mut everywhere = with_loss(4, |_| 5);
    assert_eq!(everywhere.row(), Some(60));
    assert_only(&mut everywhere, "packet_loss: several hosts lost packets");
    (everywhere.ledger.has_bottleneck, job.ledger.has_bottleneck) = (true, true);
    assert_eq!([found(&everywhere).len(), found(&job).len()], [0, 1]);
    assert_silent(&mut with_loss(4, |ends| u64::from(ends == [0, 1])));
}

#[test]
fn segments_that_the_receiver_has_counted_were_not_lost() {
    let mut job = ethernet(4);
    job.start().reordered([1, 2], 14_126, 23);
    assert_eq!(job.row(), Some(0));
    let lines = job.end(|_, _| ());
    assert_eq!(lines[1].devices[0].retransmissions, Some(0));
    assert_eq!(found(&job), [""; 0]);

    let mut job = ethernet(4);
    job.start().reordered([1, 2], 14_126, 157);
    job.tcp([1, 2], 0, 1000, 40);
    assert_only(
        &mut job,
        "packet_loss: packets were lost between h1 (eth0) and h2 (eth0): 40 of the 15126 segments",
    );
}

#[test]
fn one_lost_packet_is_named_if_it_stalled_a_row() {
    let mut job = ethernet(2);
    job.start().tcp([0, 1], 0, 10_000, 1);
    assert_silent(&mut job);
    let metrics = [(metric::RETRANSMISSIONS, 1.0), (metric::STALL_SHARE, 60.0)];
    let row = |max_us| Row {
        size: Some(8),
        metrics: metrics.map(|(name, value)| (name.to_owned(), value)).into(),
        ranks: vec![RankRow {
            max_us: Some(max_us),
            ..RankRow::default()
        }],
        ..Row::default()
    };
    let mut diagnosis = NetworkDiagnosis::default();
    diagnosis.observe(&Table::default(), &row(900.0));
    assert_eq!(diagnosis.warnings(&job.ledger), []);
    diagnosis.observe(&Table::default(), &row(103_000.0));
    let message = &diagnosis.warnings(&job.ledger)[0].message;
    assert!(message.contains(", and 60% of the time at 8 B went to stalls; "));
}

#[test]
fn a_ports_retries_and_errors_are_named_with_their_counters() {
    let with_counter = |counter, more| {
        let mut job = infiniband(2);
        job.start().rdma([1, 0], "mlx5_0", GIGABYTE);
        job.count(1, &format!("infiniband/mlx5_0/ports/1/{counter}"), more);
        job
    };
    assert_only(
        &mut with_counter("hw_counters/packet_seq_err", 40),
        "packet_loss: packets were lost and sent again by mlx5_0:1 of h1 (packet_seq_err +40); ",
    );
    assert_silent(&mut with_counter("hw_counters/packet_seq_err", 4));
    assert_only(
        &mut with_counter("counters/symbol_error", 12),
        "link_errors: link errors were counted during the run on mlx5_0:1 of h1 (symbol_error +12); ",
    );
    let mut job = ethernet(2);
    job.start().tcp([0, 1], 0, 1000, 0);
    job.count(0, "net/eth0/statistics/rx_errors", 2);
    job.count(1, "net/eth1/statistics/rx_errors", 9);
    assert_only(
        &mut job,
        "link_errors: link errors were counted during the run on eth0 of h0 (rx_errors +2); ",
    );
}

#[test]
fn other_programs_traffic_counts_from_a_tenth_of_the_rate() {
    let beside = |foreign_bytes| {
        let mut job = Job::new(2, &[1000]);
        job.start().tcp([0, 1], 0, 50_000, 0);
        job.count(1, "net/eth0/statistics/tx_bytes", foreign_bytes);
        job
    };
    assert_only(
        &mut beside(50 << 20),
        "foreign_traffic: other programs shared the network with the job: h1 sent 50 MiB of theirs \
         over eth0 in 1.0 s (42% of its rate); ",
    );
    assert_silent(&mut beside(10 << 20));

    let mut job = infiniband(2);
    job.start().rdma([0, 1], "mlx5_0", 8 * GIGABYTE);
    job.end(|host, closing| closing.ports[0].1 = Some([4000.0, 100.0][host]));
    let expected =
        "the job: mlx5_0:1 (100 Gbit/s) of h0 carried 4000 MB/s while the ranks were idle; ";
    assert!(found(&job)[0].contains(expected), "{:?}", found(&job));
}

#[test]
fn a_rail_is_idle_only_beside_a_full_one() {
    let with_load = |bytes: [u64; 2]| {
        let mut job = infiniband(2).with_port("mlx5_1");
        job.start().rdma([0, 1], "mlx5_0", bytes[0]);
        job.rdma([0, 1], "mlx5_1", bytes[1]);
        job
    };
    assert_only(
        &mut with_load([12 * GIGABYTE, 0]),
        "idle_rail: h0 ran mlx5_0:1 (100 Gbit/s) at 96% of its rate, while mlx5_1:1 stayed unused",
    );
    assert_silent(&mut with_load([GIGABYTE, 0]));
    let mut both = with_load([12 * GIGABYTE; 2]);
    both.row();
    assert_eq!(both.ledger.line_rate(&[[0, 1]], 24e3, 24e9), Some(96.0));
    assert_silent(&mut both);
}

#[test]
fn a_host_that_is_unlike_its_peers_is_named() {
    let with = |file, value| {
        let mut job = ethernet(4);
        job.set(2, file, value);
        all_to_all(job.start(), 4, |_| 0);
        job
    };
    assert_only(
        &mut with("net/eth0/mtu", 9000),
        "mtu_mismatch: eth0 of h2 has an MTU of 9000, where 3 other hosts have an MTU of 1500",
    );
    assert_only(
        &mut with("net/eth0/speed", 5000),
        "link_speed: eth0 of h2 has a rate of 5 Gbit/s, where 3 other hosts have a rate of 25 Gbit/s",
    );
    assert_silent(&mut with("net/eth1/speed", 100));
    let mut job = infiniband(2);
    job.set(1, "infiniband/mlx5_0/device/current_link_width", 4);
    job.start().rdma([0, 1], "mlx5_0", GIGABYTE);
    assert_only(
        &mut job,
        "link_speed: mlx5_0:1 of h1 has a PCIe link of x4 at 16 GT/s, where h0 has a PCIe link of \
         x16 at 16 GT/s; reseat",
    );
}

#[test]
fn a_port_that_cannot_be_used_is_named_before_the_run() {
    let mut job = infiniband(3);
    std::fs::remove_file(job.path(1, "../../dev/mlx5_0")).unwrap();
    job.start().ledger.hosts[2].lockable_bytes = Some(64 << 10);
    job.ledger.hosts[0].lockable_bytes = Some(GIGABYTE);
    let found = found(&job);
    assert!(found[0].starts_with("no_rdma_device: h1 has the active InfiniBand port mlx5_0:1"));
    assert!(found[1].starts_with("low_memlock: h2 may lock only 64 KiB of memory"));
    assert!(found.len() == 2 && !found.concat().contains("likewise"));
}
