//! A device of the command's own, which owns all that is made on it.

use std::{cell::RefCell, mem::ManuallyDrop, time::Duration};

use anyhow::{Context as _, Result};
use gpa_vulkan::{
    Context, ContextDesc, Features,
    ash::{self, prelude::VkResult, vk},
};

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Instance {
    entry: ash::Entry,
    handle: ash::Instance,
}

impl Instance {
    pub(super) fn new() -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: loading the system's loader runs its initialisers, as in any Vulkan program.
        let entry = unsafe { ash::Entry::load() }.context("the Vulkan loader cannot be loaded")?;
        // SAFETY: `info` points only at a local.
        let handle = unsafe { entry.create_instance(&info, None) };
        Ok(Self { handle: handle.context("the Vulkan loader finds no usable driver")?, entry })
    }

    /// Each with its name.
    pub(super) fn devices(&self) -> Result<Vec<(String, vk::PhysicalDevice)>> {
        // SAFETY: the instance is alive, and the devices are its own.
        unsafe {
            let named = |gpu| {
                let properties = self.handle.get_physical_device_properties(gpu);
                (
                    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into(),
                    gpu,
                )
            };
            let all = self.handle.enumerate_physical_devices();
            Ok(all.context("the Vulkan loader finds no device")?.into_iter().map(named).collect())
        }
    }
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

pub(super) struct Device {
    pub(super) context: ManuallyDrop<Context>,
    pub(super) handle: ash::Device,
    pub(super) queue: vk::Queue,
    pub(super) family: u32,
    /// Those of the vendor and the device.
    pub(super) ids: String,
    destructors: RefCell<Vec<Destructor>>,
}

impl Device {
    /// The instance is never destroyed, and so outlives it.
    pub(super) fn new(
        Instance { entry, handle: instance }: &Instance,
        gpu: vk::PhysicalDevice,
    ) -> Result<Self> {
        // SAFETY: `gpu` is the instance's, and each structure outlives its call.
        unsafe {
            let properties = instance.get_physical_device_properties(gpu);
            anyhow::ensure!(properties.api_version >= vk::API_VERSION_1_1, "it lacks Vulkan 1.1");
            let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let families = instance.get_physical_device_queue_family_properties(gpu);
            let family = families.iter().position(|one| one.queue_flags.contains(needed));
            let family = family.context("it has no queue that both draws and computes")? as u32;
            let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
            let queues = [queue.queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let (handle, features) = Features::supported(instance, gpu)
                .enable(&info, |info| instance.create_device(gpu, info, None));
            let handle = handle.context("vkCreateDevice failed")?;
            let desc = ContextDesc::new(gpu, features).sampler(gpa_cuda::SAMPLER);
            let context = Context::new(entry, instance, &handle, desc)
                .inspect_err(|_| handle.destroy_device(None))?;
            Ok(Self {
                context: ManuallyDrop::new(context),
                queue: handle.get_device_queue(family, 0),
                family,
                ids: format!("{:04x}:{:04x}", properties.vendor_id, properties.device_id),
                destructors: RefCell::default(),
                handle,
            })
        }
    }

    /// Has `destroy` called on a new object before the device goes.
    pub(super) fn own<T: Copy + 'static>(
        &self,
        made: VkResult<T>,
        destroy: Destroy<T>,
    ) -> Result<T> {
        let object =
            made.with_context(|| format!("cannot make a {}", std::any::type_name::<T>()))?;
        // SAFETY: destructors run once each, newest first, when nothing is in use.
        let destructor = move |device: &ash::Device| unsafe { destroy(device, object, None) };
        self.destructors.borrow_mut().push(Box::new(destructor));
        Ok(object)
    }

    /// Memory of any type will do.
    pub(super) fn allocate(&self, needs: vk::MemoryRequirements) -> Result<vk::DeviceMemory> {
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let info = info.memory_type_index(needs.memory_type_bits.trailing_zeros());
        // SAFETY: the type is one that the device named.
        self.own(unsafe { self.handle.allocate_memory(&info, None) }, ash::Device::free_memory)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // What a GPU that hangs may still use is left to the end of the process.
        if self.context.wait_idle(TIME_LIMIT) {
            self.destructors.take().into_iter().rev().for_each(|destroy| destroy(&self.handle));
            // SAFETY: all work has finished, and the context goes after its command buffers.
            unsafe {
                ManuallyDrop::drop(&mut self.context);
                self.handle.destroy_device(None);
            }
        }
    }
}
