//! The header of a table of nccl-tests, and the rows under it.

use osu_model::metric;

use super::run::{Check, IN_PLACE, Key, OUT_OF_PLACE, Reading};
use crate::read::flaws::figure;

/// A column that each pass has.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    Microseconds(&'static str),
    Gigabytes(&'static str),
    /// How many elements were wrong.
    Wrong,
    /// Before 2.13: the largest difference from the right result.
    Error,
    Unused,
}

impl Column {
    fn of(title: &str) -> Option<Self> {
        Some(match title {
            "time" => Self::Microseconds(metric::LATENCY),
            "cputime" => Self::Microseconds(metric::CPU_TIME),
            "algbw" => Self::Gigabytes(metric::BANDWIDTH),
            "busbw" => Self::Gigabytes(metric::BUS_BANDWIDTH),
            "#wrong" => Self::Wrong,
            "error" => Self::Error,
            "i_min" => Self::Microseconds(metric::MIN),
            "i_max" => Self::Microseconds(metric::MAX),
            "i_p99" => Self::Microseconds(metric::P99),
            "i_cv%" => Self::Unused,
            _ => return None,
        })
    }
}

pub struct Header {
    has_redop: bool,
    has_root: bool,
    columns: Vec<Column>,
    pub passes: Vec<Option<&'static str>>,
    /// Whether a timestamp, or the algorithm that RCCL chose, ends each row.
    has_tail: bool,
}

/// Why a line is no row.
#[derive(PartialEq)]
pub enum Misfit {
    /// It is the start of one.
    Short,
    Wrong,
}

impl Header {
    /// Reads `size count type redop root time algbw busbw #wrong time …`.
    pub fn parse(comment: &str) -> Option<Self> {
        if !comment.starts_with("size") {
            return None;
        }
        let titles = Vec::from_iter(comment.split_ascii_whitespace());
        let is_time = |title: &&str| matches!(*title, "time" | "cputime");
        let (keys, rest) = titles.split_at(titles.iter().position(is_time)?);
        let (has_redop, has_root) = match keys.strip_prefix(&["size", "count", "type"])? {
            [] => (false, false),
            ["redop"] => (true, false),
            ["root"] => (false, true),
            ["redop", "root"] => (true, true),
            _ => return None,
        };
        let (width, passes) = match rest[1..].iter().position(is_time) {
            Some(more) => (more + 1, vec![Some(OUT_OF_PLACE), Some(IN_PLACE)]),
            None => (
                rest.iter().map_while(|title| Column::of(title)).count(),
                vec![None],
            ),
        };
        let own = &rest[..width];
        let column = |title: &&str| Column::of(title).unwrap_or(Column::Unused);
        let is_whole = rest
            .chunks(width)
            .take(passes.len())
            .all(|pass| pass == own);
        (is_whole && own.contains(&"busbw")).then(|| Self {
            has_redop,
            has_root,
            columns: own.iter().map(column).collect(),
            has_tail: rest.len() > width * passes.len(),
            passes,
        })
    }

    /// A row's key, and its reading of each pass.
    pub fn row<'a>(&self, text: &'a str) -> Result<(Key<'a>, Vec<Reading>), Misfit> {
        let mut cells = text.split_ascii_whitespace().peekable();
        let mut whole =
            || (cells.next().ok_or(Misfit::Short)?.parse::<u64>()).or(Err(Misfit::Wrong));
        let (size, count) = (whole()?, whole()?);
        let is_word = |cell: &&str| cell.starts_with(|c: char| c.is_ascii_alphabetic());
        cells.peek().ok_or(Misfit::Short)?;
        let datatype = cells.next_if(is_word).ok_or(Misfit::Wrong)?;
        // Early versions of alltoall leave this cell blank.
        let redop = self.has_redop.then(|| cells.next_if(is_word).unwrap_or(""));
        let root = match self.has_root {
            true => Some((cells.next().ok_or(Misfit::Short)?.parse()).or(Err(Misfit::Wrong))?),
            false => None,
        };
        let mut readings = Vec::with_capacity(self.passes.len());
        for &pass in &self.passes {
            let mut reading = Reading::new(pass, size);
            for &column in &self.columns {
                let cell = cells.next().ok_or(Misfit::Short)?;
                fill(&mut reading, column, cell).ok_or(Misfit::Wrong)?;
            }
            readings.push(reading);
        }
        // A remark may follow, but more figures mean that a cell was split or two rows were joined.
        let is_cell = |cell: &str| cell == "N/A" || cell.starts_with(|c: char| c.is_ascii_digit());
        if !self.has_tail && cells.next().is_some_and(is_cell) {
            return Err(Misfit::Wrong);
        }
        let key = Key {
            datatype,
            redop,
            root,
            bytes_per_count: size.checked_div(count),
        };
        Ok((key, readings))
    }
}

fn fill(reading: &mut Reading, column: Column, cell: &str) -> Option<()> {
    match column {
        Column::Microseconds(name) => reading.add(name, figure(cell)?),
        Column::Gigabytes(name) => reading.add_gigabytes(name, figure(cell)?),
        Column::Wrong | Column::Error if cell == "N/A" => {}
        Column::Wrong => reading.check = Check::Wrong(figure(cell)?),
        // rccl-tests marks an error that is too large.
        Column::Error if cell.ends_with('*') || cell == "inf" || cell.ends_with("nan") => {
            reading.check = Check::Wrong(1.0);
        }
        Column::Error if cell.contains('e') => reading.check = Check::Error(figure(cell)?),
        Column::Error => return None,
        Column::Unused => {}
    }
    Some(())
}
