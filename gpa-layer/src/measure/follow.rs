//! What each command means to a sampler.

use std::borrow::Cow;

use ash::vk;
use gpa_vulkan::{Contents, Error};

use super::{Action, Sampler};
use crate::{
    call::{Call, Command, text},
    state::{Details, Objects, RenderPassInstance},
};

/// A command of either extension for labels.
pub(crate) enum Label<'a> {
    Begin(Cow<'a, str>),
    Insert(Cow<'a, str>),
    End,
}

impl Label<'_> {
    #[inline]
    pub(crate) unsafe fn of(call: &Call) -> Option<Self> {
        use Call::*;
        // A marker begins as a label does.
        let name = |info: crate::call::Pointer| {
            text(info.get::<vk::DebugUtilsLabelEXT<'_>>().p_label_name)
        };
        match *call {
            BeginDebugUtilsLabelEXT { pLabelInfo: info }
            | DebugMarkerBeginEXT { pMarkerInfo: info } => Some(Self::Begin(name(info))),
            InsertDebugUtilsLabelEXT { pLabelInfo: info }
            | DebugMarkerInsertEXT { pMarkerInfo: info } => Some(Self::Insert(name(info))),
            EndDebugUtilsLabelEXT {} | DebugMarkerEndEXT {} => Some(Self::End),
            _ => None,
        }
    }
}

/// A command of either kind of render pass.
#[derive(Clone, Copy)]
pub(crate) enum Boundary {
    Begin,
    Next(vk::SubpassContents),
    End,
}

impl Boundary {
    #[inline]
    pub(crate) unsafe fn of(call: &Call) -> Option<Self> {
        use Call::*;
        match *call {
            BeginRenderPass { .. } | BeginRenderPass2 { .. } | BeginRendering { .. } => {
                Some(Self::Begin)
            }
            NextSubpass { contents } => Some(Self::Next(contents)),
            NextSubpass2 { pSubpassBeginInfo: info, .. } => {
                Some(Self::Next(info.get::<vk::SubpassBeginInfo<'_>>().contents))
            }
            EndRenderPass {}
            | EndRenderPass2 { .. }
            | EndRendering {}
            | EndRendering2KHR { .. } => Some(Self::End),
            _ => None,
        }
    }
}

fn contents(contents: vk::SubpassContents) -> Contents {
    match contents {
        vk::SubpassContents::SECONDARY_COMMAND_BUFFERS => Contents::Secondaries,
        _ => Contents::Inline,
    }
}

/// The render pass that a command begins.
pub(crate) unsafe fn instance(call: &Call, objects: &Objects) -> Option<RenderPassInstance> {
    let (info, first) = match *call {
        Call::BeginRendering { pRenderingInfo } => {
            return Some(objects.rendering_instance(pRenderingInfo.get()));
        }
        Call::BeginRenderPass { pRenderPassBegin, contents } => (pRenderPassBegin, contents),
        Call::BeginRenderPass2 { pRenderPassBegin, pSubpassBeginInfo: first } => {
            (pRenderPassBegin, first.get::<vk::SubpassBeginInfo<'_>>().contents)
        }
        _ => return None,
    };
    Some(objects.render_pass_instance(info.get(), contents(first)))
}

impl Sampler {
    /// Precedes any command but `vkCmdExecuteCommands`.
    #[inline]
    pub(crate) unsafe fn before(
        &mut self,
        objects: &Objects,
        command: &Command,
    ) -> Result<(), Error> {
        use Call::*;
        if let Some(action) = Action::of(&command.call) {
            return self.begin_action(objects, command.name, &action);
        }
        match (command.call, Boundary::of(&command.call), Label::of(&command.call)) {
            (BindPipeline { pipelineBindPoint, pipeline }, ..) => {
                self.bind_pipeline(objects, pipelineBindPoint, pipeline)
            }
            (BindShadersEXT { stageCount, pStages, pShaders }, ..) => {
                self.bind_shaders(objects, pStages.array(stageCount), pShaders.array(stageCount));
            }
            (BeginQuery { queryPool, .. } | BeginQueryIndexedEXT { queryPool, .. }, ..) => {
                self.own_query_of(objects, queryPool, true)?;
            }
            (BeginConditionalRenderingEXT { .. } | BeginConditionalRendering2EXT { .. }, ..) => {
                self.is_conditional = true
            }
            (EndConditionalRenderingEXT {}, ..) => self.is_conditional = false,
            (call, Some(Boundary::Begin), _) => {
                instance(&call, objects).map_or(Ok(()), |one| self.begin_render_pass(one))?;
            }
            (_, Some(Boundary::Next(next)), _) => self.next_subpass(contents(next))?,
            (_, Some(Boundary::End), _) => self.end_render_pass()?,
            (.., Some(Label::Begin(label))) => self.begin_label(&label)?,
            (.., Some(Label::End)) => self.end_label()?,
            _ => {}
        }
        Ok(())
    }

    /// Follows the same commands.
    #[inline]
    pub(crate) unsafe fn after(&mut self, objects: &Objects, call: &Call) -> Result<(), Error> {
        use Call::*;
        match (*call, Boundary::of(call)) {
            (_, Some(Boundary::Begin | Boundary::Next(_))) => self.after_boundary(),
            (_, Some(Boundary::End)) => self.after_render_pass(),
            (EndQuery { queryPool, .. } | EndQueryIndexedEXT { queryPool, .. }, _) => {
                self.own_query_of(objects, queryPool, false)
            }
            _ => self.end_action(),
        }
    }

    fn own_query_of(
        &mut self,
        objects: &Objects,
        pool: vk::QueryPool,
        open: bool,
    ) -> Result<(), Error> {
        let query_type = objects.get(pool, |details| match details {
            Details::QueryPool { query_type, .. } => Some(*query_type),
            _ => None,
        });
        query_type.map_or(Ok(()), |query_type| self.own_query(query_type, open))
    }
}
