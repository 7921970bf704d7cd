//! A device and what it offers, before any context.

use std::{fmt, sync::Arc};

use cl3::{device, platform};
use gpa_core::{
    Catalog, CounterInfo, DeviceInfo, DeviceKind, Error, Missing, MissingKind, ValueType,
};
use gpa_counters::CatalogBuilder;
use gpa_intel::Nature;

use crate::{
    Handle, Raw,
    discovery::{MetricSet, SET},
    failure,
};

const QUEUE_FUNCTION: &std::ffi::CStr = c"clCreatePerfCountersCommandQueueINTEL";
/// What the ICD loader answers when no driver is installed or none has a device.
const PLATFORM_NOT_FOUND: i32 = -1001;

/// Metrics that `ComputeBasic` has on every chip. They are listed even where it cannot be read.
const ALWAYS_LISTED: [(&str, &str, &str); 3] = [
    (gpa_intel::DURATION, "ns", "Time that the GPU measured for the sample"),
    ("GpuCoreClocks", "cycles", "GPU core clocks that passed"),
    ("AvgGpuCoreFrequencyMHz", "MHz", "The GPU core's average frequency"),
];

/// Takes a context, a device, queue properties, a metric set's id, and where to put the status.
pub(crate) type CreateQueue =
    unsafe extern "system" fn(Handle, Handle, u64, u32, *mut i32) -> Handle;

/// What Intel's counters need: the driver's function that makes a queue, and the metric set.
#[derive(Clone)]
pub(crate) struct Counters {
    pub(crate) create_queue: CreateQueue,
    pub(crate) set: Arc<MetricSet>,
}

/// An OpenCL device. Cloning it is cheap.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) device: Raw,
    pub(crate) counters: Result<Counters, Missing>,
    catalog: Catalog,
    info: DeviceInfo,
}

pub(crate) fn runtime() -> Result<&'static cl3::OpenClRuntime, Error> {
    cl3::load_library().as_ref().map_err(|error| {
        Error::Unavailable(format!("the OpenCL loader (libOpenCL) cannot be loaded: {error}"))
    })
}

/// Loads OpenCL and lists its devices, each with why it cannot be used if it cannot.
pub fn adapters() -> Result<Vec<Result<Adapter, Error>>, Error> {
    runtime()?;
    let platforms = match platform::get_platform_ids() {
        Err(PLATFORM_NOT_FOUND) => Vec::new(),
        platforms => platforms.map_err(failure("clGetPlatformIDs"))?,
    };
    let mut adapters = Vec::new();
    for platform in platforms {
        match device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL) {
            // SAFETY: a root device lives as long as the process.
            Ok(all) => adapters.extend(all.into_iter().map(|one| unsafe { Adapter::new(one) })),
            Err(code) => adapters.push(Err(failure("clGetDeviceIDs")(code))),
        }
    }
    if adapters.is_empty() {
        return Err(Error::Unavailable("the OpenCL loader finds no driver with a device".into()));
    }
    Ok(adapters)
}

impl Adapter {
    /// # Safety
    /// `handle` is a live device.
    pub(crate) unsafe fn new(handle: Handle) -> Result<Self, Error> {
        let ask = |what| device::get_device_info(handle, what).map_err(failure("clGetDeviceInfo"));
        let text =
            |what| ask(what).map(|text| text.to_string().trim_matches(['\0', ' ']).to_owned());
        let name = text(device::CL_DEVICE_NAME)?;
        let version = text(device::CL_DRIVER_VERSION)?;
        let mut info = DeviceInfo::new("OpenCL", name, format!("driver {version}"));
        let device_type = ask(device::CL_DEVICE_TYPE)?.to_ulong();
        let is_gpu = device_type & device::CL_DEVICE_TYPE_GPU != 0;
        info.kind = match ask(device::CL_DEVICE_HOST_UNIFIED_MEMORY).map(|shares| shares.to_uint())
        {
            _ if device_type & device::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            Ok(0) if is_gpu => DeviceKind::Discrete,
            Ok(_) if is_gpu => DeviceKind::Integrated,
            _ => DeviceKind::Other,
        };
        let platform = ask(device::CL_DEVICE_PLATFORM)?.to_ptr() as Handle;
        let function = runtime()?
            .clGetExtensionFunctionAddressForPlatform(platform, QUEUE_FUNCTION.as_ptr())
            .filter(|function| !function.is_null());
        let counters = match function {
            None => Err(format!("the driver lacks {}", QUEUE_FUNCTION.to_string_lossy())),
            Some(function) => MetricSet::shared().map(|set| Counters {
                // SAFETY: this is the signature that Intel's driver gives the function.
                create_queue: unsafe { std::mem::transmute::<Handle, CreateQueue>(function) },
                set,
            }),
        };
        let counters = counters.map_err(|why| Missing::new(MissingKind::DeviceLacks, why));
        let catalog = catalog(&info.name, &counters)?;
        Ok(Self { device: Raw(handle), counters, catalog, info })
    }

    /// Its names and kind.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Its counters. Intel's are in the group `ComputeBasic`.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// What is missing, if the device offers only times.
    pub fn why_no_hardware_counters(&self) -> Option<&str> {
        self.counters.as_ref().err().map(Missing::reason)
    }

    /// Its `cl_device_id`.
    pub fn device_handle(&self) -> Handle {
        self.device.0
    }
}

fn catalog(name: &str, counters: &Result<Counters, Missing>) -> Result<Catalog, Error> {
    let mut builder = CatalogBuilder::new(name);
    gpa_intel::add_timing(&mut builder, None);
    match counters {
        Ok(Counters { set, .. }) => {
            for metric in &set.metrics {
                metric.nature.add(&mut builder, metric.info.clone(), None);
            }
            builder.set(SET, 0, set.metrics.iter().map(|metric| &metric.info.name));
        }
        Err(missing) => {
            for (name, unit, description) in ALWAYS_LISTED {
                let mut info = CounterInfo::new(gpa_intel::counter_name(name), ValueType::U64);
                (info.group, info.unit) = (SET.into(), unit.into());
                info.description = description.into();
                Nature::of(0, name, unit).add(&mut builder, info, Some(missing));
            }
        }
    }
    Ok(builder.build()?)
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adapter({:?})", self.info.name)
    }
}
