use serde_json::{Value, json};
use test_needs::need;

use crate::fabric::{Record, healthy};
use crate::report::probe;
use crate::support::{Scratch, assert_has, json_lines, latency, link_map, quoted, soak};

fn explain(log: &str) -> Value {
    let outcome = Scratch::new().lab_with_input("explain --format json -", log);
    serde_json::from_str(&outcome.exits(0).stdout).unwrap()
}

/// The text, which must fit a screen, on one line.
#[track_caller]
fn screen(scratch: &Scratch, paths: &str) -> String {
    let text = scratch.lab(&format!("explain {paths}")).exits(0).stdout;
    let widest = text.lines().map(|line| line.chars().count()).max();
    assert!(text.lines().count() <= 40 && widest <= Some(100), "{text}");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn a_healthy_run_is_good_and_has_its_figures() {
    let scratch = Scratch::new();
    scratch.write("run", healthy().text());
    let expected = "\
Is this good?  Yes: no fault was found; bw reached 96% of the line rate.

Carried by     TCP through eth0 (10 Gbit/s, MTU 9000) on h0, h1
Line rate      96% at the largest sizes of bw
Figures        latency: start-up 20.00 µs, peak 981.3 MB/s at 4 MiB, half of it at 32 KiB
               bw: peak 1199 MB/s at 4 MiB, half of it at 4 KiB
Steps          latency at 64 KiB: a message takes 145.5 µs, up from 52.77 µs, which matches
               btl_tcp_eager_limit = 65536
Out of order   no size is clearly slower than a larger one
Tails          latency at 1 B: p99 is 1.5× the median of 20.00 µs
Try next       keep these results as the baseline for `osu-lab check --baseline`
";
    for arguments in ["explain run", "explain --format table run"] {
        assert_eq!(scratch.lab(arguments).exits(0).stdout, expected);
    }
}

#[test]
fn nothing_that_is_wrong_or_unknown_is_called_good() {
    let (mut gap, mut lost_host, mut one_node) = (healthy(), healthy(), healthy());
    gap.hosts[1]["gaps"] = json!(["/sys/class/net is not mounted"]);
    lost_host.hosts.pop();
    one_node.run["nodes"] = json!([{}]);
    one_node.run["ranks"][1]["node"] = json!(0);
    let whole = healthy().text();
    let (cut, _) = whole
        .split_once("{\"devices\"")
        .or(whole.split_once("{\"type\":\"network\""))
        .unwrap();
    let stalled = healthy().table(
        "bcast",
        |_| json!({"latency_us": 1400, "p50_us": 20, "iterations": 1000}),
    );
    let spiked = healthy().table(
        "bcast",
        |size| json!({"latency_us": if size == 1024.0 { 90 } else { 30 }}),
    );
    let fast = Record::new(2)
        .bandwidth(30.0)
        .device("rate_mbit_s", json!(400_000));
    #[rustfmt::skip]
    let cases = [
        (cut.to_owned(), "failed", "failed or is incomplete", "run it again"),
        (healthy().warning("slow_interface", "mgmt0; it is slow; use eth1").text(), "bad", "slow_interface", "use eth1"),
        (Record::new(2).bandwidth(10.0).text(), "bad", "only 10% of the line rate", "link-map"),
        (json_lines(&link_map(4, "n1", 50.0)), "bad", "slow or suspect links", "cable"),
        (Record::new(2).bandwidth(70.0).text(), "doubtful", "only 70% of the line rate", "link-map"),
        (healthy().table("put_bw", |_| json!({"bandwidth_mb_s": 125, "line_rate_pct": 10})).text(), "doubtful", "put_bw reached only 10%", "another transport"),
        (Record::new(2).bandwidth(10.0).warning("foreign_traffic", "h1 is busy; stop that").text(), "bad", "only 10%", "stop that"),
        (fast.text(), "doubtful", "only 30% of the line rate", "mbw_mr"),
        (healthy().warning("from_a_later_release", "odd; mend it").text(), "doubtful", "from_a_later_release", "mend it"),
        (one_node.text(), "doubtful", "hosts are on one node", "--expect-nodes"),
        (stalled.text(), "doubtful", "bcast has a long tail", "idle nodes"),
        (spiked.text(), "doubtful", "bcast is slower at 1 KiB", "a few more times"),
        (json_lines(&soak((10..30).map(f64::from))), "doubtful", "2.39× slower", "osu-lab report"),
        (healthy().old().text(), "unknown", "what carried the bytes is missing", "this release"),
        (lost_host.text(), "unknown", "what carried the bytes is missing", "this release"),
        (healthy().device("carried", json!(false)).text(), "unknown", "what carried the bytes is missing", "osu-bw"),
        (latency(&[1.0, 1.0]), "unknown", "what carried the bytes is missing", "--output"),
        (healthy().without_rate().text(), "unknown", "line rate is not known", "125 MB/s"),
        (Record::new(2).latency(1e9).text(), "unknown", "no bandwidth shows", "osu-bw"),
        (Record::new(2).bandwidth(300.0).text(), "unknown", "not the link's", "125 MB/s"),
        (gap.text(), "unknown", "some evidence of the network is missing", "/sys"),
    ];
    for (log, verdict, reason, next) in cases {
        let found = explain(&log);
        assert_eq!(found["verdict"], verdict, "{reason}: {}", found["reasons"]);
        assert_has(found["reasons"][0].as_str().unwrap(), reason);
        assert_has(found["next"].as_str().unwrap(), next);
    }
}

#[test]
fn causes_come_worst_first_and_the_worst_gives_the_remedy() {
    let record = healthy()
        .warning("no_effect", "-W has no effect")
        .warning("busy_neighbour", "a neighbour; move it")
        .warning("packet_loss", "h1 lost packets; check its cable")
        .warning(
            "foreign_traffic",
            "h1 is busy; stop the backup (the worst of 3 rows)",
        );
    let found = explain(&record.text());
    let causes = found["causes"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(causes.map(|cause| &cause["cause"])),
        [
            "foreign_traffic",
            "packet_loss",
            "busy_neighbour",
            "no_effect"
        ]
    );
    assert_eq!(
        [&found["verdict"], &found["next"]],
        ["bad", "stop the backup"]
    );
}

#[test]
fn a_step_is_matched_only_with_a_setting_of_the_transport_that_carried_it() {
    let setting = |record: Record| {
        let found = explain(&record.text());
        let steps = found["curves"][0]["steps"].as_array().unwrap();
        assert_eq!((steps.len(), &steps[0]["size"]), (1, &json!(4096)));
        steps[0]["setting"].clone()
    };
    let over_tcp = || Record::new(2).latency(4096.0);
    let in_memory = || over_tcp().device("kind", json!("shared_memory"));
    let named = |name: &str, value: &str| json!({"name": name, "value": value});
    assert_eq!(setting(over_tcp()), Value::Null);
    assert_eq!(setting(in_memory().old()), Value::Null);
    assert_eq!(setting(in_memory()), named("btl_vader_eager_limit", "4096"));

    let mut from_variable = over_tcp();
    from_variable.run["environment"] = json!({"OMPI_MCA_btl_tcp_eager_limit": "3000"});
    from_variable.settings = None;
    assert_eq!(setting(from_variable), named("btl_tcp_eager_limit", "3000"));

    let mut ucx = in_memory();
    ucx.run["transport"] = json!("pml ucx; btl self,vader");
    ucx.run["environment"] = json!({"UCX_RNDV_THRESH": "intra:4k,inter:64k"});
    assert_eq!(setting(ucx), named("UCX_RNDV_THRESH", "intra:4k,inter:64k"));

    let name = "MPIR_CVAR_CH4_OFI_EAGER_MAX_MSG_SIZE";
    let mut mpich = over_tcp();
    mpich.run["library"]["name"] = json!("MPICH 4.2.0");
    mpich.settings = Some(json!({name: "2048", "MPIR_CVAR_NEMESIS_SHM_EAGER_MAX_SZ": "4000"}));
    assert_eq!(setting(mpich), named(name, "2048"));
}

#[test]
fn a_burst_above_the_line_rate_is_no_peak() {
    let mut record = Record::new(2).bandwidth(96.0);
    record.body[11]["metrics"] = json!({"bandwidth_mb_s": 1500});
    record.body.drain(1..11);
    record.hosts[0]["gaps"] = json!(["some rows are too fast, and so have no line_rate_pct"]);
    let found = explain(&record.text());
    assert_eq!(found["curves"][0]["peak"]["size"], 4 << 20);
    assert_eq!(found["paths"][0]["missing"], json!([]));
}

#[test]
fn neither_stalls_nor_preempted_sizes_make_a_step() {
    let record = Record::new(2).table("latency", |size| {
        let mean = if size >= 256.0 { 900 } else { 20 };
        let (median, switches) = if size >= 1e6 { (4000, 20) } else { (20, 0) };
        json!({"latency_us": mean, "p50_us": median, "iterations": 10, "involuntary_switches": switches})
    });
    assert_eq!(explain(&record.text())["curves"][0]["steps"], json!([]));
}

#[test]
fn a_large_suite_fits_a_screen_and_names_the_host_that_is_unlike_the_rest() {
    let scratch = Scratch::new();
    let mut record = Record::new(300).latency(65536.0).bandwidth(96.0);
    for number in 1..80 {
        let time = |size: f64| 20.0 + (size * f64::from(number)) % 97.0;
        record = record.table(
            &format!("test{number}"),
            |size| json!({"latency_us": time(size)}),
        );
        record = record.warning(&format!("cause{number}"), &"very long ".repeat(100));
    }
    record.hosts[77]["devices"][0]["mtu"] = json!(1500);
    scratch.write("suite", record.text());
    let text = screen(&scratch, "suite");
    assert_has(
        &text,
        "MTU 1500) on h77 TCP through eth0 (10 Gbit/s, MTU 9000) on 299 hosts",
    );
    assert_has(&text, "Figures latency: start-up 20.00 µs");
}

#[test]
fn one_slow_launch_shows_among_many_and_other_networks_are_not_pooled() {
    let scratch = Scratch::new();
    scratch.launches("runs", 30, |factor| {
        Record::new(2).bandwidth(94.0 * factor).text()
    });
    scratch.write("runs/7.out", Record::new(2).bandwidth(20.0).text());
    let other = Record::new(2).bandwidth(90.0).device("name", json!("ib0"));
    scratch.write("runs/other.out", other.text());
    let text = screen(&scratch, "runs");
    assert_has(&text, "No: bw · 0.out reached only 20% of the line rate");
    assert_has(&text, "the lowest launch has 20% (runs/7.out)");
    assert_has(&text, "bw · 0.out (30 launches)");
    assert_has(&text, "other.out: TCP through ib0");
}

#[test]
fn tidy_csv_gives_the_same_curves_and_claims_no_device() {
    let scratch = Scratch::new();
    let csv = scratch.lab_with_input("parse -", &healthy().text()).stdout;
    let (from_csv, from_record) = (explain(&csv), explain(&healthy().text()));
    for part in ["startup", "peak", "tail"] {
        assert_eq!(from_csv["curves"][0][part], from_record["curves"][0][part]);
    }
    assert_eq!(from_csv["curves"][0]["steps"][0]["size"], 65536);
    assert_eq!(from_csv["verdict"], "unknown");
}

#[test]
fn bad_input_gets_one_error() {
    let scratch = Scratch::new();
    scratch.write("run", healthy().text());
    scratch.write("notes", "nothing here\n");
    for (paths, error) in [
        ("run notes", "notes: no OSU, nccl-tests or IMB results"),
        ("absent", "absent: No such file"),
    ] {
        let outcome = scratch
            .lab(&format!("explain {paths}"))
            .exits(1)
            .says(error);
        assert_eq!((&*outcome.stdout, outcome.stderr.lines().count()), ("", 1));
    }
    scratch.lab("explain --format csv run").exits(2);
}

#[test]
fn users_text_stays_text_and_the_report_opens_with_the_explanation() {
    let scratch = Scratch::new();
    let mut record = healthy().warning("link_errors", "<b>h1</b>\n# x\x1b[2J; [mend](it)");
    record.hosts[1]["host"] = json!("<img src=x>");
    scratch.write("run", record.text());
    assert_has(&screen(&scratch, "run"), "<b>h1</b>\u{fffd}# x\u{fffd}[2J");
    (scratch.lab("explain --format markdown run").exits(0))
        .says(r"**Is this good?** No: it warned of link\_errors.")
        .says(r"on \<img src=x\>, h0")
        .says("### Try next\n\n- \\[mend\\](it)");
    scratch.lab("report run").exits(0);
    scratch.lab("report -o two.html run again=run").exits(0);
    let opening =
        r#"<h2>Verdict</h2><p class="answer bad">Is this good? No: it warned of link_errors."#;
    assert_has(&scratch.read("report.html"), opening);
    assert!(!scratch.read("two.html").contains("Is this good?"));
    let seen = probe(&need!(browser()), &scratch, "report.html");
    assert_eq!(
        [&seen["injected"], &seen["overflows"]],
        [&json!(0), &json!(false)]
    );
}

#[test]
fn published_logs_show_their_known_steps_and_no_others() {
    let steps = |path: std::path::PathBuf| {
        let found = explain(&std::fs::read_to_string(path).unwrap());
        let steps = found["curves"][0]["steps"].as_array().unwrap().iter();
        Vec::from_iter(steps.map(|step| step["size"].as_u64().unwrap()))
    };
    let (logs, study) = (need!(shared("real-logs")), need!(shared("study-2-nodes")));
    assert_eq!(steps(logs.join("v5.8-truncated-sigterm.txt")), [128 << 10]);
    for smooth in ["v5.6.3-mbw_mr.txt", "v7.5-cuda-bw-validation.txt"] {
        assert!(steps(logs.join(smooth)).is_empty(), "{smooth}");
    }
    for launch in 1..=20 {
        let log = study.join(format!("bare-metal/osu_allreduce-{launch}.out"));
        assert_eq!(steps(log), [128], "launch {launch}");
    }
    for folder in [logs, study, need!(shared("omb-7.4-output"))] {
        let text = screen(&Scratch::new(), &quoted(&folder));
        assert_has(&text, "the evidence of what carried the bytes is missing");
    }
}
