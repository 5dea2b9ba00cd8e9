//! Calls that only some MPI libraries have, looked up in the one that is loaded.

use std::ffi::{CString, c_void};

/// The address of a function.
#[derive(Clone, Copy)]
pub struct Symbol(pub(super) *mut c_void);

// SAFETY: the address of code, which any thread may call.
unsafe impl Send for Symbol {}
// SAFETY: as above.
unsafe impl Sync for Symbol {}

impl Symbol {
    /// Falls back on the `MPIX_` spelling, under which libraries ship calls ahead of the standard.
    pub(super) fn find(name: &str) -> Option<Self> {
        // The `_c` calls are declared here with 64-bit displacements.
        if name.ends_with("_c") && !cfg!(target_pointer_width = "64") {
            return None;
        }
        [name.to_owned(), name.replacen("MPI_", "MPIX_", 1)]
            .into_iter()
            .find_map(|name| {
                let name = CString::new(name).ok()?;
                // SAFETY: the name ends in NUL.
                let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
                (!address.is_null()).then_some(Self(address))
            })
    }

    pub(super) fn require(name: &str) -> Self {
        Self::find(name).unwrap_or_else(|| panic!("this MPI library has no {name}"))
    }
}

/// Whether the loaded library has this call.
pub fn has_call(name: &str) -> bool {
    Symbol::find(name).is_some()
}

/// Calls a [`Symbol`]. The arguments' types make its signature, so they must be exactly C's.
macro_rules! call_symbol {
    (@infer $argument:expr) => { _ };
    ($symbol:expr, $($argument:expr),*) => {
        std::mem::transmute::<
            *mut std::ffi::c_void,
            unsafe extern "C" fn($($crate::sys::optional::call_symbol!(@infer $argument)),*) -> std::ffi::c_int,
        >($symbol.0)($($argument),*)
    };
}

/// Makes a call whose `$n` is an `int`, or its `_c` form if `$count` is too large for one.
macro_rules! call_counted {
    ($call:ident, $count:expr, |$n:ident| ($($argument:expr),*)) => {
        $crate::sys::succeed(stringify!($call), match std::ffi::c_int::try_from($count) {
            Ok($n) => mpi::ffi::$call($($argument),*),
            Err(_) => {
                use $crate::sys::optional::Symbol;
                static LARGE: std::sync::LazyLock<Symbol> =
                    std::sync::LazyLock::new(|| Symbol::require(concat!(stringify!($call), "_c")));
                let $n: i64 = $count;
                $crate::sys::optional::call_symbol!(LARGE, $($argument),*)
            }
        })
    };
}

pub(super) use {call_counted, call_symbol};
