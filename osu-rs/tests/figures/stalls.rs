//! The timeout spares healthy jobs and names what is stuck, and a link map names what is damaged.

use osu_model::record::Status;

use crate::support::{Finished, Record, osu};

fn closing_error(job: &Finished) -> String {
    let end = Record::parse(&job.read("record")).end;
    end.unwrap_or_else(|| panic!("no closing line: {job}"))
        .error
        .unwrap()
}

#[test]
fn filling_and_checking_buffers_is_progress() {
    // Both take far longer than the timeout, and the messages, which are not sent, no time.
    let job = osu("latency -m 256M:256M -i 1 -x 0 --send-init pattern --timeout 0.05");
    job.spy("SPY_HOLLOW", "1").ok();
}

#[test]
fn a_passive_target_sees_progress_in_a_long_warm_up() {
    let job = osu("put_latency -m 8:8 -i 1 -x 100 --timeout 60")
        .logged()
        .ok();
    let warm_up = job.sequence(0);
    assert!(
        warm_up.contains("Barrier Put:8 flush Barrier Put:8"),
        "{warm_up}"
    );
}

#[test]
fn the_record_names_a_dead_link_that_rank_0_is_no_part_of() {
    let job = osu("link-map --timeout 2 --output record")
        .ranks(4)
        .spy("SPY_HOSTS", "abcd");
    let error = closing_error(&job.spy("SPY_DELAY", "1 2 100000000").run());
    assert!(
        error.contains("--timeout") && error.ends_with("waits for rank 1 on b, rank 2 on c)"),
        "{error}"
    );
}

#[test]
fn a_round_that_is_slow_but_within_the_timeout_leaves_no_note_behind() {
    // The resting ranks report after 2 s, and the pair is done after 3.
    let job = osu("link-map --timeout 4 --rounds 1 --slow-factor 1e9").ranks(3);
    let record = job.spy("SPY_FAULT", "0 Send 1 nap").record();
    assert_eq!(record.end.unwrap().status, Status::Complete);
}

#[test]
fn the_record_says_that_rank_0_itself_was_stopped() {
    // The shell becomes rank 0. As a launcher would, its background part wakes it once rank 1 is
    // giving up, and ends it. The time between the two would be enough to finish the table.
    let wake = r#"(until grep -qs timeout errors; do sleep 0.01; done; kill -CONT $$; sleep 0.1; kill -TERM $$) & exec "$@""#;
    let arguments = "latency -m 8:8 -i 4 -x 0 --timeout 1 --output record";
    let job = osu(arguments).ranks(1).through(wake).and_rank(arguments);
    let job = job
        .through(r#""$@" 2> errors; until grep -qs '"end"' record; do sleep 0.05; done; exit 1"#);
    let job = job
        .spy("SPY_HOSTS", "ab")
        .spy("SPY_FAULT", "0 Send 2 stop")
        .run();
    let error = closing_error(&job);
    assert!(
        error.starts_with("--timeout: rank 0 on a was stopped for"),
        "{error}"
    );
    assert!(
        error.contains("rank 1 on b could not reach it; ended by SIGTERM"),
        "{error}"
    );
}

#[test]
fn a_link_map_checks_its_messages_and_names_a_damaged_link() {
    for (arguments, damage) in [
        ("link-map -m 8:64K", "2 4096 -1 4095"),
        ("suite barrier -i 1 --link-map", "2 8 -1 0"),
    ] {
        let job = osu(&format!("{arguments} -c --slow-factor 1e9 --output record")).ranks(3);
        let job = job.spy("SPY_DAMAGE", damage).run();
        job.fails(&[
            "validation failed on the link from rank 0 on",
            "to rank 2 on",
            "from rank 1 on",
        ]);
        assert!(
            job.stdout.contains("DATA VALIDATION ERROR") && !job.stdout.contains("No link"),
            "{job}"
        );
        let record = Record::parse(&job.read("record"));
        assert!(
            record
                .rows
                .iter()
                .any(|row| row.metric("validation_passed") == Some(0.0))
        );
        assert_eq!(record.end.unwrap().status, Status::Failed);
    }
}

#[test]
fn a_healthy_link_map_passes_and_has_each_ranks_counters() {
    let record = osu("link-map -c -m 8:64K --slow-factor 1e9")
        .ranks(3)
        .record();
    assert!(
        record
            .column("validation_passed")
            .iter()
            .all(|passed| *passed == 1.0)
    );
    let timed = record.rows[0]
        .ranks
        .iter()
        .filter(|rank| rank.counters.timed_us > 0.0);
    assert_eq!(timed.count(), 3);
}

#[test]
fn damaged_bytes_cannot_derail_a_link_map() {
    osu("link-map -m 8:64K")
        .spy("SPY_DAMAGE", "1 65536 -1 5")
        .ok();
}
