//! A failure on one rank ends the whole job, and what was measured is kept.

use osu_model::record::Status;

use crate::support::{Finished, Record, osu};

/// Strikes a rank in the middle of the second size.
fn strike(rank: u32, action: &str, flags: &str) -> Finished {
    let job = osu(&format!(
        "latency -m 8:32 -i 4 -x 0 --output record {flags}"
    ));
    let job = job
        .spy("SPY_FAULT", &format!("{rank} Send 6 {action}"))
        .run();
    assert_ne!(job.status, 0, "{job}");
    assert_eq!(job.sizes(), [8], "{job}");
    let record = Record::parse(&job.read("record"));
    assert_eq!(record.rows.len(), 1);
    // A launcher may end rank 0 with SIGKILL, which leaves no closing line.
    assert!(
        record
            .end
            .is_none_or(|end| end.status == Status::Incomplete && end.rows == 1)
    );
    job
}

fn closing_error(job: &Finished) -> String {
    Record::parse(&job.read("record"))
        .end
        .unwrap()
        .error
        .unwrap()
}

#[test]
fn a_panic_on_either_rank_ends_the_job_with_its_message() {
    strike(1, "error", "").fails(&["rank 1", "MPI_Send failed"]);
    assert!(closing_error(&strike(0, "error", "")).contains("MPI_Send failed"));
}

#[test]
fn a_killed_rank_ends_the_job() {
    strike(1, "kill", "");
}

#[test]
fn a_stopped_rank_ends_the_job_by_the_timeout() {
    let job = strike(1, "stop", "--timeout 2");
    assert!(
        job.stderr
            .contains("rank 0: --timeout: no iteration finished in 2 s"),
        "{job}"
    );
    assert!(closing_error(&job).contains("--timeout"));
    assert!(
        strike(0, "stop", "--timeout 2")
            .stderr
            .contains("rank 1: --timeout")
    );
}

#[test]
fn the_timeout_spares_a_size_that_lasts_longer_but_keeps_moving() {
    osu("latency -m 8:8 --max-time 3 --timeout 2").ok();
}

#[test]
fn sigterm_closes_the_record_as_incomplete() {
    let arguments = "latency -m 8:8 --max-time 100 --output record";
    // The shell becomes rank 0; its background part waits for the table to begin.
    let script = r#"(until grep -qs '"table"' record; do sleep 0.1; done; kill $$) & exec "$@""#;
    let job = osu(arguments)
        .ranks(1)
        .through(script)
        .and_rank(arguments)
        .run();
    assert_ne!(job.status, 0);
    assert_eq!(closing_error(&job), "ended by SIGTERM");
}

#[test]
fn an_allocation_that_fails_on_one_rank_ends_the_job() {
    let arguments = "latency -m 1G:1G --send-init untouched --recv-init untouched -i 1 -x 0";
    let job = osu(arguments)
        .ranks(1)
        .and_rank(arguments)
        .through(r#"ulimit -v 2000000; exec "$@""#)
        .run();
    job.fails(&["rank 1", "cannot map", "1073741824"]);
}

#[test]
fn a_bad_record_path_fails_before_measuring() {
    for (path, cause) in [
        ("missing/record", "No such file"),
        (".", "Is a directory"),
        ("/dev/full", "No space"),
    ] {
        let job = osu(&format!("latency --output {path}")).logged().run();
        job.refuses(1, &[path, cause]);
        assert_eq!(job.sequence(1), "");
    }
}

#[test]
fn standard_output_that_is_full_closed_or_read_only_is_an_error() {
    for (redirection, cause) in [
        ("> /dev/full", "No space"),
        (">&-", "closed"),
        ("1< /dev/null", "Bad file"),
    ] {
        let job = osu("latency -m 8:8 -i 1 -x 0")
            .through(&format!(r#"exec "$@" {redirection}"#))
            .run();
        job.refuses(1, &["standard output", cause]);
    }
}

#[test]
fn a_reader_that_goes_away_ends_the_job_and_the_record_says_so() {
    let arguments = "latency -m 1:1K --max-time 0.5 --output record";
    let script = r#"mkfifo pipe; head -n 1 pipe > /dev/null & exec "$@" > pipe"#;
    let job = osu(arguments)
        .ranks(1)
        .through(script)
        .and_rank(arguments)
        .run();
    job.fails(&["standard output", "Broken pipe"]);
    assert!(closing_error(&job).contains("Broken pipe"));
}
