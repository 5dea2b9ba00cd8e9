//! The header of one of IMB's tables, and the rows under it.

use osu_model::metric;

use crate::data::Row;
use crate::read::flaws::figure;

/// Each cell is right-aligned in this many characters.
const CELL_WIDTH: usize = 13;
const REPETITIONS: &str = "#repetitions";

/// What IMB prints in place of a size's figures, and what that means.
const STOPS: [(&str, &str); 3] = [
    (
        "time-out",
        "IMB's time limit ran out (time-out); raise -time",
    ),
    (
        "out-of-mem",
        "it needs more memory than IMB may use (out-of-mem); raise -mem",
    ),
    (
        "int-overflow",
        "its count does not fit an int (int-overflow); use a wider datatype",
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum Column {
    /// With two decimals.
    Figure(&'static str),
    Whole(&'static str),
    /// Of a build with `-DCHECK`: the largest difference from the right result.
    Defects,
    Unused,
}

impl Column {
    fn of(title: &str) -> Self {
        match title {
            REPETITIONS => Self::Whole(metric::ITERATIONS),
            "t[usec]" | "t_avg[usec]" => Self::Figure(metric::LATENCY),
            "t_min[usec]" => Self::Figure(metric::RANK_MIN),
            "t_max[usec]" => Self::Figure(metric::RANK_MAX),
            "Mbytes/sec" => Self::Figure(metric::BANDWIDTH),
            "Msg/sec" => Self::Whole(metric::MESSAGE_RATE),
            "t_ovrl[usec]" => Self::Figure(metric::OVERALL),
            "t_pure[usec]" => Self::Figure(metric::PURE_COMMUNICATION),
            "t_CPU[usec]" => Self::Figure(metric::COMPUTE),
            "overlap[%]" => Self::Figure(metric::OVERLAP),
            "defects" => Self::Defects,
            _ => Self::Unused,
        }
    }
}

pub struct Header {
    /// Under `-multi 1`, each group of ranks has a row of its own.
    pub has_group: bool,
    pub has_size: bool,
    columns: Vec<Column>,
}

impl Header {
    /// Splits `line` into its prefix and a header such as `#bytes #repetitions t[usec] Mbytes/sec`.
    pub fn parse(line: &str) -> Option<(&str, Self)> {
        let (before, titles) = line.split_at(
            line.contains(REPETITIONS)
                .then(|| line.find(REPETITIONS))??,
        );
        let columns = Vec::from_iter(titles.split_ascii_whitespace().map(Column::of));
        let mut before = before.trim_end();
        let mut has = |title| {
            before
                .strip_suffix(title)
                .map(|rest| before = rest.trim_end())
                .is_some()
        };
        let (has_size, has_group) = (has("#bytes"), has("Group"));
        let has_figure = columns
            .iter()
            .any(|column| matches!(column, Column::Figure(_)));
        let header = Self {
            has_group,
            has_size,
            columns,
        };
        (has_figure && !before.contains("write(")).then_some((before, header))
    }

    pub fn checks_data(&self) -> bool {
        self.columns.contains(&Column::Defects)
    }

    /// A row and its group. `ended` says whether the line has its line end.
    pub fn row(&self, text: &str, ended: bool) -> Option<(u32, Row)> {
        let mut cells = text.split_ascii_whitespace();
        let group = if self.has_group {
            cells.next()?.parse().ok()?
        } else {
            0
        };
        let size = if self.has_size {
            Some(cells.next()?.parse().ok()?)
        } else {
            None
        };
        let mut values = Vec::with_capacity(self.columns.len());
        for &column in &self.columns {
            let cell = cells.next()?;
            let has_decimals = || cell.len() > 3 && cell.as_bytes()[cell.len() - 3] == b'.';
            match column {
                Column::Figure(name) => {
                    values.push((name.into(), figure(cell).filter(|_| has_decimals())?))
                }
                Column::Whole(name) => values.push((name.into(), cell.parse::<u64>().ok()? as f64)),
                Column::Defects => values.push((
                    metric::VALIDATION_PASSED.into(),
                    f64::from(figure(cell).filter(|_| has_decimals())? == 0.0),
                )),
                Column::Unused => {}
            }
        }
        // A remark may follow, but more figures mean that a cell was split or two rows were joined.
        let is_whole = match cells.next() {
            Some(next) => !next.starts_with(|c: char| c.is_ascii_digit()),
            None => {
                !matches!(self.columns.last(), Some(Column::Whole(_))) || is_aligned(text, ended)
            }
        };
        is_whole.then_some((group, Row { size, values }))
    }

    /// Why IMB measured nothing, if `text` says so in place of a row.
    pub fn stop(&self, text: &str) -> Option<String> {
        let mut cells = text.split_ascii_whitespace().skip(self.has_group.into());
        let size: u64 = cells.next()?.parse().ok()?;
        let word = cells.next()?;
        let (_, reason) = STOPS.iter().find(|(sign, _)| word.starts_with(sign))?;
        Some(match self.has_size {
            true => format!("size {size} was not measured: {reason}"),
            false => format!("it was not measured: {reason}"),
        })
    }
}

/// Whether a last cell that is a whole number has all its digits. Only its place can tell.
fn is_aligned(row: &str, ended: bool) -> bool {
    let padded = row.trim_end_matches(|c: char| c.is_ascii_digit());
    let before = padded.trim_end_matches(' ');
    match padded.len() - before.len() {
        0 | 1 => ended,
        _ => row.len() - before.len() >= CELL_WIDTH,
    }
}
