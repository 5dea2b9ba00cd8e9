//! The program's names and commands.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{OSU, osu};

fn version_line(program: impl AsRef<Path>) -> String {
    String::from_utf8(
        Command::new(program.as_ref())
            .arg("-v")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap()
}

#[test]
fn every_spelling_is_the_same_program() {
    let listed = osu("list").launcher(None).ok().stdout;
    assert!(
        ["latency", "bw", "allreduce"]
            .iter()
            .all(|name| listed.lines().any(|line| line == *name))
    );
    let job = osu("install-links bin").launcher(None).ok();
    assert!(
        Command::new(OSU)
            .arg("install-links")
            .arg(job.path("bin"))
            .status()
            .unwrap()
            .success()
    );
    for name in listed.lines() {
        let title = osu(&format!("{name} -v")).launcher(None).ok().stdout;
        assert!(title.starts_with("# OSU MPI"));
        assert_eq!(version_line(job.path(&format!("bin/osu_{name}"))), title);
        assert_eq!(
            version_line(job.path(&format!("bin/osu-{}", name.replace('_', "-")))),
            title
        );
    }
    for (program, title) in [
        (env!("CARGO_BIN_EXE_osu-latency"), "Latency"),
        (env!("CARGO_BIN_EXE_osu-bw"), "Bandwidth"),
        (env!("CARGO_BIN_EXE_osu-allreduce"), "Allreduce Latency"),
    ] {
        assert_eq!(
            version_line(program),
            format!(
                "# OSU MPI {title} Test v7.4 (osu-rs {})\n",
                env!("CARGO_PKG_VERSION")
            )
        );
    }
}

#[test]
fn links_replace_nobody_elses_file() {
    let job = osu("install-links .")
        .launcher(None)
        .file("osu_bw", "C OMB")
        .run();
    job.refuses(1, &["osu_bw exists"]);
    assert_eq!(job.read("osu_bw"), "C OMB");
    assert_eq!(fs::read_dir(job.path(".")).unwrap().count(), 1);
}

#[test]
fn help_is_printed_once_under_a_launcher() {
    assert_eq!(
        osu("bw --help")
            .ok()
            .stdout
            .matches("Usage: osu-bw")
            .count(),
        1
    );
    assert!(
        osu("--help")
            .launcher(None)
            .ok()
            .stdout
            .contains("install-links")
    );
}
