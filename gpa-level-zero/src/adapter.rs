//! A device and what it offers, before any context.

use std::{fmt, sync::Arc};

use gpa_core::{Catalog, DeviceInfo, DeviceKind, Error, backend::Clock};

use crate::{
    Context, Handle, availability,
    gpu::Gpu,
    metrics::{Metrics, Sampling},
    sys::*,
};

/// A Level Zero device, or one tile of it. Cloning it is cheap.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) api: &'static Api,
    pub(crate) driver: Raw,
    pub(crate) device: Raw,
    pub(crate) tiles: Vec<Raw>,
    /// `None` if the device tells nothing usable of its timestamps.
    pub(crate) clock: Option<Clock>,
    pub(crate) metrics: Arc<Metrics>,
    info: DeviceInfo,
}

/// Starts Level Zero and lists its devices, each followed by its tiles, and each with why it cannot
/// be used if it cannot. Metrics need `ZET_ENABLE_METRICS=1` in the environment before this; see
/// [`has_metrics_libraries`](crate::has_metrics_libraries).
pub fn adapters() -> Result<Vec<Result<Adapter, Error>>, Error> {
    let api = Api::get()?;
    // SAFETY: `zeInit` may be called any number of times, from any thread.
    availability::check_init(unsafe { api.zeInit(0) })?;
    let mut adapters = Vec::new();
    // SAFETY: `enumerate` passes an array as long as the count.
    for driver in enumerate(|count, to| unsafe { api.zeDriverGet(count, to) })? {
        // SAFETY: as above, and drivers and devices live as long as the process.
        let devices = enumerate(|count, to| unsafe { api.zeDeviceGet(driver, count, to) });
        adapters.extend(devices.as_ref().err().cloned().map(Err));
        // SAFETY: each device, and each of its tiles, is this driver's.
        let describe = |device| unsafe { Adapter::new(api, driver, device) };
        for root in devices.unwrap_or_default().into_iter().map(describe) {
            let tiles = root.as_ref().map(|root| root.tiles.clone()).unwrap_or_default();
            adapters.push(root);
            adapters.extend(tiles.into_iter().map(describe));
        }
    }
    if adapters.is_empty() { Err(availability::why_no_device()) } else { Ok(adapters) }
}

impl Adapter {
    /// # Safety
    /// `device` is a device or sub-device of `driver`.
    pub(crate) unsafe fn new(api: &'static Api, driver: Raw, device: Raw) -> Result<Self, Error> {
        let mut version = 0;
        let stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES;
        let mut build = ze_driver_properties_t { stype, ..Default::default() };
        let mut properties = ze_device_properties_t::default();
        // SAFETY: the caller vouches for the handles, and each structure names its type.
        let tiles = unsafe {
            api.zeDriverGetApiVersion(driver, &mut version).check()?;
            api.zeDriverGetProperties(driver, &mut build).check()?;
            properties.stype = match version >= ZE_API_VERSION_1_2 {
                true => ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2,
                false => ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
            };
            api.zeDeviceGetProperties(device, &mut properties).check()?;
            enumerate(|count, to| api.zeDeviceGetSubDevices(device, count, to))?
        };
        // API 1.0 gives nanoseconds for each tick, and later ones ticks for each second.
        let resolution = properties.timerResolution as f64;
        let period = if version >= ZE_API_VERSION_1_1 { 1e9 / resolution } else { resolution };
        let bits = properties.timestampValidBits.min(64);
        let clock = (resolution > 0.0 && bits > 0).then_some(Clock { period, bits });

        let mut name = text(&properties.name);
        if properties.flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE != 0 {
            name = format!("{name}, tile {}", properties.subdeviceId);
        }
        let (major, minor) = (version >> 16, version & 0xffff);
        let build = format!("driver {:#x}, API {major}.{minor}", build.driverVersion);
        let mut info = DeviceInfo::new("Level Zero", name, build);
        let integrated = properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED != 0;
        info.kind = match properties.r#type {
            ZE_DEVICE_TYPE_GPU if integrated => DeviceKind::Integrated,
            ZE_DEVICE_TYPE_GPU => DeviceKind::Discrete,
            ZE_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        };
        // SAFETY: the caller vouches for the device.
        let metrics = unsafe { Metrics::new(api, device, &info.name, tiles.len(), clock)? };
        Ok(Self { api, driver, device, tiles, clock, metrics: Arc::new(metrics), info })
    }

    /// Its names and kind.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The counters that sessions can measure.
    pub fn catalog(&self) -> &Catalog {
        &self.metrics.of(Sampling::Queries).catalog
    }

    /// The counters that streams can report, or why it cannot stream.
    pub fn stream_catalog(&self) -> Result<&Catalog, Error> {
        let metric_catalog = self.metrics.of(Sampling::Streams);
        if metric_catalog.groups.is_empty() {
            let why =
                self.why_no_hardware_counters().unwrap_or("it has no time-based metric group");
            return Err(Error::Unavailable(format!("{} cannot stream: {why}", self.info.name)));
        }
        Ok(&metric_catalog.catalog)
    }

    /// The counters of one of the driver's metric groups, such as `ComputeBasic`, which a session
    /// measures in one pass.
    pub fn metric_group(&self, name: &str) -> Option<Vec<String>> {
        self.metrics.of(Sampling::Queries).members(name)
    }

    /// What is missing, if the device offers only times.
    pub fn why_no_hardware_counters(&self) -> Option<&str> {
        self.metrics.why_none.as_deref()
    }

    /// How many tiles it has values for, under names like `tile0.EuActive`. 0 for a single tile.
    pub fn tile_count(&self) -> usize {
        self.metrics.tiles
    }

    /// Its `ze_driver_handle_t`.
    pub fn driver_handle(&self) -> Handle {
        self.driver.0
    }

    /// Its `ze_device_handle_t`.
    pub fn device_handle(&self) -> Handle {
        self.device.0
    }

    /// Opens it with a Level Zero context of its own, as a tool that only streams needs.
    pub fn open(&self) -> Result<Context, Error> {
        let desc =
            ze_context_desc_t { stype: ZE_STRUCTURE_TYPE_CONTEXT_DESC, ..Default::default() };
        // SAFETY: a driver lives as long as the process.
        let context = create(|to| unsafe { self.api.zeContextCreate(self.driver, &desc, to) })?;
        Ok(Context::over(Gpu { adapter: self.clone(), context, owns_context: true }))
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adapter({:?})", self.info.name)
    }
}
