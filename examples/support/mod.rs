//! What any Vulkan engine already has: a device, a queue, buffers and shaders.
//!
//! Only [`Gpu::open`] has anything to do with profiling.
#![allow(dead_code, reason = "each example uses a part of it")]

pub(crate) mod kernel;
mod resources;

use std::{
    mem::ManuallyDrop,
    sync::{Mutex, PoisonError},
};

use anyhow::{Context as _, Result};
use gpa_vulkan::{
    Context, ContextDesc, Features,
    ash::{self, ext::debug_utils, vk},
};

type Destructor = Box<dyn FnOnce(&ash::Device) + Send>;

/// A device with one queue. It owns every object that is made through it.
pub(crate) struct Gpu {
    pub(crate) profiler: ManuallyDrop<Context>,
    pub(crate) device: ash::Device,
    pub(crate) labels: debug_utils::Device,
    pub(crate) queue: vk::Queue,
    pub(crate) family: u32,
    memory: vk::PhysicalDeviceMemoryProperties,
    destructors: Mutex<Vec<Destructor>>,
    instance: ash::Instance,
    /// Keeps the loader loaded.
    _entry: ash::Entry,
}

impl Gpu {
    /// Opens the best device, and says on standard error which it is.
    pub(crate) fn open() -> Result<Self> {
        const NO_DRIVER: &str = "found no Vulkan 1.1 device; install your GPU's driver, or Mesa's \
                                 software one (mesa-vulkan-drivers)";
        // SAFETY: each handle comes from the call before, and each structure outlives its call.
        unsafe {
            let entry = ash::Entry::load().context("cannot load the Vulkan loader (libvulkan1)")?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            // The loader has it on every driver.
            let extensions = [debug_utils::NAME.as_ptr()];
            let info = info.enabled_extension_names(&extensions);
            let instance = entry.create_instance(&info, None).context(NO_DRIVER)?;
            let (physical, family) = best_device(&instance).context(NO_DRIVER)?;
            let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
            let queues = [queue.queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);

            // These lines are all that profiling adds to an engine's start-up.
            let (device, features) = Features::supported(&instance, physical)
                .enable(&info, |info| instance.create_device(physical, info, None));
            let device = device.context("cannot create the Vulkan device")?;
            let desc = ContextDesc::new(physical, features);
            let profiler = Context::new(&entry, &instance, &device, desc)?;

            eprintln!("Using {} ({})", profiler.device().name, profiler.device().driver);
            Ok(Self {
                profiler: ManuallyDrop::new(profiler),
                labels: debug_utils::Device::new(&instance, &device),
                queue: device.get_device_queue(family, 0),
                family,
                memory: instance.get_physical_device_memory_properties(physical),
                destructors: Mutex::default(),
                device,
                instance,
                _entry: entry,
            })
        }
    }

    /// Has `destroy` called on a new object once the device is idle for good.
    pub(crate) fn own<T: Copy + Send + 'static>(
        &self,
        object: T,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        // SAFETY: destructors run once each, newest first, when nothing is in use.
        let destructor = move |device: &ash::Device| unsafe { destroy(device, object, None) };
        self.destructors.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(destructor));
        object
    }
}

/// The fastest kind of device that can both draw and compute, and its queue family that can.
fn best_device(instance: &ash::Instance) -> Option<(vk::PhysicalDevice, u32)> {
    use vk::PhysicalDeviceType as Type;
    let ranking = [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::CPU];
    let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
    // SAFETY: the instance is alive, and the devices are its own.
    unsafe {
        let usable = instance.enumerate_physical_devices().ok()?.into_iter().filter_map(|device| {
            let properties = instance.get_physical_device_properties(device);
            let families = instance.get_physical_device_queue_family_properties(device);
            let family = families.iter().position(|family| family.queue_flags.contains(needed))?;
            let rank = ranking.iter().position(|&kind| kind == properties.device_type);
            let recent = properties.api_version >= vk::API_VERSION_1_1;
            recent.then_some((rank.unwrap_or(ranking.len()), device, family as u32))
        });
        usable.min_by_key(|&(rank, ..)| rank).map(|(_, device, family)| (device, family))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let destructors = self.destructors.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the device is idle or lost, sessions were made after it and so are gone, and the
        // profiler goes after the command buffers and before the device.
        unsafe {
            self.device.device_wait_idle().ok();
            destructors.drain(..).rev().for_each(|destroy| destroy(&self.device));
            ManuallyDrop::drop(&mut self.profiler);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
