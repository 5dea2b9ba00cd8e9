//! Collective calls, with their arguments worked out beforehand.

mod calls;
mod flow;
mod operands;

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;

pub use calls::find;
pub use flow::{Blocks, Flow, Geometry, Nature, Table};
use mpi::ffi::{MPI_Aint, MPI_Comm, MPI_Datatype, MPI_Request};
use operands::Numbers;
pub use operands::{Operands, Parts};

use super::optional::Symbol;
use super::{MAX_COUNT, Pending, Request, succeed};

/// The three ways to call a collective.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Blocking,
    Immediate,
    Persistent,
}

impl Form {
    /// The function's name, given a [`Call`]'s names.
    pub fn function(self, [blocking, immediate]: [&str; 2], is_large: bool) -> String {
        let (name, suffix) = match self {
            Self::Blocking => (blocking, ""),
            Self::Immediate => (immediate, ""),
            Self::Persistent => (blocking, "_init"),
        };
        format!("{name}{suffix}{}", if is_large { "_c" } else { "" })
    }
}

/// All that any collective takes. `N` is `int`, or 64 bits wide for the `_c` calls.
pub struct Arguments<N> {
    input: *mut c_void,
    output: *mut c_void,
    count: N,
    element: MPI_Datatype,
    counts: *const N,
    starts: *const N,
    addresses: *const MPI_Aint,
    elements: *const MPI_Datatype,
    root: c_int,
    comm: MPI_Comm,
}

/// One of MPI's collectives. Its functions need arguments that are valid for its `FLOW`, until
/// the operation is complete.
#[allow(clippy::missing_safety_doc)]
pub trait Call: 'static {
    /// The blocking function and the non-blocking one.
    const NAMES: [&str; 2];
    const FLOW: Flow;

    unsafe fn blocking(arguments: &Arguments<c_int>) -> c_int;
    unsafe fn immediate(arguments: &Arguments<c_int>, request: *mut MPI_Request) -> c_int;
    /// `symbol` must be the function for this form and `N`.
    unsafe fn looked_up<N: Copy>(
        symbol: Symbol,
        form: Form,
        arguments: &Arguments<N>,
        request: *mut MPI_Request,
    ) -> c_int;
}

/// Makes something of whichever [`Call`] it is given.
pub trait Maker {
    type Made;

    fn make<C: Call>(self) -> Self::Made;
}

enum Width {
    Int(Numbers<c_int>),
    Large(Numbers<i64>, Symbol),
}

/// A collective on this rank's operands, ready to be called in one form.
pub struct Operation<C> {
    /// It comes first, so that it is completed and freed before its arguments are.
    request: Request,
    operands: Operands,
    width: Width,
    form: Form,
    call: PhantomData<C>,
}

impl<C: Call> Operation<C> {
    /// `most_peers` is the most that any rank has, so that all choose the same function.
    pub fn new(form: Form, parts: Parts, most_peers: usize) -> Self {
        let operands = Operands::new(C::FLOW, parts);
        let width = if operands.largest_number(most_peers) > MAX_COUNT {
            Width::Large(
                operands.numbers(),
                Symbol::require(&form.function(C::NAMES, true)),
            )
        } else {
            Width::Int(operands.numbers())
        };
        let mut request = Request::on(operands.buffers());
        if form == Form::Persistent {
            // SAFETY: the operation keeps the memory and the arrays until the request is freed.
            let code = unsafe {
                match &width {
                    Width::Int(numbers) => {
                        let symbol = Symbol::require(&form.function(C::NAMES, false));
                        C::looked_up(symbol, form, &operands.arguments(numbers), &mut request.raw)
                    }
                    Width::Large(numbers, symbol) => C::looked_up(
                        *symbol,
                        form,
                        &operands.arguments(numbers),
                        &mut request.raw,
                    ),
                }
            };
            succeed("a persistent collective's init", code);
        }
        Self {
            request,
            operands,
            width,
            form,
            call: PhantomData,
        }
    }

    pub fn operands(&self) -> &Operands {
        &self.operands
    }

    /// The buffers must be large enough for this rank's new part.
    pub fn set_root(&mut self, root: u32) {
        assert!(self.form != Form::Persistent && !self.request.is_active());
        self.operands.set_root(root);
    }

    /// Begins the persistent call.
    #[inline(always)]
    pub fn start(&mut self) -> &mut Self {
        self.request.start();
        self
    }

    /// The blocking call.
    #[inline(always)]
    pub fn run(&mut self) {
        succeed(C::NAMES[0], self.try_run());
    }

    /// The same, and gives MPI's error code.
    #[inline(always)]
    pub fn try_run(&mut self) -> c_int {
        // SAFETY: the operands fit the flow, and outlive this blocking call.
        unsafe {
            match &self.width {
                Width::Int(numbers) => C::blocking(&self.operands.arguments(numbers)),
                Width::Large(numbers, symbol) => {
                    assert_eq!(self.form, Form::Blocking);
                    C::looked_up(
                        *symbol,
                        self.form,
                        &self.operands.arguments(numbers),
                        std::ptr::null_mut(),
                    )
                }
            }
        }
    }

    /// Begins the non-blocking call.
    #[inline(always)]
    pub fn post(&mut self) -> &mut Self {
        assert_eq!(self.form, Form::Immediate);
        self.request.activate();
        let request = &raw mut self.request.raw;
        // SAFETY: the operands fit the flow, and the request holds their memory.
        let code = unsafe {
            match &self.width {
                Width::Int(numbers) => C::immediate(&self.operands.arguments(numbers), request),
                Width::Large(numbers, symbol) => C::looked_up(
                    *symbol,
                    self.form,
                    &self.operands.arguments(numbers),
                    request,
                ),
            }
        };
        succeed(C::NAMES[1], code);
        self
    }
}

impl<C> Pending for Operation<C> {
    #[inline(always)]
    fn test(&mut self) {
        self.request.test();
    }

    #[inline(always)]
    fn wait(&mut self) {
        self.request.wait();
    }
}
