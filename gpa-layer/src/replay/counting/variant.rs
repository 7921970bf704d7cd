//! Making a program's pipeline or shader objects again, with other code.

use std::{mem::take, sync::Arc};

use ash::vk::{self, StructureType as Type};

use super::Functions;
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
    /// Whether its fixed state writes neither depth nor stencil.
    pub(super) is_read_only: bool,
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

    /// Gives a copy of a recipe's create info its modules and its libraries.
    unsafe fn fill_in(
        &mut self,
        recipe: &Recipe,
        stages: &mut [vk::PipelineShaderStageCreateInfo<'_>],
        libraries: Option<&vk::PipelineLibraryCreateInfoKHR<'_>>,
    ) -> Result<(), Reason> {
        for (stage, own) in stages.iter_mut().zip(&recipe.stages) {
            let code = self.code(own)?;
            let module = self
                .gpu
                .device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None);
            stage.module = *self.modules.push_mut(module.map_err(failed("vkCreateShaderModule"))?);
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
                self.fill_in(recipe, array_mut(info.p_stages, info.stage_count), libraries)?;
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
