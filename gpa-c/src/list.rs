//! Lists.

use std::{ffi::c_char, sync::Arc};

use ash::vk::CommandBuffer as VkCommandBuffer;
use gpa_vulkan::{
    CommandBuffer, CommandList, EndedList, Error, Geometry, ListOptions, Subpass, VulkanList,
};

use crate::{
    GpaList, GpaPass,
    arguments::{self, Out, growable, not_null},
    handles::Table,
    pass,
    status::{GpaStatus, Result, guard},
};

/// A list has one of the two.
pub(crate) struct List {
    recording: Option<CommandList>,
    ended: Option<Arc<EndedList>>,
}

pub(crate) static LISTS: Table<List> = Table::new("list");

fn has_ended() -> crate::status::Failure {
    GpaStatus::WrongState.because("the list has ended; begin another")
}

#[inline]
pub(crate) fn record(
    list: GpaList,
    call: impl FnOnce(&mut CommandList) -> std::result::Result<(), Error>,
) -> Result {
    LISTS.with(list.id, |list| Ok(call(list.recording.as_mut().ok_or_else(has_ended)?)?))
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
        let known =
            GPA_LIST_SECONDARY | GPA_LIST_IN_RENDER_PASS | GPA_LIST_REPEATED | GPA_LIST_RESUMING;
        let has = arguments::flags(self.flags, known)?;
        let options = match (has(GPA_LIST_IN_RENDER_PASS), has(GPA_LIST_SECONDARY)) {
            (true, _) => ListOptions::secondary_in(Subpass::new().view_mask(self.view_mask)),
            (false, true) => ListOptions::secondary(),
            (false, false) => ListOptions::primary(),
        };
        let options = if has(GPA_LIST_REPEATED) { options.repeated() } else { options };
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
        let list = List { recording: Some(pass.begin_list_with(target, options)?), ended: None };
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
        let List { recording, ended } = LISTS.remove(list.id)?;
        recording.into_iter().for_each(CommandList::discard);
        let Some(ended) = ended else { return Ok(()) };
        let in_use = || GpaStatus::WrongState.because("another thread is submitting the list");
        Ok(Arc::into_inner(ended).ok_or_else(in_use)?.discard()?)
    })
}

/// Says whether the draws from here on use mesh shaders, around which Vulkan forbids some queries.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_list_set_mesh_draws(list: GpaList, mesh_draws: u32) -> GpaStatus {
    let geometry = if mesh_draws == 0 { Geometry::Vertices } else { Geometry::Meshes };
    guard(|| record(list, |list| list.set_geometry(geometry)))
}
