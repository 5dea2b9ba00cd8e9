//! Bad usage gets one clear error, or what was meant.

use test_needs::need;

use crate::support::{mpirun, osu};

#[test]
fn bad_values_are_refused_by_name() {
    for (arguments, named) in [
        ("latency -m abc", "'abc'"),
        ("latency -m 1024:8", "'1024:8'"),
        ("latency -m -5:8", "'-5:8'"),
        ("latency -m 1:2:3", "'1:2:3'"),
        ("latency -m", "--message-size"),
        ("latency -i 0", "'0'"),
        ("latency -i -3", "'-3'"),
        ("latency -i 4294967297", "'4294967297'"),
        ("latency -x abc", "'abc'"),
        ("latency -z101", "'101'"),
        ("latency -z50,,9", "percentile"),
        ("latency -T mpi_long", "'mpi_long'"),
        ("latency -u 11", "'11'"),
        ("latency -b many", "'many'"),
        ("latency -f", "--full"),
        ("latency -y", "'-y'"),
        ("latency --format xml", "'xml'"),
        ("latency --passes zero,warm", "'warm'"),
        ("latency --passes zero --recv-init ones", "--recv-init"),
        ("latency --precision 0", "'0'"),
        ("latency --timeout nan", "'nan'"),
        ("bw -W 0", "'0'"),
        ("latensy", "'latensy'"),
        ("", "name a benchmark"),
    ] {
        osu(arguments).launcher(None).run().refuses(2, &[named]);
    }
}

#[test]
fn plans_that_cannot_be_honoured_are_refused_once_for_the_job() {
    for (arguments, named) in [
        ("latency -m abc", "'abc'"),
        ("latency -T mpi_float -m 1:2", "MPI_FLOAT"),
        ("bw -m 0:0", "-m 0:0"),
        ("latency -m 8M:", "8388608"),
        ("latency -i 5 stray -m 8", "'stray'"),
        ("latency D", "'D'"),
        ("allreduce -m 2G:2G", "-M"),
        ("allreduce -l --recv-init untouched", "untouched"),
        (
            "allreduce -l --send-init ones --passes zero",
            "both ones and zero",
        ),
        (
            "latency --cold-cache --fresh-buffers iteration",
            "--cold-cache",
        ),
        ("latency --samples", "--output"),
        ("latency --samples --format jsonl -i 1e9", "at most 5000000"),
    ] {
        osu(arguments).run().refuses(2, &[named]);
    }
}

#[test]
fn generous_spellings_mean_what_they_say() {
    assert_eq!(
        osu("latency -m 1K:4k -i 1 -x 0").ok().sizes(),
        [1024, 2048, 4096]
    );
    let record = osu("latency -z 99 -m 8:8 -i 1e2 -x 0").record();
    assert_eq!(record.column("iterations"), [100.0]);
    let twelve = osu("latency -m 8:8 -i 9 -x 0 -z0,1,2,3,4,5,6,7,8,9,99.9,100")
        .spy("SPY_CLOCK", "Recv=2")
        .ok();
    assert_eq!(twelve.rows()[0][1..], ["1.00"; 13]);
    assert_eq!(osu("bw -W 5000 -m 8:8 -i 1 -x 0 -c").ok().sizes(), [8]);
}

#[test]
fn a_row_shows_the_bytes_really_sent() {
    let job = osu("latency -T mpi_int -m 7:14 -i 1 -x 0").logged().ok();
    assert_eq!(job.sizes(), [4, 12]);
    assert_eq!(
        job.sequence(0),
        "Barrier Send:4 Recv:4 Barrier Send:12 Recv:12 "
    );
    job.warns(&["7 bytes", "MPI_INT"]);
}

#[test]
fn the_memory_limit_ends_the_sweep_with_a_warning() {
    let job = osu("allreduce -m 1M:8M -M 2M -i 1 -x 0").ok();
    assert_eq!(job.sizes(), [1 << 20, 2 << 20]);
    job.warns(&["4194304", "-M"]);
}

#[test]
fn buffers_beyond_the_nodes_memory_are_refused_with_the_amount() {
    let job = osu("bw -m 1G:1G -W 100000 -b multiple --output record")
        .file("record", "earlier results")
        .run();
    job.refuses(1, &["204800001 MiB", "available"]);
    assert_eq!(job.read("record"), "earlier results");
}

#[test]
fn the_wrong_number_of_ranks_or_nodes_is_refused() {
    osu("latency")
        .ranks(3)
        .run()
        .refuses(2, &["exactly two processes", "has 3"]);
    osu("bw")
        .ranks(1)
        .run()
        .refuses(2, &["exactly two processes"]);
    osu("allreduce")
        .launcher(None)
        .run()
        .refuses(2, &["at least two processes"]);
    osu("latency --expect-nodes 2")
        .run()
        .refuses(1, &["--expect-nodes 2", "1 node"]);
}

#[test]
fn ranks_that_were_asked_different_things_say_which_and_what() {
    for (second, named) in [
        (
            "latency -i 6",
            ["--iterations", "'6' on rank 1", "'5' on rank 0"],
        ),
        (
            "latency -i 5 -c",
            ["--validation", "given on rank 1", "not given on rank 0"],
        ),
        (
            "bw -i 5",
            ["benchmark", "'bw' on rank 1", "'latency' on rank 0"],
        ),
        ("latency -i five", ["rank 1", "'five'", "--iterations"]),
        ("latency -h", ["rank 1", "rank 0", "disagree"]),
    ] {
        osu("latency -i 5")
            .ranks(1)
            .and_rank(second)
            .run()
            .refuses(2, &named);
    }
}

#[test]
fn another_mpis_launcher_is_refused_with_the_remedy() {
    let version = std::process::Command::new(mpirun())
        .arg("--version")
        .output()
        .unwrap()
        .stdout;
    let (other, named) = match String::from_utf8_lossy(&version).contains("HYDRA") {
        true => (
            "mpirun.openmpi",
            ["Open MPI's mpirun", "MPICH", "mpirun.mpich"],
        ),
        false => ("mpirun.mpich", ["Hydra", "Open MPI", "mpirun.openmpi"]),
    };
    need!(program(other));
    osu("allreduce")
        .launcher(Some(other))
        .run()
        .refuses(1, &named);
}
