//! Each collective's data and arguments, which its blocking, non-blocking, persistent and
//! large-count calls have in common.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Request};

use super::Blocks::{
    EqualShare, Nothing, One, OneAtRoot, OneElsewhere, PerPeer, PerPeerAtRoot, Share,
};
use super::Table::{Absent, Addresses, Bytes, Elements, Shares};
use super::{Arguments, Call, Flow, Form};
use crate::sys::optional::{Symbol, call_symbol};

/// The arguments are those before the communicator. The flow must cover all that the call touches.
macro_rules! collectives {
    ($($name:ident: $blocking:ident, $immediate:ident; $input:ident => $output:ident, $table:ident;
        |$a:ident| ($($argument:expr),*);)*) => {$(
        pub struct $name;

        impl Call for $name {
            const NAMES: [&str; 2] = [stringify!($blocking), stringify!($immediate)];
            const FLOW: Flow = Flow { input: $input, output: $output, table: $table };

            #[inline(always)]
            unsafe fn blocking($a: &Arguments<c_int>) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { ffi::$blocking($($argument,)* $a.comm) }
            }

            #[inline(always)]
            unsafe fn immediate($a: &Arguments<c_int>, request: *mut MPI_Request) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { ffi::$immediate($($argument,)* $a.comm, request) }
            }

            unsafe fn looked_up<N: Copy>(symbol: Symbol, form: Form, $a: &Arguments<N>, request: *mut MPI_Request) -> c_int {
                // SAFETY: the caller's promise, and the standard's way of extending the arguments.
                unsafe {
                    match form {
                        Form::Blocking => call_symbol!(symbol, $($argument,)* $a.comm),
                        Form::Immediate => call_symbol!(symbol, $($argument,)* $a.comm, request),
                        Form::Persistent => call_symbol!(symbol, $($argument,)* $a.comm, ffi::RSMPI_INFO_NULL, request),
                    }
                }
            }
        }
    )*};
}

collectives! {
    Barrier: MPI_Barrier, MPI_Ibarrier; Nothing => Nothing, Absent;
        |a| ();
    Bcast: MPI_Bcast, MPI_Ibcast; OneAtRoot => OneElsewhere, Absent;
        |a| (if a.input.is_null() { a.output } else { a.input }, a.count, a.element, a.root);

    Reduce: MPI_Reduce, MPI_Ireduce; One => OneAtRoot, Absent;
        |a| (a.input, a.output, a.count, a.element, ffi::RSMPI_SUM, a.root);
    Allreduce: MPI_Allreduce, MPI_Iallreduce; One => One, Absent;
        |a| (a.input, a.output, a.count, a.element, ffi::RSMPI_SUM);
    ReduceScatter: MPI_Reduce_scatter, MPI_Ireduce_scatter; One => Share, Shares;
        |a| (a.input, a.output, a.counts, a.element, ffi::RSMPI_SUM);
    ReduceScatterBlock: MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block; One => EqualShare, Absent;
        |a| (a.input, a.output, a.count, a.element, ffi::RSMPI_SUM);

    Gather: MPI_Gather, MPI_Igather; One => PerPeerAtRoot, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element, a.root);
    Gatherv: MPI_Gatherv, MPI_Igatherv; One => PerPeerAtRoot, Elements;
        |a| (a.input, a.count, a.element, a.output, a.counts, a.starts, a.element, a.root);
    Scatter: MPI_Scatter, MPI_Iscatter; PerPeerAtRoot => One, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element, a.root);
    Scatterv: MPI_Scatterv, MPI_Iscatterv; PerPeerAtRoot => One, Elements;
        |a| (a.input, a.counts, a.starts, a.element, a.output, a.count, a.element, a.root);

    Allgather: MPI_Allgather, MPI_Iallgather; One => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    Allgatherv: MPI_Allgatherv, MPI_Iallgatherv; One => PerPeer, Elements;
        |a| (a.input, a.count, a.element, a.output, a.counts, a.starts, a.element);
    Alltoall: MPI_Alltoall, MPI_Ialltoall; PerPeer => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    Alltoallv: MPI_Alltoallv, MPI_Ialltoallv; PerPeer => PerPeer, Elements;
        |a| (a.input, a.counts, a.starts, a.element, a.output, a.counts, a.starts, a.element);
    Alltoallw: MPI_Alltoallw, MPI_Ialltoallw; PerPeer => PerPeer, Bytes;
        |a| (a.input, a.counts, a.starts, a.elements, a.output, a.counts, a.starts, a.elements);

    NeighborAllgather: MPI_Neighbor_allgather, MPI_Ineighbor_allgather; One => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    NeighborAllgatherv: MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv; One => PerPeer, Elements;
        |a| (a.input, a.count, a.element, a.output, a.counts, a.starts, a.element);
    NeighborAlltoall: MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall; PerPeer => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    NeighborAlltoallv: MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv; PerPeer => PerPeer, Elements;
        |a| (a.input, a.counts, a.starts, a.element, a.output, a.counts, a.starts, a.element);
    NeighborAlltoallw: MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw; PerPeer => PerPeer, Addresses;
        |a| (a.input, a.counts, a.addresses, a.elements, a.output, a.counts, a.addresses, a.elements);
}
