//! Listing counters, of a device or of results.

use std::ffi::c_char;

use gpa_core::{Accuracy, CounterInfo, Missing, ValueType};

use crate::{
    GpaContext,
    arguments::{self, Out, at, fill, growable},
    codes::{Words, code_of},
    context::CONTEXTS,
    status::{GpaStatus, Result, guard},
    strings::{Described, Strings},
};

/// Its numbers are uint64_t.
pub const GPA_TYPE_U64: u32 = 0;
/// Its numbers are double.
pub const GPA_TYPE_F64: u32 = 1;

/// The same on every run and driver.
pub const GPA_ACCURACY_EXACT: u32 = 0;
/// The same on every run of one driver.
pub const GPA_ACCURACY_DRIVER_DEPENDENT: u32 = 1;
/// Differs from run to run.
pub const GPA_ACCURACY_VARIES: u32 = 2;

const ACCURACIES: [(u32, Accuracy); Accuracy::ALL.len()] = [
    (GPA_ACCURACY_EXACT, Accuracy::Exact),
    (GPA_ACCURACY_DRIVER_DEPENDENT, Accuracy::DriverDependent),
    (GPA_ACCURACY_VARIES, Accuracy::Varies),
];

/// A counter. The strings last as long as the context or results that gave them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaCounterInfo {
    /// sizeof(GpaCounterInfo).
    pub size: usize,
    /// A GPA_TYPE.
    pub value_type: u32,
    /// A GPA_ACCURACY.
    pub accuracy: u32,
    /// 1 if its sum over several samples means something, else 0.
    pub additive: u32,
    /// Requests match it in any letter case.
    pub name: *const c_char,
    /// Its group, or "".
    pub group: *const c_char,
    /// Such as "ns" or "percent".
    pub unit: *const c_char,
    /// What it counts.
    pub description: *const c_char,
    /// Why the device cannot measure it, or NULL. In results, each value says that instead.
    pub unavailable: *const c_char,
}

growable!(GpaCounterInfo up to unavailable);

pub(crate) fn type_code(value_type: ValueType) -> u32 {
    match value_type {
        ValueType::U64 => GPA_TYPE_U64,
        ValueType::F64 => GPA_TYPE_F64,
    }
}

impl GpaCounterInfo {
    pub(crate) fn new(
        info: &CounterInfo,
        unavailable: Option<&Missing>,
        strings: &mut Strings,
    ) -> Self {
        Self {
            size: 0,
            value_type: type_code(info.value_type),
            accuracy: code_of(&ACCURACIES, info.accuracy),
            additive: info.additive.into(),
            name: strings.keep(&info.name),
            group: strings.keep(&info.group),
            unit: strings.keep(&info.unit),
            description: strings.keep(&info.description),
            unavailable: strings.reason(unavailable),
        }
    }
}

pub(crate) fn named<T>(found: Option<T>, name: &str) -> Result<T> {
    found.ok_or_else(|| GpaStatus::NotFound.because(format!("there is no counter {name:?}")))
}

/// Describes one of the device's counters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_counter(
    context: GpaContext,
    index: u32,
    info: *mut GpaCounterInfo,
) -> GpaStatus {
    guard(|| {
        let described = CONTEXTS.with(context.id, |Described { object, strings }| {
            let catalog = object.catalog();
            let (id, counter) = at(catalog.counters().nth(index as usize), "counter", index)?;
            Ok(GpaCounterInfo::new(counter.info(), catalog.unavailable(id), strings))
        })?;
        // SAFETY: the crate's contract.
        unsafe { fill(info, "info", described) }
    })
}

/// The index of one of the device's counters, named in any letter case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_find_counter(
    context: GpaContext,
    name: *const c_char,
    index: *mut u32,
) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let (name, out) = unsafe { (arguments::text(name, "name")?, Out::new(index, "index")?) };
        let found = CONTEXTS.with(context.id, |context| Ok(context.object.catalog().find(name)))?;
        out.set(named(found, name)?.index() as u32)
    })
}
