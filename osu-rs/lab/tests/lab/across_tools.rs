//! OMB, nccl-tests and IMB as the sides of a comparison or a study.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Scratch, assert_has};

/// Blocks of 1 KiB to 4 KiB, each with its time in µs.
const BLOCKS: [(u64, f64); 3] = [(1024, 100.0), (2048, 200.0), (4096, 400.0)];

fn omb(title: &str, factor: f64) -> String {
    let rows = BLOCKS.map(|(size, time)| format!("{size:<10}{:18.2}\n", time * factor));
    format!(
        "# OSU MPI {title} Test v7.4\n# Datatype: MPI_CHAR.\n# Size       Avg Latency(us)\n{}",
        rows.concat()
    )
}

/// An all-gather on 4 GPUs. In place it takes half as long.
fn nccl(factor: f64) -> String {
    let mut log = "# nThread 1 nGpus 1 minBytes 4096 maxBytes 16384 step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n".to_owned();
    for rank in 0..4 {
        log += &format!(
            "#  Rank  {rank} Group  0 Pid  10{rank} on n{rank} device  0 [0000:1b:00] Some GPU\n"
        );
    }
    log += "#\n#   out-of-place   in-place\n\
        #  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n\
        #  (B)  (elements)  (us)  (GB/s)  (GB/s)  (us)  (GB/s)  (GB/s)\n";
    for (block, time) in BLOCKS {
        let pass = |time: f64| {
            let rate = 4.0 * block as f64 / time / 1000.0;
            format!("{time:9.2}{rate:8.2}{:8.2}{:7}", rate * 0.75, 0)
        };
        let passes = [1.0, 0.5].map(|share| pass(time * factor * share)).concat();
        log += &format!(
            "{:12}{:14}     float    none      -1{passes}\n",
            4 * block,
            block / 4
        );
    }
    log + "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 0.02\n#\n"
}

fn named(log: &str) -> String {
    format!(
        "# Collective test starting: all_gather_perf\n{log}# Collective test concluded: all_gather_perf\n"
    )
}

fn imb(name: &str, factor: f64) -> String {
    let row = |(size, time): (u64, f64)| {
        let cells = format!("{:13.2}", time * factor).repeat(3);
        format!("{size:13}{:13}{cells}\n", 1000)
    };
    format!(
        "#    Intel(R) MPI Benchmarks 2021.7, MPI-1 part\n# Benchmarking {name}\n# #processes = 4\n\
         \x20      #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]\n{}{}\n\
         # All processes entering MPI_Finalize\n",
        row((0, 1.0)),
        BLOCKS.map(row).concat()
    )
}

fn sides() -> Scratch {
    let scratch = Scratch::new();
    scratch.launches("osu", 6, |factor| omb("Allgather Latency", factor));
    scratch.launches("nccl", 6, |factor| named(&nccl(2.0 * factor)));
    scratch.launches("imb", 6, |factor| imb("Allgather", factor));
    scratch
}

#[test]
fn unlike_tools_are_not_compared_and_the_flag_is_named() {
    let scratch = sides();
    let remedy = "its results are from nccl-tests, and those of osu from OMB. Unlike tools are not compared: \
        add --across-tools to compare allgather with nccl_all_gather";
    let outcome = scratch.lab("compare --format csv osu nccl").says(remedy);
    assert!(
        outcome
            .columns("verdict")
            .iter()
            .all(|cell| cell == "missing")
    );
    scratch.lab("compare --fail-on worse osu imb").exits(1);
    scratch.lab("report osu nccl").exits(0).says(remedy);
    assert_has(&scratch.read("report.html"), remedy);
}

#[test]
fn on_request_a_block_meets_the_total_of_its_ranks() {
    let scratch = sides();
    let outcome = scratch
        .lab("compare --format csv --across-tools --benchmark allgather --sizes 1K:2K osu nccl imb")
        .exits(0)
        .says("nccl_all_gather (out-of-place) is compared as allgather in latency_us, with its sizes divided by its 4 ranks")
        .says("its memory is the GPU's, against the host's; its datatype is float, against MPI_CHAR")
        .says("the in-place pass of nccl_all_gather is left out");
    assert_eq!(
        outcome.columns("candidate benchmark size metric ratio verdict"),
        [
            "nccl allgather 1024 latency_us 2.0 worse",
            "nccl allgather 2048 latency_us 2.0 worse",
            "imb allgather 1024 latency_us 1.0 same",
            "imb allgather 2048 latency_us 1.0 same",
        ]
    );
    scratch
        .lab("compare --across-tools --fail-on inconclusive imb osu")
        .exits(0);
    scratch.write("imb/more", imb("Exchange", 1.0));
    let outcome = scratch
        .lab("compare --across-tools osu imb")
        .says("imb_exchange");
    assert!(!outcome.stdout.contains("Unlike"), "{}", outcome.stdout);
}

#[test]
fn tools_in_one_folder_are_never_pooled() {
    let scratch = sides();
    scratch.launches("both", 6, |factor| {
        omb("Allgather Latency", factor) + &imb("Allgather", 3.0 * factor)
    });
    let outcome = scratch.lab("compare --format csv --across-tools --sizes 1K osu both");
    let mut found = outcome.columns("n_candidate ratio");
    found.sort();
    assert_eq!(found, ["6 ", "6 1.0"]);
}

#[test]
fn what_cannot_be_equated_says_why() {
    let scratch = sides();
    let without_ranks = named(&nccl(1.0));
    let without_ranks = without_ranks.lines().filter(|line| !line.contains("Rank"));
    scratch.write(
        "rankless",
        String::from_iter(without_ranks.flat_map(|line| [line, "\n"])),
    );
    scratch.write("unnamed", nccl(1.0));
    scratch.write("other", imb("Exchange", 1.0));
    for (arguments, reason) in [
        (
            "osu rankless",
            "takes the rank count, which its log does not state",
        ),
        ("osu unnamed", "a log does not name its benchmark"),
        ("osu other", "none of their figures measure the same thing"),
        (
            "imb nccl --metric bandwidth_mb_s,rank_max_us",
            "none of their figures",
        ),
    ] {
        let outcome = scratch.lab(&format!("compare --format csv --across-tools {arguments}"));
        let verdicts = outcome.says(reason).columns("verdict");
        assert!(verdicts.iter().all(|cell| cell == "missing"), "{arguments}");
    }
}

/// A study of the three tools, whose programs are scripts that note their arguments.
fn study(settings: &str) -> Scratch {
    let scratch = Scratch::new();
    let programs = [
        ("omb/osu_allgather", omb("Allgather Latency", 1.0)),
        ("gpu/build/all_gather_perf", nccl(2.0)),
        ("IMB-MPI1", imb("Allgather", 1.0)),
    ];
    for (program, log) in programs {
        scratch.write(&format!("{program}.log"), log);
        scratch.write(
            program,
            "#!/bin/sh\necho \"${0##*/} $*\" >>calls\ncat \"$0.log\"\n",
        );
        fs::set_permissions(scratch.path(program), Permissions::from_mode(0o755)).unwrap();
    }
    let environments = [
        ("osu", "omb = 'omb'"),
        ("nccl", "nccl_tests = 'gpu'\narguments = '-c 1'"),
        ("imb", "imb = './IMB-MPI1'"),
    ];
    // Through `sh`, because a file that another test's fork still holds open cannot be executed.
    let environments = environments.map(|(name, keys)| {
        format!("[[environments]]\nname = '{name}'\nlauncher = 'sh'\n{keys}\n")
    });
    scratch.write(
        "s.toml",
        format!(
            "ranks = [4]\nrepetitions = 5\nretries = 0\n{settings}\n{}",
            environments.concat()
        ),
    );
    scratch
}

#[test]
fn a_study_gives_each_tool_its_own_flags_and_resumes_after_wrong_values() {
    let scratch = study("benchmarks = ['allgather']\narguments = '-m 1K:4K -i 50'");
    let log = "gpu/build/all_gather_perf.log";
    scratch.write(log, nccl(2.0).replace("0 OK", "3 FAILED"));
    scratch
        .lab("study s.toml")
        .exits(1)
        .says("giving up on nccl/allgather-n4");
    scratch.write(log, nccl(2.0));
    scratch
        .lab("study s.toml")
        .exits(0)
        .says("resuming: 10 of 15 launches are done")
        .says("worse at all 3 sizes");
    let calls = scratch.read("calls");
    assert_eq!(
        Vec::from_iter(std::collections::BTreeSet::from_iter(calls.lines())),
        [
            "IMB-MPI1 allgather -npmin 4 -msglog 10:12 -iter 50 -iter_policy off",
            "all_gather_perf -b 4096 -e 16384 -f 2 -n 50 -c 1",
            "osu_allgather -m 1K:4K -i 50",
        ]
    );
    let outcome = scratch.lab("compare --format csv --sizes 2K s-results");
    assert_eq!(
        outcome.columns("candidate n_candidate ratio"),
        ["nccl 5 2.0", "imb 5 1.0"]
    );
}

#[test]
fn a_study_that_a_tool_cannot_run_is_refused() {
    for (settings, reason) in [
        (
            "benchmarks = ['put_bw']",
            "nccl-tests has no benchmark that measures what put_bw does",
        ),
        (
            "benchmarks = ['nccl_all_gather']",
            "write `allgather`, which each tool takes",
        ),
        (
            "benchmarks = ['bcast']\narguments = '-z'",
            "`-z` cannot be passed on to nccl-tests",
        ),
        (
            "benchmarks = ['bcast']\narguments = '-x 5'",
            "IMB has no flag like -x",
        ),
        (
            "benchmarks = ['bcast']\narguments = '-m 3:96'",
            "IMB's sizes are powers of two",
        ),
    ] {
        study(settings).lab("study s.toml").exits(2).says(reason);
    }
}
