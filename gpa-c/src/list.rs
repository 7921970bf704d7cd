//! Lists.

use std::{ffi::c_char, sync::Arc};

use ash::vk::CommandBuffer as VkCommandBuffer;
use gpa_vulkan::{
    CommandBuffer, CommandList, Edge, EndedList, Error, Geometry, ListOptions, Subpass, Vulkan,
    VulkanList,
};

use crate::{
    GpaList, GpaPass,
    arguments::{self, Out, growable, invalid, not_null},
    handles::Table,
    pass,
    status::{GpaStatus, Result, guard},
};

pub(crate) struct List {
    lenient: bool,
    /// It has one of these two.
    recording: Option<CommandList>,
    ended: Option<Arc<EndedList>>,
}

pub(crate) static LISTS: Table<List> = Table::new("list");

fn has_ended() -> crate::status::Failure {
    GpaStatus::WrongState.because("the list has ended; begin another")
}

#[inline]
pub(crate) fn record<T>(
    list: GpaList,
    call: impl FnOnce(&mut CommandList) -> std::result::Result<T, Error>,
) -> Result<T> {
    LISTS.with(list.id, |list| Ok(call(list.recording.as_mut().ok_or_else(has_ended)?)?))
}

/// As [`guard`], for a call that records. If it fails, a lenient list stops measuring: its caller
/// goes on, and may for one end a sample that never began.
#[inline]
pub(crate) fn guard_list(list: GpaList, body: impl FnOnce() -> Result) -> GpaStatus {
    guard(|| body().inspect_err(|_| stop_if_lenient(list, None)))
}

/// A lenient list also begins `edge`, which stands for one that was described wrongly.
#[cold]
pub(crate) fn stop_if_lenient(list: GpaList, edge: Option<Edge<'_, Vulkan>>) {
    // The caller reports the first failure.
    _ = LISTS.with(list.id, |List { lenient, recording, .. }| {
        let Some(list) = recording.as_mut().filter(|_| *lenient) else { return Ok(()) };
        list.stop_measuring();
        Ok(edge.map_or(Ok(()), |edge| list.begin_edge_anyway(edge))?)
    });
}

pub(crate) fn begin_edge(list: GpaList, edge: Edge<'_, Vulkan>) -> Result {
    LISTS.with(list.id, |List { lenient, recording, .. }| {
        let list = recording.as_mut().ok_or_else(has_ended)?;
        Ok(if *lenient { list.begin_edge_anyway(edge) } else { list.begin_edge(edge) }?)
    })
}

pub(crate) fn ended(list: GpaList) -> Result<Arc<EndedList>> {
    let recording = || GpaStatus::WrongState.because("the list is recording; call gpa_list_end");
    LISTS.with(list.id, |list| list.ended.clone().ok_or_else(recording))
}

/// A primary list executes it.
pub const GPA_LIST_SECONDARY: u32 = 0x1;
/// A primary list executes it inside a render pass. This implies GPA_LIST_SECONDARY.
pub const GPA_LIST_IN_RENDER_PASS: u32 = 0x2;
/// It is secondary, and may be executed several times.
pub const GPA_LIST_REPEATED: u32 = 0x4;
/// It starts by resuming a render pass.
pub const GPA_LIST_RESUMING: u32 = 0x8;
/// It may be kept, and submitted or executed in any later pass of its context, on one queue. Its
/// samples have values in the passes that it fits (gpa_list_fits), and are missing in others.
pub const GPA_LIST_REUSABLE: u32 = 0x10;
/// The engine records its commands whatever the calls on the list return. After a failure the list
/// opens no more queries, and its open and later samples are missing.
pub const GPA_LIST_LENIENT: u32 = 0x20;

/// A list that is about to begin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaListDesc {
    /// sizeof(GpaListDesc).
    pub size: usize,
    /// That of the command buffer's pool.
    pub queue_family: u32,
    /// GPA_LIST flags.
    pub flags: u32,
    /// With GPA_LIST_IN_RENDER_PASS, the subpass's multiview mask.
    pub view_mask: u32,
    /// It has begun, and is not protected.
    pub command_buffer: VkCommandBuffer,
    /// A name for errors to use, or NULL.
    pub name: *const c_char,
}

growable!(GpaListDesc up to name);

impl GpaListDesc {
    fn options(&self) -> Result<ListOptions> {
        let known = GPA_LIST_SECONDARY
            | GPA_LIST_IN_RENDER_PASS
            | GPA_LIST_REPEATED
            | GPA_LIST_RESUMING
            | GPA_LIST_REUSABLE
            | GPA_LIST_LENIENT;
        let has = arguments::flags(self.flags, known)?;
        let options = match (has(GPA_LIST_IN_RENDER_PASS), has(GPA_LIST_SECONDARY)) {
            (true, _) => ListOptions::secondary_in(Subpass::new().view_mask(self.view_mask)),
            (false, true) => ListOptions::secondary(),
            (false, false) => ListOptions::primary(),
        };
        let options = if has(GPA_LIST_REPEATED) { options.repeated() } else { options };
        let options = if has(GPA_LIST_REUSABLE) { options.reusable() } else { options };
        Ok(if has(GPA_LIST_RESUMING) { options.resuming() } else { options })
    }
}

/// Begins a list, right after vkBeginCommandBuffer. Tell it of every render-pass boundary and
/// execution of secondaries (gpa_edge_*). The command buffer may run only through a submission of
/// the list, or through gpa_edge_execute. No query of the engine's own may be open in a sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_list_begin(
    pass: GpaPass,
    desc: *const GpaListDesc,
    list: *mut GpaList,
) -> GpaStatus {
    // SAFETY: the crate's contract, and what the header asks of the command buffer.
    guard(|| unsafe {
        let (out, desc) = (Out::new(list, "list")?, arguments::read(desc, "desc")?);
        not_null(desc.command_buffer, "command_buffer")?;
        let options = desc.options()?.name(arguments::text(desc.name, "name")?);
        let target = CommandBuffer::new(desc.command_buffer, desc.queue_family);
        let (owner, pass) = pass::get(pass)?;
        let recording = Some(pass.begin_list_with(target, options)?);
        let list = List { lenient: desc.flags & GPA_LIST_LENIENT != 0, recording, ended: None };
        out.set(GpaList { id: LISTS.insert(owner, list) })
    })
}

/// Ends a list, right before vkEndCommandBuffer. Open samples wait to be continued on another. Even
/// if it returns an error in what was recorded, it has still ended and can be submitted.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_list_end(list: GpaList) -> GpaStatus {
    guard(|| {
        LISTS.with(list.id, |list| {
            let (ended, error) = list.recording.take().ok_or_else(has_ended)?.end_anyway();
            list.ended = Some(Arc::new(ended));
            Ok(error.map_or(Ok(()), Err)?)
        })
    })
}

/// Destroys the handle of a list that is in a submission, or that a primary list has executed.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_list_destroy(list: GpaList) -> GpaStatus {
    guard(|| LISTS.remove(list.id).map(drop))
}

/// Destroys a list whose commands will never run. Its samples are forgotten, and their ids are free
/// again. If it was submitted or executed, that is an error, and only the handle is destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_list_discard(list: GpaList) -> GpaStatus {
    guard(|| {
        let List { recording, ended, .. } = LISTS.remove(list.id)?;
        recording.into_iter().for_each(CommandList::discard);
        let Some(ended) = ended else { return Ok(()) };
        let in_use = || GpaStatus::WrongState.because("another thread is submitting the list");
        Ok(Arc::into_inner(ended).ok_or_else(in_use)?.discard()?)
    })
}

/// Whether an ended list measures what a pass does: `fits` gets 1 or 0. A reusable list does if it
/// and its secondaries were recorded for the same pass of the plan, in any frame or repeat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_list_fits(list: GpaList, pass: GpaPass, fits: *mut u32) -> GpaStatus {
    // SAFETY: the crate's contract.
    guard(|| unsafe { Out::new(fits, "fits") }?.set(pass::get(pass)?.1.fits(&*ended(list)?).into()))
}

/// Vertices, through input assembly; or any dispatch that is recorded as such.
pub const GPA_GEOMETRY_VERTICES: u32 = 0;
/// Mesh shaders, around which Vulkan forbids some queries.
pub const GPA_GEOMETRY_MESHES: u32 = 1;
/// Dispatches that the device generates. A driver may not count them, so a CSInvocations of 0 is missing.
pub const GPA_GEOMETRY_GENERATED_DISPATCHES: u32 = 2;
/// Conditional dispatches, on a driver that counts those that it discards. CSInvocations is missing.
pub const GPA_GEOMETRY_CONDITIONAL_DISPATCHES: u32 = 3;

/// Says what the work from here on is made of: a GPA_GEOMETRY.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_list_set_geometry(list: GpaList, geometry: u32) -> GpaStatus {
    guard_list(list, || {
        let geometry = match geometry {
            GPA_GEOMETRY_VERTICES => Geometry::Vertices,
            GPA_GEOMETRY_MESHES => Geometry::Meshes,
            GPA_GEOMETRY_GENERATED_DISPATCHES => Geometry::GeneratedDispatches,
            GPA_GEOMETRY_CONDITIONAL_DISPATCHES => Geometry::ConditionalDispatches,
            _ => return Err(invalid(format!("the geometry {geometry} is unknown"))),
        };
        record(list, |list| list.set_geometry(geometry))
    })
}

/// gpa_list_set_geometry with GPA_GEOMETRY_MESHES, or for 0 with GPA_GEOMETRY_VERTICES.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_list_set_mesh_draws(list: GpaList, mesh_draws: u32) -> GpaStatus {
    gpa_list_set_geometry(
        list,
        if mesh_draws == 0 { GPA_GEOMETRY_VERTICES } else { GPA_GEOMETRY_MESHES },
    )
}
