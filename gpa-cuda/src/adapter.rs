//! The machine's CUDA devices, and what each can measure.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use cudarc::driver::sys::{CUcontext, CUdevice, CUdevice_attribute};
use gpa_core::{Catalog, DeviceInfo, DeviceKind, Error};
use gpa_counters::CatalogBuilder;

use crate::{
    Context,
    gpu::{Gpu, PrimaryContext},
    metrics::{self, Chip, SampledMetrics},
    sys::{Driver, calls::*, text},
};

/// Every CUDA device in the driver's order, or why it cannot be used. To learn what a device lets
/// this user count, its primary context is opened for a moment.
pub fn adapters() -> Result<Vec<Result<Adapter, Error>>, Error> {
    let driver = Driver::get()?;
    let count = driver.device_count()?;
    if count == 0 {
        return Err(Driver::no_device());
    }
    let adapter = |ordinal| {
        let mut device = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver.cuDeviceGet(&mut device, ordinal) }?;
        let primary = PrimaryContext::retain(driver, device)?;
        // SAFETY: `primary` keeps the context.
        unsafe { Adapter::of(driver, primary.context.0) }
    };
    Ok((0..count).map(adapter).collect())
}

/// The counters of a chip such as `GH100`, to list and plan with on a machine that lacks it.
pub fn chip_catalog(chip: &str) -> Result<Catalog, Error> {
    let chip = Chip::named(chip)?;
    metrics::for_sessions(&chip.name, &chip)
}

/// The counters that [`SAMPLER`](crate::SAMPLER) gives a chip such as `AD102`, to list and plan with
/// on a machine that lacks it.
pub fn sampler_catalog(chip: &str) -> Result<Catalog, Error> {
    let chip = Chip::named(chip)?;
    SampledMetrics::check_chip(&chip)?;
    let mut builder = CatalogBuilder::new(&chip.name);
    SampledMetrics::list(chip)?.add_to(&mut builder);
    Ok(builder.build()?)
}

/// A CUDA device.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) driver: &'static Driver,
    pub(crate) device: CUdevice,
    /// Or why there are no hardware counters.
    chip: Result<Chip, String>,
    info: DeviceInfo,
    catalog: Catalog,
    stream_catalog: Arc<OnceLock<Result<Catalog, Error>>>,
}

impl Adapter {
    /// The device of a context.
    ///
    /// # Safety
    /// `context` is live.
    pub(crate) unsafe fn of(driver: &'static Driver, context: CUcontext) -> Result<Self, Error> {
        const INTEGRATED: u32 = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED as u32;
        let (mut device, mut integrated, mut name) = (0, 0, [0; 256]);
        // SAFETY: the context is live, the pointers are to locals, and the name's last byte stays 0.
        let (name, chip) = unsafe {
            let _current = driver.enter(context)?;
            driver.cuCtxGetDevice(&mut device)?;
            driver.cuDeviceGetAttribute(&mut integrated, INTEGRATED, device)?;
            driver.cuDeviceGetName(name.as_mut_ptr(), name.len() as i32 - 1, device)?;
            (text(name.as_ptr()), identify(device, context))
        };
        let listed = chip.and_then(|chip| Ok((metrics::for_sessions(&name, &chip)?, chip)));
        let (catalog, chip) = match listed.map_err(|error| error.to_string()) {
            Ok((catalog, chip)) => (catalog, Ok(chip)),
            Err(why) => (metrics::times_only(&name, &why)?, Err(why)),
        };
        let (major, minor) = driver.version()?;
        let mut info = DeviceInfo::new("CUDA", name, format!("NVIDIA CUDA {major}.{minor}"));
        info.kind = if integrated == 0 { DeviceKind::Discrete } else { DeviceKind::Integrated };
        Ok(Self { driver, device, chip, info, catalog, stream_catalog: Arc::default() })
    }

    /// Its name and driver.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The name of its chip, such as `GH100`, if it has hardware counters.
    pub fn chip(&self) -> Option<&str> {
        self.chip.as_ref().ok().map(|chip| chip.name.as_str())
    }

    /// What sessions can measure.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// What streams can measure.
    pub fn stream_catalog(&self) -> Result<&Catalog, Error> {
        let list = || metrics::for_streams(&self.info.name, self.counting()?);
        self.stream_catalog.get_or_init(list).as_ref().map_err(Error::clone)
    }

    /// Why it gives only times, if it does: CUPTI or a permission is missing, say.
    pub fn why_no_hardware_counters(&self) -> Option<&str> {
        self.chip.as_ref().err().map(String::as_str)
    }

    /// Profiles its primary context, which is the one that CUDA's runtime API uses.
    pub fn open(&self) -> Result<Context, Error> {
        let primary = PrimaryContext::retain(self.driver, self.device)?;
        Ok(Context::over(Gpu::new(self.clone(), primary.context, Some(primary))))
    }

    pub(crate) fn counting(&self) -> Result<&Chip, Error> {
        self.chip.as_ref().map_err(|why| Error::Unavailable(why.clone()))
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adapter({:?})", self.info.name)
    }
}

/// # Safety
/// `context` is a live context of `device`.
unsafe fn identify(device: CUdevice, context: CUcontext) -> Result<Chip, Error> {
    let chip = Chip::of(device)?;
    let ask = |image, size| Availability {
        ctx: context,
        counterAvailabilityImageSize: size,
        pCounterAvailabilityImage: image,
        ..blank()
    };
    // SAFETY: the context is live, and the image goes with its size.
    let availability =
        unsafe { chip.ask_availability(ask, |told| told.counterAvailabilityImageSize) }?;
    Ok(Chip { availability, ..chip })
}
