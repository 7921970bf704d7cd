//! The entry point: a context for the engine's own device.

use std::{ffi::CStr, ops::Deref, sync::Arc, time::Duration};

use ash::{ext, vk};
use gpa_core::{Error, SamplerProvider};

use crate::{
    Adapter, Features, Vulkan, catalog,
    gpu::Gpu,
    sources::{amd, statistics},
};

/// What a context must know of the engine's device.
#[derive(Clone, Copy, Debug)]
pub struct ContextDesc {
    physical_device: vk::PhysicalDevice,
    features: Features,
    sampler: Option<SamplerProvider>,
    shader_work: Option<Result<(), &'static str>>,
    clocks_on_demand: bool,
}

impl ContextDesc {
    /// `features` are those that the device was created with, as [`Features::enable`] returns them.
    pub fn new(physical_device: vk::PhysicalDevice, features: Features) -> Self {
        Self {
            physical_device,
            features,
            sampler: None,
            shader_work: None,
            clocks_on_demand: false,
        }
    }

    /// Adds the hardware counters of a device-wide sampler, as [`Adapter::with_sampler`] does. With
    /// `gpa_cuda::SAMPLER`, NVIDIA's GPUs have them.
    #[must_use]
    pub fn sampler(self, provider: SamplerProvider) -> Self {
        Self { sampler: Some(provider), ..self }
    }

    /// See [`Adapter::with_shader_work`].
    #[doc(hidden)]
    pub fn shader_work(self, support: Result<(), &'static str>) -> Self {
        Self { shader_work: Some(support), ..self }
    }

    /// For a layer: AMD's profiling clock mode is set by the first submission that is measured, and
    /// stays until [`Context::restore_idle_clocks`].
    #[doc(hidden)]
    pub fn clocks_on_demand(self) -> Self {
        Self { clocks_on_demand: true, ..self }
    }
}

/// A Vulkan device that can be profiled. It derefs to [`gpa_core::Context`], where sessions begin.
#[derive(Clone, Debug)]
pub struct Context(gpa_core::Context<Vulkan>);

impl Context {
    /// Wraps the engine's device.
    ///
    /// # Safety
    /// - `device` was created from the physical device and with the features that `desc` names,
    ///   in `instance`, which has Vulkan 1.1 or later.
    /// - The device outlives the context and every session, frame profiler, pass, list and
    ///   submission made from it. Catalogs, plans and results may live on.
    /// - When the last of those is dropped, no command buffer that counted hardware counters is
    ///   still recording or executable; see [`release_profiling_lock`](Self::release_profiling_lock).
    pub unsafe fn new(
        entry: &ash::Entry,
        instance: &ash::Instance,
        device: &ash::Device,
        desc: ContextDesc,
    ) -> Result<Self, Error> {
        let features = desc.features;
        // SAFETY: the caller guarantees valid handles. The instance outlives its device, and so
        // the `Gpu` below, which releases the instance when it is dropped.
        let adapter = unsafe { Adapter::new(entry, instance, desc.physical_device, Arc::new(()))? };
        let adapter = desc.sampler.into_iter().try_fold(adapter, Adapter::with_sampler)?;
        let adapter = desc.shader_work.into_iter().try_fold(adapter, Adapter::with_shader_work)?;
        // SAFETY: the device is the instance's. A function that is not enabled gives `None`.
        let load =
            |name: &CStr| unsafe { instance.get_device_proc_addr(device.handle(), name.as_ptr()) };
        let reset = || load(c"vkResetQueryPoolEXT").or_else(|| load(c"vkResetQueryPool"));
        let host_reset = features.host_query_reset.then(reset).flatten().map(|function| {
            // SAFETY: both names have this signature.
            unsafe {
                std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkResetQueryPool>(
                    function,
                )
            }
        });
        let calibrates = features.calibrated_timestamps
            && adapter.has_device_time_domain
            && load(c"vkGetCalibratedTimestampsEXT").is_some();
        let calibration =
            calibrates.then(|| ext::calibrated_timestamps::Device::new(instance, device));
        let locking = features.performance_query && load(c"vkAcquireProfilingLockKHR").is_some();
        // SAFETY: `load` is this device's.
        let amd = || unsafe { amd::ffi::Functions::load(device.handle(), load) };
        let amd = features.amd_gpa_interface.then(amd).flatten();
        let clock_mode = amd.map(|amd| amd::ClockMode::new(amd, desc.clocks_on_demand));
        let features =
            Features { performance_query: locking, amd_gpa_interface: amd.is_some(), ..features };
        let locking = locking.then(|| ash::khr::performance_query::Device::new(instance, device));

        // A counter that only needs a feature enabled stays listed, and requesting it names that.
        let mut possible = adapter.supported;
        possible.mesh_shader_queries &= features.mesh_shader || features.mesh_shader_queries;
        let catalog = match possible == adapter.supported {
            true => adapter.catalog().clone(),
            false => catalog::build(&adapter, possible)?,
        };
        let gpu = Gpu { device: device.clone(), adapter, features, host_reset, calibration, amd };
        Ok(Self(gpa_core::Context::from_backend(Vulkan::new(gpu, catalog, locking, clock_mode))))
    }

    /// The physical device, and what it could measure with every feature enabled.
    pub fn adapter(&self) -> &Adapter {
        &self.0.backend().gpu.adapter
    }

    /// Adds what a secondary command buffer needs to be executed as
    /// [`Execution::inheriting`](gpa_core::Execution::inheriting). Without `inheritedQueries` it
    /// adds nothing, and counts around such a buffer are missing.
    pub fn inheritance<'a>(
        &self,
        mut info: vk::CommandBufferInheritanceInfo<'a>,
    ) -> vk::CommandBufferInheritanceInfo<'a> {
        let features = self.0.backend().gpu.features;
        if features.inherited_queries {
            info.occlusion_query_enable = vk::TRUE;
            info.pipeline_statistics |= statistics::enabled_flags(features);
            if features.precise_occlusion {
                info.query_flags |= vk::QueryControlFlags::PRECISE;
            }
        }
        info
    }

    /// For a layer: restores the GPU's clocks, unless a measured submission has yet to be read.
    #[doc(hidden)]
    pub fn restore_idle_clocks(&self) {
        if let Some(mode) = self.0.backend().clock_mode.as_ref().filter(|mode| mode.is_set()) {
            self.0.wait_idle(Duration::ZERO);
            mode.restore_if_unused();
        }
    }

    /// Gives up the device's profiling lock, which the first session with hardware counters took
    /// and which keeps other programs from them. Drop such sessions, with their passes and lists,
    /// first. Otherwise the lock is held until the context is dropped.
    ///
    /// # Safety
    /// Every command buffer that was recorded for a hardware pass has been reset or freed.
    pub unsafe fn release_profiling_lock(&self) -> Result<(), Error> {
        self.0.wait_idle(Duration::ZERO);
        // SAFETY: the caller guarantees what `release` requires.
        unsafe { self.0.backend().lock.release() }
    }
}

impl Deref for Context {
    type Target = gpa_core::Context<Vulkan>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
