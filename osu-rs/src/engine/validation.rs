//! `-c`: a pass of its own, on buffers of its own, after a size has been timed.

use super::Buffers;
use crate::benchmarks::{Benchmark, Case};
use crate::data::Mismatch;
use crate::job::{Control, Rounds};
use crate::sys::Pages;

/// A soak run looks for a signal whenever it has checked about this many bytes.
const BYTES_BETWEEN_LOOKS: usize = 4 << 20;

/// Checks `iterations` iterations. On rank 0, describes each rank's first wrong byte, earliest first.
pub fn validate(
    control: &Control,
    rounds: &Rounds,
    benchmark: &dyn Benchmark,
    case: &Case,
    pages: Pages,
    iterations: u64,
) -> Option<Vec<String>> {
    let (case, rounds_per_iteration) = benchmark.validation(case);
    let mut kernel = benchmark.kernel(&case, &Buffers::apart(benchmark.layout(&case), pages));
    let between_looks =
        (BYTES_BETWEEN_LOOKS / (case.bytes() * case.window).max(4096)).max(1) as u64;
    let unchecked = case.options.validation_warmup.unwrap_or(0);
    let mut first_wrong = None;
    // A rank that has seen a wrong byte goes on, or the others would wait for it.
    for round in 0..iterations * rounds_per_iteration {
        if round % between_looks == 0 && rounds.is_interrupted(control) {
            break;
        }
        let wrong = kernel.validate(round, unchecked).err();
        first_wrong =
            first_wrong.or(wrong.map(|mismatch| (round / rounds_per_iteration, mismatch)));
    }
    let findings = control.gather(&first_wrong)?.into_iter().enumerate();
    let mut findings: Vec<_> = findings
        .filter_map(|(rank, finding)| Some((rank, finding?)))
        .collect();
    findings.sort_by_key(|(_, (iteration, _))| *iteration);
    let describe = |(
        rank,
        (
            iteration,
            Mismatch {
                offset,
                expected,
                found,
            },
        ),
    )| {
        format!(
            "validation failed on rank {rank} at size {} ({}): offset {offset} holds 0x{found:02x} \
             and should hold 0x{expected:02x}, in checked iteration {iteration}",
            case.bytes(),
            case.datatype.name(),
        )
    };
    Some(findings.into_iter().map(describe).collect())
}
