//! Choosing counters.

use std::ffi::c_char;

use gpa_vulkan::SessionBuilder;

use crate::{
    GpaContext,
    arguments::{self, Out, growable},
    context,
    status::{GpaStatus, Result, guard},
};

/// The counters to measure, and how.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaRequest {
    /// sizeof(GpaRequest).
    pub size: usize,
    /// How often a session measures each pass, to keep the median. 0 stands for 1.
    pub repeats: u32,
    /// How often a session runs each pass before that.
    pub warm_ups: u32,
    /// How many samples a pass holds, for devices that must know beforehand.
    pub sample_count: u32,
    /// The length of `formulas`.
    pub formula_count: u32,
    /// Names, groups, * patterns or "all", separated by commas.
    pub counters: *const c_char,
    /// Counters to leave out of those, given in the same way.
    pub excluded: *const c_char,
    /// More counters, each like "PixelsPerPrimitive = SamplesPassed / IAPrimitives".
    pub formulas: *const *const c_char,
}

growable!(GpaRequest up to formulas);

/// # Safety
/// `request` is null or valid.
pub(crate) unsafe fn read(
    context: GpaContext,
    request: *const GpaRequest,
) -> Result<SessionBuilder> {
    let names = |list| str::split(list, ',').map(str::trim).filter(|name| !name.is_empty());
    // SAFETY: as the caller promises.
    unsafe {
        let request = arguments::read(request, "request")?;
        let mut builder = context::get(context)?
            .session(names(arguments::text(request.counters, "counters")?))
            .disable(names(arguments::text(request.excluded, "excluded")?))
            .repeats(request.repeats.max(1), request.warm_ups);
        for &formula in arguments::array(request.formulas, request.formula_count, "formulas")? {
            builder = builder.derive(arguments::text(formula, "a formula")?);
        }
        Ok(match request.sample_count {
            0 => builder,
            samples => builder.sample_count(samples),
        })
    }
}

/// How many times a session would need the work recorded, repeats and warm-ups included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_context_pass_count(
    context: GpaContext,
    request: *const GpaRequest,
    count: *mut u32,
) -> GpaStatus {
    // SAFETY: the crate's contract.
    guard(|| unsafe { Out::new(count, "count")?.set(read(context, request)?.pass_count()? as u32) })
}
