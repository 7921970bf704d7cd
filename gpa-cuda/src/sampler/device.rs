//! Finding the sampler of a GPU that another API names.

use std::sync::Arc;

use cudarc::driver::sys::CUdevice;
use gpa_core::{
    Error, SamplerProvider,
    sampling::{DeviceId, Limits, Quantity, Reporter, Sampler, Settings},
};
use gpa_counters::CatalogBuilder;

use super::reporter::{MOST_REPORTS, PassReporter};
use crate::{
    metrics::{Chip, SampledMetrics},
    sys::{Driver, calls::*},
};

const NVIDIA: u32 = 0x10DE;

/// Gives gpa-vulkan the hardware counters of NVIDIA's GPUs, through `ContextDesc::sampler`. On
/// another vendor's GPU it does nothing, and loads no library.
pub const SAMPLER: SamplerProvider = SamplerProvider::new(find);

struct DeviceSampler {
    device: CUdevice,
    metrics: Arc<SampledMetrics>,
}

fn find(id: &DeviceId) -> Result<Option<Arc<dyn Sampler>>, Error> {
    if id.vendor != NVIDIA {
        return Ok(None);
    }
    let device = cuda_device(Driver::get()?, id.uuid)?;
    let chip = Chip::of(device)?;
    SampledMetrics::check_chip(&chip)?;
    let ask = |image, size| SamplerAvailability {
        deviceIndex: device as usize,
        counterAvailabilityImageSize: size,
        pCounterAvailabilityImage: image,
        ..blank()
    };
    // SAFETY: the device exists, and the image goes with its size.
    unsafe { chip.ask_availability(ask, |told| told.counterAvailabilityImageSize) }?;
    Ok(Some(Arc::new(DeviceSampler { device, metrics: SampledMetrics::list(chip)? })))
}

fn cuda_device(driver: &Driver, uuid: [u8; 16]) -> Result<CUdevice, Error> {
    for ordinal in 0..driver.device_count()? {
        let (mut device, mut own) = (0, [0; 16]);
        // SAFETY: the pointers are to locals, and a UUID has 16 bytes.
        unsafe {
            driver.cuDeviceGet(&mut device, ordinal)?;
            driver.cuDeviceGetUuid(&mut own, device)?;
        }
        if own == uuid {
            return Ok(device);
        }
    }
    Err(Error::Unavailable("CUDA does not list this GPU; check CUDA_VISIBLE_DEVICES".into()))
}

impl Sampler for DeviceSampler {
    fn add_counters(&self, catalog: &mut CatalogBuilder) {
        self.metrics.add_to(catalog);
    }

    fn quantity(&self, raw: &str) -> Option<Quantity> {
        self.metrics.quantity(raw)
    }

    /// The times are an H100's. A context switch idles its shaders for 130 µs.
    fn limits(&self) -> Limits {
        let sees_switches = self.metrics.sees_context_switches();
        Limits {
            // With half of it, thousands of small draws take a third more reports, and so memory.
            shortest_period: 16_000,
            longest_period: if sees_switches { 256_000 } else { 16_000 },
            most_reports: MOST_REPORTS,
            skew: 1_000,
            has_timestamp_clock: true,
            timestamp_time: 600,
            unseen_switch_time: (!sees_switches).then_some(48_000),
        }
    }

    fn open(&self, settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
        Ok(Box::new(PassReporter::open(&self.metrics, self.device, settings)?))
    }
}
