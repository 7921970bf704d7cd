//! Which pointers of a graphics pipeline's create info Vulkan reads. The others may hold anything.

use std::{ptr, sync::Arc};

use ash::vk::{self, DynamicState as Dynamic, GraphicsPipelineLibraryFlagsEXT as Part};
use gpa_spirv::Stage;

use super::{Recipe, StageCode};
use crate::{
    chain::{Link, array, cast, find},
    state::{Objects, RenderPassInfo, shaders::own_parts},
};

#[derive(Default)]
pub(super) struct GraphicsState {
    parts: Part,
    dynamic: Vec<Dynamic>,
    stages: Vec<Stage>,
    has_own_stages: bool,
    has_colour: bool,
    has_depth: bool,
    pub(super) render_pass: Option<Arc<RenderPassInfo>>,
    /// As in [`Recipe`].
    pub(super) discards: bool,
    pub(super) alpha_to_coverage: Option<bool>,
    /// Whether its mask has more than the one word that is copied.
    pub(super) has_wide_sample_mask: bool,
}

// SAFETY: it holds only numbers, and 0 is a valid one for each.
static NO_BLENDING: [vk::PipelineColorBlendAttachmentState; 32] = unsafe { std::mem::zeroed() };

fn keep_if<T>(pointer: &mut *const T, is_read: bool) {
    if !is_read {
        *pointer = ptr::null();
    }
}

impl GraphicsState {
    pub(super) unsafe fn new(
        info: &vk::GraphicsPipelineCreateInfo<'_>,
        (own, libraries): (&[StageCode], &[Arc<Recipe>]),
        objects: &Objects,
    ) -> Self {
        let dynamic = info
            .p_dynamic_state
            .as_ref()
            .map(|all| array(all.p_dynamic_states, all.dynamic_state_count));
        let stages = own.iter().chain(libraries.iter().flat_map(|one| one.all_stages()));
        let mut state = Self {
            parts: own_parts(info),
            dynamic: dynamic.unwrap_or_default().to_vec(),
            stages: stages.map(|one| one.entry.stage).collect(),
            has_own_stages: !own.is_empty(),
            render_pass: objects.render_pass(info.render_pass),
            ..Self::default()
        };
        let is_fixed = state.parts.contains(Part::PRE_RASTERIZATION_SHADERS)
            && !state.is_dynamic(&[Dynamic::RASTERIZER_DISCARD_ENABLE]);
        let raster = array(info.p_rasterization_state, is_fixed.into());
        state.discards = raster.iter().any(|one| one.rasterizer_discard_enable != 0)
            || libraries.iter().any(|one| one.discards);
        let has_output = state.parts.contains(Part::FRAGMENT_OUTPUT_INTERFACE);
        (state.has_colour, state.has_depth) = match &state.render_pass {
            Some(known) => known.targets.get(info.subpass as usize).copied().unwrap_or_default(),
            None => {
                let formats = find::<vk::PipelineRenderingCreateInfo<'_>>(info.p_next)
                    .copied()
                    .unwrap_or_default();
                let both = [formats.depth_attachment_format, formats.stencil_attachment_format];
                (
                    formats.color_attachment_count > 0,
                    !has_output || both != [vk::Format::UNDEFINED; 2],
                )
            }
        };
        if let [samples] = array(info.p_multisample_state, state.reads_multisampling().into()) {
            let is_fixed =
                has_output && !state.is_dynamic(&[Dynamic::ALPHA_TO_COVERAGE_ENABLE_EXT]);
            state.alpha_to_coverage = is_fixed.then_some(samples.alpha_to_coverage_enable != 0);
            state.has_wide_sample_mask =
                samples.rasterization_samples == vk::SampleCountFlags::TYPE_64;
        }
        state
    }

    fn is_dynamic(&self, any: &[Dynamic]) -> bool {
        any.iter().any(|state| self.dynamic.contains(state))
    }

    fn rasterises_in(&self, parts: Part) -> bool {
        !self.discards && self.parts.intersects(parts)
    }

    fn reads_multisampling(&self) -> bool {
        self.rasterises_in(Part::FRAGMENT_SHADER | Part::FRAGMENT_OUTPUT_INTERFACE)
    }

    /// Clears those pointers of a copied structure that Vulkan ignores.
    pub(super) unsafe fn clear_ignored(&self, link: *mut Link) {
        if let Some(info) = cast::<vk::GraphicsPipelineCreateInfo<'_>>(link) {
            let (has, before) =
                (|stage| self.stages.contains(&stage), Part::PRE_RASTERIZATION_SHADERS);
            let reads_vertices =
                self.parts.contains(Part::VERTEX_INPUT_INTERFACE) && !has(Stage::Mesh);
            info.stage_count *= u32::from(self.has_own_stages);
            keep_if(
                &mut info.p_vertex_input_state,
                reads_vertices && !self.is_dynamic(&[Dynamic::VERTEX_INPUT_EXT]),
            );
            keep_if(&mut info.p_input_assembly_state, reads_vertices);
            keep_if(
                &mut info.p_tessellation_state,
                self.parts.contains(before) && has(Stage::TessellationControl),
            );
            keep_if(&mut info.p_rasterization_state, self.parts.contains(before));
            keep_if(&mut info.p_viewport_state, self.rasterises_in(before));
            keep_if(&mut info.p_multisample_state, self.reads_multisampling());
            keep_if(
                &mut info.p_depth_stencil_state,
                self.has_depth && self.rasterises_in(Part::FRAGMENT_SHADER),
            );
            keep_if(
                &mut info.p_color_blend_state,
                self.has_colour && self.rasterises_in(Part::FRAGMENT_OUTPUT_INTERFACE),
            );
        } else if let Some(info) = cast::<vk::PipelineViewportStateCreateInfo<'_>>(link) {
            keep_if(
                &mut info.p_viewports,
                !self.is_dynamic(&[Dynamic::VIEWPORT, Dynamic::VIEWPORT_WITH_COUNT]),
            );
            keep_if(
                &mut info.p_scissors,
                !self.is_dynamic(&[Dynamic::SCISSOR, Dynamic::SCISSOR_WITH_COUNT]),
            );
        } else if let Some(info) = cast::<vk::PipelineMultisampleStateCreateInfo<'_>>(link) {
            keep_if(&mut info.p_sample_mask, !self.is_dynamic(&[Dynamic::SAMPLE_MASK_EXT]));
        } else if let Some(info) = cast::<vk::PipelineColorBlendStateCreateInfo<'_>>(link) {
            let all = [
                Dynamic::COLOR_BLEND_ENABLE_EXT,
                Dynamic::COLOR_BLEND_EQUATION_EXT,
                Dynamic::COLOR_WRITE_MASK_EXT,
            ];
            // Layers and drivers that are older than this rule still read them.
            if all.iter().all(|state| self.dynamic.contains(state)) {
                info.attachment_count = info.attachment_count.min(NO_BLENDING.len() as u32);
                info.p_attachments = NO_BLENDING.as_ptr();
            }
        } else if let Some(info) = cast::<vk::PipelineRenderingCreateInfo<'_>>(link) {
            let is_read =
                self.render_pass.is_none() && self.parts.contains(Part::FRAGMENT_OUTPUT_INTERFACE);
            info.color_attachment_count *= u32::from(is_read);
        }
    }
}
