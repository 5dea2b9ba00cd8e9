//! The checks as JUnit XML, which CI systems show as tests.

use maud::{PreEscaped, html};

use super::Case;
use crate::words;

pub fn xml(cases: &[Case]) -> String {
    let failures = cases.iter().filter(|case| !case.faults.is_empty()).count();
    let skipped = cases.iter().filter_map(Case::open_doubt).count();
    let xml = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites tests=(cases.len()) failures=(failures) {
            testsuite name="osu-lab check" tests=(cases.len()) failures=(failures) errors="0" skipped=(skipped) {
                @for case in cases {
                    "\n"
                    testcase classname=(case.group) name=(words::for_xml(&case.name)) {
                        @if let Some(first) = case.faults.first() {
                            failure message=(words::for_xml(first)) { @for line in case.faults.iter().chain(&case.context) { (words::for_xml(line)) "\n" } }
                        }
                        @if let Some(doubt) = case.open_doubt() { skipped message=(doubt.words()) {} }
                        @if !case.details.is_empty() { system-out { (Vec::from_iter(case.details.iter().map(|line| words::for_xml(line))).join("\n")) } }
                    }
                }
                "\n"
            }
        }
        "\n"
    };
    xml.0
}
