//! The flags that several families share.

use std::collections::HashSet;

use crate::support::{IS_MPI_4, Record, osu};
use crate::{begins_with, count, validated};

#[test]
fn derived_types_carry_what_the_table_says_and_are_freed() {
    for (arguments, call, bytes) in [
        ("latency -D cont", "Send", 64),
        ("bibw -W 2 -b multiple -D vect:8:3 -T mpi_int", "Isend", 24),
        ("latency_persistent -D indx:blocks", "Send_init", 103),
        ("alltoallw -D indx:blocks -T mpi_double", "Alltoallw", 824),
        ("igatherv -D vect:4:2 -l", "Igatherv", 32),
    ] {
        let job = osu(&format!("{arguments} -m 64:64 -i 2 -x 0"))
            .file("blocks", "\u{feff}#d,l\r\n5000, 100\r\n\r\n2,3\r\n");
        let job = job.logged().ok();
        assert_eq!(
            job.calls(0)
                .iter()
                .find(|logged| logged.name == call)
                .unwrap()
                .bytes,
            bytes
        );
        assert_eq!(job.rows()[0].last().unwrap(), &bytes.to_string());
        assert!(
            count(&job, "Type_commit") > 0
                && count(&job, "Type_free") >= count(&job, "Type_commit")
        );
    }
}

/// The buffers stay untouched and the calls hollow, so this takes no memory.
#[test]
fn counts_beyond_an_int_use_the_large_calls_or_are_refused_with_the_limit() {
    let run = |arguments: &str, ranks| {
        let job = osu(&format!(
            "{arguments} -i 1 -x 0 --send-init untouched --recv-init untouched"
        ));
        job.ranks(ranks).logged().spy("SPY_HOLLOW", "1").run()
    };
    for (job, call, missing) in [
        (
            run("bw -W 1 -m 2G:2G", 2),
            "Isend_c:2147483648 ",
            "MPI_Send_c",
        ),
        (
            run("gatherv -m 1G:1G -M 4G -l", 3),
            "Gatherv_c:3221225472 ",
            "MPI_Gatherv_c",
        ),
    ] {
        match *IS_MPI_4 {
            true => begins_with(&job, 0, &format!("Barrier {call}")),
            false => {
                test_needs::skip("MPI 4");
                job.refuses(2, &["2147483648", "2147483647", missing]);
            }
        }
    }
}

#[test]
fn a_session_runs_every_kind_of_benchmark_or_is_refused() {
    for name in ["latency_mt", "iallreduce", "put_latency"] {
        let job = osu(&format!("{name} -I -m 8:8 -i 2 -x 0 -c --output record")).run();
        if !*IS_MPI_4 {
            test_needs::skip("MPI 4");
            return job.refuses(1, &["does not support sessions"]);
        }
        assert_eq!(
            (
                job.status,
                validated(&job).tables[0].settings["session"].as_str()
            ),
            (0, "true")
        );
    }
    assert!(osu("init -I").ok().stdout.contains("nprocs: 2"));
}

#[test]
fn buffer_options_reach_requests_and_windows() {
    for (arguments, call) in [
        ("allgather_persistent", "Allgather_init"),
        ("bw_persistent -W 1", "Send_init"),
        ("put_latency -w create", "Put"),
    ] {
        let job = osu(&format!(
            "{arguments} -m 8:8 -i 3 -x 0 --fresh-buffers iteration --send-init ones"
        ))
        .logged()
        .ok();
        let sent: Vec<_> = job
            .calls(0)
            .iter()
            .filter(|logged| logged.name == call)
            .map(|logged| logged.first_byte)
            .collect();
        assert_eq!(sent, [1; 3], "{arguments}");
    }
    let job = osu("ialltoallv -m 8:8 -i 4 -x 0 --cold-cache")
        .with_small_cache()
        .logged()
        .ok();
    let places: HashSet<_> = job
        .calls(0)
        .iter()
        .filter(|call| call.bytes > 0)
        .take(4)
        .map(|call| call.received)
        .collect();
    assert_eq!(places.len(), 4);
}

#[test]
fn first_touches_of_a_non_blocking_collective_are_counted() {
    let faults = |init: &str| {
        let record = osu(&format!("ibcast -m 1M:1M -i 1 -x 1 --recv-init {init}")).record();
        record.rows[0].ranks[1].counters.page_faults_warmup
    };
    assert!(faults("untouched") > faults("zero") + 100);
}

#[test]
fn plots_show_the_iterations_and_stay_off_standard_output() {
    let job = osu("allreduce -m 8:16 -i 66 -x 0 -G tty,png,pdf")
        .spy("SPY_CLOCK", "Allreduce=1+1")
        .ok();
    assert_eq!(job.stdout.lines().count(), 6);
    let plot: Vec<_> = job
        .stderr
        .lines()
        .skip_while(|line| !line.starts_with("osu_allreduce MPI_INT 8B"))
        .collect();
    // The times rise from 1.5 to 99 µs.
    assert!(
        plot[1].trim_start().starts_with("100") && plot[1].ends_with(" **"),
        "{job}"
    );
    assert!(plot[16].ends_with("0 |**"), "{job}");

    let file = std::fs::File::open(job.path("osu_allreduce-MPI_INT-8B.png")).unwrap();
    let mut picture = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; picture.output_buffer_size()];
    picture.next_frame(&mut pixels).unwrap();
    let top_of_line = |x: usize| {
        (0..450)
            .find(|y| pixels[(y * 800 + x) * 3..][..3] == [0, 90, 181])
            .unwrap()
    };
    assert!(top_of_line(95) > 380 && top_of_line(765) < 70);

    let document = String::from_utf8_lossy(&std::fs::read(job.path("osu_allreduce.pdf")).unwrap())
        .into_owned();
    assert!(
        document.starts_with("%PDF")
            && document.contains("/Count 2")
            && document.contains("(osu_allreduce MPI_INT 16B")
    );
}

#[test]
fn events_are_counted_in_the_timed_loop_or_refused_with_the_reason() {
    let job = osu(
        "latency -m 1M:1M -i 2 -x 0 --recv-init untouched -P page-faults:events --output record",
    )
    .run();
    if job.status == 0 {
        let counts = job.read("events");
        let counts: Vec<f64> = counts
            .lines()
            .skip(1)
            .map(|line| line.rsplit(',').next().unwrap().parse().unwrap())
            .collect();
        assert_eq!(counts.len(), 2);
        let row = &Record::parse(&job.read("record")).rows[0];
        let total = row
            .metric("event_page-faults")
            .or(row.metric("event_page-faults:u"));
        assert_eq!(total, Some(counts.iter().sum()));
        assert!(total.unwrap() <= row.metrics["page_faults_timed"]);
    } else {
        job.refuses(1, &["-P cannot count page-faults: the kernel"]);
    }
    let job = osu("barrier -i 100 -P PAPI_TOT_INS:events").run();
    match job.status {
        0 => assert!(
            job.read("events").contains(",1,instructions") && !job.read("events").contains(",0\n")
        ),
        _ => job.refuses(1, &["-P cannot count instructions: the kernel"]),
    }
}

#[test]
fn the_validation_log_lists_each_size() {
    let job = osu("bcast -m 2 -i 1 -x 0 -c log").ok();
    assert_eq!(
        job.read("validation_output/validation.log"),
        "osu_bcast MPI_CHAR 1B: Pass\nosu_bcast MPI_CHAR 2B: Pass\n"
    );
}

#[test]
fn flags_that_omb_ignores_get_a_warning() {
    let job = osu("ibarrier -m 8 -a 64 -c -i 1 -x 0").ok();
    for flag in ["-m/", "-a/", "-c/"] {
        job.warns(&[flag, "no effect on ibarrier"]);
    }
    osu("bibw -t 5 -m 1 -i 1 -x 0")
        .ok()
        .warns(&["-t/", "no effect"]);
}
