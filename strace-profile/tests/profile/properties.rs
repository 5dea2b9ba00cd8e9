//! Random calls, printed as strace would, must be counted back.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use strace_profile::Profile;

use crate::support::{Folder, parse, totals};

#[derive(Debug, Clone)]
struct Call {
    thread: u32,
    name: &'static str,
    text: String,
    fails: bool,
    micros: u64,
    interrupted: bool,
    /// What the program prints in the middle of the line.
    output: Option<String>,
}

#[derive(Debug, Clone, Copy)]
struct Style {
    pid: usize,
    stamp: usize,
    durations: bool,
    crlf: bool,
}

fn call() -> impl Strategy<Value = Call> {
    let name = prop::sample::select(
        &[
            "read",
            "write",
            "openat",
            "futex",
            "access",
            "clone3",
            "process_vm_readv",
        ][..],
    );
    let tricky = prop::sample::select(
        &[
            ") = 0",
            " <unfinished ...>",
            "\\\"",
            "<0.5>",
            " = -1 EIO (x)",
            "read(",
            "[pid 3] ",
            "calls syscall",
            "\\303",
        ][..],
    );
    let text = prop::collection::vec(tricky, 0..4).prop_map(|parts| parts.concat());
    let output = prop::option::weighted(0.2, "[A-Z#][A-Za-z0-9 .:%]{0,20}");
    (
        1..4_u32,
        name,
        text,
        any::<bool>(),
        0..3_000_000_u64,
        any::<bool>(),
        output,
    )
        .prop_map(
            |(thread, name, text, fails, micros, interrupted, output)| Call {
                thread,
                name,
                text,
                fails,
                micros,
                interrupted,
                output,
            },
        )
}

fn style() -> impl Strategy<Value = Style> {
    (0..3_usize, 0..5_usize, any::<bool>(), any::<bool>()).prop_map(
        |(pid, stamp, durations, crlf)| Style {
            pid,
            stamp,
            durations,
            crlf,
        },
    )
}

fn print(calls: &[Call], style: Style) -> String {
    let leader = |thread: u32| {
        let pid = [
            String::new(),
            format!("{thread:<5} "),
            format!("[pid {thread:5}] "),
        ];
        let stamp = [
            "",
            "23:59:59 ",
            "08:02:08.036067 ",
            "1798189455.693716 ",
            "     0.000120 ",
        ];
        format!("{}{}", pid[style.pid], stamp[style.stamp])
    };
    let mut text = String::new();
    let mut waiting = BTreeMap::<u32, String>::new();
    for call in calls {
        let Call { name, micros, .. } = call;
        let thread = if style.pid == 0 { 0 } else { call.thread };
        let mut end = format!(
            ")   = {}",
            if call.fails {
                "-1 ENOENT (No such file or directory)"
            } else {
                "0x7f"
            }
        );
        if style.durations {
            end += &format!(" <{}.{:06}>", micros / 1_000_000, micros % 1_000_000);
        }
        text += &waiting.remove(&thread).unwrap_or_default();
        text += &format!("{}{name}(3, \"{}\", 8", leader(thread), call.text);
        if let Some(output) = &call.output {
            text += &format!("{output}\n");
        }
        if call.interrupted {
            text += " <unfinished ...>\n";
            waiting.insert(
                thread,
                format!("{}<... {name} resumed>{end}\n", leader(thread)),
            );
        } else {
            text += &format!("{end}\n");
        }
    }
    text.extend(waiting.into_values());
    if style.crlf {
        text.replace('\n', "\r\n")
    } else {
        text
    }
}

fn expected(calls: &[Call]) -> BTreeMap<String, (u64, u64)> {
    let mut totals = BTreeMap::<String, (u64, u64)>::new();
    for call in calls {
        let sum = totals.entry(call.name.to_owned()).or_default();
        *sum = (sum.0 + 1, sum.1 + u64::from(call.fails));
    }
    totals
}

fn totals_if_any(text: &[u8]) -> BTreeMap<String, (u64, u64)> {
    let folder = Folder::new();
    folder.write("trace", text);
    Profile::load(&[folder.path("trace")])
        .map(|profile| totals(&profile))
        .unwrap_or_default()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_call_is_counted_once(calls in prop::collection::vec(call(), 1..30), style in style()) {
        let profile = parse(print(&calls, style));
        prop_assert_eq!(totals(&profile), expected(&calls));
        let seconds: Option<f64> = profile.rows().iter().map(|row| row.seconds).sum();
        let micros: u64 = calls.iter().map(|call| call.micros).sum();
        prop_assert_eq!(seconds.map(|seconds| (seconds * 1e6).round() as u64), style.durations.then_some(micros));
    }

    #[test]
    fn a_cut_file_never_gains_calls(calls in prop::collection::vec(call(), 1..30), style in style(), cut in any::<prop::sample::Index>()) {
        let text = print(&calls, style);
        let whole = expected(&calls);
        for (name, (count, errors)) in totals_if_any(&text.as_bytes()[..cut.index(text.len())]) {
            prop_assert!(count <= whole[&name].0 && errors <= whole[&name].1, "{}", name);
        }
    }

    #[test]
    fn damage_to_one_byte_costs_few_calls(calls in prop::collection::vec(call(), 5..30), style in style(), at in any::<prop::sample::Index>(), byte in any::<u8>()) {
        let mut text = print(&calls, style).into_bytes();
        *at.get_mut(&mut text) = byte;
        let counted: u64 = totals_if_any(&text).values().map(|(count, _)| count).sum();
        prop_assert!(counted.abs_diff(calls.len() as u64) <= 2, "{} of {}", counted, calls.len());
    }
}
