//! What it takes to make a pipeline or a shader object again, with other code.

mod graphics;

use std::{
    ffi::{c_char, c_void},
    ptr,
    sync::Arc,
};

use ash::vk::{self, PipelineCreateFlags as Flags, ShaderStageFlags, StructureType as Type};
use gpa_spirv::{EntryPoint, Stage};
use graphics::GraphicsState;

use super::{
    Objects,
    shaders::{Code, PipelineInfo, Shaders, specialization},
};
use crate::{
    call::{Pointer, text},
    chain::{Link, array, cast, find, links},
    copy::CreateInfo,
};

/// Their order is that of a pipeline.
const STAGES: [(ShaderStageFlags, Stage); 14] = [
    (ShaderStageFlags::VERTEX, Stage::Vertex),
    (ShaderStageFlags::TESSELLATION_CONTROL, Stage::TessellationControl),
    (ShaderStageFlags::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (ShaderStageFlags::GEOMETRY, Stage::Geometry),
    (ShaderStageFlags::TASK_EXT, Stage::Task),
    (ShaderStageFlags::MESH_EXT, Stage::Mesh),
    (ShaderStageFlags::FRAGMENT, Stage::Fragment),
    (ShaderStageFlags::COMPUTE, Stage::Compute),
    (ShaderStageFlags::RAYGEN_KHR, Stage::RayGeneration),
    (ShaderStageFlags::INTERSECTION_KHR, Stage::Intersection),
    (ShaderStageFlags::ANY_HIT_KHR, Stage::AnyHit),
    (ShaderStageFlags::CLOSEST_HIT_KHR, Stage::ClosestHit),
    (ShaderStageFlags::MISS_KHR, Stage::Miss),
    (ShaderStageFlags::CALLABLE_KHR, Stage::Callable),
];

/// Structures that give the code in another way, or that the call writes through.
const LEFT_OUT: [Type; 5] = [
    Type::SHADER_MODULE_CREATE_INFO,
    Type::PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT,
    // VkPipelineBinaryInfoKHR, which ash lacks.
    Type::from_raw(1_000_483_002),
    Type::PIPELINE_CREATION_FEEDBACK_CREATE_INFO,
    Type::COMPUTE_PIPELINE_INDIRECT_BUFFER_INFO_NV,
];

/// Flags that could make the call fail, or tie it to the program's own pipelines.
const CLEARED: [Flags; 5] = [
    Flags::DERIVATIVE,
    Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED,
    Flags::EARLY_RETURN_ON_FAILURE,
    Flags::RAY_TRACING_SHADER_GROUP_HANDLE_CAPTURE_REPLAY_KHR,
    Flags::INDIRECT_BINDABLE_NV,
];

pub(crate) fn stages_in(flags: ShaderStageFlags) -> impl Iterator<Item = Stage> {
    STAGES.into_iter().filter(move |known| flags.contains(known.0)).map(|known| known.1)
}

/// One stage's code.
#[derive(Clone)]
pub(crate) struct StageCode {
    pub(crate) code: Arc<Code>,
    pub(crate) entry: EntryPoint,
}

impl PartialEq for StageCode {
    fn eq(&self, other: &Self) -> bool {
        (self.code.hash, &self.entry) == (other.code.hash, &other.entry)
    }
}

impl StageCode {
    unsafe fn new(
        code: Arc<Code>,
        stage: ShaderStageFlags,
        (name, chain): (*const c_char, *const c_void),
        constants: *const vk::SpecializationInfo<'_>,
    ) -> Option<Self> {
        let bits =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let specialization =
            specialization(constants).map(|(id, bytes)| (id, bits(bytes))).collect();
        let (name, stage) = (text(name).into_owned(), stages_in(stage).next()?);
        let required = find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>(chain);
        let subgroup_size = required.map(|own| own.required_subgroup_size);
        Some(Self { code, entry: EntryPoint { name, stage, specialization, subgroup_size } })
    }
}

pub(crate) struct Recipe {
    /// It has no code, and its libraries are stale.
    pub(crate) create_info: CreateInfo,
    /// One for each of that one's stages, and of its libraries.
    pub(crate) stages: Vec<StageCode>,
    pub(crate) libraries: Vec<Arc<Recipe>>,
    /// Its state, unless that is dynamic.
    pub(crate) alpha_to_coverage: Option<bool>,
    /// Whether it is fixed to discard all primitives.
    pub(crate) discards: bool,
    /// The layouts and the render pass that it names.
    _needed: Vec<Arc<dyn Send + Sync>>,
}

/// Changes the flags of any kind of pipeline's create info, or the wider ones in its chain.
pub(crate) unsafe fn change_flags(link: *mut Link, change: impl Fn(Flags) -> Flags) {
    if let Some(wider) = cast::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(link) {
        let (high, low) =
            (wider.flags.as_raw() >> 32 << 32, Flags::from_raw(wider.flags.as_raw() as u32));
        wider.flags = vk::PipelineCreateFlags2KHR::from_raw(high | u64::from(change(low).as_raw()));
    } else if let Type::GRAPHICS_PIPELINE_CREATE_INFO
    | Type::COMPUTE_PIPELINE_CREATE_INFO
    | Type::RAY_TRACING_PIPELINE_CREATE_INFO_KHR = (*link).s_type
    {
        // Each has them right after its chain.
        let flags = link.add(1).cast::<Flags>();
        *flags = change(*flags);
    }
}

/// Takes out of a copied structure what a later call must not have.
unsafe fn make_independent(link: *mut Link) {
    let next = links((*link).p_next.cast()).find(|&next| !LEFT_OUT.contains(&(*next).s_type));
    (*link).p_next = next.unwrap_or(ptr::null_mut());
    change_flags(link, |flags| CLEARED.into_iter().fold(flags, |flags, cleared| flags & !cleared));
    if let Some(group) = cast::<vk::RayTracingShaderGroupCreateInfoKHR<'_>>(link) {
        group.p_shader_group_capture_replay_handle = ptr::null();
    }
    // Its only dynamic state is the size of the stack, and other code may need more.
    if let Some(rays) = cast::<vk::RayTracingPipelineCreateInfoKHR<'_>>(link) {
        rays.p_dynamic_state = ptr::null();
    }
    if let Some(object) = cast::<vk::ShaderCreateInfoEXT<'_>>(link) {
        (object.code_size, object.flags) =
            (0, object.flags & !vk::ShaderCreateFlagsEXT::LINK_STAGE);
    }
}

impl Recipe {
    /// `None` if some code is unknown, or some structure cannot be copied.
    pub(super) unsafe fn of_pipeline(
        info: &impl PipelineInfo,
        stages: &[Shaders],
        libraries: &[Shaders],
        objects: &Objects,
    ) -> Option<Self> {
        let stage = |(info, own): (&vk::PipelineShaderStageCreateInfo<'_>, &Shaders)| {
            StageCode::new(
                own.code.clone()?,
                info.stage,
                (info.p_name, info.p_next),
                info.p_specialization_info,
            )
        };
        let stages: Vec<_> = info.stages().iter().zip(stages).map(stage).collect::<Option<_>>()?;
        let libraries: Vec<_> =
            libraries.iter().map(|one| one.recipe.clone()).collect::<Option<_>>()?;
        let graphics = find(Pointer::to(info).0);
        let state = graphics.map(|info| GraphicsState::new(info, (&stages, &libraries), objects));
        let create_info = CreateInfo::new(Pointer::to(info), &|link| {
            make_independent(link);
            state.as_ref().inspect(|state| state.clear_ignored(link));
        })?;
        let state = Some(state.unwrap_or_default()).filter(|state| !state.has_wide_sample_mask)?;
        let layout =
            objects.pipeline_layout(info.layout()).map(|layout| layout as Arc<dyn Send + Sync>);
        Some(Self {
            create_info,
            alpha_to_coverage: state
                .alpha_to_coverage
                .or_else(|| libraries.iter().find_map(|one| one.alpha_to_coverage)),
            discards: state.discards,
            _needed: layout.into_iter().chain(state.render_pass.map(|one| one as _)).collect(),
            stages,
            libraries,
        })
    }

    pub(super) unsafe fn of_object(
        info: &vk::ShaderCreateInfoEXT<'_>,
        code: Arc<Code>,
        objects: &Objects,
    ) -> Option<Self> {
        let layouts = array(info.p_set_layouts, info.set_layout_count).iter();
        Some(Self {
            create_info: CreateInfo::new(Pointer::to(info), &|link| make_independent(link))?,
            stages: vec![StageCode::new(
                code,
                info.stage,
                (info.p_name, info.p_next),
                info.p_specialization_info,
            )?],
            libraries: Vec::new(),
            alpha_to_coverage: None,
            discards: false,
            _needed: layouts.filter_map(|&layout| Some(objects.set_layout(layout)? as _)).collect(),
        })
    }

    /// Its own stages, and those of its libraries.
    pub(crate) fn all_stages(&self) -> Vec<&StageCode> {
        self.stages.iter().chain(self.libraries.iter().flat_map(|one| one.all_stages())).collect()
    }

    /// How many shader groups it has, with those of its libraries.
    pub(crate) unsafe fn shader_groups(&self) -> u32 {
        let own = find::<vk::RayTracingPipelineCreateInfoKHR<'_>>(self.create_info.first.0);
        own.map_or(0, |own| own.group_count)
            + self.libraries.iter().map(|one| one.shader_groups()).sum::<u32>()
    }
}
