//! What a job's own bookkeeping and its record cost as the ranks grow.

use std::process::Command;

use test_needs::need;

use crate::support::spy::Call;
use crate::support::{Record, osu};

fn books<'a>(log: &'a [Call], name: &'a str) -> impl Iterator<Item = &'a Call> {
    (log.iter()).filter(move |call| call.name.strip_prefix("books:") == Some(name))
}

#[test]
fn rank_0_takes_a_logarithm_of_messages_and_no_rank_more_than_its_subtrees_data() {
    let measure = |ranks: u32| {
        let job = osu("allreduce -m 8:64 -i 1 -x 0 --quiet --output record");
        let job = job.ranks(ranks).logged().ok();
        let logs = Vec::from_iter((0..ranks).map(|rank| job.log(rank)));
        for name in ["Gather", "Gatherv", "Allgather", "Allgatherv", "Reduce"] {
            assert_eq!(books(&logs[0], name).count(), 0, "{name}");
        }
        // Between two sizes' own calls.
        let sizes = logs[0].split(|call| call.name == "Allreduce");
        let each_size = sizes.map(|between| books(between, "Recv").count()).nth(2);
        let largest = |log: &Vec<Call>| {
            let messages = books(log, "Recv").chain(books(log, "Send"));
            messages.map(|call| call.bytes).max().unwrap()
        };
        let largest = Vec::from_iter(logs.iter().map(largest));
        (books(&logs[0], "Recv").count(), each_size.unwrap(), largest)
    };
    let jobs = [4u32, 16, 64].map(|ranks| (ranks, measure(ranks)));
    // On four ranks, rank 0 has two children, and rank 3 only its own data.
    let (_, (from_two, _, largest)) = &jobs[0];
    let (in_all, own_bytes) = (from_two / 2, largest[3]);
    for (ranks, (found, each_size, sizes)) in jobs {
        let depth = ranks.ilog2() as usize;
        assert_eq!(
            (found, each_size),
            (in_all * depth, 2 * depth),
            "{ranks} ranks"
        );
        for rank in 1..ranks {
            // A figure's digits vary a little.
            let most = (own_bytes * 5 / 4) << rank.trailing_zeros();
            assert!(sizes[rank as usize] <= most, "rank {rank}: {sizes:?}");
        }
    }
}

#[test]
fn a_compressed_record_of_outliers_has_the_slow_rank_and_the_same_figures() {
    let with = |flags: &str| {
        let job = osu(&format!("reduce -m 8:8 -i 3 -x 0 {flags}")).ranks(6);
        (job.spy("SPY_CLOCK", "Reduce=100 Wtime=1"))
            .spy("SPY_ROOT_ALONE", "1")
            .ok()
    };
    let whole = Record::parse(&with("--output record").read("record"));
    let job = with("--output record.gz --rank-detail outliers");
    let unpacked = Command::new("gzip")
        .arg("-dc")
        .arg(job.path("record.gz"))
        .output();
    let lean = Record::parse(str::from_utf8(&unpacked.unwrap().stdout).unwrap());
    let ranks = |record: &Record| Vec::from_iter(record.rows[0].ranks.iter().map(|own| own.rank));
    assert_eq!((ranks(&whole).len(), ranks(&lean)), (6, vec![0]));
    assert_eq!(lean.column("latency_us"), whole.column("latency_us"));
    assert_eq!((lean.run.ranks.len(), lean.end), (6, whole.end));
}

#[test]
fn a_pods_findings_name_its_node_and_its_record_names_both() {
    let [core, _] = need!(two_cores());
    let job = osu("latency -m 8:8 -i 2 --output record").env("OSU_NODE_NAME", "gke-7");
    let job = job.through(&format!(r#"exec taskset -c {core} "$@""#)).ok();
    job.warns(&["share core", "of gke-7,"]);
    let record = Record::parse(&job.read("record"));
    assert_eq!(record.run.nodes[0].name, "gke-7");
    assert_eq!(record.hosts[0].host, "gke-7");
    assert_eq!(record.run.ranks[0].host, osu_host::host_name());
}
