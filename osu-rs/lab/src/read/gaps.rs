//! Finds the rows that a text table has lost, from the progression of the sizes that are left.
//!
//! Text has no count of its rows. But each tool multiplies the size by a factor, or adds a step.

use crate::words;

/// Says which rows are missing, if any are. `sizes` are a table's, in the order of its rows.
///
/// Sizes that follow no progression were chosen one by one, and lack nothing. Nor do the ends of
/// a table tell anything: its range is the user's choice.
pub fn describe(sizes: &[u64]) -> Option<String> {
    let gaps = find(sizes);
    let between = (gaps.iter()).map(|[before, after]| format!("{before} and {after}"));
    (!gaps.is_empty()).then(|| {
        format!(
            "rows are missing between sizes {}",
            words::some_of(between, 3)
        )
    })
}

/// The sizes before and after each gap.
fn find(sizes: &[u64]) -> Vec<[u64; 2]> {
    // Any size can follow the 0-byte row. One that does not rise starts a sweep, or was rounded.
    let steps = sizes.windows(2).map(|pair| [pair[0], pair[1]]);
    let steps = Vec::from_iter(steps.filter(|&[before, after]| 0 < before && before < after));
    let Some(progression) = Progression::of(&steps) else {
        return Vec::new();
    };
    let (mut regular, mut missing, mut gaps) = (0, 0_u64, Vec::new());
    for &step in &steps {
        match progression.rows_within(step) {
            Some(0) => regular += 1,
            Some(rows) => {
                missing = missing.saturating_add(rows);
                gaps.push(step);
            }
            None => {}
        }
    }
    // 1, 2, 8 has lost a row, whereas 4, 8, 1024 is somebody's choice.
    let irregular = steps.len() - regular;
    let holds = regular > irregular || (regular == irregular && missing <= irregular as u64);
    if holds { gaps } else { Vec::new() }
}

#[derive(Clone, Copy)]
enum Progression {
    /// A tool may round each size down to a multiple of `unit`, to have whole elements.
    Times {
        factor: u64,
        unit: u64,
    },
    Plus {
        step: u64,
    },
}

impl Progression {
    /// The one that the shortest step suggests.
    fn of(steps: &[[u64; 2]]) -> Option<Self> {
        let factor = steps.iter().map(|[before, after]| after / before).min()?;
        Some(if factor > 1 {
            let unit = steps.iter().flatten().copied().reduce(common_divisor)?;
            Self::Times { factor, unit }
        } else {
            let step = steps.iter().map(|[before, after]| after - before).min()?;
            Self::Plus { step }
        })
    }

    /// How many rows belong between two sizes, or `None` if it does not lead from one to the other.
    fn rows_within(self, [before, after]: [u64; 2]) -> Option<u64> {
        match self {
            Self::Times { factor, unit } => {
                let steps = (after / before).ilog(factor);
                let unmultiplied = after / factor.pow(steps);
                (unmultiplied - before < unit).then(|| u64::from(steps) - 1)
            }
            Self::Plus { step } => {
                let steps = (after - before) as f64 / step as f64;
                ((steps - steps.round()).abs() < 0.05).then(|| steps.round() as u64 - 1)
            }
        }
    }
}

fn common_divisor(one: u64, other: u64) -> u64 {
    match other {
        0 => one,
        _ => common_divisor(other, one % other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_sweeps_and_chosen_sizes_have_no_gap() {
        let tables: [&[u64]; 12] = [
            &[],
            &[1, 1 << 63, u64::MAX],
            &[0, 4, 8, 16],
            &[0, 1024, 2048],
            &[8, 32, 128, 512],
            &[4, 12, 28, 56, 112],
            &[0, 0, 96, 240, 480, 1008, 2016],
            &[1000, 2000, 3000, 4000],
            &[1, 2, 4, 1, 2, 4],
            &[8, 1024, 1 << 20],
            &[4, 8, 1024],
            &[1, 2, 4, 8, 100],
        ];
        for sizes in tables {
            assert_eq!(describe(sizes), None, "{sizes:?}");
        }
    }

    #[test]
    fn a_lost_row_is_found_in_any_progression() {
        let tables: [(&[u64], [u64; 2]); 5] = [
            (&[1, 2, 8], [2, 8]),
            (&[0, 1, 2, 4, 1 << 20, 1 << 21], [4, 1 << 20]),
            (&[8, 32, 512, 2048], [32, 512]),
            (&[4, 28, 56, 112], [4, 28]),
            (&[1000, 2000, 3000, 5000], [3000, 5000]),
        ];
        for (sizes, gap) in tables {
            assert_eq!(find(sizes), [gap], "{sizes:?}");
        }
    }
}
