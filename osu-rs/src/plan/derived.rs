//! `-D`: from the flag, and perhaps its file, to a shape.

use std::path::Path;

use crate::data::Derived;
use crate::options::pair_file;
use crate::options::shapes::DerivedChoice;
use crate::ranks::Control;

/// The shape, and its name in the record. Only rank 0 reads a file.
pub fn resolve(choice: &DerivedChoice, control: &Control) -> Result<(Derived, String), String> {
    Ok(match choice {
        DerivedChoice::Given(vector @ Derived::Vector { stride, block }) => {
            (vector.clone(), format!("vect:{stride}:{block}"))
        }
        DerivedChoice::Given(contiguous) => (contiguous.clone(), "cont".into()),
        DerivedChoice::File(path) => (
            control.decide(|| read_blocks(path))?,
            format!("indx:{}", path.display()),
        ),
    })
}

fn read_blocks(path: &Path) -> Result<Derived, String> {
    let mut lines = pair_file::read(path, ["displacement", "length"])?;
    lines.retain(|line| line.numbers[1] > 0);
    let block = |line: &pair_file::Pair| {
        let [start, len] = line.numbers.map(|number| number as usize);
        start..start + len
    };
    let blocks: Vec<_> = lines.iter().map(block).collect();
    lines.sort_by_key(|line| line.numbers);
    if let Some(pair) = lines
        .windows(2)
        .find(|pair| block(&pair[0]).end > block(&pair[1]).start)
    {
        let fault = format!(
            "the block overlaps that of line {}, which MPI cannot receive",
            pair[0].line
        );
        return Err(pair[1].fault(path, fault));
    }
    if blocks.is_empty() {
        return Err(format!("{} has only blocks of length 0", path.display()));
    }
    Ok(Derived::Indexed(blocks))
}
