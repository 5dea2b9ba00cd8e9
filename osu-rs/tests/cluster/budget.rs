//! `suite --budget` and the suite's progress, on a made-up network. Its clocks run so far ahead of
//! the real ones that a busy machine changes nothing.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use osu_model::record::Status;
use test_needs::need;

use crate::support::{Finished, Job, OSU, Record, osu};

const HOUR: f64 = 3600.0;

/// Each message takes 10 s, and 1 s more for each 100 bytes. It suits no non-blocking
/// collective, which would compute for that long.
fn slow(arguments: &str) -> Job {
    osu(&format!("suite {arguments} --output record")).spy("SPY_WIRE", "10000000 100")
}

fn record(job: &Finished) -> Record {
    Record::parse(&job.read("record"))
}

/// Until the last row.
fn seconds(record: &Record) -> f64 {
    record.rows.last().unwrap().time - record.run.time
}

fn sizes(record: &Record, benchmark: &str) -> Vec<u64> {
    let rows = record.rows.iter();
    let own = rows.filter(|row| record.tables[row.table as usize - 1].benchmark == benchmark);
    own.filter_map(|row| row.size).collect()
}

fn skipped_sizes(record: &Record, benchmark: &str) -> Vec<u64> {
    let lines = (record.skipped.iter()).filter(|line| line.benchmark == benchmark);
    let lists = lines.filter_map(|line| line.reason.split_once("--budget left no time: "));
    let sizes = lists.flat_map(|(_, list)| list.split(", "));
    sizes.map(|size| size.parse().unwrap()).collect()
}

fn progress(job: &Finished) -> Vec<&str> {
    let lines = job.stderr.lines();
    lines.filter(|line| line.contains(" so far, ")).collect()
}

#[test]
fn sizes_are_left_out_and_named_so_that_the_job_fits() {
    for flags in ["", "-c", "-i 9 -x 3"] {
        let job = slow(&format!(
            "latency bw gather reduce -W 4 --budget 40h {flags}"
        ))
        .ok();
        let record = record(&job);
        assert_eq!(record.benchmarks(), ["latency", "bw", "reduce", "gather"]);
        assert!(
            (20.0 * HOUR..40.0 * HOUR).contains(&seconds(&record)),
            "{job}"
        );
        for (name, powers) in [("latency", 0..=22), ("bw", 0..=22), ("reduce", 2..=20)] {
            let [kept, skipped] = [sizes(&record, name), skipped_sizes(&record, name)];
            let mut all = [&kept[..], &skipped].concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(powers.map(|power| 1 << power)), "{job}");
            assert!(kept[0] == all[0] && kept[kept.len() - 1] >= 4096, "{job}");
            assert_eq!(skipped.last(), all.last(), "{job}");
        }
        for line in &record.skipped {
            let names_it =
                |said: &str| said.contains(&line.benchmark) && said.ends_with(&line.reason);
            assert!(job.stderr.lines().any(names_it), "{job}");
        }
        assert!(job.stderr.contains(" of its budget of 40 h"), "{job}");
        assert_eq!(record.end.as_ref().unwrap().status, Status::Complete);
        if flags.starts_with("-i") {
            assert!(
                record
                    .column("iterations")
                    .iter()
                    .all(|count| *count == 9.0)
            );
            assert!(
                record
                    .column("warmup_iterations")
                    .iter()
                    .all(|count| *count == 3.0)
            );
        }
    }
}

#[test]
fn a_suite_that_fits_has_all_its_rows() {
    let rows = |record: Record| {
        let name = |table: u32| record.tables[table as usize - 1].benchmark.clone();
        let rows = BTreeSet::from_iter(record.rows.iter().map(|row| (name(row.table), row.size)));
        let skipped = record.skipped.iter().map(|line| line.reason.clone());
        (rows, BTreeSet::from_iter(skipped))
    };
    let run = |flags| {
        rows(
            osu(&format!("suite -m 8:16 -i 1 -x 0 {flags}"))
                .ranks(3)
                .record(),
        )
    };
    assert_eq!(run("--budget 100d"), run(""));
}

#[test]
fn the_least_important_benchmarks_are_left_out_and_named() {
    let job = slow("blocking -m 8:8 -i 4 -x 0 --budget 1500")
        .ranks(3)
        .ok();
    let record = record(&job);
    assert_eq!(record.benchmarks()[..2], ["allreduce", "alltoall"], "{job}");
    assert_eq!(record.tables.len() + record.skipped.len(), 15);
    let last = record.skipped.last().unwrap();
    assert_eq!(
        [&last.benchmark, &last.reason],
        ["scatterv", "--budget left no time for it"]
    );
    assert!(
        job.stderr
            .contains("scatterv: --budget left no time for it"),
        "{job}"
    );
    assert!(seconds(&record) < 1500.0, "{job}");
}

#[test]
fn the_link_map_comes_first_and_nothing_slows_open_mpi_before_the_blocking_tables() {
    let job =
        osu("suite iallreduce scatterv barrier --link-map -m 8:8 -i 2 --budget 1d --output record");
    let job = job.ranks(3).logged().ok();
    let record = record(&job);
    let mut order = record.benchmarks();
    order.dedup();
    assert_eq!(order, ["link_map", "barrier", "scatterv", "iallreduce"]);
    // The interposer logs the barrier of point-to-point messages with a tag.
    let barriers = Vec::from_iter(
        job.calls(1)
            .into_iter()
            .filter(|call| call.name == "Ibarrier"),
    );
    assert!(!barriers.is_empty() && barriers.iter().all(|call| call.tag != 0));
}

#[test]
fn a_wrong_byte_in_the_link_map_fails_the_job_once_the_benchmarks_have_run() {
    let job = osu("suite barrier -c -i 1 --link-map --budget 1d --output record");
    let job = job.spy("SPY_DAMAGE", "1 8 -1 0").run();
    job.fails(&["validation failed"]);
    let record = record(&job);
    assert_eq!(record.benchmarks().last(), Some(&"barrier"));
    assert_eq!(record.end.unwrap().status, Status::Failed);
}

#[test]
fn a_precision_out_of_reach_gets_its_share_of_the_budget() {
    // Each iteration takes 10 s, and seems to take longer than the last.
    let job = slow("bcast reduce -m 8:64 -x 0 --precision 0.001 --max-time 1d --budget 2h");
    let job = job.spy("SPY_CLOCK", "Bcast=1+1 Reduce=1+1").ok();
    let record = record(&job);
    assert_eq!((record.rows.len(), record.skipped.len()), (8, 0), "{job}");
    assert!((HOUR..2.0 * HOUR).contains(&seconds(&record)), "{job}");
    assert!(
        job.stderr.contains("# --budget ended 8 rows before"),
        "{job}"
    );
}

#[test]
fn a_budget_too_small_for_anything_is_an_error() {
    for job in [
        osu("suite --link-map --budget 1ms --output record"),
        slow("bw -m 1M:1M --budget 1d"),
    ] {
        let job = job.run();
        job.refuses(1, &["--budget of", "too small for any benchmark"]);
        assert_eq!(record(&job).end.unwrap().status, Status::Incomplete);
    }
    let job = osu("suite latency --link-map --budget 1d").ranks(3).run();
    job.refuses(2, &["nothing to run", "exactly two"]);
}

#[test]
fn a_stall_that_overruns_the_budget_is_told_and_nothing_more_begins() {
    let job = osu("suite latency bcast -m 8:16 -i 2 --budget 30m --output record");
    let job = job.spy("SPY_FAULT", "0 Send 1 hour").ok();
    job.warns(&["the job took 6", "overran its --budget of 30 min"]);
    let record = record(&job);
    assert_eq!(
        (record.rows.len(), skipped_sizes(&record, "latency")),
        (1, vec![16])
    );
    assert_eq!(record.skipped[1].benchmark, "bcast");
}

#[test]
fn a_long_suite_shows_its_place_and_a_true_time_left_unless_it_is_quiet() {
    let arguments = "bcast gather reduce scatter -m 4:64K -i 4 -x 1";
    let job = slow(arguments).ok();
    let lines = progress(&job);
    let half = "# suite: benchmark 3 of 4, reduce at 8 B, which takes about ";
    let line = lines.iter().find(|line| line.starts_with(half));
    let hours = line.and_then(|line| line.strip_suffix(" h left")?.rsplit(' ').next());
    let hours: f64 = hours.unwrap_or_else(|| panic!("{job}")).parse().unwrap();
    let rows = record(&job).rows;
    let truth = (rows[59].time - rows[30].time) / HOUR;
    assert!((0.75..1.33).contains(&(hours / truth)), "{truth} h: {job}");
    assert!(!job.stdout.contains("suite"), "{job}");
    let quiet = slow(&format!("{arguments} --budget 1h --quiet")).ok();
    assert!(!quiet.stderr.contains('#'), "{quiet}");
}

#[test]
fn osu_lab_reads_every_row_of_the_record_and_of_a_mixed_log() {
    let lab = Path::new(OSU).with_file_name("osu-lab");
    need!(that(
        "osu-lab, which cargo test --workspace builds",
        lab.exists()
    ));
    // The second has sizes that were rounded, and so do not double.
    for arguments in [
        "latency bw bcast barrier -W 4 -c",
        "allreduce reduce -m 5:1M",
    ] {
        let job = slow(&format!("{arguments} --budget 40h"));
        // Each rank mixes the two itself, so the lines keep their order.
        let job = job.through(r#"exec "$@" 2>&1"#).ok();
        assert!(job.stdout.matches(" so far, ").count() > 5, "{job}");
        std::fs::write(job.path("log"), &job.stdout).unwrap();
        let warnings = record(&job).warnings;
        let is_the_jobs = |line: &str| {
            let said = line.splitn(3, ": ").last().unwrap();
            warnings
                .iter()
                .any(|warning| warning.message.contains(said))
        };
        for file in ["log", "record"] {
            let run = |words: &[&str]| {
                let output = Command::new(&lab).args(words).arg(job.path(file)).output();
                let output = output.unwrap();
                let complaints = String::from_utf8_lossy(&output.stderr);
                assert!(
                    output.status.success() && complaints.lines().all(is_the_jobs),
                    "{complaints}{job}"
                );
                String::from_utf8(output.stdout).unwrap()
            };
            run(&["check"]);
            let values = run(&["parse", "--format", "csv"]);
            let row = |line| str::split(line, ',').take(6).collect::<Vec<_>>();
            let rows = BTreeSet::from_iter(values.lines().skip(1).map(row));
            assert_eq!(rows.len(), record(&job).rows.len(), "{file}: {job}");
        }
    }
}
