//! `-d` and the words `H`, `D`, `MH` and `MD`: whose buffers lie where.

use crate::sys::{Comm, Memory};

/// The memory of the lower half of the ranks, which sends first, and that of the upper half.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement(pub [Memory; 2]);

impl Placement {
    pub const HOST: Self = Self([Memory::Host; 2]);

    /// Such as `D H`.
    pub fn words(self) -> String {
        self.0.map(|side| side.words()[0]).join(" ")
    }

    pub fn of(self, comm: Comm) -> Memory {
        self.0[usize::from(comm.rank() >= comm.size() / 2)]
    }

    pub fn is_managed(self) -> bool {
        self.0.iter().any(|side| side.is_managed())
    }
}

#[derive(Debug, Clone, Copy)]
pub struct MemoryWish {
    pub placement: Placement,
    /// Whether the job fails without a GPU. `D D` without `-d` makes do with host memory, because
    /// ReFrame passes it on machines that have no GPU.
    pub is_firm: bool,
}

impl MemoryWish {
    /// `accelerator` is the memory that `-d` gives both sides unless the `words` say otherwise.
    pub fn new(words: &[String], accelerator: Option<Memory>) -> Result<Option<Self>, String> {
        let named = |word: &String| {
            Memory::named(word).ok_or_else(|| format!("unexpected argument '{word}' (see --help)"))
        };
        let sides = words.iter().map(named).collect::<Result<Vec<_>, _>>()?;
        let placement = Placement(match (&sides[..], accelerator) {
            (&[first, second], _) => [first, second],
            ([], Some(memory)) => [memory; 2],
            ([], None) => return Ok(None),
            _ => {
                return Err(format!(
                    "the buffer placement '{}' needs one word for each side, as in H H",
                    words.join(" ")
                ));
            }
        });
        if accelerator.is_some_and(Memory::is_managed) && !placement.is_managed() {
            return Err(format!(
                "-d managed contradicts '{}'; use MH or MD, or -d cuda",
                placement.words()
            ));
        }
        let is_firm = accelerator.is_some() || placement.is_managed();
        Ok(Some(Self { placement, is_firm }))
    }

    pub fn wants_gpu(self) -> bool {
        self.is_firm || self.placement != Placement::HOST
    }
}
