//! No job overwrites another's record, or its own input.

use std::fs::{self, File};

use osu_model::record::Status;

use crate::support::{Record, osu};

#[test]
fn a_second_job_on_one_record_is_refused_and_the_first_keeps_it() {
    // The first job's rank 0 has the record open once its first line is there.
    let script = r#""$@" > /dev/null & first=$!
        until test -s record; do sleep 0.05; done
        for word; do case $word in */osu) osu=$word;; esac; done
        mkdir second; TMPDIR=$PWD/second "$1" -n 1 "$osu" hello --output record; status=$?
        touch done; wait $first || exit 99; exit $status"#;
    // Its rank 0 cannot finish before the second job has, because nothing reads its table.
    let held = r#"mkfifo pipe; (exec < pipe; until test -e done; do sleep 0.05; done; cat) &
        exec "$@" > pipe"#;
    let arguments = "latency -m 8:8 -i 20000 -x 0 --samples --format jsonl --output record";
    let job = osu(arguments).ranks(1).through(held).and_rank(arguments);
    let job = job.inside(script).run();
    job.refuses(1, &["another job is writing to record"]);
    let record = Record::parse(&job.read("record"));
    assert_eq!(record.benchmarks(), ["latency"]);
    assert_eq!(record.end.unwrap().status, Status::Complete);
}

#[test]
fn a_refused_job_empties_none_of_its_files() {
    let taken = tempfile::NamedTempFile::new().unwrap();
    fs::write(&taken, "the other job's").unwrap();
    let lock = File::open(&taken).unwrap();
    lock.lock().unwrap();
    let path = taken.path().display();
    for flags in [
        format!("--output {path} -P page-faults:kept"),
        format!("--output kept -P page-faults:{path}"),
    ] {
        let job = osu(&format!("latency {flags} --validation-log log"));
        let job = job.file("kept", "earlier").run();
        job.refuses(1, &["another job is writing"]);
        assert_eq!(job.read("kept"), "earlier");
        assert!(!job.path("log").exists());
    }
    assert_eq!(fs::read_to_string(&taken).unwrap(), "the other job's");
}

#[test]
fn a_file_system_without_locks_still_takes_a_record() {
    let job = osu("hello --output record").file("record", "x".repeat(1 << 16));
    let job = job.spy("SPY_NO_LOCKS", "1").ok();
    assert!(job.stderr.contains("flock refused"), "{job}");
    assert_eq!(Record::parse(&job.read("record")).rows.len(), 1);
}

#[test]
fn an_output_that_names_another_of_the_jobs_files_is_refused() {
    for (arguments, contents, flags) in [
        (
            "train-step --model file --compute-time 1ms --output ./file",
            "8\n",
            "--output and --model",
        ),
        (
            "neighbor_alltoall -N graph:file --output link",
            "0,1\n",
            "--output and -N",
        ),
        (
            "latency -D indx:file -P page-faults:file",
            "0,1\n",
            "-P and -D",
        ),
        (
            "latency -P page-faults:file --output file",
            "counts",
            "-P and --output",
        ),
    ] {
        let job = osu(arguments).file("file", contents);
        let job = job.inside(r#"ln -s file link; exec "$@""#).run();
        job.refuses(2, &[flags, "the same file"]);
        assert_eq!(job.read("file"), contents);
    }
}
