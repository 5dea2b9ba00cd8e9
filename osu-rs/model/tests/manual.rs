//! The manual's reference tables say what the code declares.
//!
//! Each lies between `<!-- generated: NAME -->` and `<!-- end -->`. With `OSU_UPDATE_MANUAL=1` this
//! test rewrites them. It reads the workspace's `docs`, so the published package leaves it out.

use std::path::Path;
use std::{env, fs};

use osu_model::cause::{self, Origin};
use osu_model::known_fault::{self, KnownFault};
use osu_model::library::Version;
use osu_model::metric::{self, Better, Metric, Pool};

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = String::from_iter(rows.map(|cells| format!("| {} |\n", cells.join(" | "))));
    format!("| {} |\n{}|\n{rows}", head.join(" | "), "|---".repeat(N))
}

fn code(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `"))
}

fn metrics() -> String {
    let row = |metric: &Metric| {
        let better = match metric.better {
            Better::Lower => "lower",
            Better::Higher => "higher",
            _ => "",
        };
        let name = code(&[metric.name]);
        [&name, metric.unit.symbol(), better, metric.meaning].map(String::from)
    };
    let head = ["Metric", "Unit", "Better", "Meaning"];
    table(head, metric::ALL.iter().map(row))
}

fn columns() -> String {
    let titled = metric::ALL.iter().filter(|m| !m.titles.is_empty());
    let rows = titled.map(|metric| [code(metric.titles), code(&[metric.name])]);
    table(["Column", "Metric"], rows)
}

fn gauges() -> String {
    let row = |metric: &Metric| {
        let (gauge, pool) = metric.gauge?;
        let pool = match pool {
            Pool::Median => "median",
            Pool::Most => "highest",
            Pool::Least => "lowest",
            other => panic!("the manual has no word for {other:?}"),
        };
        Some([format!("`osu_{gauge}`"), code(&[metric.name]), pool.into()])
    };
    let head = ["Gauge", "From the metric", "Of several launches"];
    table(head, metric::ALL.iter().filter_map(row))
}

fn causes() -> String {
    let row = |cause: &cause::Cause| {
        let origin = match cause.origin {
            Origin::Machine => "machine",
            Origin::Request => "command line",
            Origin::Log => "text log",
            other => panic!("the manual has no word for {other:?}"),
        };
        [code(&[cause.name]), origin.into(), cause.meaning.into()]
    };
    table(["Cause", "Origin", "Meaning"], cause::ALL.iter().map(row))
}

fn faults() -> String {
    let dotted = |[major, minor, patch]: Version| format!("{major}.{minor}.{patch}");
    let row = |fault: &KnownFault| {
        let libraries = fault.libraries.iter().map(|(vendor, versions)| {
            let [from, before] = [versions.start, versions.end].map(dotted);
            format!("{} from {from}, before {before}", vendor.name())
        });
        [
            Vec::from_iter(libraries).join("; "),
            code(fault.benchmarks),
            fault.effect.into(),
            fault.remedy(),
        ]
    };
    let head = ["Library", "Benchmarks", "What goes wrong", "Remedy"];
    table(head, known_fault::ALL.iter().map(row))
}

#[test]
fn the_reference_tables_are_those_of_the_code() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    for (page, name, table) in [
        ("record.md", "metrics", metrics()),
        ("parse.md", "columns", columns()),
        ("monitoring.md", "gauges", gauges()),
        ("causes.md", "causes", causes()),
        ("benchmarks.md", "faults", faults()),
    ] {
        let text = fs::read_to_string(docs.join(page)).unwrap();
        let (begin, end) = (format!("<!-- generated: {name} -->\n"), "<!-- end -->");
        let (before, rest) = text.split_once(&begin).expect(page);
        let (_, after) = rest.split_once(end).expect(page);
        let fresh = format!("{before}{begin}\n{table}\n{end}{after}");
        if env::var_os("OSU_UPDATE_MANUAL").is_some() {
            fs::write(docs.join(page), fresh).unwrap();
        } else {
            assert!(
                text == fresh,
                "docs/{page} is out of date: run this test with OSU_UPDATE_MANUAL=1"
            );
        }
    }
}
