//! `osu-lab check` reaches the record's verdict from a real link map's standard output alone.

use std::path::Path;
use std::process::Command;

use test_needs::need;

use crate::support::{OSU, osu};

#[test]
fn every_format_fails_a_map_with_a_slow_damaged_or_unconfirmed_link() {
    let lab = Path::new(OSU).with_file_name("osu-lab");
    need!(that(
        "osu-lab, which cargo test --workspace builds",
        lab.exists()
    ));
    let slow = ("SPY_DELAY", "1 3 2000000");
    // The time for measuring suspects again is up during the first of them, which follows
    // three pilots and three rounds.
    let late = ("SPY_FAULT", "0 Ibarrier 7 hour");
    for (faults, status, phrase) in [
        (&[][..], 0, "Passed"),
        (&[slow], 1, "no slow link or node"),
        (&[slow, late], 1, "looked slow"),
        (&[("SPY_DAMAGE", "2 8 -1 0")], 1, "is complete"),
    ] {
        for format in ["table", "csv", "jsonl"] {
            let flags =
                format!("-c --slow-factor 20 -m 8:8K --pair-time 1 --pairings 0 --format {format}");
            let job = osu(&format!("link-map {flags}")).ranks(4);
            let job = job.spy("SPY_CLOCK", "Send=10000 Recv=10000");
            let job = faults
                .iter()
                .fold(job, |job, (name, value)| job.env(name, value));
            let job = job.run();
            std::fs::write(job.path("saved"), &job.stdout).unwrap();
            let checked = Command::new(&lab)
                .arg("check")
                .arg(job.path("saved"))
                .output()
                .unwrap();
            let verdict = String::from_utf8_lossy(&checked.stdout);
            assert_eq!(checked.status.code(), Some(status), "{verdict}\n{job}");
            assert!(verdict.contains(phrase), "{verdict}\n{job}");
        }
    }
}
