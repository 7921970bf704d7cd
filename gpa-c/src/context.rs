//! Contexts.

use std::{ffi::c_char, time::Duration};

use ash::vk::{CommandBufferInheritanceInfo as VkCommandBufferInheritanceInfo, Device as VkDevice};
use gpa_vulkan::{Context, ContextDesc};

use crate::{
    GpaAdapter, GpaContext,
    arguments::{Out, fill, growable, invalid, not_null},
    device,
    frames::PROFILERS,
    handles::{Owner, Table},
    list::LISTS,
    pass::PASSES,
    session::SESSIONS,
    status::{GpaStatus, Result, guard},
    strings::Described,
    submission::SUBMISSIONS,
};

pub(crate) static CONTEXTS: Table<Described<Context>> = Table::new("context");

/// A clone, so that no lock is held while it is used.
pub(crate) fn get(context: GpaContext) -> Result<Context> {
    CONTEXTS.with(context.id, |context| Ok(context.object.clone()))
}

/// Wraps the engine's device, which must outlive the context. `features` are the GPA_FEATURE flags
/// that the device was created with; times need none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_create(
    adapter: *const GpaAdapter,
    device: VkDevice,
    features: u32,
    context: *mut GpaContext,
) -> GpaStatus {
    // SAFETY: the crate's contract.
    unsafe { create(adapter, device, features, context, |desc| desc) }
}

/// As gpa_context_create, and on an NVIDIA GPU it loads CUDA and CUPTI for hardware counters. If
/// that fails, the counters of the group Portable are unavailable, with the reason.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_create_with_sampler(
    adapter: *const GpaAdapter,
    device: VkDevice,
    features: u32,
    context: *mut GpaContext,
) -> GpaStatus {
    // SAFETY: the crate's contract.
    unsafe { create(adapter, device, features, context, |desc| desc.sampler(gpa_cuda::SAMPLER)) }
}

/// # Safety
/// The crate's contract.
unsafe fn create(
    adapter: *const GpaAdapter,
    device: VkDevice,
    features: u32,
    context: *mut GpaContext,
    extend: fn(ContextDesc) -> ContextDesc,
) -> GpaStatus {
    // SAFETY: the crate's contract. All that the context makes is destroyed with it.
    guard(|| unsafe {
        let out = Out::new(context, "context")?;
        not_null(device, "device")?;
        let (entry, instance, physical_device) = device::load(adapter)?;
        let device = ash::Device::load(instance.fp_v1_0(), device);
        let desc = extend(ContextDesc::new(physical_device, device::from_flags(features)));
        let context = Context::new(&entry, &instance, &device, desc)?;
        out.set(GpaContext { id: CONTEXTS.insert(Owner::NONE, context) })
    })
}

/// Destroys the context and every handle that came from it, other than results. No other thread may
/// be using them. It waits up to five seconds for the GPU, and leaks what is still in use then.
/// Command buffers that counted hardware counters must have been reset or freed.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_context_destroy(context: GpaContext) -> GpaStatus {
    guard(|| {
        let _last = CONTEXTS.remove(context.id)?;
        let owner = Owner(context.id);
        SUBMISSIONS.remove_all_of(owner);
        LISTS.remove_all_of(owner);
        PASSES.remove_all_of(owner);
        SESSIONS.remove_all_of(owner);
        PROFILERS.remove_all_of(owner);
        Ok(())
    })
}

/// A device. The strings last as long as the context.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaContextInfo {
    /// sizeof(GpaContextInfo).
    pub size: usize,
    /// How many counters it lists.
    pub counter_count: u32,
    /// The device's name.
    pub name: *const c_char,
    /// The driver's name and version.
    pub driver: *const c_char,
    /// Why time per draw should not be trusted on it, or NULL.
    pub timing_warning: *const c_char,
}

growable!(GpaContextInfo up to timing_warning);

/// Describes the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_info(
    context: GpaContext,
    info: *mut GpaContextInfo,
) -> GpaStatus {
    guard(|| {
        let described = CONTEXTS.with(context.id, |Described { object, strings }| {
            let device = object.device();
            Ok(GpaContextInfo {
                size: 0,
                counter_count: object.catalog().counters().len() as u32,
                name: strings.keep(&device.name),
                driver: strings.keep(&device.driver),
                timing_warning: device
                    .timing_warning()
                    .map_or(std::ptr::null(), |w| strings.keep(w)),
            })
        })?;
        // SAFETY: the crate's contract.
        unsafe { fill(info, "info", described) }
    })
}

/// Waits for every submission of the context. GPA_STATUS_NOT_READY if the time runs out.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_context_wait_idle(context: GpaContext, timeout_ns: u64) -> GpaStatus {
    guard(|| match get(context)?.wait_idle(Duration::from_nanos(timeout_ns)) {
        true => Ok(()),
        false => Err(GpaStatus::NotReady.because("some submissions have not finished")),
    })
}

/// Adds what a secondary command buffer needs to be executed with GPA_EXECUTION_INHERITING.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_inheritance(
    context: GpaContext,
    info: *mut VkCommandBufferInheritanceInfo,
) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let info = unsafe { info.as_mut() }.ok_or_else(|| invalid("info is null"))?;
        *info = get(context)?.inheritance(*info);
        Ok(())
    })
}

/// Gives up the profiling lock, which the first session with hardware counters took. First destroy
/// such sessions, their passes and lists, and reset or free their command buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_release_profiling_lock(context: GpaContext) -> GpaStatus {
    // SAFETY: the command buffers were reset or freed, as the header asks.
    guard(|| Ok(unsafe { get(context)?.release_profiling_lock() }?))
}
