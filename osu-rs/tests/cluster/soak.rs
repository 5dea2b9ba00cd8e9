use osu_model::record::Status;

use crate::support::{Finished, Record, osu};

#[test]
fn tables_repeat_for_the_duration_with_the_time_on_each_row() {
    // A round has eight sends, so the hour passes in the last size of the third.
    let job = osu("latency -m 8:16 -i 4 -x 0 --duration 1h --output record")
        .spy("SPY_FAULT", "0 Send 22 hour")
        .ok();
    let record = Record::parse(&job.read("record"));
    let rounds: Vec<_> = record
        .tables
        .iter()
        .map(|table| table.round.unwrap())
        .collect();
    assert_eq!((rounds, record.rows.len()), (vec![1, 2, 3], 6), "{job}");
    let times = record.column("unix_time_s");
    assert!(times.is_sorted() && times[times.len() - 1] >= record.run.time + 3600.0);
    assert_eq!(job.stdout.matches("Unix Time(s)").count(), 1);
    let printed: Vec<_> = job.rows().iter().map(|row| row[2].to_owned()).collect();
    assert_eq!(
        printed,
        Vec::from_iter(times.iter().map(|time| format!("{time:.2}")))
    );
    let end = record.end.unwrap();
    assert_eq!((end.status, end.stopped_by), (Status::Complete, None));
}

#[test]
fn the_first_round_always_finishes() {
    let record = osu("suite latency barrier put_bw -m 8:16 -i 2 -x 0 --duration 0.001").record();
    assert_eq!(
        (record.benchmarks(), record.rows.len()),
        (vec!["latency", "barrier", "put_bw"], 5)
    );
}

/// Sends SIGTERM to one rank, once the record has a line with `awaited`.
fn terminated(arguments: &str, rank: u32, awaited: &str) -> (Finished, Record) {
    let arguments = format!("{arguments} --duration 1h --output record");
    let script =
        format!(r#"(until grep -qs '{awaited}' record; do sleep 0.05; done; kill $$) & exec "$@""#);
    let job = match rank {
        0 => osu(&arguments)
            .ranks(1)
            .through(&script)
            .and_rank(&arguments),
        _ => osu(&arguments)
            .ranks(1)
            .and_rank(&arguments)
            .through(&script),
    };
    let job = job.ok();
    let record = Record::parse(&job.read("record"));
    let end = record.end.as_ref().unwrap();
    assert_eq!(
        (end.status, end.stopped_by.as_deref()),
        (Status::Complete, Some("SIGTERM")),
        "{job}"
    );
    assert_eq!(
        [end.rows as usize, job.rows().len()],
        [record.rows.len(); 2]
    );
    (job, record)
}

#[test]
fn sigterm_on_any_rank_ends_it_with_a_whole_record() {
    assert!(
        !terminated(
            "allreduce -c -m 8:8 -x 0 --max-time 0.02",
            0,
            r#""round":3"#
        )
        .1
        .rows
        .is_empty()
    );
    assert!(
        !terminated(
            "suite latency iallreduce -m 8:8 -i 2 -x 0",
            1,
            r#""round":2"#
        )
        .1
        .rows
        .is_empty()
    );
    // The row that the signal cuts short is left out.
    assert!(
        terminated("put_latency -m 8:8 -x 0 --max-time 1000", 1, r#""round":1"#)
            .1
            .rows
            .is_empty()
    );
}

#[test]
fn a_dead_rank_never_leaves_a_complete_record() {
    let job = osu("latency -m 8:8 -i 4 -x 0 --duration 1h --output record")
        .spy("SPY_FAULT", "1 Send 10 kill")
        .run();
    let record = Record::parse(&job.read("record"));
    assert_eq!((job.status == 0, record.rows.len()), (false, 2));
    assert!(
        record
            .end
            .is_none_or(|end| end.status == Status::Incomplete)
    );
}

#[test]
fn what_cannot_stream_is_refused() {
    osu("hello --duration 5")
        .run()
        .refuses(2, &["--duration does not apply"]);
    osu("latency --duration 5 -G tty")
        .run()
        .refuses(2, &["excludes -V and -G"]);
    osu("latency --duration 1h30").run().refuses(2, &["1h30"]);
}
