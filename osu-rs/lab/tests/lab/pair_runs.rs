//! Folders of two-node runs, as link maps.

use serde_json::json;
use test_needs::need;

use crate::browser::Browser;
use crate::support::{Scratch, json_lines, quoted, record, table};

/// Calls `write` for each pair of five hosts, with how many times slower it is. n2 has two slow pairs.
fn five_hosts(mut write: impl FnMut(String, String, f64)) {
    for one in 1..=5 {
        for other in one + 1..=5 {
            let slowdown = if [[1, 2], [2, 4]].contains(&[one, other]) {
                4.0
            } else {
                1.0
            };
            write(format!("n{one}"), format!("n{other}"), slowdown);
        }
    }
}

fn bw(slowdown: f64) -> String {
    let rates = Vec::from_iter((0..23).map(|shift| f64::from(1 + shift) * 100.0 / slowdown));
    table("Bandwidth", "Bandwidth (MB/s)", &rates)
}

#[track_caller]
fn names_the_slow_pairs(scratch: &Scratch, command: &str, status: i32) {
    let outcome = scratch.lab(command).exits(status);
    (outcome.says("slow node: n2 (it is in both slow pairs, and in 2 healthy ones)"))
        .says("slow link: n1 n2 (4.0×")
        .says("slow link: n2 n4 (4.0×");
}

#[test]
fn the_names_of_omb_logs_give_a_map_to_every_command() {
    let scratch = Scratch::new();
    five_hosts(|one, other, slowdown| {
        scratch.write(&format!("pairs/bw_{one}_{other}.log"), bw(slowdown))
    });
    names_the_slow_pairs(&scratch, "check pairs", 1);
    names_the_slow_pairs(&scratch, "explain pairs", 0);
    names_the_slow_pairs(&scratch, "parse pairs", 0);
    scratch
        .lab("check pairs")
        .says("with 550.0 MB/s against 2200 MB/s in bw at 1 MiB to 4 MiB; see pairs/bw_n1_n2.log");
    scratch.lab("explain pairs").says("Is this good?  No");
    // As a shell expands `pairs/*`, and as CSV keeps the files' names.
    let mut files = String::new();
    five_hosts(|one, other, _| files += &format!(" pairs/bw_{one}_{other}.log"));
    names_the_slow_pairs(&scratch, &format!("check{files}"), 1);
    scratch.write("all.csv", scratch.lab("parse pairs").stdout);
    names_the_slow_pairs(&scratch, "check all.csv", 1);
}

#[test]
fn records_and_echoed_commands_give_their_own_hosts() {
    let scratch = Scratch::new();
    let mut number = 0;
    five_hosts(|one, other, slowdown| {
        number += 1;
        let command = format!("+ mpirun -n 2 -H {one},{other} ./osu_bw\n");
        scratch.write(&format!("echoed/{number}.out"), command + &bw(slowdown));
        let mut lines = record(5.0 * slowdown);
        lines[0]["ranks"] = json!([{"rank": 0, "host": one}, {"rank": 1, "host": other}]);
        scratch.write(&format!("records/{number}.jsonl"), json_lines(&lines));
    });
    names_the_slow_pairs(&scratch, "check echoed", 1);
    names_the_slow_pairs(&scratch, "check records", 1);
}

#[test]
fn a_healthy_folder_passes_until_a_pair_leaves_an_empty_log() {
    let scratch = Scratch::new();
    five_hosts(|one, other, _| scratch.write(&format!("pairs/{one}-{other}/bw.log"), bw(1.0)));
    let healthy = scratch.lab("check pairs").exits(0);
    healthy.says("no slow link or node among all 10 pairs of 5 hosts");
    scratch.write("pairs/n3-n5/bw.log", "");
    let failed = scratch.lab("check pairs").exits(1);
    failed.says("failed link: n3 n5 (pairs/n3-n5/bw.log holds no results)");
}

#[test]
fn nccl_tests_give_their_hosts_and_imb_takes_them_from_the_file() {
    let scratch = Scratch::new();
    five_hosts(|one, other, slowdown| {
        let mut log = include_str!("fixtures/nccl/run.txt")
            .replace("gpu01", &one)
            .replace("gpu02", &other);
        for rate in [1.12, 1.13, 13.08, 13.21, 39.05, 39.45] {
            log = log.replace(&format!("{rate:8.2}"), &format!("{:8.2}", rate / slowdown));
        }
        scratch.write(&format!("nccl/{}{}.log", &one[1..], &other[1..]), log);
        let log = format!(
            "# Benchmarking PingPong\n# #processes = 2\n#bytes #repetitions t[usec] Mbytes/sec\n\
             1000000 40 {:.2} {:.2}\n",
            100.0 * slowdown,
            1e4 / slowdown
        );
        scratch.write(&format!("imb/{one}_to_{other}.txt"), log);
    });
    names_the_slow_pairs(&scratch, "check nccl", 1);
    names_the_slow_pairs(&scratch, "check imb", 1);
}

#[test]
fn the_report_draws_the_pairs_also_from_a_folder_for_each() {
    let mut browser = Browser::start(&need!(browser()));
    let scratch = Scratch::new();
    five_hosts(|one, other, slowdown| {
        scratch.write(&format!("pairs/{one}-{other}/bw.log"), bw(slowdown))
    });
    scratch.write("pairs/n3-n5/bw.log", "");
    let outcome = scratch.lab("report pairs").exits(0);
    outcome.says("1 slow node (n2), 2 slow links, 1 failed link (n3 and n5) among all 10 pairs");
    browser.open(&scratch.path("report.html"));
    browser.assert_nothing_is_cut();
    assert_eq!(
        browser.run("texts('#pairs text.column')"),
        json!(["n1", "n2", "n3", "n4", "n5"])
    );
    let listed = "[...document.querySelectorAll('#pairs tbody tr')].map(row => row.textContent)";
    let listed = browser.run(listed);
    assert_eq!(listed.as_array().unwrap().len(), 10);
    assert_eq!(listed[0], "n3 to n5no figureits run failed");
    assert_eq!(
        listed[1],
        "n1 to n2550.0 MB/s4.00× as slow as healthy pairs"
    );
}

#[test]
fn a_published_set_names_its_slow_pairs_their_node_and_the_pair_that_failed() {
    let folder = need!(shared("peer-logs")).join("nccl-pairwise");
    let outcome = Scratch::new()
        .lab(&format!("check {}", quoted(&folder)))
        .exits(1);
    let findings = outcome
        .stdout
        .lines()
        .filter_map(|line| line.trim().split_once(" ("));
    let mut findings = Vec::from_iter(
        findings
            .map(|(name, _)| name)
            .filter(|name| name.starts_with("slow") || name.starts_with("failed")),
    );
    findings.sort_unstable();
    let expected = [
        "failed link: node03 node06",
        "slow link: node01 node02",
        "slow link: node02 node04",
        "slow link: node02 node05",
        "slow node: node02",
    ];
    assert_eq!(findings, expected);
}
