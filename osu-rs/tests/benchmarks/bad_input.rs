//! Each family refuses what it cannot honour: once, by name, and before any output.

use test_needs::need;

use crate::support::{IS_MPI_4, mpirun, osu};

#[test]
fn bad_values_and_flags_of_other_benchmarks() {
    for (arguments, named) in [
        ("bw -D vect:0:0", "STRIDE"),
        ("bw -D vect:2:4", "overlap"),
        ("bw -D indx:", "indx:FILE"),
        ("allreduce -D cont", "--ddt does not apply"),
        ("bcast -k rotate", "--root-rank does not apply"),
        ("gather_persistent -k rotate", "--root-rank does not apply"),
        ("gather -k fixed:-1", "'fixed:-1'"),
        ("bcast -l", "--in-place does not apply"),
        ("ibcast -t -1", "'-1'"),
        ("barrier -T mpi_int", "--type does not apply"),
        ("barrier --passes zero", "--passes does not apply"),
        ("neighbor_alltoall -N cart:0:1", "DIMENSIONS"),
        ("neighbor_alltoall -N ring", "'ring'"),
        ("latency_mt -t 2:", "'2:'"),
        ("latency_mt -P cycles:file", "--papi does not apply"),
        ("mbw_mr -R 2", "'2'"),
        ("mbw_mr -p 0", "'0'"),
        ("partitioned_latency -q 0", "'0'"),
        ("put_latency -s sometimes", "'sometimes'"),
        ("put_latency -w shared", "'shared'"),
        ("put_latency -W 8", "--window-size does not apply"),
        ("put_bw --cold-cache", "keep their addresses"),
        ("bcast_persistent --cold-cache", "keep their addresses"),
        ("latency -G gif", "'gif'"),
        ("latency -P PAPI_VEC_DP:file", "'PAPI_VEC_DP' is none of"),
        ("latency -P cycles", "FILE"),
        ("hello --samples", "--samples does not apply"),
    ] {
        osu(arguments).launcher(None).run().refuses(2, &[named]);
    }
}

#[test]
fn plans_that_do_not_fit_the_job() {
    for (arguments, ranks, named) in [
        ("multi_lat", 3, "even number"),
        ("mbw_mr", 3, "even number"),
        ("mbw_mr -p 2", 2, "needs 4 processes"),
        ("bw_fan_in", 2, "more than one node"),
        ("neighbor_allgather", 2, "at least 3 processes"),
        ("ineighbor_alltoall -N cart:2:1", 4, "2 x 2"),
        ("gather -k fixed:2", 2, "names no rank"),
        ("ibarrier", 1, "at least two"),
        ("get_bw", 3, "exactly two"),
        ("ibcast -t 1:2", 2, "one number"),
        ("latency_mt -t 128", 2, "not 128"),
        ("latency_mp -t 0:2", 2, "not 0"),
        ("put_bibw -s lock", 2, "pscw"),
        ("put_latency --recv-init untouched", 2, "-w create"),
        ("get_bw --huge-pages", 2, "-w create"),
        ("alltoall -D cont -c", 2, "-c does not support"),
        ("scatter -m 1G:1G", 2, "-M"),
        ("acc_latency -T mpi_int -m 2", 2, "MPI_INT"),
    ] {
        osu(arguments).ranks(ranks).run().refuses(2, &[named]);
    }
    osu("bw_fan_out")
        .ranks(3)
        .spy("SPY_HOSTS", "aab")
        .run()
        .refuses(2, &["equally many ranks"]);
    osu("put_bw -m 1G:1G -W 100000")
        .run()
        .refuses(1, &["307200001 MiB"]);
    osu("latency")
        .ranks(1)
        .and_rank("latency_mt")
        .run()
        .refuses(2, &["disagree", "latency_mt"]);
}

#[test]
fn bad_files() {
    for (arguments, contents, named) in [
        ("latency -D indx:absent", "", "cannot read absent"),
        ("latency -D indx:file", "0,4\n\n8;x\n", "file, line 3"),
        (
            "latency -D indx:file",
            "8,4\n0,9\n",
            "line 1: the block overlaps that of line 2",
        ),
        (
            "neighbor_alltoall -N graph:file",
            "# none\n",
            "no source,destination line",
        ),
        (
            "neighbor_alltoall -N graph:file",
            "0,1\r\n1,2\r\n",
            "line 2: there is no rank 2",
        ),
    ] {
        osu(arguments)
            .file("file", contents)
            .run()
            .refuses(2, &[named]);
    }
    osu("bcast -clog:file")
        .file("file", "")
        .run()
        .refuses(1, &["cannot create file"]);
}

#[test]
fn an_error_on_one_rank_ends_the_job() {
    for (name, call) in [
        ("latency_mt", "Recv"),
        ("iallgather", "Wait"),
        ("put_bibw", "Put"),
    ] {
        let job =
            osu(&format!("{name} -m 8:8 -i 1 -x 0")).spy("SPY_FAULT", &format!("1 {call} 1 error"));
        job.run().fails(&["rank 1", &format!("MPI_{call} failed")]);
    }
}

#[test]
fn hello_does_not_greet_under_another_mpis_launcher() {
    let version = std::process::Command::new(mpirun())
        .arg("--version")
        .output()
        .unwrap()
        .stdout;
    let other = if String::from_utf8_lossy(&version).contains("HYDRA") {
        "mpirun.openmpi"
    } else {
        "mpirun.mpich"
    };
    need!(program(other));
    osu("hello")
        .launcher(Some(other))
        .run()
        .refuses(1, &["launcher and library do not match"]);
}

#[test]
fn ranks_that_differ_about_a_session_do_not_hang() {
    osu("latency -I")
        .ranks(1)
        .and_rank("latency -I -m x")
        .run()
        .refuses(2, &["rank 1", "'x'"]);
    let job = osu("latency -I --timeout 1")
        .ranks(1)
        .and_rank("latency")
        .run();
    job.fails(&[if *IS_MPI_4 {
        "give -I to every rank"
    } else {
        "disagree"
    }]);
}
