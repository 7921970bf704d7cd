//! The metric set `ComputeBasic` of Intel's Metrics Discovery library.

mod abi;

use std::sync::{Arc, Weak};

use abi::*;
use gpa_core::{CounterInfo, Missing, MissingKind, Value, ValueType};
use gpa_intel::Nature;
use libloading::Library;
use parking_lot::Mutex;

pub(crate) const SET: &str = "ComputeBasic";

/// Held for every call into the library, whose state is global. It counts the activations.
static LIBRARY: Mutex<usize> = Mutex::new(0);

pub(crate) struct Metric {
    pub(crate) info: CounterInfo,
    pub(crate) nature: Nature,
}

/// The library's device, which is open until this is dropped.
struct Device {
    object: Object,
    close: unsafe extern "C" fn(Object) -> u32,
    _libraries: [Library; 2],
}

pub(crate) struct MetricSet {
    /// What the driver knows it by.
    pub(crate) id: u32,
    pub(crate) report_size: usize,
    pub(crate) metrics: Vec<Metric>,
    /// For each value that follows the metrics in a report, the fault that it flags.
    faults: Vec<Option<Missing>>,
    object: Object,
    _device: Device,
}

// SAFETY: its objects are used only under `LIBRARY`'s lock.
unsafe impl Sync for MetricSet {}

fn check(call: &str, code: u32) -> Result<(), String> {
    if code == OK {
        return Ok(());
    }
    let needs =
        gpa_intel::missing_permission().map(|needs| format!("; {needs}")).unwrap_or_default();
    Err(format!("{call} of the Metrics Discovery library failed with code {code}{needs}"))
}

impl Device {
    fn open() -> Result<Self, String> {
        // SAFETY: Intel's driver loads the same libraries, and so runs the same initialisers.
        let load = |name| cfg!(target_os = "linux").then(|| unsafe { Library::new(name) }.ok())?;
        let ([discovery, _], metrics) =
            (gpa_intel::DISCOVERY_LIBRARIES, gpa_intel::METRICS_LIBRARY);
        let absent = |names: &str| format!("Intel's driver needs {names}, which cannot be loaded");
        // Only the driver calls the second library, and it does not say when that is absent.
        let (library, for_driver) =
            match (gpa_intel::DISCOVERY_LIBRARIES.into_iter().find_map(load), load(metrics)) {
                (Some(library), Some(for_driver)) => (library, for_driver),
                (Some(_), None) => return Err(absent(metrics)),
                (None, Some(_)) => return Err(absent(discovery)),
                (None, None) => return Err(absent(&format!("{discovery} and {metrics}"))),
            };
        let lacks = |error| format!("the Metrics Discovery library is not usable: {error}");
        let mut object = Object(std::ptr::null_mut());
        let _calls = LIBRARY.lock();
        // SAFETY: these are the signatures in the library's header, and it is kept loaded.
        let (close, code) = unsafe {
            let close = *library.get(b"CloseMetricsDevice").map_err(lacks)?;
            let open =
                library.get::<unsafe extern "C" fn(*mut Object) -> u32>(b"OpenMetricsDevice");
            (close, open.map_err(lacks)?(&mut object))
        };
        check("OpenMetricsDevice", if code == ALREADY_INITIALIZED { OK } else { code })?;
        Ok(Self { object, close, _libraries: [library, for_driver] })
    }

    /// # Safety
    /// The caller holds `LIBRARY`'s lock.
    unsafe fn find_set(&self) -> Option<Object> {
        // SAFETY: each object is a child of the open device, with the parameters of its class.
        unsafe {
            let device =
                self.object.params::<DeviceParams>().filter(|it| it.version >= [1, 1, 0])?;
            let groups = (0..device.group_count).map(|index| self.object.child(index));
            let mut sets = groups.flat_map(|group| {
                let count = group.params::<GroupParams>().map_or(0, |params| params.set_count);
                (0..count).map(move |index| group.child(index))
            });
            let fits = |set: &SetParams| set.api_mask & API_OPENCL != 0 && text(set.symbol) == SET;
            sets.find(|set| set.params().is_some_and(fits))
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        let _calls = LIBRARY.lock();
        // SAFETY: the device is open, and its set is gone or goes with it.
        unsafe { (self.close)(self.object) };
    }
}

impl MetricSet {
    /// The set that the whole process shares, or what is missing.
    pub(crate) fn shared() -> Result<Arc<Self>, String> {
        static SHARED: Mutex<Weak<MetricSet>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock();
        let set = shared.upgrade().map_or_else(|| Self::open().map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&set);
        Ok(set)
    }

    fn open() -> Result<Self, String> {
        let device = Device::open()?;
        let no_set = || format!("the Metrics Discovery library has no set {SET} for OpenCL");
        let calls = LIBRARY.lock();
        // SAFETY: the lock is held, and each object is the open device's, with the parameters of
        // its class. They are read after filtering, which changes them.
        unsafe {
            let object = device.find_set().ok_or_else(no_set)?;
            check("SetApiFiltering", object.filter_by_api(API_OPENCL | API_OPENGL_4))?;
            let params = object.params::<SetParams>().ok_or_else(no_set)?;
            let metric = |index| {
                let params = object.child(index).params::<MetricParams>()?;
                let symbol = text(params.symbol);
                let is_real = params.result_type == RESULT_FLOAT;
                let value_type = if is_real { ValueType::F64 } else { ValueType::U64 };
                let mut info = CounterInfo::new(gpa_intel::counter_name(&symbol), value_type);
                (info.unit, info.description) = (text(params.unit), text(params.long_name));
                info.group = SET.to_owned();
                Some(Metric { nature: Nature::of(params.metric_type, &symbol, &info.unit), info })
            };
            let fault = |index| {
                gpa_intel::fault(&text(
                    object.information(index).params::<InformationParams>()?.symbol,
                ))
            };
            let metrics: Option<_> = (0..params.metric_count).map(metric).collect();
            let metrics = metrics.ok_or_else(no_set)?;
            let faults = (0..params.information_count).map(fault).collect();
            let (id, report_size) = (params.ids.opencl, params.query_report_size as usize);
            drop(calls);
            Ok(Self { id, report_size, metrics, faults, object, _device: device })
        }
    }

    /// The position of the metric that the catalog calls `name`.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.info.name == name)
    }

    pub(crate) fn activate(self: &Arc<Self>) -> Result<Activation, String> {
        let mut activations = LIBRARY.lock();
        if *activations == 0 {
            // SAFETY: the lock is held, and the set is alive.
            check("Activate", unsafe { self.object.activate() })?;
        }
        *activations += 1;
        Ok(Activation(self.clone()))
    }

    /// A value for each metric, from the raw report of one command.
    pub(crate) fn calculate(&self, raw: &[u8]) -> Result<Vec<Value>, Missing> {
        let mut values = vec![TypedValue::default(); self.metrics.len() + self.faults.len()];
        let (size, mut reports) = (size_of_val(values.as_slice()) as u32, 0);
        let calls = LIBRARY.lock();
        // SAFETY: the lock is held, the set is filtered, and both sizes are those of the arrays.
        let code = unsafe {
            let (raw_size, to) = (raw.len() as u32, values.as_mut_ptr());
            self.object.calculate(raw.as_ptr(), raw_size, to, size, &mut reports, false)
        };
        drop(calls);
        check("CalculateMetrics", code)
            .map_err(|why| Missing::new(MissingKind::DriverError, why))?;
        if reports == 0 {
            return Err(Missing::new(MissingKind::Invalid, "the device gave no report"));
        }
        let mut values: Vec<_> = values.into_iter().map(typed).collect();
        let flags = values.split_off(self.metrics.len());
        let set = self.faults.iter().zip(flags).filter(|(_, flag)| flag.as_u64() > Some(0));
        set.filter_map(|(fault, _)| fault.clone()).next().map_or(Ok(values), Err)
    }
}

fn typed(TypedValue { value_type, value }: TypedValue) -> Value {
    let [a, b, c, d, ..] = value.to_ne_bytes();
    match value_type {
        0 => Value::U64(u32::from_ne_bytes([a, b, c, d]).into()),
        1 => Value::U64(value),
        2 => gpa_intel::real(f32::from_ne_bytes([a, b, c, d]).into()),
        3 => Value::U64((a != 0).into()),
        _ => Value::Missing(Missing::new(MissingKind::Invalid, "the value is not a number")),
    }
}

/// Keeps the set active.
pub(crate) struct Activation(Arc<MetricSet>);

impl Activation {
    pub(crate) fn set(&self) -> &MetricSet {
        &self.0
    }
}

impl Drop for Activation {
    fn drop(&mut self) {
        let mut activations = LIBRARY.lock();
        *activations -= 1;
        if *activations == 0 {
            // SAFETY: the lock is held, and the set is alive and active.
            unsafe { self.0.object.deactivate() };
        }
    }
}
