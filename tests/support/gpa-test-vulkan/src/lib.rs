//! A Vulkan device with the validation layer on and geometry whose counts are known.
//!
//! It uses Mesa's software driver, or the device whose name contains `GPA_TEST_DEVICE`. A missing
//! driver or layer panics. So does dropping a [`Rig`] that has seen a validation message.
//!
//! The wrappers here are safe to call only in the sense that tests need: the validation layer
//! checks each use, and any message fails the test. That is the rule behind each `unsafe`.

mod allocator;
mod commands;
mod extension;
mod instance;
mod memory;
mod radv;
mod scene;

/// The manual's examples are compiled here, since a published crate cannot reach `docs/`.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../../docs/guide.md")]
    mod guide {}
    #[doc = include_str!("../../../../docs/hardware-counters.md")]
    mod hardware_counters {}
    #[doc = include_str!("../../../../docs/frame-profiler.md")]
    mod frame_profiler {}
}

use std::sync::atomic::Ordering::SeqCst;

pub use allocator::CountingAllocator;
use ash::vk;
pub use commands::{Commands, Rendering};
pub use extension::Extension;
pub use gpa_test_layer::{CLOCK_MODE, Control, Driver, Radeon, VIOLATION, count};
use gpa_vulkan::{Context, ContextDesc, Features};
pub use instance::{Instance, test_layer_folder};
pub use memory::Addressable;
use parking_lot::Mutex;
pub use radv::{newer_lavapipe, radv_environment};
use scene::Scene;
pub use scene::{Pipeline, SIZE, WORKGROUP, spirv};

/// How a rig is made.
#[derive(Clone, Copy)]
pub struct Options {
    /// Whether the Khronos validation layer is on.
    pub validation: bool,
    /// Whether that layer also checks synchronisation.
    pub synchronization_validation: bool,
    /// Turns on every feature of Vulkan 1.1 and 1.2 that the device has.
    pub every_feature: bool,
    /// Puts the test layer below it.
    pub control: Option<&'static Control>,
    /// Changes the profiling features before they are enabled.
    pub features: fn(&mut Features),
    /// Part of the name of a device without a card, which crashes if it is made to run or wait.
    pub device: Option<&'static str>,
    /// Further extensions, which the device must have. Any turns buffer addresses on too.
    pub extensions: &'static [Extension],
}

impl Default for Options {
    fn default() -> Self {
        Self {
            validation: true,
            synchronization_validation: false,
            every_feature: false,
            control: None,
            features: |_| (),
            device: None,
            extensions: &[],
        }
    }
}

/// A device with a queue of each family, or two where it has them.
pub struct Rig {
    /// The device.
    pub device: ash::Device,
    /// The profiling features that are on.
    pub features: Features,
    /// What each family can do.
    pub families: Vec<vk::QueueFamilyProperties>,
    scene: Mutex<Scene>,
    pools: Mutex<Vec<vk::CommandPool>>,
    context: Mutex<Option<Context>>,
    control: Option<&'static Control>,
    runs_work: bool,
    /// Last, so that it sees what destroying the device reports.
    pub instance: Instance,
}

impl Default for Rig {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Rig {
    /// Creates the device.
    pub fn new(options: Options) -> Self {
        let instance = Instance::new(&options);
        let (handle, gpu) = (&instance.handle, instance.gpu);
        unsafe {
            let mut features = Features::supported(handle, gpu);
            let meshes = features.mesh_shader;
            (options.features)(&mut features);
            let families = handle.get_physical_device_queue_family_properties(gpu);
            let queue = |family| {
                let count = families[family as usize].queue_count.min(2);
                vk::DeviceQueueCreateInfo::default()
                    .queue_family_index(family)
                    .queue_priorities(&[1.0; 2][..count as usize])
            };
            let queues: Vec<_> = (0..families.len() as u32).map(queue).collect();
            let mut v11 = vk::PhysicalDeviceVulkan11Features::default().multiview(true);
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
                .timeline_semaphore(true)
                .buffer_device_address(!options.extensions.is_empty())
                .draw_indirect_count(true);
            if options.every_feature {
                let all = vk::PhysicalDeviceFeatures2::default();
                handle.get_physical_device_features2(gpu, &mut all.push_next(&mut v11));
                handle.get_physical_device_features2(gpu, &mut all.push_next(&mut v12));
            }
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
                .dynamic_rendering(true)
                .synchronization2(true)
                .maintenance4(true);
            let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default()
                .mesh_shader(true)
                .task_shader(true);
            let mut all = vk::PhysicalDeviceFeatures2::default().features(
                handle
                    .get_physical_device_features(gpu)
                    .pipeline_statistics_query(false)
                    .occlusion_query_precise(false)
                    .inherited_queries(false),
            );
            let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            info = info
                .push_next(&mut all)
                .push_next(&mut v11)
                .push_next(&mut v12)
                .push_next(&mut v13);
            let mut names: Vec<_> = options.extensions.iter().map(|e| e.name.as_ptr()).collect();
            if meshes {
                names.push(ash::ext::mesh_shader::NAME.as_ptr());
                info = info.push_next(&mut mesh);
            }
            let further = options.extensions.iter().filter_map(|e| e.supported_features(&instance));
            let mut further: Vec<_> = further.collect();
            let info = further.iter_mut().fold(info, |info, features| info.push_next(features));
            let info = info.enabled_extension_names(&names);
            let (device, features) =
                features.enable(&info, |info| handle.create_device(gpu, info, None));
            let (scene, pools, context) = Default::default();
            let control = options.control;
            Self {
                device: device
                    .expect("the device lacks an extension or feature that the test needs"),
                features,
                families,
                scene,
                pools,
                context,
                control,
                runs_work: options.device.is_none(),
                instance,
            }
        }
    }

    /// A rig over the test layer, and that layer's settings.
    pub fn over_test_layer(
        prepare: impl FnOnce(&Control),
        features: fn(&mut Features),
    ) -> (Self, &'static Control) {
        let control = &*Box::leak(Box::<Control>::default());
        prepare(control);
        (Self::new(Options { control: Some(control), features, ..Options::default() }), control)
    }

    /// The profiling context, which the rig drops before its device.
    pub fn context(&self) -> Context {
        let Instance { entry, handle, gpu, .. } = &self.instance;
        let desc = ContextDesc::new(*gpu, self.features);
        let new = || unsafe { Context::new(entry, handle, &self.device, desc) }.unwrap();
        self.context.lock().get_or_insert_with(new).clone()
    }

    /// The queue of a family.
    pub fn queue(&self, family: u32) -> vk::Queue {
        unsafe { self.device.get_device_queue(family, 0) }
    }

    /// The first family that can do `has` and nothing of `lacks`.
    pub fn family(&self, has: vk::QueueFlags, lacks: vk::QueueFlags) -> Option<u32> {
        let fits = |f: &vk::QueueFamilyProperties| {
            f.queue_flags.contains(has) && !f.queue_flags.intersects(lacks)
        };
        self.families.iter().position(fits).map(|family| family as u32)
    }

    /// Waits for the device, and frees every command buffer.
    pub fn free_commands(&self) {
        unsafe {
            if self.runs_work {
                self.device.device_wait_idle().unwrap();
            }
            self.pools
                .lock()
                .drain(..)
                .for_each(|pool| self.device.destroy_command_pool(pool, None));
        }
    }

    /// Runs the test's own calls, which the test layer must not make fail.
    fn without_failures<T>(&self, calls: impl FnOnce() -> T) -> T {
        let before =
            self.control.map(|control| (control, control.failures_paused.swap(true, SeqCst)));
        let result = calls();
        before.inspect(|(control, before)| control.failures_paused.store(*before, SeqCst));
        result
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.free_commands();
        self.context.get_mut().take();
        self.scene.get_mut().destroy(&self.device);
        unsafe { self.device.destroy_device(None) };
        if let Some(control) = self.control.filter(|_| !std::thread::panicking()) {
            assert_eq!(control.violations.load(SeqCst), 0, "the test layer saw a rule broken");
            assert!(!control.lock_held.load(SeqCst), "the profiling lock was never released");
        }
    }
}
