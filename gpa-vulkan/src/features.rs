//! The device features and extensions that profiling uses.

use std::{
    ffi::{CStr, c_char},
    ptr,
};

use ash::{ext, khr, vk};

use crate::sources::amd::ffi::{self as amd, GpaFeatures};

/// Device features that profiling uses. Times need none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Features {
    /// `pipelineStatisticsQuery`, for vertices, primitives and invocations.
    pub pipeline_statistics: bool,
    /// `occlusionQueryPrecise`, for `SamplesPassed`.
    pub precise_occlusion: bool,
    /// `inheritedQueries`, to count secondary command buffers that hold no samples.
    pub inherited_queries: bool,
    /// `hostQueryReset`, which saves a command buffer per submission and times transfer queues.
    pub host_query_reset: bool,
    /// `meshShader`. It is the engine's to enable; [`enable`](Self::enable) only notes it.
    pub mesh_shader: bool,
    /// `meshShaderQueries`, for `TSInvocations` and `MSInvocations`.
    pub mesh_shader_queries: bool,
    /// `performanceCounterQueryPools`, for hardware counters.
    pub performance_query: bool,
    /// `performanceCounterMultipleQueryPools`, which lets a hardware pass hold any number of
    /// samples.
    pub multiple_performance_pools: bool,
    /// `VK_EXT_calibrated_timestamps`, to place samples on the CPU's clock.
    pub calibrated_timestamps: bool,
    /// `perfCounters` and `clockModes` of `VK_AMD_gpa_interface`, for a Radeon's hardware counters.
    pub amd_gpa_interface: bool,
}

/// The names of a device's extensions; none if the driver fails.
///
/// # Safety
/// `physical_device` belongs to `instance`.
pub(crate) unsafe fn extension_lookup(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
) -> impl Fn(&CStr) -> bool + use<> {
    // SAFETY: the caller guarantees a valid handle.
    let all = unsafe { instance.enumerate_device_extension_properties(physical_device) };
    let all = all.unwrap_or_default();
    move |name| all.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

/// For a layer: whether a device has the features that instrumented shaders need, or what it lacks.
///
/// # Safety
/// As for [`Features::supported`].
#[doc(hidden)]
pub unsafe fn instrumentation(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
) -> Result<(), &'static str> {
    let mut addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default();
    let mut all = vk::PhysicalDeviceFeatures2::default();
    // SAFETY: the caller guarantees a valid handle, and only a supported structure is chained.
    unsafe {
        if extension_lookup(instance, physical_device)(khr::buffer_device_address::NAME) {
            all = all.push_next(&mut addresses);
        }
        instance.get_physical_device_features2(physical_device, &mut all);
    }
    let core = all.features;
    let needed = [
        (addresses.buffer_device_address, "the device lacks bufferDeviceAddress"),
        (
            core.vertex_pipeline_stores_and_atomics,
            "the device lacks vertexPipelineStoresAndAtomics",
        ),
        (core.fragment_stores_and_atomics, "the device lacks fragmentStoresAndAtomics"),
    ];
    needed.into_iter().find(|&(is_on, _)| is_on == 0).map_or(Ok(()), |(_, reason)| Err(reason))
}

impl Features {
    /// Those that a device supports.
    ///
    /// # Safety
    /// `physical_device` belongs to `instance`, and both have Vulkan 1.1 or later.
    pub unsafe fn supported(instance: &ash::Instance, physical_device: vk::PhysicalDevice) -> Self {
        // SAFETY: the caller guarantees a valid handle.
        let has = unsafe { extension_lookup(instance, physical_device) };
        let mut reset = vk::PhysicalDeviceHostQueryResetFeatures::default();
        let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default();
        let mut performance = vk::PhysicalDevicePerformanceQueryFeaturesKHR::default();
        let mut gpa = GpaFeatures::default();
        let mut all = vk::PhysicalDeviceFeatures2::default();
        if has(amd::NAME) {
            all = all.push_next(&mut gpa);
        }
        if has(ext::host_query_reset::NAME) {
            all = all.push_next(&mut reset);
        }
        if has(ext::mesh_shader::NAME) {
            all = all.push_next(&mut mesh);
        }
        if has(khr::performance_query::NAME) {
            all = all.push_next(&mut performance);
        }
        // SAFETY: the call is core in 1.1, and only structures of supported extensions are chained.
        unsafe { instance.get_physical_device_features2(physical_device, &mut all) };
        let core = all.features;
        Self {
            pipeline_statistics: core.pipeline_statistics_query != 0,
            precise_occlusion: core.occlusion_query_precise != 0,
            inherited_queries: core.inherited_queries != 0,
            host_query_reset: reset.host_query_reset != 0,
            mesh_shader: mesh.mesh_shader != 0,
            mesh_shader_queries: mesh.mesh_shader_queries != 0,
            performance_query: performance.performance_counter_query_pools != 0,
            multiple_performance_pools: performance.performance_counter_multiple_query_pools != 0,
            calibrated_timestamps: has(ext::calibrated_timestamps::NAME),
            amd_gpa_interface: gpa.perf_counters != 0 && gpa.clock_modes != 0,
        }
    }

    /// The device extensions that these features need.
    pub fn extensions(&self) -> Vec<&'static CStr> {
        let all = [
            (self.host_query_reset, ext::host_query_reset::NAME),
            (self.performance_query, khr::performance_query::NAME),
            (self.calibrated_timestamps, ext::calibrated_timestamps::NAME),
            (self.amd_gpa_interface, amd::NAME),
        ];
        all.into_iter().filter(|&(needed, _)| needed).map(|(_, name)| name).collect()
    }

    /// Calls `create` with the engine's `info` and these features and their extensions added,
    /// however `info` passes its own. Also returns the features that are then on, for
    /// [`ContextDesc::new`](crate::ContextDesc::new).
    ///
    /// # Safety
    /// `info` is valid. The feature structures in its `p_next` chain are written to, so they must
    /// be writable, as they are after `push_next`.
    pub unsafe fn enable<T>(
        mut self,
        info: &vk::DeviceCreateInfo<'_>,
        create: impl FnOnce(&vk::DeviceCreateInfo<'_>) -> T,
    ) -> (T, Self) {
        let mut info = *info;
        let on = |feature: &mut vk::Bool32, wanted: bool| *feature |= vk::Bool32::from(wanted);

        // SAFETY: a valid `info` has a null or readable pointer here.
        let mut own_core = unsafe { info.p_enabled_features.as_ref() }.copied().unwrap_or_default();
        // SAFETY: here and below, the chain is valid and writable, and one borrow lives at a time.
        let chained = unsafe { find::<vk::PhysicalDeviceFeatures2<'_>>(&info) };
        let is_chained = chained.is_some();
        let core = chained.map_or(&mut own_core, |chained| &mut chained.features);
        on(&mut core.pipeline_statistics_query, self.pipeline_statistics);
        on(&mut core.occlusion_query_precise, self.precise_occlusion);
        on(&mut core.inherited_queries, self.inherited_queries);
        if !is_chained {
            info.p_enabled_features = &own_core;
        }

        // SAFETY: as above.
        let mesh = unsafe { find::<vk::PhysicalDeviceMeshShaderFeaturesEXT<'_>>(&info) };
        let mesh = mesh.filter(|mesh| mesh.mesh_shader != 0);
        self.mesh_shader = mesh.is_some();
        self.mesh_shader_queries &= self.mesh_shader;
        mesh.into_iter().for_each(|m| on(&mut m.mesh_shader_queries, self.mesh_shader_queries));

        // The 1.2 structure and the extension's may not both be chained.
        let mut reset = vk::PhysicalDeviceHostQueryResetFeatures::default().host_query_reset(true);
        // SAFETY: as above.
        if let Some(own) = unsafe { find::<vk::PhysicalDeviceVulkan12Features<'_>>(&info) } {
            on(&mut own.host_query_reset, self.host_query_reset);
        // SAFETY: as above.
        } else if let Some(own) = unsafe { find::<HostReset<'_>>(&info) } {
            on(&mut own.host_query_reset, self.host_query_reset);
        } else if self.host_query_reset {
            reset.p_next = info.p_next.cast_mut();
            info.p_next = ptr::from_ref(&reset).cast();
        }

        let mut performance = Performance::default().performance_counter_query_pools(true);
        on(
            &mut performance.performance_counter_multiple_query_pools,
            self.multiple_performance_pools,
        );
        // SAFETY: as above; `reset`, if it was linked, is only read.
        if let Some(own) = unsafe { find::<Performance<'_>>(&info) } {
            on(&mut own.performance_counter_query_pools, self.performance_query);
            on(&mut own.performance_counter_multiple_query_pools, self.multiple_performance_pools);
        } else if self.performance_query {
            performance.p_next = info.p_next.cast_mut();
            info.p_next = ptr::from_ref(&performance).cast();
        }

        let mut gpa = GpaFeatures { perf_counters: 1, clock_modes: 1, ..Default::default() };
        // SAFETY: as above.
        if let Some(own) = unsafe { find::<GpaFeatures>(&info) } {
            on(&mut own.perf_counters, self.amd_gpa_interface);
            on(&mut own.clock_modes, self.amd_gpa_interface);
        } else if self.amd_gpa_interface {
            gpa.p_next = info.p_next.cast_mut();
            info.p_next = ptr::from_ref(&gpa).cast();
        }

        let mut names: Vec<*const c_char> = (0..info.enabled_extension_count as usize)
            // SAFETY: a valid `info` has that many names.
            .map(|index| unsafe { *info.pp_enabled_extension_names.add(index) })
            .collect();
        for extension in self.extensions() {
            // SAFETY: each name is a C string.
            if names.iter().all(|&name| unsafe { CStr::from_ptr(name) } != extension) {
                names.push(extension.as_ptr());
            }
        }
        (create(&info.enabled_extension_names(&names)), self)
    }
}

type HostReset<'a> = vk::PhysicalDeviceHostQueryResetFeatures<'a>;
type Performance<'a> = vk::PhysicalDevicePerformanceQueryFeaturesKHR<'a>;

/// # Safety
/// The chain is valid, and its `T` is writable and not otherwise borrowed for `'a`.
unsafe fn find<'a, T: vk::TaggedStructure>(info: &vk::DeviceCreateInfo<'_>) -> Option<&'a mut T> {
    let mut link = info.p_next.cast_mut().cast::<vk::BaseOutStructure<'_>>();
    // SAFETY: every link starts with a type and a pointer, and the type says what follows.
    unsafe {
        while !link.is_null() && (*link).s_type != T::STRUCTURE_TYPE {
            link = (*link).p_next;
        }
        link.cast::<T>().as_mut()
    }
}
