//! `-d` and the words `H`, `D`, `MH` and `MD`: whose buffers lie where.

use osu_model::catalog::Family;

use super::Plan;
use crate::benchmarks::{Flags, Ranks};
use crate::cli::options::{Accelerator, Options};
use crate::sys::{Comm, Memory};

/// The memory of the lower half of the ranks, which sends first, and that of the upper half.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement(pub [Memory; 2]);

impl Placement {
    /// `None` if the flags ask for no GPU.
    pub fn new(options: &Options) -> Result<Option<Self>, String> {
        let named = |word: &String| {
            Memory::named(word).ok_or_else(|| format!("unexpected argument '{word}' (see --help)"))
        };
        let words = options
            .placement
            .iter()
            .map(named)
            .collect::<Result<Vec<_>, _>>()?;
        let sides = match (&words[..], options.accelerator) {
            (&[first, second], _) => [first, second],
            ([], Some(Accelerator::Managed)) => [Memory::ManagedOnDevice; 2],
            ([], _) => [Memory::Device; 2],
            _ => {
                return Err(format!(
                    "the buffer placement '{}' needs one word for each side, as in H H",
                    options.placement.join(" ")
                ));
            }
        };
        if options.accelerator == Some(Accelerator::Managed)
            && !sides.iter().any(|side| side.is_managed())
        {
            return Err(format!(
                "-d managed contradicts '{}'; use MH or MD, or -d cuda",
                Self(sides).words()
            ));
        }
        Ok(options.uses_gpu().then_some(Self(sides)))
    }

    /// Such as `D H`.
    pub fn words(self) -> String {
        self.0.map(|side| side.words()[0]).join(" ")
    }

    pub fn of(self, comm: Comm) -> Memory {
        self.0[usize::from(comm.rank >= comm.size / 2)]
    }

    /// OMB's line above the column headers. Its collectives have none.
    pub fn line(self, family: Family) -> String {
        let [first, second] = self
            .0
            .map(|side| format!("{} ({})", side.words()[1], side.words()[0]));
        match family {
            Family::PointToPoint => {
                format!("# Send Buffer on {first} and Receive Buffer on {second}\n")
            }
            Family::OneSided => {
                format!("# Rank 0 Memory on {first} and Rank 1 Memory on {second}\n")
            }
            _ if self.0 == [Memory::Device; 2] => String::new(),
            _ => format!("# Buffers on {first}\n"),
        }
    }
}

impl Plan<'_> {
    pub(super) fn place_buffers(&mut self) -> Result<(), String> {
        let (options, name) = (&self.options, self.spec.name);
        let words = options.placement.join(" ");
        let Some(placement) = Placement::new(options)? else {
            if words.contains('D') {
                self.warn(
                    "host_memory",
                    format!("'{words}' without -d: the buffers are in host memory"),
                );
            }
            return Ok(());
        };
        if !self.spec.takes(Flags::DEVICE) {
            self.warn(
                "no_effect",
                format!("'{words}' has no effect on {name}, which has no buffers"),
            );
            return Ok(());
        }
        if placement.0[0] != placement.0[1] && !matches!(self.spec.ranks, Ranks::Two | Ranks::Even)
        {
            return Err(format!(
                "'{words}' needs ranks in pairs; give all ranks one kind of memory"
            ));
        }
        let host_only = [
            (options.huge_pages, "--huge-pages"),
            (options.cold_cache, "--cold-cache"),
        ];
        if let Some((_, flag)) = host_only.iter().find(|(is_given, _)| *is_given) {
            return Err(format!(
                "{flag} is about host memory, so it excludes GPU buffers"
            ));
        }
        self.placement = Some(placement);
        Ok(())
    }
}
