//! The report in a browser, read as its readers do: by the first screen, by clicks and by keys.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use test_needs::need;

use crate::browser::{Browser, Medium};
use crate::suites::{TABLES, suite, two_suites};
use crate::support::{Scratch, assert_has, json_lines, latency, link_map, record, soak, table};

fn read(browser: &mut Browser, scratch: &Scratch, arguments: &str) {
    scratch
        .lab(&format!("report --resamples 1000 {arguments}"))
        .exits(0);
    browser.open(&scratch.path("report.html"));
}

#[test]
fn two_suites_open_with_what_changed_and_lead_to_any_percentile() {
    let mut browser = Browser::start(&need!(browser()));
    let scratch = two_suites(5, 2);
    read(&mut browser, &scratch, "old new");
    let headline = "new is up to 3.0× worse than old in bench38, bench53 and bandwidth. It is up to 2.5× better in bench60";
    let tally = "Of 61 tables: 3 worse, 1 better, 57 the same.";
    assert_eq!(
        browser.run("onScreen('.headline, .tally')"),
        json!([headline, tally])
    );
    assert_eq!(
        browser.run("onScreen('.verdicts a')"),
        json!(["bench38", "bench53", "bandwidth", "bench60"])
    );
    // A lower bandwidth and a higher latency read alike.
    let overall = json!(["3.00× slower", "1.80× slower", "25% slower", "2.50× faster"]);
    assert_eq!(
        browser.run("onScreen('.verdicts [data-title=overall]')"),
        overall
    );
    assert_eq!(browser.run("texts('.notes')"), json!([]));
    assert_eq!(browser.run("all('.index a').length"), TABLES);
    assert!(browser.run("document.body.scrollHeight").as_u64().unwrap() < 10_000);

    browser.follow("Benchmarks");
    browser.follow("bench47");
    assert_has(
        &browser.text("onScreen('.panel[open] > summary').join()"),
        "bench47 · MPI_CHAR",
    );
    let rows = browser.text("onScreen('.sheets tr').join('\\n')");
    assert_has(
        &rows,
        "size\tmean latency (µs)\tchange\tverdict\nold\tnew\n8 B\t1.670\t1.670\tequal\tsame",
    );
    assert_has(
        &rows,
        "size\tp50 (µs)\tp99 (µs)\nold\tnew\told\tnew\n8 B\t1.113\t1.113\t3.340\t3.340",
    );

    for part in ["ariaLabel", "dataset.name"] {
        let names: Vec<String> = serde_json::from_value(
            browser.run(&format!("all('figure').map(figure => figure.{part})")),
        )
        .unwrap();
        assert!(names.len() > 3 * TABLES && !names.iter().any(|name| name.contains("--")));
        assert_eq!(BTreeSet::from_iter(&names).len(), names.len());
    }
    browser.use_medium(Medium::Paper);
    assert_eq!(
        browser.run("texts('.verdicts [data-title=overall]').length"),
        TABLES
    );
}

#[test]
fn with_one_launch_each_the_page_says_that_it_cannot_tell() {
    let mut browser = Browser::start(&need!(browser()));
    read(&mut browser, &two_suites(1, 3), "old new");
    for medium in [Medium::Phone, Medium::Desktop] {
        browser.use_medium(medium);
        let screen = browser.text("onScreen('.headline, .tally').join()");
        assert_has(
            &screen,
            "Cannot tell whether new differs from old: too few launches in all 61 tables",
        );
        assert_has(
            &screen,
            "bench38 (3.00× slower), bench53 (1.80× slower); bench60",
        );
    }
    assert_eq!(
        browser.run("onScreen('.change')[0]"),
        "unconfirmed: p50 3.00× slower from 8 B to 32 B"
    );
    assert_eq!(
        browser.run("[onScreen('.notes li').length, all('.spread').length]"),
        json!([1, 0])
    );
}

#[test]
fn one_suite_has_numbers_that_two_clicks_reach_without_scripts() {
    let mut browser = Browser::start(&need!(browser()));
    let scratch = Scratch::new();
    let mut lines = suite(0, 2, |_| 1.0);
    lines[5]["metrics"] =
        json!({"latency_us": 25_677, "p50_us": 22, "p99_us": 31.5, "iterations": 400});
    scratch.write("suite", json_lines(&lines));
    browser.disable_scripts();
    read(&mut browser, &scratch, "suite");
    assert_eq!(browser.run("all('.save, .spread').length"), 0);
    browser.follow("Benchmarks");
    browser.follow("bench1");
    let rows = browser.text("onScreen('.sheets tr').join('\\n')");
    assert_has(
        &rows,
        "size\tmean latency (µs)\tp50 (µs)\tp99 (µs)\titerations\n8 B\t25677\t22.00\t31.50\t400",
    );
    let words = browser.text("onScreen('svg text').join('|')");
    assert_has(&words, "|mean latency, p50, p99 in suite; one launch|");
    assert!(!words.contains("median"), "{words}");
}

#[test]
fn a_buffer_study_shows_its_page_faults_on_the_first_screen() {
    let mut browser = Browser::start(&need!(browser()));
    let scratch = Scratch::new();
    scratch.launches("runs", 4, |factor| {
        let mut lines = vec![record(0.0).remove(0)];
        for (table, pass, time, faults) in [(1, "zero", 100.123, 0), (2, "untouched", 400.123, 25_600)] {
            let metrics = json!({"latency_us": time * factor, "page_faults_timed": faults, "page_faults_warmup": 7});
            lines.push(json!({"type": "table", "table": table, "benchmark": "allreduce", "pass": pass}));
            lines.push(json!({"type": "row", "table": table, "size": 1 << 20, "metrics": metrics}));
        }
        lines.push(json!({"type": "end", "status": "complete", "rows": 2}));
        json_lines(&lines)
    });
    read(&mut browser, &scratch, "runs");
    let change = "4.00× slower at 1 MiB\npage faults in the timed loop at 1 MiB: 25600 against 0";
    assert_eq!(browser.run("onScreen('.change')"), json!([change]));
    assert_has(
        &browser.text("texts('.sheets tr').join('\\n')"),
        "size\tpage faults in the timed loop\nzero\tuntouched\n1 MiB\t0\t25600",
    );
}

#[test]
fn the_keyboard_reaches_each_link_and_each_launch() {
    let mut browser = Browser::start(&need!(browser()));
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&link_map(4, "bad", 50.0)));
    read(&mut browser, &scratch, "map");
    let hosts = json!(["n0", "bad", "n2", "n3"]);
    assert_eq!(
        browser.run("['column', 'row'].map(kind => texts('text.' + kind).slice(0, 4))"),
        json!([hosts, hosts])
    );
    browser.tab_to("link latency");
    for (key, tip) in [
        ("ArrowRight", "0 (n0) to 2 (n2)\n2.000 µs"),
        ("ArrowDown", "1 (bad) to 2 (n2)\n50.00 µs"),
        ("End", "2 (n2) to 3 (n3)\n2.000 µs"),
    ] {
        browser.press(key);
        assert_has(&browser.text("tipText()"), tip);
    }
    browser.press("Escape");
    assert_eq!(browser.run("tipText()"), Value::Null);
    assert_has(
        &browser.text("unfold(); texts('.listing tbody tr')[0]"),
        "0 (n0) to 1 (bad)\t50.00 µs",
    );

    scratch.launches("runs", 3, |factor| latency(&[100.0 * factor]));
    read(&mut browser, &scratch, "runs");
    browser.tab_to("each launch");
    browser.press("ArrowRight");
    assert_eq!(browser.run("tipText()"), "runs\n100.1 µs\nruns/1.out");
    assert_eq!(
        browser.run("unfold(); texts('.listing tbody tr')[2]"),
        "100.2\truns: runs/2.out"
    );
}

#[test]
fn nothing_is_cut_on_a_desktop_a_phone_or_paper() {
    let mut browser = Browser::start(&need!(browser()));
    let scratch = Scratch::new();
    let sides = [
        "bare-metal",
        "container-with-usernetes",
        "kubernetes_with_the_hosts_network",
        "tcp",
        "slurm",
    ];
    for (side, slowdown) in sides.into_iter().zip([1.0, 1.01, 123.4, 0.5, 3.0]) {
        scratch.launches(&format!("study/{side}"), 6, |factor| {
            let values =
                Vec::from_iter((0..23).map(|shift| 1.7_f64.powi(shift) * slowdown * factor));
            let mut lines = record(values[22]);
            lines[0]["transport"] = json!(format!(
                "pml ob1; btl self,tcp; requested OMPI_MCA_btl_tcp_if_include={side}"
            ));
            lines[2]["metrics"]["p50_us"] = json!(values[21]);
            lines[2]["metrics"]["p99_us"] = json!(values[22]);
            json_lines(&lines) + &table("Bandwidth", "Bandwidth (MB/s)", &values)
        });
    }
    read(&mut browser, &scratch, "study");
    browser.assert_nothing_is_cut();
    browser.use_medium(Medium::Phone);
    assert_eq!(
        browser.run("texts('.save button').slice(0, 2)"),
        json!(["Save SVG", "Save PNG"])
    );

    let map = link_map(5, "ip-10-200-130-140.eu-central-1.compute.internal", 50.0);
    let long = "a/folder/that/lies/deep/in/the/results/of/a/cluster/acceptance-of-2027-01-15";
    scratch.write(&format!("{long}/map.jsonl"), json_lines(&map));
    scratch.write(
        &format!("{long}/soak.jsonl"),
        json_lines(&soak((1..20).map(f64::from))),
    );
    let mut lines = record(317_424.0);
    lines[2]["size"] = json!(536_870_880);
    for name in ["bandwidth_mb_s", "bus_bandwidth_mb_s"] {
        lines[2]["metrics"][name] = json!(480_000);
    }
    scratch.write(&format!("{long}/rates.jsonl"), json_lines(&lines));
    read(&mut browser, &scratch, long);
    browser.assert_nothing_is_cut();
}

#[test]
fn a_matrix_names_ranks_where_hosts_do_not_tell_them_apart() {
    let scratch = Scratch::new();
    for (hosts, label) in [
        (["h", "h", "h"], "2"),
        (["a.site", "a.site", "b.site"], "2 (b)"),
        (["10.1.0.1", "11.1.0.1", "12.1.0.1"], "12.1.0.1"),
    ] {
        let mut lines = link_map(3, "n1", 2.0);
        for (rank, host) in hosts.into_iter().enumerate() {
            lines[0]["ranks"][rank]["host"] = json!(host);
        }
        scratch.write("map", json_lines(&lines));
        scratch.lab("report map").exits(0);
        // Beside and above each of the two matrices.
        assert_eq!(
            scratch
                .read("report.html")
                .matches(&format!(">{label}</text>"))
                .count(),
            4,
            "{label}"
        );
    }
}

#[test]
fn a_table_without_percentiles_shows_its_bus_bandwidth_at_sizes_that_can_be_read() {
    let scratch = Scratch::new();
    let mut lines = record(0.0);
    let row = |size: u64| json!({"type": "row", "table": 1, "size": size, "metrics": {"latency_us": 700, "bus_bandwidth_mb_s": 48_000}});
    lines.splice(2..3, [row(33_554_400), row(17_179_869_120)]);
    lines[4]["rows"] = json!(2);
    scratch.write("run", json_lines(&lines));
    scratch.lab("report run").exits(0);
    let page = scratch.read("report.html");
    assert_has(
        &page,
        "700.0 µs at ≈32 MiB; bus bandwidth 48000 MB/s at ≈16 GiB",
    );
    assert_has(&page, "2 ranks: bus bandwidth in run; one launch");
}

#[test]
fn a_table_that_is_compared_with_nothing_says_whose_it_is() {
    let scratch = Scratch::new();
    for (benchmark, ranks) in [("bcast", 2), ("bcast", 4), ("gather", 4), ("gather", 8)] {
        let mut lines = record(f64::from(ranks));
        lines[0]["ranks"] = (0..ranks).map(|rank| json!({"rank": rank})).collect();
        lines[1]["benchmark"] = json!(benchmark);
        scratch.write(&format!("runs/{benchmark}{ranks}"), json_lines(&lines));
    }
    scratch.lab("report runs").exits(0);
    let page = scratch.read("report.html");
    assert_has(&page, "<strong>gather · MPI_INT · 8 ranks</strong>");
    assert!(!page.contains("against 0") && !page.contains("0 launches"));
    scratch.lab("report runs/bcast2 runs/gather4").exits(0);
    assert_has(
        &scratch.read("report.html"),
        "<strong>gather · MPI_INT · 4 ranks · only in gather4</strong>",
    );
}
