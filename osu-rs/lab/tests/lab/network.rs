//! What `check` and `compare` make of a record's network lines.

use std::path::Path;

use serde_json::{Value, json};

use crate::fabric::{Record, healthy};
use crate::support::{LAB, Scratch, assert_has, latency, launcher, quoted};

/// Each as `WHAT: BASELINE | CANDIDATE`.
fn differences(scratch: &Scratch) -> Vec<String> {
    let outcome = scratch.lab("compare --format json old new").exits(0);
    let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let all = document["comparisons"][0]["differences"]
        .as_array()
        .unwrap();
    let line = |one: &Value| {
        let [what, old, new] =
            ["what", "baseline", "candidate"].map(|key| one[key].as_str().unwrap());
        format!("{what}: {old} | {new}")
    };
    all.iter().map(line).collect()
}

fn differences_of(old: &Record, new: &Record) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("old", old.text());
    scratch.write("new", new.text());
    differences(&scratch)
}

fn with_settings(settings: impl IntoIterator<Item = (String, u32)>) -> Record {
    let settings = settings
        .into_iter()
        .map(|(name, value)| (name, value.to_string()));
    Record {
        settings: Some(settings.collect()),
        ..healthy()
    }
}

#[test]
fn compare_shows_the_devices_that_differ_and_not_their_hosts_or_counters() {
    let mut elsewhere = healthy().device("retransmissions", json!(3));
    elsewhere.hosts[0]["host"] = json!("h9");
    elsewhere.hosts[0]["devices"][1]["name"] = json!("idle1");
    assert_eq!(differences_of(&healthy(), &elsewhere), [""; 0]);

    let other = healthy()
        .device("name", json!("mlx5_0:1"))
        .device("kind", json!("roce"))
        .device("rate_mbit_s", json!(100_000))
        .device("mtu", json!(4096))
        .device("pcie", json!({"lanes": 8, "gt_s": 16}));
    let expected = [
        "network: MTU: 9000 | 4096",
        "network: PCIe: none | x8 at 16 GT/s",
        "network: carried by: TCP through eth0 | RoCE through mlx5_0:1",
        "network: rate: 10 Gbit/s | 100 Gbit/s",
    ];
    assert_eq!(differences_of(&healthy(), &other), expected);
    let expected = [
        "library settings: not recorded | recorded",
        "network: not recorded | recorded",
    ];
    assert_eq!(differences_of(&healthy().old(), &other), expected);
}

#[test]
fn compare_shows_a_few_settings_and_none_that_a_variable_shows() {
    let many =
        |family: &'static str, value| (0..300).map(move |n| (format!("{family}_{n:03}"), value));
    let old = with_settings(many("btl_tcp", 1).chain(many("btl_vader", 1)));
    let changed = [
        ("btl_tcp_007", 2),
        ("btl_tcp_008", 2),
        ("btl_tcp_new", 3),
        ("btl_tcp_latency_eth1", 100),
    ];
    let changed = changed.map(|(name, value)| (name.to_owned(), value));
    let mut new = with_settings(many("btl_tcp", 1).chain(changed));
    new.run["environment"] = json!({"OMPI_MCA_btl_tcp_008": "2"});
    let expected = [
        "$OMPI_MCA_btl_tcp_008: none | 2",
        "setting btl_tcp_007: 1 | 2",
        "setting btl_tcp_new: none | 3",
    ];
    assert_eq!(differences_of(&old, &new), expected);

    let found = differences_of(&old, &with_settings(many("btl_tcp", 2)));
    assert_eq!(
        (found.len(), &*found[12]),
        (13, "settings: 288 more differ:  | ")
    );
}

#[test]
fn a_limit_from_a_parameter_file_is_named_by_compare() {
    let scratch = Scratch::new();
    let osu = Path::new(LAB).with_file_name("osu");
    for (side, limit) in [("old", 4096), ("new", 16384)] {
        // Open MPI 5 calls the component sm.
        let lines = ["vader", "sm"].map(|name| format!("btl_{name}_eager_limit = {limit}\n"));
        // This file replaces the system's, which is what rules out other transports.
        scratch.write(
            "params.conf",
            "pml = ob1\nbtl = self,vader\n".to_owned() + &lines.concat(),
        );
        let file = scratch.path("params.conf");
        let command = format!(
            "{} -n 2 {} latency -m 512:128K -i 300 --output {side}",
            launcher(),
            quoted(&osu)
        );
        scratch
            .run(&command, &[("OMPI_MCA_mca_base_param_files", file)], "")
            .exits(0);
    }
    let found = differences(&scratch);
    let settings = Vec::from_iter(found.iter().filter(|line| line.starts_with("setting")));
    assert!((1..=2).contains(&settings.len()), "{found:?}");
    assert_has(settings[0], "_eager_limit: 4096 | 16384");
    scratch
        .lab("explain new")
        .exits(0)
        .says("Carried by     shared memory on ");
}

#[test]
fn a_network_fault_fails_the_check_unless_it_is_allowed() {
    let scratch = Scratch::new();
    scratch.write("good", healthy().text());
    (scratch.lab("check good").exits(0))
        .says("ok   run: good has no network fault\nPassed: 2 checks.");
    scratch.write(
        "old",
        healthy()
            .old()
            .warning("busy_neighbour", "a neighbour")
            .text(),
    );
    let outcome = scratch.lab("check old").exits(0);
    assert_eq!(
        outcome.stdout,
        "ok   run: old is complete\nPassed: 1 check.\n"
    );

    for cause in
        "slow_interface tcp_fallback packet_loss link_errors link_speed mtu_mismatch".split(' ')
    {
        scratch.write("bad", healthy().warning(cause, "on h1").text());
        let fault = format!("FAIL run: bad has no network fault\n       {cause}: on h1\nFailed");
        scratch
            .lab("check bad --allow idle_rail")
            .exits(1)
            .says(&fault);
        let allowed = scratch.lab(&format!("check --allow idle_rail,{cause} bad"));
        allowed.exits(0).says(&format!("{cause} (allowed): on h1"));
    }
    scratch
        .lab("check good --allow packet_los")
        .exits(2)
        .says("packet_loss");
}

#[test]
fn a_network_fault_that_a_table_printed_fails_too() {
    let warning = "# warning: h1 moved 100% of its 9 MiB over mgmt0 (20 Mbit/s), although fast0 \
                   (200 Mbit/s) leads to the same hosts; tell the library to use only fast0\n";
    let outcome = Scratch::new().lab_with_input("check -", &(latency(&[1.0]) + warning));
    outcome.exits(1).says("slow_interface: h1 moved");
}

#[test]
fn the_networks_other_causes_fail_only_where_limits_forbid_them() {
    let scratch = Scratch::new();
    scratch.write(
        "run",
        healthy().warning("foreign_traffic", "on \x01h1").text(),
    );
    (scratch.lab("check run --junit out.xml").exits(0))
        .says("foreign_traffic (does not fail): on ");
    roxmltree::Document::parse(&scratch.read("out.xml")).unwrap();
    scratch.write(
        "limits.toml",
        "fail_on_warnings = ['foreign_traffic', 'idle_rail']",
    );
    (scratch.lab("check run --limits limits.toml").exits(1))
        .says("FAIL limit: no foreign_traffic warning")
        .says("ok   limit: no idle_rail warning");
}

#[test]
fn a_limit_on_the_line_rate_fails_a_bandwidth_that_lacks_it() {
    let scratch = Scratch::new();
    scratch.write(
        "limits.toml",
        "[[limits]]\nmetric = 'line_rate_pct'\nsize = '1M:'\nmin = 90",
    );
    scratch.write("good", healthy().text());
    scratch.write("slow", Record::new(2).bandwidth(50.0).text());
    scratch.write("unknown", healthy().without_rate().text());
    let check = |paths: &str| scratch.lab(&format!("check --limits limits.toml {paths}"));
    check("good --prometheus out.prom").exits(0);
    let gauge = r#"osu_line_rate_ratio{benchmark="bw",ranks="2",size="4194304"} 0.9593"#;
    assert_has(&scratch.read("out.prom"), gauge);
    check("slow")
        .exits(1)
        .says("at 4 MiB: line_rate_pct is 49.96");
    for paths in ["unknown", "good unknown"] {
        check(paths)
            .exits(1)
            .says("unknown: bw · 2 ranks: it has no line_rate_pct");
    }
}
