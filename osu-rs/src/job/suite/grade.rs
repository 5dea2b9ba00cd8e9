//! The order in which a budget pays for rows: all of one grade before any of the next.
//!
//! A grade depends on the network only through one power of two, and not on the time left. So
//! launches on one network agree on the order, and differ only in how far they get.

use super::forecast::Network;
use super::outline::{Outline, Row};

/// A table's smallest size, and the largest that costs hardly more.
pub const CORE: usize = 0;
pub const GRADES: usize = 64;
/// A row that moves its bytes within this many seconds costs hardly more than the smallest.
const LIGHT: f64 = 0.025;
/// At each grade, a key benchmark's rows may move this many times the bytes of another's.
const KEY_FACTOR: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Grading {
    light_bytes: f64,
}

impl Grading {
    pub fn new(network: Network) -> Self {
        let light_bytes = (LIGHT / network.per_byte).log2().round().exp2();
        Self { light_bytes }
    }

    /// One for each of the outline's rows.
    pub fn grades(self, outline: &Outline) -> Vec<usize> {
        let tables = outline.rows.chunk_by(|one, other| one.table == other.table);
        tables.flat_map(|rows| self.table(outline, rows)).collect()
    }

    fn table(self, outline: &Outline, rows: &[Row]) -> Vec<usize> {
        let light_bytes = self.light_bytes * if outline.is_key { KEY_FACTOR } else { 1.0 };
        let doublings = |row: &Row| {
            let bytes = row.traffic * (1 + outline.iterations) as f64 * outline.passes;
            (bytes / light_bytes).log2().ceil() as usize
        };
        let power = |row: &Row| row.size.max(1).ilog2();
        let is_main = |row: &Row| power(row) % 2 == 0 || row.index + 1 == rows.len();
        let largest_light = (rows.iter()).rposition(|row| is_main(row) && doublings(row) == 0);
        let grade = |row: &Row| {
            if row.index == 0 || Some(row.index) == largest_light {
                return CORE;
            }
            // Larger sizes in steps of four, then the gaps below them, and last the sizes between.
            let worth = match doublings(row) {
                0 if power(row) % 4 == 0 => 2,
                0 if is_main(row) => 3,
                heavy if is_main(row) => heavy,
                any => any + 5,
            };
            let level = worth + usize::from(!outline.is_key);
            (2 * level + usize::from(!is_main(row))).min(GRADES - 1)
        };
        rows.iter().map(grade).collect()
    }
}
