//! What the layer keeps for each instance, device and command buffer, and finding it by its handle.

use std::{
    cell::{Cell, UnsafeCell},
    collections::BTreeMap,
    ffi::c_void,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use ash::vk::{self, Handle};
use dashmap::DashMap;
use parking_lot::{RwLock, RwLockReadGuard};

use super::hook::{Dispatchable, NextFunctions};
use crate::{
    call::CommandFunctions,
    measure::{Profiler, Recording},
    replay::Replayer,
    state::Objects,
};

pub(super) type Allocator<'a> = *const vk::AllocationCallbacks<'a>;
pub(super) type SetLoaderData = unsafe extern "system" fn(vk::Device, *mut c_void) -> vk::Result;

pub(super) struct Instance {
    pub(super) next: NextFunctions,
    /// For the layer's own calls, which are all of Vulkan 1.1.
    pub(super) entry: ash::Entry,
    pub(super) functions: ash::Instance,
}

pub(super) struct Device {
    pub(super) next: NextFunctions,
    pub(super) commands: Arc<CommandFunctions>,
    pub(super) get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub(super) set_loader_data: Option<SetLoaderData>,
    /// For the layer's own calls, which are all of Vulkan 1.0.
    pub(super) functions: ash::DeviceFnV1_0,
    /// Whether the program enabled `VK_EXT_debug_marker`, and only this layer has it.
    pub(super) provides_markers: bool,
    pub(super) objects: Arc<Objects>,
    pub(super) profiler: RwLock<Option<Arc<Profiler>>>,
    pub(super) replayer: OnceLock<Replayer>,
}

impl Device {
    pub(super) fn profiler(&self) -> Option<Arc<Profiler>> {
        self.profiler.read().clone()
    }

    /// Waits for a replay to end, and keeps the next from starting.
    pub(super) fn between_replays(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.replayer.get().map(Replayer::between_replays)
    }
}

pub(super) struct CommandBuffer {
    pub(super) device: Arc<Device>,
    pub(super) pool: vk::CommandPool,
    pub(super) is_secondary: bool,
    recording: UnsafeCell<Recording>,
}

// SAFETY: `recording` is written only while the buffer records, when Vulkan gives one thread sole use.
unsafe impl Sync for CommandBuffer {}

/// By the loader's dispatch pointer, which a handle shares with its instance or device.
pub(super) struct Registry<T>(RwLock<BTreeMap<usize, Arc<T>>>);

pub(super) static INSTANCES: Registry<Instance> = Registry(RwLock::new(BTreeMap::new()));
pub(super) static DEVICES: Registry<Device> = Registry(RwLock::new(BTreeMap::new()));

#[inline]
pub(super) unsafe fn dispatch_key(handle: impl Handle) -> Option<usize> {
    (handle.as_raw() as *const usize).as_ref().copied()
}

impl<T> Registry<T> {
    pub(super) unsafe fn get(&self, handle: impl Handle) -> Option<Arc<T>> {
        self.0.read().get(&dispatch_key(handle)?).cloned()
    }

    pub(super) unsafe fn insert(&self, handle: impl Handle, owner: Arc<T>) {
        self.0.write().extend(dispatch_key(handle).map(|key| (key, owner)));
    }

    pub(super) unsafe fn remove(&self, handle: impl Handle) {
        dispatch_key(handle).and_then(|key| self.0.write().remove(&key));
    }
}

macro_rules! dispatchable {
    ($($handle:ty: $owner:ty = $registry:ident;)*) => {$(
        impl Dispatchable for $handle {
            type Owner = Arc<$owner>;

            unsafe fn owner(self) -> Option<Self::Owner> {
                $registry.get(self)
            }

            fn next_functions(owner: &Self::Owner) -> &NextFunctions {
                &owner.next
            }
        }
    )*};
}

dispatchable! {
    vk::Instance: Instance = INSTANCES;
    vk::PhysicalDevice: Instance = INSTANCES;
    vk::Device: Device = DEVICES;
    vk::Queue: Device = DEVICES;
}

static BUFFERS: LazyLock<DashMap<vk::CommandBuffer, Arc<CommandBuffer>>> =
    LazyLock::new(DashMap::new);
/// Rises when buffers are freed, which makes every thread's [`LATEST`] stale.
static EPOCH: AtomicU64 = AtomicU64::new(1);

thread_local! {
    /// The buffer that this thread used last, so that a run of commands costs one look-up.
    static LATEST: Cell<(vk::CommandBuffer, u64, *const CommandBuffer)> =
        const { Cell::new((vk::CommandBuffer::null(), 0, std::ptr::null())) };
}

impl Dispatchable for vk::CommandBuffer {
    /// It stays valid while the program may use the handle.
    type Owner = &'static CommandBuffer;

    #[inline]
    unsafe fn owner(self) -> Option<Self::Owner> {
        let epoch = EPOCH.load(Ordering::Acquire);
        match LATEST.get() {
            (latest, seen, buffer) if (latest, seen) == (self, epoch) => Some(&*buffer),
            _ => CommandBuffer::look_up(self, epoch),
        }
    }

    #[inline]
    fn next_functions(owner: &Self::Owner) -> &NextFunctions {
        &owner.device.next
    }
}

impl CommandBuffer {
    fn new(device: Arc<Device>, pool: vk::CommandPool, is_secondary: bool) -> Arc<Self> {
        Arc::new(Self { device, pool, is_secondary, recording: UnsafeCell::default() })
    }

    #[inline(never)]
    unsafe fn look_up(handle: vk::CommandBuffer, epoch: u64) -> Option<&'static Self> {
        // A layer above may record into buffers that it made without this one's hooks.
        let unknown = || DEVICES.get(handle).map(|of| Self::new(of, Default::default(), false));
        let entry = BUFFERS.entry(handle).or_try_insert_with(|| unknown().ok_or(())).ok()?;
        let buffer = Arc::as_ptr(&entry);
        LATEST.set((handle, epoch, buffer));
        Some(&*buffer)
    }

    pub(super) fn add(
        handle: vk::CommandBuffer,
        device: &Arc<Device>,
        info: &vk::CommandBufferAllocateInfo<'_>,
    ) {
        let is_secondary = info.level == vk::CommandBufferLevel::SECONDARY;
        let buffer = Self::new(device.clone(), info.command_pool, is_secondary);
        if BUFFERS.insert(handle, buffer).is_some() {
            EPOCH.fetch_add(1, Ordering::AcqRel);
        }
    }

    pub(super) fn remove(handles: &[vk::CommandBuffer]) {
        EPOCH.fetch_add(1, Ordering::AcqRel);
        handles.iter().for_each(|handle| drop(BUFFERS.remove(handle)));
    }

    /// Removes a device's buffers: those of one pool, or all.
    pub(super) fn remove_all(device: &Arc<Device>, pool: Option<vk::CommandPool>) {
        EPOCH.fetch_add(1, Ordering::AcqRel);
        BUFFERS.retain(|_, buffer| {
            !Arc::ptr_eq(&buffer.device, device) || pool.is_some_and(|pool| pool != buffer.pool)
        });
    }

    /// Only for the calls that begin, record into and end the buffer.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "those calls are externally synchronised")]
    pub(super) unsafe fn recording(&self) -> &mut Recording {
        &mut *self.recording.get()
    }

    /// What an executable command buffer has recorded.
    pub(super) unsafe fn recording_of(handle: vk::CommandBuffer) -> Option<&'static Recording> {
        Some(&*handle.owner()?.recording.get())
    }
}
