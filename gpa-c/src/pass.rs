//! Passes.

use std::ffi::c_char;

use gpa_core::Source;
use gpa_vulkan::Pass;

use crate::{
    GpaPass,
    arguments::{self, at, fill, growable},
    codes::{Words, code_of},
    handles::{Owner, Table},
    status::{GpaStatus, Result, guard},
    strings::Described,
};

pub(crate) static PASSES: Table<Described<Pass>> = Table::new("pass");

/// A clone, so that no lock is held while it is used.
pub(crate) fn get(pass: GpaPass) -> Result<(Owner, Pass)> {
    PASSES.with_owner(pass.id, |pass| Ok(pass.object.clone()))
}

/// Timestamps.
pub const GPA_SOURCE_TIMING: u32 = 0;
/// Pipeline statistics and occlusion.
pub const GPA_SOURCE_SOFTWARE: u32 = 1;
/// The chip's performance counters.
pub const GPA_SOURCE_HARDWARE: u32 = 2;

const SOURCES: [(u32, Source); Source::ALL.len()] = [
    (GPA_SOURCE_TIMING, Source::Timing),
    (GPA_SOURCE_SOFTWARE, Source::Software),
    (GPA_SOURCE_HARDWARE, Source::Hardware),
];

/// It has lists, and all of its lists and samples have ended.
pub const GPA_PASS_COMPLETE: u32 = 0x1;
/// It is complete, and the GPU has finished it.
pub const GPA_PASS_READY: u32 = 0x2;
/// It is one of a group, whose passes must run identical work, in order.
pub const GPA_PASS_IN_GROUP: u32 = 0x4;

/// A pass.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaPassInfo {
    /// sizeof(GpaPassInfo).
    pub size: usize,
    /// Its position in the plan.
    pub index: u32,
    /// A GPA_SOURCE.
    pub source: u32,
    /// GPA_PASS flags.
    pub flags: u32,
    /// How many samples have begun.
    pub sample_count: u32,
    /// How many raw counters it measures.
    pub enabled_count: u32,
    /// How many it leaves out.
    pub skipped_count: u32,
    /// How many frames the frame profiler had begun before it, or how often the session had restarted.
    pub frame: u64,
}

growable!(GpaPassInfo up to skipped_count);

/// What a device measures for a counter. The strings last as long as the pass's handle.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaRawCounter {
    /// sizeof(GpaRawCounter).
    pub size: usize,
    /// Its name.
    pub name: *const c_char,
    /// Why the pass leaves it out, or NULL.
    pub skipped: *const c_char,
}

growable!(GpaRawCounter up to skipped);

/// Destroys the handle. The pass lives on in its session or frame profiler.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_pass_destroy(pass: GpaPass) -> GpaStatus {
    guard(|| PASSES.remove(pass.id).map(drop))
}

/// Describes a pass, and how far it has come. This does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_pass_info(pass: GpaPass, info: *mut GpaPassInfo) -> GpaStatus {
    guard(|| {
        let (_, pass) = get(pass)?;
        let flags = [
            (GPA_PASS_COMPLETE, pass.is_complete()),
            (GPA_PASS_READY, pass.is_ready()),
            (GPA_PASS_IN_GROUP, pass.group().is_some()),
        ];
        let described = GpaPassInfo {
            size: 0,
            index: pass.index() as u32,
            source: code_of(&SOURCES, pass.source()),
            flags: flags.into_iter().filter(|&(_, set)| set).map(|(flag, _)| flag).sum(),
            sample_count: pass.sample_count() as u32,
            enabled_count: pass.enabled().len() as u32,
            skipped_count: pass.skipped().len() as u32,
            frame: pass.frame().into(),
        };
        // SAFETY: the crate's contract.
        unsafe { fill(info, "info", described) }
    })
}

/// One of its raw counters: first the enabled ones, and then the skipped ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_pass_raw_counter(
    pass: GpaPass,
    index: u32,
    counter: *mut GpaRawCounter,
) -> GpaStatus {
    guard(|| {
        let described = PASSES.with(pass.id, |Described { object: pass, strings }| {
            let enabled = pass.enabled().into_iter().map(|name| (name, None));
            let skipped = pass.skipped().into_iter().map(|(name, why)| (name, Some(why)));
            let (name, why) = at(enabled.chain(skipped).nth(index as usize), "raw counter", index)?;
            let skipped = strings.reason(why.as_ref());
            Ok(GpaRawCounter { size: 0, name: strings.keep(name), skipped })
        })?;
        // SAFETY: the crate's contract.
        unsafe { fill(counter, "counter", described) }
    })
}

/// Turns a raw counter, or with NULL all of them, off or on again before the pass's first list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_pass_set_enabled(
    pass: GpaPass,
    raw_counter: *const c_char,
    enabled: u32,
) -> GpaStatus {
    guard(|| {
        let (_, pass) = get(pass)?;
        if raw_counter.is_null() {
            return Ok(pass.set_all_enabled(enabled != 0)?);
        }
        // SAFETY: the crate's contract.
        let name = unsafe { arguments::text(raw_counter, "raw_counter") }?;
        Ok(pass.set_enabled(name, enabled != 0)?)
    })
}
