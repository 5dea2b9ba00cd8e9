//! MPI datatypes, basic and derived.

use std::ffi::c_int;
use std::rc::Rc;

use mpi::ffi::{self, MPI_Aint, MPI_Datatype};

use super::succeed;
use crate::data::{Datatype, Derived};

unsafe extern "C" {
    safe static OSU_CHAR: MPI_Datatype;
    safe static OSU_SIGNED_CHAR: MPI_Datatype;
    safe static OSU_INT: MPI_Datatype;
}

/// An MPI datatype.
#[derive(Clone)]
pub struct Type {
    pub(super) raw: MPI_Datatype,
    /// The bytes that one element spans.
    pub(super) extent: usize,
    _owner: Option<Rc<Owner>>,
}

/// Frees a derived type.
struct Owner(MPI_Datatype);

impl Owner {
    fn make(call: &'static str, create: impl FnOnce(&mut MPI_Datatype) -> c_int) -> Self {
        let mut raw = OSU_CHAR;
        succeed(call, create(&mut raw));
        Self(raw)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the type is ours, and MPI keeps it for as long as an operation needs it.
        succeed("MPI_Type_free", unsafe { ffi::MPI_Type_free(&mut self.0) });
    }
}

impl Type {
    pub fn of(datatype: Datatype) -> Self {
        // SAFETY: constants, set before `main`.
        let raw = unsafe {
            match datatype {
                Datatype::Char => OSU_CHAR,
                Datatype::Int => OSU_INT,
                Datatype::Float => ffi::RSMPI_FLOAT,
                Datatype::Double => ffi::RSMPI_DOUBLE,
            }
        };
        Self {
            raw,
            extent: datatype.bytes(),
            _owner: None,
        }
    }

    /// The type to reduce. `MPI_SUM` is defined on `MPI_SIGNED_CHAR`, but not on `MPI_CHAR`.
    pub fn summable(datatype: Datatype) -> Self {
        match datatype {
            Datatype::Char => Self {
                raw: OSU_SIGNED_CHAR,
                ..Self::of(datatype)
            },
            other => Self::of(other),
        }
    }

    /// The integer of the same width. Compare-and-swap is defined on integers only.
    pub fn comparable(datatype: Datatype) -> Self {
        match datatype {
            Datatype::Float => Self::of(Datatype::Int),
            Datatype::Double => Self {
                // SAFETY: a constant, set before `main`.
                raw: unsafe { ffi::RSMPI_INT64_T },
                ..Self::of(datatype)
            },
            other => Self::summable(other),
        }
    }

    /// The one element that stands for a message of `count` basic ones.
    pub fn derived(derived: &Derived, datatype: Datatype, count: usize) -> Self {
        let int = |number: usize| c_int::try_from(number).expect("the plan limits derived types");
        let (basic, extent) = (
            Self::of(datatype).raw,
            derived.reach(count) * datatype.bytes(),
        );
        let overlaps = matches!(derived, Derived::Vector { stride, block } if block > stride);
        assert!(!overlaps, "a vector's blocks overlap");
        // SAFETY: the arrays hold as many numbers as is said, and each call writes one handle.
        let mut owner = unsafe {
            match derived {
                Derived::Contiguous => Owner::make("MPI_Type_contiguous", |new| {
                    ffi::MPI_Type_contiguous(int(count), basic, new)
                }),
                &Derived::Vector { stride, block } => Owner::make("MPI_Type_vector", |new| {
                    ffi::MPI_Type_vector(int(count / stride), int(block), int(stride), basic, new)
                }),
                Derived::Indexed(blocks) => {
                    let (starts, lens): (Vec<_>, Vec<_>) = blocks
                        .iter()
                        .map(|block| (int(block.start), int(block.len())))
                        .unzip();
                    let indexed = Owner::make("MPI_Type_indexed", |new| {
                        ffi::MPI_Type_indexed(
                            int(blocks.len()),
                            lens.as_ptr(),
                            starts.as_ptr(),
                            basic,
                            new,
                        )
                    });
                    // Its own extent would begin at the first block, and not at the message's start.
                    Owner::make("MPI_Type_create_resized", |new| {
                        ffi::MPI_Type_create_resized(indexed.0, 0, extent as MPI_Aint, new)
                    })
                }
            }
        };
        // SAFETY: the type is valid.
        succeed("MPI_Type_commit", unsafe {
            ffi::MPI_Type_commit(&mut owner.0)
        });
        Self {
            raw: owner.0,
            extent,
            _owner: Some(Rc::new(owner)),
        }
    }
}
