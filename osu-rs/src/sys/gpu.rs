//! GPU memory, through the CUDA driver. The driver is loaded only when a job asks for a GPU.

use std::ffi::c_int;
use std::sync::OnceLock;

use cudarc::driver::result::{self as driver, DriverError};
use cudarc::driver::sys::{self as cuda, CUcontext, CUdevice, CUdeviceptr, CUresult};

use super::optional::{Symbol, call_symbol};

/// `CU_DEVICE_CPU`: the host, as the place that managed pages move to.
const HOST: CUdevice = -1;

/// Where a rank's buffers lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Host,
    Device,
    /// Managed memory, whose pages are on the host when an iteration starts.
    ManagedOnHost,
    ManagedOnDevice,
}

impl Memory {
    /// By OMB's word for it.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "H" => Self::Host,
            "D" => Self::Device,
            "M" | "MH" => Self::ManagedOnHost,
            "MD" => Self::ManagedOnDevice,
            _ => return None,
        })
    }

    /// That word, and OMB's longer one.
    pub fn words(self) -> [&'static str; 2] {
        match self {
            Self::Host => ["H", "HOST"],
            Self::Device => ["D", "DEVICE"],
            Self::ManagedOnHost => ["MH", "MANAGED"],
            Self::ManagedOnDevice => ["MD", "MANAGED"],
        }
    }

    pub fn is_managed(self) -> bool {
        matches!(self, Self::ManagedOnHost | Self::ManagedOnDevice)
    }
}

/// What the library says, once MPI has started; `None` if it has no way to say.
pub fn mpi_takes_gpu_memory() -> Option<bool> {
    /// MPICH's `MPIX_GPU_SUPPORT_CUDA`.
    const CUDA: c_int = 0;
    // In MPICH 3.4 and its descendants, Cray's among them, the other call aborts.
    if let Some(query) = Symbol::find("MPIX_GPU_query_support") {
        let mut answer: c_int = 0;
        // SAFETY: it takes a kind of GPU and writes one int.
        let code = unsafe { call_symbol!(query, CUDA, &raw mut answer) };
        return Some(code == 0 && answer != 0);
    }
    let query = Symbol::find("MPIX_Query_cuda_support")?;
    // SAFETY: it takes nothing and gives an int.
    Some(unsafe { call_symbol!(query,) } != 0)
}

/// The one GPU of this process, and the address of its primary context, which is never released.
static OPENED: OnceLock<(CUdevice, usize)> = OnceLock::new();

/// The GPU that this rank uses.
#[derive(Debug, Clone)]
pub struct Gpu {
    pub name: String,
    /// The same for all ranks that use this GPU, whatever number each knows it by.
    pub uuid: String,
}

fn explain(error: DriverError) -> String {
    match error.0 {
        CUresult::CUDA_ERROR_NO_DEVICE => {
            "the CUDA driver finds no GPU; check CUDA_VISIBLE_DEVICES, \
            and that the job or container was given one"
                .into()
        }
        code => format!("the CUDA driver reports {code:?}"),
    }
}

fn demand(doing: &str, result: Result<(), DriverError>) {
    if let Err(error) = result {
        panic!("cannot {doing}: {}", explain(error));
    }
}

impl Gpu {
    /// Call it once. Local ranks take the visible GPUs in turn.
    pub fn open(local_rank: u32) -> Result<Self, String> {
        // SAFETY: loading the driver runs only its own initialisers.
        if !unsafe { cuda::is_culib_present() } {
            return Err(
                "cannot load the CUDA driver, libcuda.so.1; this node has no NVIDIA driver, \
                or the container was started without it"
                    .into(),
            );
        }
        let open = || {
            driver::init()?;
            let number = local_rank.checked_rem(driver::device::get_count()? as u32);
            let number = number.ok_or(DriverError(CUresult::CUDA_ERROR_NO_DEVICE))?;
            let device = driver::device::get(number as c_int)?;
            // SAFETY: the driver has just named this device, and gives the context.
            let context = unsafe {
                let context = driver::primary_ctx::retain(device)?;
                driver::ctx::set_current(context)?;
                context
            };
            OPENED.get_or_init(|| (device, context.expose_provenance()));
            let mut uuid = cuda::CUuuid { bytes: [0; 16] };
            // SAFETY: the call writes one id. Unlike the first version, it tells MIG instances apart.
            unsafe { cuda::cuDeviceGetUuid_v2(&mut uuid, device) }.result()?;
            Ok(Self {
                name: driver::device::get_name(device)?,
                uuid: uuid.bytes.map(|byte| format!("{byte:02x}")).concat(),
            })
        };
        open().map_err(explain)
    }

    /// Lets the calling thread use the process's GPU, if it has one.
    pub fn share_with_thread() {
        if let Some(&(_, context)) = OPENED.get() {
            let context: CUcontext = std::ptr::with_exposed_provenance_mut(context);
            // SAFETY: the context lasts as long as the process.
            demand("use the GPU in a thread", unsafe {
                driver::ctx::set_current(context)
            });
        }
    }

    pub fn free_bytes(&self) -> Result<u64, String> {
        let (free, _) = driver::mem_get_info().map_err(explain)?;
        Ok(free as u64)
    }

    /// Whether this kind of memory works here. Not every GPU can move managed pages.
    pub fn try_out(&self, memory: Memory) -> Result<(), String> {
        let trial = Allocation::new(1, memory).and_then(|trial| trial.prefetch(1).map_err(explain));
        trial.map_err(|error| {
            format!(
                "{} cannot provide {} buffers: {error}",
                self.name,
                memory.words()[0]
            )
        })
    }
}

/// Device or managed memory. The host never dereferences its address.
pub(super) struct Allocation {
    address: CUdeviceptr,
    len: usize,
    memory: Memory,
}

impl Allocation {
    /// A [`Gpu`] must be open.
    pub fn new(len: usize, memory: Memory) -> Result<Self, String> {
        let len = len.max(1);
        // SAFETY: nothing reads the new memory but MPI and the driver, to which all bytes are valid.
        let address = unsafe {
            match memory.is_managed() {
                true => driver::malloc_managed(len, cuda::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL),
                false => driver::malloc_sync(len),
            }
        };
        Ok(Self {
            address: address.map_err(explain)?,
            len,
            memory,
        })
    }

    pub fn address(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }

    /// Lets `work` read and change a copy of `len` bytes from `offset` on, and copies them back.
    pub fn with_copy<T>(&self, offset: usize, len: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
        assert!(offset + len <= self.len, "range outside the allocation");
        let (address, mut copy) = (self.address + offset as u64, vec![0u8; len]);
        if len == 0 {
            return work(&mut copy);
        }
        // SAFETY: the range lies in the allocation.
        demand("copy from the GPU", unsafe {
            driver::memcpy_dtoh_sync(&mut copy, address)
        });
        let result = work(&mut copy);
        // SAFETY: as above.
        demand("copy to the GPU", unsafe {
            driver::memcpy_htod_sync(address, &copy)
        });
        // The copy may return before the bytes have arrived, and MPI would not wait for them.
        demand("wait for the GPU", driver::ctx::synchronize());
        result
    }

    /// Moves the first `len` bytes of managed memory to where they belong, and waits for that.
    pub fn settle(&self, len: usize) {
        demand("move managed memory", self.prefetch(len));
    }

    fn prefetch(&self, len: usize) -> Result<(), DriverError> {
        let home = match self.memory {
            Memory::ManagedOnHost if len > 0 => HOST,
            Memory::ManagedOnDevice if len > 0 => OPENED.get().expect("a GPU is open").0,
            _ => return Ok(()),
        };
        // SAFETY: the range lies in a managed allocation, whose contents do not change.
        unsafe {
            cuda::cuMemPrefetchAsync(
                self.address,
                len.min(self.len),
                home,
                driver::stream::null(),
            )
        }
        .result()?;
        driver::ctx::synchronize()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and whatever used it held its mapping.
        demand("free GPU memory", unsafe {
            driver::free_sync(self.address)
        });
    }
}
