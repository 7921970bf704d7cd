//! What a physical device offers, found without creating a device.

use std::{any::Any, ffi::CStr, fmt, sync::Arc};

use ash::{ext, khr, vk};
use gpa_core::{
    Catalog, DeviceInfo, DeviceKind, Error, SamplerProvider,
    sampling::{DeviceId, Sampler},
};
use gpa_counters::{CatalogBuilder, amd::DeviceCounters};

use crate::{
    Features, HardwareCounter, catalog,
    clocks::PciDevice,
    features::extension_lookup,
    sources::{
        amd,
        performance::{Counters, Driver},
    },
};

/// Arm, Qualcomm, Imagination, Apple and Broadcom.
const TILE_BASED_VENDORS: [u32; 5] = [0x13B5, 0x5143, 0x1010, 0x106B, 0x14E4];
/// Mesa's driver for Apple GPUs, which reports Mesa's vendor id.
const HONEYKRISP: vk::DriverId = vk::DriverId::from_raw(26);

/// A physical device, and what it could measure with every supported feature enabled.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) info: DeviceInfo,
    pub(crate) driver: Driver,
    pub(crate) supported: Features,
    pub(crate) families: Vec<vk::QueueFamilyProperties>,
    pub(crate) memory: vk::PhysicalDeviceMemoryProperties,
    /// Nanoseconds per tick, unless the driver's value is not a positive, finite number.
    pub(crate) timestamp_period: Option<f64>,
    pub(crate) has_device_time_domain: bool,
    pub(crate) counters: Arc<Counters>,
    pub(crate) pci: Option<PciDevice>,
    id: DeviceId,
    instrumentation: Result<(), &'static str>,
    /// If one was looked for and belongs to this vendor: the sampler, or why there is none.
    sampler: Option<Result<Arc<dyn Sampler>, String>>,
    /// If it has `VK_AMD_gpa_interface`: its counters, or why it has none.
    amd: Option<Result<Arc<DeviceCounters>, String>>,
    pub(crate) why_no_shader_work: Option<&'static str>,
    catalog: Catalog,
}

pub(crate) fn text(name: Result<&CStr, impl Sized>) -> String {
    name.map(|name| name.to_string_lossy().trim().to_owned()).unwrap_or_default()
}

impl Adapter {
    /// # Safety
    /// `physical_device` belongs to `instance`, which has Vulkan 1.1 or later. The instance
    /// lives as long as `instance_owner`, or else until [`Counters::release_instance`] is called.
    pub(crate) unsafe fn new(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        instance_owner: Arc<dyn Any + Send + Sync>,
    ) -> Result<Self, Error> {
        // SAFETY: the caller guarantees a valid handle.
        let (properties, families, memory, has) = unsafe {
            (
                instance.get_physical_device_properties(physical_device),
                instance.get_physical_device_queue_family_properties(physical_device),
                instance.get_physical_device_memory_properties(physical_device),
                extension_lookup(instance, physical_device),
            )
        };
        let name = text(properties.device_name_as_c_str());
        if properties.api_version < vk::API_VERSION_1_1 {
            return Err(Error::Unavailable(format!("{name} has only Vulkan 1.0; 1.1 is needed")));
        }
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut bus = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        if has(khr::driver_properties::NAME) {
            chain = chain.push_next(&mut driver);
        }
        if has(ext::pci_bus_info::NAME) {
            chain = chain.push_next(&mut bus);
        }
        // SAFETY: both have 1.1, and only structures of supported extensions are chained.
        let supported = unsafe {
            instance.get_physical_device_properties2(physical_device, &mut chain);
            Features::supported(instance, physical_device)
        };

        let named = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(text);
        let driver_name = match named.join(" ").trim() {
            "" => format!("driver version {:#x}", properties.driver_version),
            named => named.to_owned(),
        };
        let mut info = DeviceInfo::new("Vulkan", name, driver_name);
        info.kind = match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        };
        info.tile_based =
            TILE_BASED_VENDORS.contains(&properties.vendor_id) || driver.driver_id == HONEYKRISP;
        let pci = has(ext::pci_bus_info::NAME).then(|| PciDevice::at(&bus));
        info.clocks = pci.as_ref().map(PciDevice::clocks).unwrap_or_default();

        let has_device_time_domain = supported.calibrated_timestamps && {
            let calibration = ext::calibrated_timestamps::Instance::new(entry, instance);
            // SAFETY: the device supports the extension.
            let domains = unsafe {
                calibration.get_physical_device_calibrateable_time_domains(physical_device)
            };
            domains.is_ok_and(|domains| domains.contains(&vk::TimeDomainEXT::DEVICE))
        };
        let functions = khr::performance_query::Instance::new(entry, instance);
        let mut counters = Counters::new(functions, physical_device, instance_owner);
        let driver = Driver { id: driver.driver_id, version: properties.driver_version };
        counters.failure = driver.why_no_counters(supported.performance_query);
        if counters.failure.is_none() {
            // SAFETY: the device supports the extension, and has that many families.
            unsafe { counters.enumerate(families.len(), properties.vendor_id) };
        }
        let period = f64::from(properties.limits.timestamp_period);
        let mut adapter = Self {
            info,
            driver,
            supported,
            families,
            memory,
            timestamp_period: Some(period).filter(|period| period.is_finite() && *period > 0.0),
            has_device_time_domain,
            counters: Arc::new(counters),
            pci,
            // SAFETY: the caller guarantees valid handles.
            instrumentation: unsafe { crate::features::instrumentation(instance, physical_device) },
            id: DeviceId { vendor: properties.vendor_id, uuid: ids.device_uuid },
            sampler: None,
            amd: None,
            why_no_shader_work: Some("only `gpa run` instruments shaders"),
            catalog: CatalogBuilder::new("").build()?,
        };
        if supported.amd_gpa_interface {
            // SAFETY: the caller guarantees valid handles, and the device has the extension.
            adapter.amd = Some(unsafe { amd::counters(instance, physical_device) }.map(Arc::new));
        }
        adapter.catalog = match catalog::build(&adapter, supported) {
            // A file of the user's must not cost the device its other counters.
            Err(error) if adapter.amd_counters().is_some() => {
                adapter.amd = Some(Err(format!("AMD's catalog does not fit the device: {error}")));
                catalog::build(&adapter, supported)?
            }
            built => built?,
        };
        Ok(adapter)
    }

    /// Adds the hardware counters of a device-wide sampler, such as `gpa_cuda::SAMPLER`, if the
    /// provider has one for this GPU. [`why_no_sampler`](Self::why_no_sampler) tells what keeps it
    /// from working.
    pub fn with_sampler(mut self, provider: SamplerProvider) -> Result<Self, Error> {
        // A catalog has room for one driver's passes.
        if self.counters.all.is_empty() && self.timestamp_period.is_some() {
            self.sampler = provider.find(&self.id).map_err(|error| error.to_string()).transpose();
        }
        if self.sampler.is_some() {
            self.catalog = catalog::build(&self, self.supported)?;
        }
        Ok(self)
    }

    /// For a layer: adds the group `ShaderWork`, or the reason why it cannot be measured.
    #[doc(hidden)]
    pub fn with_shader_work(mut self, support: Result<(), &'static str>) -> Result<Self, Error> {
        self.why_no_shader_work = support.err();
        self.catalog = catalog::build(&self, self.supported)?;
        Ok(self)
    }

    /// For a layer: whether the device has the features that instrumented shaders need.
    #[doc(hidden)]
    pub fn instrumentation(&self) -> Result<(), &'static str> {
        self.instrumentation
    }

    pub(crate) fn sampler(&self) -> Option<&Arc<dyn Sampler>> {
        self.sampler.as_ref()?.as_ref().ok()
    }

    pub(crate) fn amd_counters(&self) -> Option<&DeviceCounters> {
        self.amd.as_ref()?.as_deref().ok()
    }

    /// The device and its driver.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The features that it supports.
    pub fn features(&self) -> Features {
        self.supported
    }

    /// Its counters. Those that it lacks are listed as unavailable, with the reason.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// What `VK_KHR_performance_query` tells of its hardware counters.
    pub fn hardware_counters(&self) -> &[HardwareCounter] {
        &self.counters.all
    }

    /// Why it has no sampler, if [`with_sampler`](Self::with_sampler) was given its vendor's.
    pub fn why_no_sampler(&self) -> Option<&str> {
        self.sampler.as_ref()?.as_ref().err().map(String::as_str)
    }

    /// Why it has no hardware counters, if it has none.
    pub fn why_no_hardware_counters(&self) -> Option<&str> {
        if self.sampler.is_some() {
            return self.why_no_sampler();
        }
        if let Some(amd) = self.amd.as_ref().filter(|_| self.counters.all.is_empty()) {
            return amd.as_ref().err().map(String::as_str);
        }
        let why = self.counters.failure.as_deref().unwrap_or("the driver lists none");
        self.counters.all.is_empty().then_some(why)
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adapter({:?})", self.info.name)
    }
}
