//! Whether the ranks can have a window, and which of Open MPI's `osc` components carries it.
//! That choice is apart from the transport of two-sided messages.

use osu_model::cause;
use osu_model::known_fault::Circumstance;
use osu_model::library::Vendor;
use osu_model::record::Warning;

use crate::benchmarks::Site;
use crate::failure::Failure;
use crate::ranks::Control;
use crate::sys::WindowKind;

pub struct Component {
    pub name: String,
    pub bypass: Option<Warning>,
    /// What its atomics are known to get wrong, and at how many bytes.
    pub hazard: Option<(Circumstance, usize)>,
}

/// `None` for another library. All ranks call this together.
pub fn find(
    kind: WindowKind,
    site: &Site,
    control: &Control,
) -> Result<Option<Component>, Failure> {
    let library = site.library;
    let has_pt2pt = library.is(Vendor::OpenMpi, 4);
    let window = kind.try_out(site.comm);
    if control.most(window.is_none().into()) > 0 {
        let remedy = if has_pt2pt {
            "; over TCP, it needs --mca osc pt2pt"
        } else {
            ""
        };
        return Err(Failure::Run(format!(
            "{library} cannot make a window between these ranks{remedy}"
        )));
    }
    if library.vendor != Vendor::OpenMpi {
        return Ok(None);
    }
    // A component names its windows like `rdma window 3`. Only `sm` gives them no name.
    let name = window
        .iter()
        .find_map(|name| name.split_whitespace().next());
    let (name, one_host) = (name.unwrap_or("sm").to_owned(), site.hosts.count == 1);
    let remedy = match has_pt2pt {
        true => "add --mca osc pt2pt to send them as messages",
        false if name == "ucx" => "add --mca osc rdma, or choose UCX's transport with UCX_TLS",
        false => "run the ranks on two hosts",
    };
    let bypass = osu_host::window_bypass(&name, one_host).map(|bypass| {
        let message = format!("{bypass}, so the figures do not measure that transport; {remedy}");
        Warning::of(cause::WINDOW_BYPASS, message)
    });
    let hazard = match name.as_str() {
        "ucx" => Some((Circumstance::OneByteAtomicOverUcx, 1)),
        "rdma" if one_host => Some((Circumstance::EightByteSwapInSharedMemory, 8)),
        _ => None,
    };
    Ok(Some(Component {
        name,
        bypass,
        hazard,
    }))
}
