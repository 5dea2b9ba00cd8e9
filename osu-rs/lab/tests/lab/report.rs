use std::fs;

use serde_json::{Value, json};
use test_needs::need;

use crate::browser::Browser;
use crate::support::{Scratch, assert_has, json_lines, latency, record};

const MARKUP: &str = "<img src=x><b>\"'";

fn two_sides() -> Scratch {
    let scratch = Scratch::new();
    scratch.launches("base", 6, |factor| {
        latency(&[10.0 * factor, 20.0 * factor, 40.0 * factor])
    });
    scratch.launches("new", 6, |factor| {
        latency(&[30.0 * factor, 40.0 * factor, 80.0 * factor])
    });
    scratch
}

/// Whether `--figures` lacks no font. Only PNG needs one.
pub fn has_font() -> bool {
    #[cfg(feature = "png")]
    {
        let mut fonts = resvg::usvg::fontdb::Database::new();
        fonts.load_system_fonts();
        !fonts.is_empty()
    }
    #[cfg(not(feature = "png"))]
    true
}

/// What the `tour` of `probe.js` finds in the page.
pub fn probe(browser: &str, scratch: &Scratch, page: &str) -> Value {
    let mut browser = Browser::start(browser);
    browser.open(&scratch.path(page));
    browser.run("tour()")
}

#[test]
fn the_page_works_offline_in_a_browser_and_labels_stay_text() {
    let scratch = two_sides();
    fs::rename(scratch.path("new"), scratch.path(MARKUP)).unwrap();
    scratch
        .lab(&format!(
            "report -o page.html --size 4 base {}",
            shell_words::quote(MARKUP)
        ))
        .exits(0);
    let mut seen = probe(&need!(browser()), &scratch, "page.html");
    let tip = seen["tip"].take();
    assert_has(tip.as_str().unwrap(), "base, 1 B\n10.02 µs (95%: ");
    let expected = json!({
        "sections": ["verdict", "figures", "method"],
        "headline": format!("{MARKUP} is up to 3.0× worse than base"),
        "loaded": 0,
        "injected": 0,
        "overflows": false,
        "tip": null,
        "spreadBefore": [format!("latency: mean latency of each launch at 4 B in base, {MARKUP}")],
        "spreadAfter": [format!("latency: mean latency of each launch at 1 B in base, {MARKUP}")],
        "downloads": [
            "latency-mean-latency-in-base-img-src-x-b.svg data:image/svg+xml true",
            "latency-mean-latency-in-base-img-src-x-b.png data:image/png true",
        ],
    });
    assert_eq!(seen, expected);
}

#[test]
#[cfg(feature = "png")]
fn figures_are_saved_as_svg_and_png() {
    need!(that("a font", has_font()));
    let scratch = two_sides();
    scratch
        .lab("report --figures paper base 'a<&\x01b=new'")
        .exits(0);
    for name in [
        "01-latency-mean-latency-in-base-a-b",
        "02-latency-mean-latency-in-a-b-against-base",
        "03-latency-mean-latency-of-each-launch-at-1-b-in-base-a-b",
    ] {
        assert_has(
            &scratch.read(&format!("paper/{name}.svg")),
            "a&lt;&amp;\u{fffd}b",
        );
        let picture =
            resvg::tiny_skia::Pixmap::load_png(scratch.path(&format!("paper/{name}.png"))).unwrap();
        let title_rows = &picture.pixels()[..picture.width() as usize * 100];
        assert!(
            picture.width() == 2240 && title_rows.iter().any(|pixel| pixel.red() < 100),
            "{name} has no title"
        );
    }
}

#[test]
fn causes_and_the_scale_factor_are_shown() {
    let scratch = Scratch::new();
    for ranks in [2, 16] {
        scratch.launches(&format!("runs-{ranks}"), 4, |factor| {
            let mut lines = record(f64::from(ranks) * factor);
            lines[0]["ranks"] = (0..ranks).map(|rank| json!({"rank": rank})).collect();
            lines.insert(3, json!({"type": "warning", "cause": "shared_core", "message": "ranks 0 <&> 1 share core 3"}));
            json_lines(&lines)
        });
    }
    scratch
        .lab_with_input(
            "report -",
            &["runs-2", "runs-16"]
                .map(|folder| {
                    (0..4)
                        .map(|launch| scratch.read(&format!("{folder}/{launch}.out")))
                        .collect::<String>()
                })
                .concat(),
        )
        .exits(0)
        .says("Scale factor: 16 ranks against 2 ranks\n  allreduce · MPI_INT: latency 8.000×");
    let page = scratch.read("report.html");
    assert_has(&page, "ranks 0 &lt;&amp;&gt; 1 share core 3");
    assert_has(&page, "Open MPI 4.1.4");
}

#[test]
fn a_trace_among_the_paths_adds_the_syscalls() {
    let scratch = two_sides();
    let mark = |phase: &str| {
        format!("access(\"/osu:{phase}\", F_OK) = -1 ENOENT (No such file or directory)\n")
    };
    scratch.write(
        "rank0.strace",
        [
            "getpid() = 7\n",
            &mark("timed size=8 iterations=2"),
            &"sched_yield() = 0\n".repeat(3),
            &mark("finalize"),
        ]
        .concat(),
    );
    scratch.lab("report base new rank0.strace").exits(0);
    let page = scratch.read("report.html");
    assert_has(&page, "Syscalls by phase");
    assert_has(&page, "sched_yield 1.50");
}

#[test]
fn odd_results_still_give_a_page() {
    let scratch = two_sides();
    scratch.write("zeros.out", latency(&[0.0, 0.0, 0.0]).repeat(4));
    scratch.write(
        "barrier.out",
        "# OSU MPI Barrier Latency Test v5.8\n# Avg Latency(us)\n           175.96\n",
    );
    scratch.write("died.out", latency(&[]));
    for paths in [
        "base/0.out",
        "zeros.out base",
        "base zeros.out",
        "barrier.out barrier.out base",
        "died.out base",
    ] {
        scratch.lab(&format!("report {paths}")).exits(0);
        let page = scratch.read("report.html");
        assert!(page.contains("<svg") && !page.contains("NaN"), "{paths}");
    }
}

#[test]
fn a_log_is_never_overwritten() {
    let scratch = two_sides();
    let log = scratch.read("base/0.out");
    scratch
        .lab("report -o base/0.out base/1.out")
        .exits(2)
        .says("left alone");
    assert_eq!(scratch.read("base/0.out"), log);
    scratch
        .lab("report -o absent/page.html base")
        .exits(1)
        .says("absent/page.html");
}
