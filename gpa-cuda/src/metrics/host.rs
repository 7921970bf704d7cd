//! CUPTI's host calls: listing metrics, scheduling them, and computing their values.

use std::{
    ffi::{CString, c_char},
    ptr,
    sync::Arc,
};

use cudarc::{
    cupti::sys::{CUpti_MetricType, CUpti_Profiler_Host_Object, CUpti_ProfilerType},
    driver::sys::CUdevice,
};
use gpa_core::Error;

use crate::sys::{self, Cupti, Raw, calls::*, text};

/// The two ways to measure, each with metrics of its own.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Ranges,
    Sampling,
}

/// A kind of GPU, such as GH100.
#[derive(Clone)]
pub(crate) struct Chip {
    pub(crate) cupti: &'static Cupti,
    pub(crate) name: String,
    /// Which counters one device's ranges really have, as CUPTI encodes that.
    pub(crate) availability: Option<Arc<[u8]>>,
}

impl Chip {
    /// That of a device, as if it had all of its counters.
    pub(crate) fn of(device: CUdevice) -> Result<Self, Error> {
        let cupti = Cupti::get()?;
        // SAFETY: these calls take no pointer, and the name is a static string.
        let name = unsafe {
            cupti.call(blank::<Initialize>())?;
            text(cupti.call(ChipName { deviceIndex: device as usize, ..blank() })?.pChipName)
        };
        Ok(Self { cupti, name, availability: None })
    }

    /// Which counters a device really has; `None` while another profiler runs. An error tells why
    /// this user cannot count at all.
    ///
    /// # Safety
    /// `ask` makes valid parameters from an image and its size, and `size` reads the size back.
    pub(crate) unsafe fn ask_availability<P: Call>(
        &self,
        ask: impl Fn(*mut u8, usize) -> P,
        size: impl Fn(P) -> usize,
    ) -> Result<Option<Arc<[u8]>>, Error> {
        // SAFETY: as the caller promises; the image is null or has that size.
        let call = |image, size| unsafe { self.cupti.call(ask(image, size)) };
        let answer = call(ptr::null_mut(), 0).and_then(|told| {
            let mut image = sys::image(size(told))?;
            call(image.as_mut_ptr(), image.len()).map(|_| Arc::from(image))
        });
        match answer {
            Err(lasting @ Error::Unavailable(_)) => Err(lasting),
            answer => Ok(answer.ok()),
        }
    }

    /// One of the chips that CUPTI knows, in any letter case.
    pub(crate) fn named(name: &str) -> Result<Self, Error> {
        let cupti = Cupti::get()?;
        // SAFETY: the call takes nothing, and returns that many static strings.
        let known = unsafe {
            let chips = cupti.call(blank::<HostChips>())?;
            texts(chips.ppChipNames, chips.numChips)
        };
        match known.iter().find(|known| known.eq_ignore_ascii_case(name)) {
            Some(name) => Ok(Self { cupti, name: name.clone(), availability: None }),
            None => Err(Error::Unavailable(format!(
                "CUPTI does not know the chip {name:?}; it knows {}",
                known.join(", ")
            ))),
        }
    }
}

/// A metric without its suffix, such as `dram__bytes_read`.
pub(super) struct Metric {
    pub(super) name: String,
    pub(super) description: String,
    /// The part of the chip.
    pub(super) part: String,
    pub(super) dimension: String,
}

pub(super) struct Host {
    cupti: &'static Cupti,
    object: Raw<CUpti_Profiler_Host_Object>,
}

impl Host {
    pub(super) fn open(chip: &Chip, mode: Mode) -> Result<Self, Error> {
        let (kind, availability) = match mode {
            Mode::Ranges => {
                (CUpti_ProfilerType::CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip.availability.as_ref())
            }
            Mode::Sampling => (CUpti_ProfilerType::CUPTI_PROFILER_TYPE_PM_SAMPLING, None),
        };
        let name = c_string(&chip.name);
        let open = HostOpen {
            profilerType: kind,
            pChipName: name.as_ptr(),
            pCounterAvailabilityImage: availability.map_or(ptr::null(), |image| image.as_ptr()),
            ..blank()
        };
        // SAFETY: the name outlives the call, and the image is one that CUPTI wrote.
        let opened = unsafe { chip.cupti.call(open) }?;
        Ok(Self { cupti: chip.cupti, object: Raw(opened.pHostObject) })
    }

    pub(super) fn metrics(&mut self, kind: CUpti_MetricType) -> Result<Vec<Metric>, Error> {
        let list = HostMetrics { pHostObject: self.object.0, metricType: kind, ..blank() };
        // SAFETY: the object is live, and owns the strings that are copied here.
        let mut names = unsafe {
            let listed = self.cupti.call(list)?;
            texts(listed.ppMetricNames, listed.numMetrics)
        };
        // For sampling, CUPTI lists each ratio and throughput twice in a row.
        names.dedup();
        names.into_iter().map(|name| self.describe(name)).collect()
    }

    fn describe(&mut self, name: String) -> Result<Metric, Error> {
        let key = c_string(&name);
        let ask =
            HostProperties { pHostObject: self.object.0, pMetricName: key.as_ptr(), ..blank() };
        // SAFETY: the object is live, and the strings are copied before its next call.
        unsafe {
            let told = self.cupti.call(ask)?;
            let [description, part, dimension] =
                [told.pDescription, told.pHwUnit, told.pDimUnit].map(|string| text(string));
            Ok(Metric { name, description, part, dimension })
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: the object is live, and is not used again.
        sys::warn(unsafe { self.cupti.call(HostClose { pHostObject: self.object.0, ..blank() }) });
    }
}

/// Some metrics, and CUPTI's schedule for them.
pub(crate) struct Config {
    host: Host,
    names: Vec<CString>,
    pub(crate) image: Vec<u8>,
}

impl Config {
    pub(crate) fn new<'a>(
        chip: &Chip,
        mode: Mode,
        metrics: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, Error> {
        let names = metrics.into_iter().map(c_string).collect();
        let mut config = Self { host: Host::open(chip, mode)?, names, image: Vec::new() };
        let (cupti, object, mut names) = (chip.cupti, config.host.object.0, config.names());
        // SAFETY: the object is live, and each pointer comes with the length of what it points to.
        unsafe {
            cupti.call(HostAdd {
                pHostObject: object,
                ppMetricNames: names.as_mut_ptr(),
                numMetrics: names.len(),
                ..blank()
            })?;
            let size = cupti.call(HostConfigSize { pHostObject: object, ..blank() })?;
            config.image = sys::image(size.configImageSize)?;
            cupti.call(HostConfig {
                pHostObject: object,
                configImageSize: config.image.len(),
                pConfigImage: config.image.as_mut_ptr(),
                ..blank()
            })?;
        }
        Ok(config)
    }

    /// The metrics' names, which live as long as this.
    pub(crate) fn names(&self) -> Vec<*const c_char> {
        self.names.iter().map(|name| name.as_ptr()).collect()
    }

    pub(crate) fn passes(&mut self) -> Result<u32, Error> {
        let (size, image) = (self.image.len(), self.image.as_mut_ptr());
        let ask = HostPasses { configImageSize: size, pConfigImage: image, ..blank() };
        // SAFETY: the image is one that CUPTI wrote.
        let told = unsafe { self.host.cupti.call(ask) }?;
        Ok(u32::try_from(told.numOfPasses).unwrap_or(u32::MAX))
    }

    /// The value of each metric in one range or report.
    ///
    /// # Safety
    /// CUPTI wrote `data` for these metrics, and it has an entry at `index`.
    pub(crate) unsafe fn evaluate(&mut self, data: &[u8], index: usize) -> Result<Vec<f64>, Error> {
        let mut names = self.names();
        let mut values = vec![f64::NAN; names.len()];
        let evaluate = HostEvaluate {
            pHostObject: self.host.object.0,
            pCounterDataImage: data.as_ptr(),
            counterDataImageSize: data.len(),
            rangeIndex: index,
            ppMetricNames: names.as_mut_ptr(),
            numMetrics: names.len(),
            pMetricValues: values.as_mut_ptr(),
            ..blank()
        };
        // SAFETY: as the caller promises, and there is room for a value per name.
        unsafe { self.host.cupti.call(evaluate) }.map(|_| values)
    }
}

/// Every name here came from CUPTI, and so holds no zero byte.
fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

/// # Safety
/// `strings` points to `count` strings.
unsafe fn texts(strings: *const *const c_char, count: usize) -> Vec<String> {
    // SAFETY: as the caller promises.
    (0..count).map(|index| unsafe { text(*strings.add(index)) }).collect()
}
