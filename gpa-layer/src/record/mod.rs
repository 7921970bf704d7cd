//! The program's command buffers, each with the list that samples it.

mod commands;
mod sampler;
mod signatures;
mod structure;
mod work;

use std::{
    cell::{Cell, UnsafeCell},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use ash::vk::{self, CommandBufferUsageFlags as Usage};
pub(crate) use commands::SAMPLED;
use dashmap::DashMap;
use gpa_core::backend::unmeasurable;
use gpa_vulkan::{CommandBuffer, ListOptions, Subpass};
pub(crate) use sampler::Recorded;
use sampler::Sampler;
pub(crate) use structure::text as label_text;

use crate::{
    capture,
    chain::{array, find},
    device::{Device, device_of},
    guarded,
    instance::Allocator,
    protocol::Event,
};

pub(crate) struct Buffer {
    pub(crate) device: Arc<Device>,
    pool: vk::CommandPool,
    secondary: bool,
    state: UnsafeCell<State>,
}

// SAFETY: `state` is written only while the buffer records, when Vulkan gives one thread sole use.
unsafe impl Sync for Buffer {}

#[derive(Default)]
enum State {
    #[default]
    Unsampled,
    Recording(Box<Sampler>),
    Ended(Arc<Recorded>),
}

static BUFFERS: LazyLock<DashMap<vk::CommandBuffer, Arc<Buffer>>> = LazyLock::new(DashMap::new);
/// Rises when buffers are freed, which makes every thread's [`LATEST`] stale.
static EPOCH: AtomicU64 = AtomicU64::new(1);

thread_local! {
    /// The buffer that this thread used last, so that a run of commands costs one look-up.
    static LATEST: Cell<(vk::CommandBuffer, u64, *const Buffer)> =
        const { Cell::new((vk::CommandBuffer::null(), 0, std::ptr::null())) };
}

/// The buffer of a handle, which stays valid while the program may use that.
#[inline]
unsafe fn buffer<'a>(handle: vk::CommandBuffer) -> &'a Buffer {
    let epoch = EPOCH.load(Ordering::Acquire);
    match LATEST.get() {
        (latest, seen, buffer) if (latest, seen) == (handle, epoch) => &*buffer,
        _ => {
            // A layer above may record into buffers that it made without this one's hooks.
            let unknown = || Buffer::new(device_of(handle), Default::default(), false);
            let buffer = Arc::as_ptr(&BUFFERS.entry(handle).or_insert_with(unknown));
            LATEST.set((handle, epoch, buffer));
            &*buffer
        }
    }
}

pub(crate) fn forget(gone: impl Fn(&Buffer) -> bool) {
    EPOCH.fetch_add(1, Ordering::AcqRel);
    BUFFERS.retain(|_, buffer| !gone(buffer));
}

/// What an executable command buffer has recorded, if it is sampled.
pub(crate) unsafe fn recorded(handle: vk::CommandBuffer) -> Option<Arc<Recorded>> {
    match &*buffer(handle).state.get() {
        State::Ended(recorded) => Some(recorded.clone()),
        _ => None,
    }
}

impl Buffer {
    fn new(device: Arc<Device>, pool: vk::CommandPool, secondary: bool) -> Arc<Self> {
        Arc::new(Self { device, pool, secondary, state: UnsafeCell::default() })
    }

    /// Lets the sampler act, if there is one and it has not failed.
    #[inline]
    unsafe fn sample(&self, act: impl FnOnce(&mut Sampler) -> Result<(), gpa_vulkan::Error>) {
        if let State::Recording(sampler) = &mut *self.state.get()
            && !sampler.failed
        {
            let outcome = guarded(|| act(sampler).map_err(capture::fault));
            sampler.failed = outcome != Some(Ok(()));
        }
    }

    unsafe fn begin(
        &self,
        handle: vk::CommandBuffer,
        info: &vk::CommandBufferBeginInfo<'_>,
    ) -> Option<Sampler> {
        let (job, profiler) = (capture::job()?, self.device.profiler()?);
        let (family, pool_flags) = *self.device.objects.command_pools.get(&self.pool)?;
        if pool_flags.contains(vk::CommandPoolCreateFlags::PROTECTED) {
            return None;
        }
        let inheritance = if self.secondary { info.p_inheritance_info.as_ref() } else { None };
        let in_render_pass =
            inheritance.filter(|_| info.flags.contains(Usage::RENDER_PASS_CONTINUE));
        let simultaneous = info.flags.contains(Usage::SIMULTANEOUS_USE);
        let (options, repeated) = match in_render_pass {
            Some(inheritance) => {
                (ListOptions::secondary_in(self.inherited_subpass(inheritance)), simultaneous)
            }
            None if self.secondary => (ListOptions::secondary(), simultaneous),
            None => (ListOptions::primary(), !info.flags.contains(Usage::ONE_TIME_SUBMIT)),
        };
        let mut target = CommandBuffer::new(handle, family);

        let spared = simultaneous && in_render_pass.is_some() && !job.trust_secondaries;
        if capture::has_failed() {
            // It still takes a list, which resets the queries of secondaries that were sampled before.
            target = target.unmeasured(unmeasurable("profiling had stopped"));
        } else if self.secondary && job.pass.is_none() {
            // It may be executed for another pass, whose submission would not reset its queries.
            target =
                target.unmeasured(unmeasurable("--one-run samples no secondary command buffers"));
        } else if spared {
            capture::log_once(Event::SecondarySpared);
            let reason = "a secondary command buffer of the program runs twice in one render pass, as its own could";
            target = target.unmeasured(unmeasurable(reason));
        } else if simultaneous && !profiler.handles_queries(family) {
            target = target.unmeasured(unmeasurable(
                "a transfer queue cannot time a buffer for simultaneous use",
            ));
        }
        let options = if repeated { options.repeated() } else { options };
        let begun = profiler.begin_list(target, options).and_then(|(pass, list)| {
            let mut sampler =
                Sampler::new(list, pass, job, self.secondary, in_render_pass.is_some());
            sampler.spared = spared;
            sampler.simultaneous.extend(simultaneous.then(Arc::default));
            // The primary may have these queries open around the whole buffer.
            if inheritance.is_some_and(|inherits| inherits.occlusion_query_enable != 0) {
                sampler.own_query(vk::QueryType::OCCLUSION, true)?;
            }
            if inheritance.is_some_and(|inherits| !inherits.pipeline_statistics.is_empty()) {
                sampler.own_query(vk::QueryType::PIPELINE_STATISTICS, true)?;
            }
            Ok(sampler)
        });
        begun.map_err(capture::fault).ok()
    }

    unsafe fn inherited_subpass(&self, info: &vk::CommandBufferInheritanceInfo<'_>) -> Subpass {
        let dynamic = find::<vk::CommandBufferInheritanceRenderingInfo<'_>>(info.p_next);
        let render_pass = self.device.objects.render_passes.get(&info.render_pass);
        let subpass =
            render_pass.and_then(|pass| pass.subpasses.get(info.subpass as usize).copied());
        subpass.unwrap_or(Subpass::new().view_mask(dynamic.map_or(0, |dynamic| dynamic.view_mask)))
    }
}

mod lifetime {
    crate::hook_table! {
        super::allocate: b"vkAllocateCommandBuffers",
        super::free: b"vkFreeCommandBuffers",
        super::destroy_pool: b"vkDestroyCommandPool",
        super::begin: b"vkBeginCommandBuffer",
        super::end: b"vkEndCommandBuffer",
    }
}

pub(crate) fn hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    lifetime::hook(name).or_else(|| structure::hook(name)).or_else(|| commands::hook(name))
}

unsafe extern "system" fn allocate(
    handle: vk::Device,
    info: &vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    let device = device_of(handle);
    let (result, all) = device.allocate_command_buffers(info, out);
    let secondary = info.level == vk::CommandBufferLevel::SECONDARY;
    for &made in all {
        if BUFFERS.insert(made, Buffer::new(device.clone(), info.command_pool, secondary)).is_some()
        {
            EPOCH.fetch_add(1, Ordering::AcqRel);
        }
    }
    result
}

unsafe extern "system" fn free(
    handle: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    all: *const vk::CommandBuffer,
) {
    EPOCH.fetch_add(1, Ordering::AcqRel);
    guarded(|| array(all, count).iter().for_each(|freed| drop(BUFFERS.remove(freed))));
    (device_of(handle).next.fp_v1_0().free_command_buffers)(handle, pool, count, all);
}

unsafe extern "system" fn destroy_pool(
    handle: vk::Device,
    pool: vk::CommandPool,
    allocator: Allocator,
) {
    let device = device_of(handle);
    // A null pool is allowed, and is also that of buffers whose pool is unknown.
    if pool != vk::CommandPool::null() {
        guarded(|| forget(|buffer| buffer.pool == pool && Arc::ptr_eq(&buffer.device, &device)));
    }
    (device.next.fp_v1_0().destroy_command_pool)(handle, pool, allocator);
}

unsafe extern "system" fn begin(
    handle: vk::CommandBuffer,
    info: &vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    let buffer = buffer(handle);
    let result = (buffer.device.next.fp_v1_0().begin_command_buffer)(handle, info);
    guarded(|| drop(std::mem::take(&mut *buffer.state.get())));
    if result == vk::Result::SUCCESS
        && let Some(Some(sampler)) = guarded(|| buffer.begin(handle, info))
    {
        *buffer.state.get() = State::Recording(Box::new(sampler));
    }
    result
}

unsafe extern "system" fn end(handle: vk::CommandBuffer) -> vk::Result {
    let buffer = buffer(handle);
    buffer.sample(Sampler::prepare_end);
    if let State::Recording(sampler) = std::mem::take(&mut *buffer.state.get())
        && let Some(recorded) = guarded(|| sampler.end())
    {
        *buffer.state.get() = State::Ended(Arc::new(recorded));
    }
    (buffer.device.next.fp_v1_0().end_command_buffer)(handle)
}
