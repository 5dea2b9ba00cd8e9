use std::collections::BTreeSet;

use osu_model::catalog;
use osu_model::record::Status;

use crate::support::{Record, osu};

#[test]
fn every_benchmark_either_runs_or_is_skipped_with_its_reason() {
    for ranks in [2, 3] {
        let job = osu("suite -c -m 64:64 -i 2 -x 0 --output record")
            .ranks(ranks)
            .ok();
        let record = Record::parse(&job.read("record"));
        let skipped = record
            .skipped
            .iter()
            .map(|skipped| skipped.benchmark.as_str());
        let mut all: Vec<_> = skipped.chain(record.benchmarks()).collect();
        all.sort_unstable();
        assert_eq!(
            all,
            Vec::from_iter(
                catalog::BENCHMARKS
                    .iter()
                    .map(|entry| entry.name)
                    .collect::<BTreeSet<_>>()
            )
        );
        assert_eq!(job.stdout.matches("# OSU MPI").count(), record.tables.len());
        assert!(
            job.stderr.contains(
                "# skipped latency_mt, latency_mp, hello, init: it needs a launch of its own"
            ),
            "{job}"
        );

        let reason = |name| {
            record
                .skipped
                .iter()
                .find(|skipped| skipped.benchmark == name)
                .map(|skipped| skipped.reason.as_str())
        };
        assert_eq!(
            reason("latency"),
            (ranks == 3).then_some("it needs exactly two processes")
        );
        assert_eq!(reason("neighbor_alltoall").is_some(), ranks == 2);
        assert!(record.tables.len() >= 53, "{job}");
    }
}

#[test]
fn names_and_families_choose_and_each_flag_reaches_those_that_take_it() {
    let record =
        osu("suite one-sided barrier,osu-bw --skip get_bw -m 8:8 -W 4 -T mpi_int -i 1 -x 0")
            .record();
    let one_sided = "put_latency get_latency acc_latency get_acc_latency fop_latency cas_latency put_bw put_bibw";
    assert_eq!(
        record.benchmarks().join(" "),
        format!("bw barrier {one_sided}")
    );
    assert_eq!(record.skipped[0].reason, "left out by --skip");
    let [bw, barrier] = [&record.tables[0], &record.tables[1]];
    assert_eq!(
        (&*bw.settings["window"], bw.datatype.as_deref()),
        ("4", Some("MPI_INT"))
    );
    assert_eq!(
        (barrier.settings.get("window"), record.rows[1].size),
        (None, None)
    );
}

#[test]
fn a_size_stops_at_its_precision_and_records_it() {
    let run = |clock| {
        osu("suite bcast -m 8:8 -x 0 --precision 1 --max-time 2")
            .spy("SPY_CLOCK", clock)
            .record()
    };
    assert!(run("Bcast=5").column("precision_pct")[0] < 1e-3);
    // With samples of 1, 2, 3 ... the interval is about 392% over the root of their number wide.
    let rising = run("Bcast=1+1");
    let [iterations, precision] =
        ["iterations", "precision_pct"].map(|name| rising.column(name)[0]);
    assert!(
        (precision * iterations.sqrt() / 392.0 - 1.0).abs() < 0.1,
        "{precision}% after {iterations}"
    );
    let plain = osu("suite latency iallreduce put_bw -m 8:16").record();
    assert_eq!(plain.column("precision_pct").len(), 6);
}

#[test]
fn a_wrong_byte_fails_the_job_once_the_rest_has_run() {
    let job = osu("suite latency allreduce -c -m 8:8 -i 2 -x 0 --output record")
        .spy("SPY_DAMAGE", "1 8 3 0")
        .run();
    job.fails(&["latency: validation failed on rank 1"]);
    let record = Record::parse(&job.read("record"));
    assert_eq!(record.column("validation_passed"), [0.0, 1.0]);
    assert_eq!(record.end.unwrap().status, Status::Failed);
}

#[test]
fn a_link_map_joins_the_same_record() {
    let record = osu("suite allreduce --link-map --rounds 2 -m 8:8 -i 1")
        .ranks(4)
        .record();
    assert_eq!(record.benchmarks()[..2], ["allreduce", "link_map"]);
    assert_eq!((record.tables[1].table, record.map.unwrap().rounds), (2, 2));
}

#[test]
fn a_suite_that_cannot_run_says_why() {
    osu("suite latencyy")
        .run()
        .refuses(2, &["no 'latencyy'", "one-sided"]);
    osu("suite --rounds 2")
        .run()
        .refuses(2, &["needs --link-map"]);
    osu("suite").ranks(1).run().refuses(2, &["at least two"]);
    osu("suite latency bw")
        .ranks(3)
        .run()
        .refuses(2, &["nothing to run", "exactly two"]);
    osu("suite bw")
        .ranks(1)
        .and_rank("suite bibw")
        .run()
        .refuses(2, &["ranks disagree"]);
}
