//! Making a program's pipeline or shader objects again, with other code.

use std::{mem::take, sync::Arc};

use ash::vk::{self, StructureType as Type};
use rayon::prelude::*;

use super::counting::Functions;
use crate::state::{Objects, shaders::Shaders};
use crate::{
    call::{Call, Pointer},
    chain::{array_mut, cast, find_mut, links},
    copy::DeepCopy,
    replay::{Gpu, Reason, gpu::failed},
    state::recipe::{Recipe, StageCode, change_flags},
};

/// The shaders at one bind point.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Bound {
    Pipeline(vk::PipelineBindPoint, vk::Pipeline),
    /// None is null.
    Objects(Vec<vk::ShaderStageFlags>, Vec<vk::ShaderEXT>),
}

impl Bound {
    /// One for each of its objects, if all have one.
    pub(super) fn recipes(&self, objects: &Objects) -> Option<Vec<Arc<Recipe>>> {
        self.shaders(objects).into_iter().map(|one| one.recipe).collect()
    }

    pub(super) fn shaders(&self, objects: &Objects) -> Vec<Shaders> {
        match self {
            Self::Pipeline(_, pipeline) => vec![objects.shaders(*pipeline)],
            Self::Objects(_, all) => all.iter().map(|&one| objects.shaders(one)).collect(),
        }
    }

    pub(super) unsafe fn bind(&self, gpu: &Gpu, handle: vk::CommandBuffer) {
        match self {
            &Self::Pipeline(point, pipeline) => {
                gpu.device.cmd_bind_pipeline(handle, point, pipeline)
            }
            Self::Objects(stages, all) => gpu.record(
                handle,
                Call::BindShadersEXT {
                    stageCount: all.len() as u32,
                    pStages: Pointer::to(&stages[..]),
                    pShaders: Pointer::to(&all[..]),
                },
            ),
        }
    }
}

/// How a variant differs from the program's own.
pub(super) struct Differences<'a> {
    pub(super) code: &'a dyn Fn(&StageCode) -> Option<Vec<u32>>,
    pub(super) added_flags: vk::PipelineCreateFlags,
    /// Whether its fixed state writes no colour, depth or stencil.
    pub(super) is_read_only: bool,
    /// Whether each of its fixed scissors holds only one pixel.
    pub(super) shrinks_scissors: bool,
    /// The fragment shader of a whole pipeline that rasterises and has none. Its entry point is `main`.
    pub(super) added_fragment: Option<&'a [u32]>,
}

impl<'a> Differences<'a> {
    pub(super) fn of_code(code: &'a dyn Fn(&StageCode) -> Option<Vec<u32>>) -> Self {
        let (added_flags, is_read_only, shrinks_scissors, added_fragment) = Default::default();
        Self { code, added_flags, is_read_only, shrinks_scissors, added_fragment }
    }
}

/// Its first pixel, so that it still lies where the program may draw.
pub(super) fn shrunk(vk::Rect2D { offset, extent }: vk::Rect2D) -> vk::Rect2D {
    vk::Rect2D {
        offset,
        extent: vk::Extent2D { width: extent.width.min(1), height: extent.height.min(1) },
    }
}

/// Its objects last until it is destroyed.
pub(super) struct Variant {
    pub(super) bound: Bound,
    libraries: Vec<vk::Pipeline>,
}

struct Maker<'a> {
    gpu: &'a Gpu,
    functions: &'a Functions,
    differences: &'a Differences<'a>,
    /// All that it has made so far.
    modules: Vec<vk::ShaderModule>,
    libraries: Vec<vk::Pipeline>,
}

impl Variant {
    /// `recipes` has one for each object of `original`.
    pub(super) unsafe fn new(
        (gpu, functions): (&Gpu, &Functions),
        (original, recipes): (&Bound, &[Arc<Recipe>]),
        differences: &Differences<'_>,
    ) -> Result<Self, Reason> {
        let mut maker =
            Maker { gpu, functions, differences, modules: Vec::new(), libraries: Vec::new() };
        let mut bound = original.clone();
        let made = match &mut bound {
            Bound::Pipeline(_, pipeline) => {
                *pipeline = vk::Pipeline::null();
                maker.pipeline(&recipes[0]).map(|made| *pipeline = made)
            }
            Bound::Objects(_, all) => {
                all.clear();
                recipes
                    .iter()
                    .try_for_each(|recipe| maker.object(recipe).map(|made| all.push(made)))
            }
        };
        maker.modules.iter().for_each(|&module| gpu.device.destroy_shader_module(module, None));
        let variant = Self { bound, libraries: take(&mut maker.libraries) };
        made.inspect_err(|_| variant.destroy(gpu, functions)).map(|()| variant)
    }

    /// No work that uses it is pending.
    pub(super) unsafe fn destroy(&self, gpu: &Gpu, functions: &Functions) {
        match &self.bound {
            Bound::Pipeline(_, pipeline) => gpu.device.destroy_pipeline(*pipeline, None),
            Bound::Objects(_, all) => {
                all.iter().for_each(|&one| functions.objects.destroy_shader(one, None))
            }
        }
        self.libraries.iter().rev().for_each(|&one| gpu.device.destroy_pipeline(one, None));
    }
}

impl Maker<'_> {
    fn code(&self, stage: &StageCode) -> Result<Vec<u32>, Reason> {
        (self.differences.code)(stage)
            .ok_or_else(|| "two pipelines with different shaders have one hash".to_owned())
    }

    unsafe fn object(&self, recipe: &Recipe) -> Result<vk::ShaderEXT, Reason> {
        let (mut info, code) = (
            *recipe.create_info.first.get::<vk::ShaderCreateInfoEXT<'_>>(),
            self.code(&recipe.stages[0])?,
        );
        (info.p_code, info.code_size) = (code.as_ptr().cast(), size_of_val(&code[..]));
        Ok(self
            .functions
            .objects
            .create_shaders(&[info], None)
            .map_err(|(_, result)| failed("vkCreateShadersEXT")(result))?[0])
    }

    unsafe fn module(&mut self, code: &[u32]) -> Result<vk::ShaderModule, Reason> {
        let made = self
            .gpu
            .device
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None);
        Ok(*self.modules.push_mut(made.map_err(failed("vkCreateShaderModule"))?))
    }

    /// Gives a copy of a recipe's create info its modules and its libraries.
    unsafe fn fill_in(
        &mut self,
        recipe: &Recipe,
        stages: &mut [vk::PipelineShaderStageCreateInfo<'_>],
        libraries: Option<&vk::PipelineLibraryCreateInfoKHR<'_>>,
    ) -> Result<(), Reason> {
        for (stage, own) in stages.iter_mut().zip(&recipe.stages) {
            stage.module = self.module(&self.code(own)?)?;
        }
        let libraries = libraries.map(|all| array_mut(all.p_libraries, all.library_count));
        for (library, own) in libraries.unwrap_or_default().iter_mut().zip(&recipe.libraries) {
            *library = self.pipeline(own)?;
            self.libraries.push(*library);
        }
        Ok(())
    }

    unsafe fn pipeline(&mut self, recipe: &Recipe) -> Result<vk::Pipeline, Reason> {
        let (mut copy, differences, device) =
            (DeepCopy::default(), self.differences, &self.gpu.device);
        let first = copy.adjusted_chain(recipe.create_info.first.0, &|link| {
            change_flags(link, |flags| flags | differences.added_flags);
            if let Some(tests) = cast::<vk::PipelineDepthStencilStateCreateInfo<'_>>(link)
                .filter(|_| differences.is_read_only)
            {
                (tests.depth_write_enable, tests.front.write_mask, tests.back.write_mask) =
                    (vk::FALSE, 0, 0);
            }
        });
        let (cache, libraries) = (vk::PipelineCache::null(), find_mut(first).map(|all| &*all));
        let (made, call) = match links(first).next().map(|link| ((*link).s_type, link)) {
            Some((Type::GRAPHICS_PIPELINE_CREATE_INFO, link)) => {
                let info = *link.cast::<vk::GraphicsPipelineCreateInfo<'_>>();
                let mut stages = array_mut(info.p_stages, info.stage_count).to_vec();
                self.fill_in(recipe, &mut stages, libraries)?;
                if let Some(code) = differences.added_fragment {
                    let stage = vk::PipelineShaderStageCreateInfo::default()
                        .stage(vk::ShaderStageFlags::FRAGMENT);
                    stages.push(stage.name(c"main").module(self.module(code)?));
                }
                let viewports =
                    info.p_viewport_state.as_ref().filter(|_| differences.shrinks_scissors);
                let scissors = viewports.map(|all| array_mut(all.p_scissors, all.scissor_count));
                scissors.into_iter().flatten().for_each(|scissor| *scissor = shrunk(*scissor));
                let blends = info.p_color_blend_state.as_ref().filter(|_| differences.is_read_only);
                let blends = blends.map(|all| array_mut(all.p_attachments, all.attachment_count));
                blends.unwrap_or_default().fill(Default::default());
                let info = if stages.is_empty() { info } else { info.stages(&stages) };
                (
                    device.create_graphics_pipelines(cache, &[info], None),
                    "vkCreateGraphicsPipelines",
                )
            }
            Some((Type::COMPUTE_PIPELINE_CREATE_INFO, link)) => {
                let mut info = *link.cast::<vk::ComputePipelineCreateInfo<'_>>();
                self.fill_in(recipe, std::slice::from_mut(&mut info.stage), libraries)?;
                (device.create_compute_pipelines(cache, &[info], None), "vkCreateComputePipelines")
            }
            _ => {
                let info = *first.cast::<vk::RayTracingPipelineCreateInfoKHR<'_>>();
                self.fill_in(
                    recipe,
                    array_mut(info.p_stages, info.stage_count),
                    info.p_library_info.as_ref(),
                )?;
                let made = self.functions.rays.create_ray_tracing_pipelines(
                    Default::default(),
                    cache,
                    &[info],
                    None,
                );
                (made, "vkCreateRayTracingPipelinesKHR")
            }
        };
        Ok(made.map_err(|(_, result)| failed(call)(result))?[0])
    }
}

/// Calls `make` for each of `all`, on all cores.
pub(super) fn in_parallel<T: Send, V: Send>(
    all: Vec<T>,
    make: impl Fn(T) -> V + Sync + Send,
) -> Result<Vec<V>, Reason> {
    if all.is_empty() {
        return Ok(Vec::new());
    }
    // Its threads end here, since the layer may be unloaded. Compilers need a large stack.
    let threads =
        std::thread::available_parallelism().map_or(1, |cores| cores.get().min(all.len()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20);
    pool.build_scoped(
        |thread| thread.run(),
        |pool| pool.install(|| all.into_par_iter().map(make).collect()),
    )
    .map_err(|error| format!("no thread could be started: {error}"))
}
