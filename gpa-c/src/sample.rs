//! Samples.

use std::ffi::c_char;

use gpa_vulkan::{CommandList, Error, SampleDesc, SampleKind};

use crate::{
    GpaList,
    arguments::{self, Out, growable, invalid},
    codes::{Words, code_of},
    list::{guard_list, record},
    status::{GpaStatus, Result, guard},
};

/// Any stretch of work.
pub const GPA_KIND_REGION: u32 = 0;
/// A draw call.
pub const GPA_KIND_DRAW: u32 = 1;
/// A dispatch, or a trace of rays.
pub const GPA_KIND_DISPATCH: u32 = 2;
/// A copy, clear, blit or resolve.
pub const GPA_KIND_TRANSFER: u32 = 3;
/// A render pass.
pub const GPA_KIND_RENDER_PASS: u32 = 4;

const KINDS: [(u32, SampleKind); SampleKind::ALL.len()] = [
    (GPA_KIND_REGION, SampleKind::Region),
    (GPA_KIND_DRAW, SampleKind::Draw),
    (GPA_KIND_DISPATCH, SampleKind::Dispatch),
    (GPA_KIND_TRANSFER, SampleKind::Transfer),
    (GPA_KIND_RENDER_PASS, SampleKind::RenderPass),
];

pub(crate) fn kind_code(kind: SampleKind) -> u32 {
    code_of(&KINDS, kind)
}

/// All of its work on this list lies in child samples, which halves the cost of counting.
pub const GPA_SAMPLE_CONTAINER: u32 = 0x1;
/// It holds every command of its list, which some hardware counters need.
pub const GPA_SAMPLE_WHOLE_LIST: u32 = 0x2;
/// The list chooses its id, from 2^31 up, and passes are matched by its label and its ancestors'.
pub const GPA_SAMPLE_AUTOMATIC_ID: u32 = 0x4;
/// Any lists may begin and end a part of it, in any order, under the same parent. Parts with the
/// same id, or with GPA_SAMPLE_AUTOMATIC_ID the same label, add up to one row.
pub const GPA_SAMPLE_SHARED: u32 = 0x8;

/// A sample that is about to begin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaSampleDesc {
    /// sizeof(GpaSampleDesc).
    pub size: usize,
    /// Unique in its pass, and the same in every pass of a session.
    pub id: u32,
    /// A GPA_KIND.
    pub kind: u32,
    /// GPA_SAMPLE flags.
    pub flags: u32,
    /// How many pairs `attributes` holds.
    pub attribute_count: u32,
    /// Its label, or NULL.
    pub label: *const c_char,
    /// A key, its value, the next key and so on, which reports show beside the sample.
    pub attributes: *const *const c_char,
}

growable!(GpaSampleDesc up to attributes);

/// # Safety
/// `desc` is null or valid.
#[inline]
unsafe fn start(
    list: GpaList,
    desc: *const GpaSampleDesc,
    call: fn(&mut CommandList, SampleDesc<'_>) -> std::result::Result<(), Error>,
) -> Result {
    // SAFETY: as the caller promises.
    let (desc, label, attributes) = unsafe {
        let desc = arguments::read(desc, "desc")?;
        let pairs = desc.attributes.cast::<[*const c_char; 2]>();
        let pairs = arguments::array(pairs, desc.attribute_count, "attributes")?.iter();
        let text = |text| arguments::text(text, "an attribute");
        let pairs = pairs.map(|&[key, value]| Ok((text(key)?, text(value)?)));
        (desc, arguments::text(desc.label, "label")?, pairs.collect::<Result<Vec<_>>>()?)
    };
    let kind = KINDS.iter().find(|&&(code, _)| code == desc.kind);
    let &(_, kind) = kind.ok_or_else(|| invalid(format!("the kind {} is unknown", desc.kind)))?;
    let known =
        GPA_SAMPLE_CONTAINER | GPA_SAMPLE_WHOLE_LIST | GPA_SAMPLE_AUTOMATIC_ID | GPA_SAMPLE_SHARED;
    let has = arguments::flags(desc.flags, known)?;
    let sample = match has(GPA_SAMPLE_AUTOMATIC_ID) {
        true => SampleDesc::automatic(kind, label),
        false => SampleDesc::new(desc.id, kind, label),
    };
    let sample = sample.attributes(&attributes);
    let sample = if has(GPA_SAMPLE_SHARED) { sample.shared() } else { sample };
    let sample = if has(GPA_SAMPLE_CONTAINER) { sample.container() } else { sample };
    let sample = if has(GPA_SAMPLE_WHOLE_LIST) { sample.whole_list() } else { sample };
    record(list, |list| call(list, sample))
}

/// Begins a sample, as a child of the innermost open one. After an error it has not begun.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_sample_begin(list: GpaList, desc: *const GpaSampleDesc) -> GpaStatus {
    // SAFETY: the crate's contract.
    guard_list(list, || unsafe { start(list, desc, CommandList::begin_sample) })
}

/// Ends the innermost open sample and begins its sibling. The two share a timestamp.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_sample_next(list: GpaList, desc: *const GpaSampleDesc) -> GpaStatus {
    // SAFETY: the crate's contract.
    guard_list(list, || unsafe { start(list, desc, CommandList::next_sample) })
}

/// Ends the innermost open sample.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_sample_end(list: GpaList) -> GpaStatus {
    guard_list(list, || record(list, CommandList::end_sample))
}

/// Resumes, with its ancestors, a sample that is open on another primary list of the pass. That
/// list may have ended, or may still be recording on another thread.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_sample_continue(list: GpaList, id: u32) -> GpaStatus {
    guard_list(list, || record(list, |list| list.continue_sample(id)))
}

/// The id of the innermost open sample, as gpa_sample_continue needs it. In a frame that is not
/// measured, no sample is open, and `id` gets 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_sample_id(list: GpaList, id: *mut u32) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let out = unsafe { Out::new(id, "id") }?;
        out.set(record(list, |list| {
            let open = list.open_sample().or(list.is_off().then_some(0));
            open.ok_or_else(|| Error::NoOpenSample { list: list.name().clone() })
        })?)
    })
}
