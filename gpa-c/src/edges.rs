//! Render-pass boundaries and executions of secondaries, which no query may cross: announce one,
//! record it, and finish.

use gpa_vulkan::{CommandList, Contents, Edge, Execution, RenderPass, Subpass};

use crate::{
    GpaList,
    arguments::{self, growable, invalid},
    list::{self, begin_edge, guard_list, record, stop_if_lenient},
    status::{GpaStatus, Result, guard},
};

/// The subpass's commands are recorded in the list itself.
pub const GPA_CONTENTS_INLINE: u32 = 0;
/// They are in secondary command buffers.
pub const GPA_CONTENTS_SECONDARIES: u32 = 1;
/// They are in secondary command buffers that have no lists, and inherit the pass's queries.
pub const GPA_CONTENTS_INHERITING_SECONDARIES: u32 = 2;

fn contents_of(code: u32) -> Result<Contents> {
    match code {
        GPA_CONTENTS_INLINE => Ok(Contents::Inline),
        GPA_CONTENTS_SECONDARIES => Ok(Contents::Secondaries),
        GPA_CONTENTS_INHERITING_SECONDARIES => Ok(Contents::InheritingSecondaries),
        _ => Err(invalid(format!("the contents {code} are unknown"))),
    }
}

/// Its end suspends it.
pub const GPA_RENDER_PASS_SUSPENDING: u32 = 0x1;
/// Its beginning resumes it.
pub const GPA_RENDER_PASS_RESUMING: u32 = 0x2;
/// One query counts it from outside, with its clears and stores. Samples inside get only times.
pub const GPA_RENDER_PASS_WHOLE: u32 = 0x4;
/// A later subpass may execute secondary command buffers.
pub const GPA_RENDER_PASS_LATER_SECONDARIES: u32 = 0x8;
/// Its draws differ in their samples per pixel, or those are not known. Its Overdraw is missing.
pub const GPA_RENDER_PASS_UNKNOWN_SAMPLES: u32 = 0x10;

/// A render pass that is about to begin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaRenderPass {
    /// sizeof(GpaRenderPass).
    pub size: usize,
    /// The render area's width, which Overdraw divides by.
    pub width: u32,
    /// Its height.
    pub height: u32,
    /// The samples per pixel. 0 stands for 1.
    pub samples: u32,
    /// The layers that it renders without multiview. 0 stands for 1.
    pub layers: u32,
    /// The multiview mask of its first subpass.
    pub view_mask: u32,
    /// The GPA_CONTENTS of its first subpass.
    pub contents: u32,
    /// GPA_RENDER_PASS flags.
    pub flags: u32,
    /// Must be 0.
    pub reserved: u32,
}

growable!(GpaRenderPass up to reserved);

/// Call this right before vkCmdBeginRenderPass or vkCmdBeginRendering, and gpa_edge_finish after.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_edge_begin_render_pass(
    list: GpaList,
    render_pass: *const GpaRenderPass,
) -> GpaStatus {
    let describe = || {
        // SAFETY: the crate's contract.
        let desc = unsafe { arguments::read(render_pass, "render_pass") }?;
        let known = GPA_RENDER_PASS_SUSPENDING
            | GPA_RENDER_PASS_RESUMING
            | GPA_RENDER_PASS_WHOLE
            | GPA_RENDER_PASS_LATER_SECONDARIES
            | GPA_RENDER_PASS_UNKNOWN_SAMPLES;
        let has = arguments::flags(desc.flags, known)?;
        if desc.reserved != 0 {
            return Err(invalid("render_pass->reserved is not 0"));
        }
        let render_pass = RenderPass::new(desc.width, desc.height)
            .samples(desc.samples.max(1))
            .layers(desc.layers.max(1))
            .view_mask(desc.view_mask)
            .contents(contents_of(desc.contents)?)
            .suspending(has(GPA_RENDER_PASS_SUSPENDING))
            .resuming(has(GPA_RENDER_PASS_RESUMING))
            .later_secondaries(has(GPA_RENDER_PASS_LATER_SECONDARIES));
        let render_pass = if has(GPA_RENDER_PASS_UNKNOWN_SAMPLES) {
            render_pass.unknown_samples()
        } else {
            render_pass
        };
        Ok(if has(GPA_RENDER_PASS_WHOLE) { render_pass.whole() } else { render_pass })
    };
    guard(|| {
        let unknown = Edge::BeginRenderPass(RenderPass::new(0, 0));
        let render_pass = describe().inspect_err(|_| stop_if_lenient(list, Some(unknown)))?;
        begin_edge(list, Edge::BeginRenderPass(render_pass))
    })
}

/// Call this right before vkCmdNextSubpass, and gpa_edge_finish after.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_edge_next_subpass(list: GpaList, contents: u32, view_mask: u32) -> GpaStatus {
    guard(|| {
        let subpass = Subpass::new().view_mask(view_mask);
        let contents = contents_of(contents)
            .inspect_err(|_| stop_if_lenient(list, Some(Edge::NextSubpass(subpass))))?;
        begin_edge(list, Edge::NextSubpass(subpass.contents(contents)))
    })
}

/// Call this right before vkCmdEndRenderPass or vkCmdEndRendering, and gpa_edge_finish after.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_edge_end_render_pass(list: GpaList) -> GpaStatus {
    guard(|| begin_edge(list, Edge::EndRenderPass))
}

/// The command buffer has no list. The open samples get their times, but their counts are missing.
pub const GPA_EXECUTION_UNSAMPLED: u32 = 0x1;
/// The command buffer has no list, and began with gpa_context_inheritance.
pub const GPA_EXECUTION_INHERITING: u32 = 0x2;

/// One secondary command buffer that a primary list executes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaExecution {
    /// sizeof(GpaExecution).
    pub size: usize,
    /// Its list, which has ended. It is ignored if a flag is set.
    pub list: GpaList,
    /// GPA_EXECUTION flags.
    pub flags: u32,
    /// The length of `ids`.
    pub id_count: u32,
    /// New ids to copy its samples to, in recording order. With NULL they keep their own.
    pub ids: *const u32,
}

growable!(GpaExecution up to ids);

/// Call this right before vkCmdExecuteCommands, and gpa_edge_finish after. The secondaries' samples
/// become children of the innermost open sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_edge_execute(
    list: GpaList,
    count: u32,
    executions: *const GpaExecution,
) -> GpaStatus {
    // SAFETY: the crate's contract.
    let read = |index| unsafe {
        let element = arguments::element(executions, index, "executions")?;
        let execution = arguments::read(element, "an execution")?;
        let known = GPA_EXECUTION_UNSAMPLED | GPA_EXECUTION_INHERITING;
        let inheriting = arguments::flags(execution.flags, known)?(GPA_EXECUTION_INHERITING);
        let ended = (execution.flags == 0).then(|| list::ended(execution.list)).transpose()?;
        let ids = arguments::array(execution.ids, execution.id_count, "ids")?;
        Ok((ended, (!execution.ids.is_null()).then_some(ids), inheriting))
    };
    guard(|| {
        let given = (0..count).map(read).collect::<Result<Vec<_>>>();
        let given = given.inspect_err(|_| stop_if_lenient(list, Some(Edge::Execute(&[]))))?;
        let executions = given.iter().map(|execution| match execution {
            (Some(list), Some(ids), _) => Execution::copied(list, ids),
            (Some(list), None, _) => Execution::new(list),
            (None, _, true) => Execution::inheriting(),
            (None, _, false) => Execution::unsampled(),
        });
        let executions: Vec<_> = executions.collect();
        begin_edge(list, Edge::Execute(&executions))
    })
}

/// Follows another gpa_edge call and the one command that it announced.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_edge_finish(list: GpaList) -> GpaStatus {
    guard_list(list, || record(list, CommandList::finish_edge))
}
