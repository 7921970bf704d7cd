//! What the layer knows of shaders: a hash that is the same in every run, and what they may write.

use std::{
    ffi::{CStr, c_void},
    sync::Arc,
};

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, PipelineCreateFlags as Flags};
use gpa_spirv::Reflection;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{Details, Objects, recipe::Recipe};
use crate::chain::{array, find};

type Stage<'a> = vk::PipelineShaderStageCreateInfo<'a>;

/// How much the layer keeps of shaders.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kept {
    Hash,
    /// For replay.
    Reflection,
    /// To instrument them.
    Code,
}

/// A module's SPIR-V.
pub(crate) struct Code {
    pub(crate) hash: u64,
    pub(crate) words: Vec<u32>,
}

/// The code of a shader module, shader object or pipeline. The default stands for code that is not known.
#[derive(Clone, Default)]
pub(crate) struct Shaders {
    pub(crate) hash: Option<u64>,
    pub(crate) reflection: Option<Arc<Reflection>>,
    /// Of a module.
    pub(super) code: Option<Arc<Code>>,
    /// Of a pipeline or a shader object.
    pub(crate) recipe: Option<Arc<Recipe>>,
}

impl Shaders {
    pub(crate) unsafe fn of_module(info: &vk::ShaderModuleCreateInfo<'_>, kept: Kept) -> Self {
        Self::of_code(info.p_code.cast(), info.code_size, kept)
    }

    pub(crate) unsafe fn of_object(
        info: &vk::ShaderCreateInfoEXT<'_>,
        objects: &Objects,
        kept: Kept,
    ) -> Self {
        let kept = if info.code_type == vk::ShaderCodeTypeEXT::SPIRV { kept } else { Kept::Hash };
        let mut own = Self::of_code(info.p_code, info.code_size, kept);
        own.recipe =
            own.code.take().and_then(|code| Recipe::of_object(info, code, objects)).map(Arc::new);
        own.at_stage(info.stage, info.p_name, info.p_specialization_info)
    }

    unsafe fn of_code(code: *const c_void, bytes: usize, kept: Kept) -> Self {
        // Drivers put up with code that is not aligned, and so programs give it.
        let bytes: &[u8] = array(code.cast(), bytes as u32);
        let words = || Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
        let (hash, words) = (xxh3_64(bytes), (kept > Kept::Hash).then(words));
        let reflection =
            words.as_ref().and_then(|words| gpa_spirv::reflect(words).ok()).map(Arc::new);
        let code = words.filter(|_| kept == Kept::Code).map(|words| Arc::new(Code { hash, words }));
        Self { hash: Some(hash), reflection, code, recipe: None }
    }

    unsafe fn at_stage(
        self,
        stage: vk::ShaderStageFlags,
        entry: *const std::ffi::c_char,
        constants: *const vk::SpecializationInfo<'_>,
    ) -> Self {
        Self { hash: self.hash.map(|code| stage_hash(code, stage, entry, constants)), ..self }
    }

    /// Hashes are added, so a pipeline has the same one whether it is linked from libraries or not.
    pub(crate) fn together(all: impl Iterator<Item = Self>) -> Self {
        let (mut hash, mut sum) = (Some(0u64), Some(Reflection::default()));
        for one in all {
            hash = hash.zip(one.hash).map(|(sum, hash)| sum.wrapping_add(hash));
            sum = sum.zip(one.reflection).map(|(mut sum, one)| {
                sum.written_bindings.extend(&one.written_bindings);
                sum.writes_addresses |= one.writes_addresses;
                sum.writes_unbound |= one.writes_unbound;
                sum.reads_draw_index |= one.reads_draw_index;
                sum
            });
        }
        if let Some(Reflection { written_bindings, .. }) = &mut sum {
            written_bindings.sort_unstable();
            written_bindings.dedup();
        }
        Self { hash, reflection: sum.map(Arc::new), ..Self::default() }
    }
}

/// The create info of any kind of pipeline.
pub(crate) trait PipelineInfo: Copy {
    unsafe fn stages(&self) -> &[Stage<'_>];
    unsafe fn libraries(&self) -> Option<&vk::PipelineLibraryCreateInfoKHR<'_>>;
    fn layout(&self) -> vk::PipelineLayout;
    unsafe fn has_flag(&self, flag: Flags) -> bool;
    /// The same pipeline, derived from no other in its batch. Deriving is only a hint.
    fn underived(self) -> Self;
}

macro_rules! pipeline_info {
    ($type:ident, |$info:ident| $stages:expr, $libraries:expr) => {
        impl PipelineInfo for vk::$type<'_> {
            unsafe fn stages(&self) -> &[Stage<'_>] {
                let $info = self;
                $stages
            }

            unsafe fn libraries(&self) -> Option<&vk::PipelineLibraryCreateInfoKHR<'_>> {
                let $info = self;
                $libraries
            }

            fn layout(&self) -> vk::PipelineLayout {
                self.layout
            }

            unsafe fn has_flag(&self, flag: Flags) -> bool {
                has_flag(self.flags, self.p_next, flag)
            }

            fn underived(self) -> Self {
                Self { flags: self.flags & !Flags::DERIVATIVE, base_pipeline_index: -1, ..self }
            }
        }
    };
}

pipeline_info!(GraphicsPipelineCreateInfo, |info| graphics_stages(info), find(info.p_next));
pipeline_info!(
    ComputePipelineCreateInfo,
    |info| std::slice::from_ref(&info.stage),
    find(info.p_next)
);
pipeline_info!(
    RayTracingPipelineCreateInfoKHR,
    |info| array(info.p_stages, info.stage_count),
    info.p_library_info.as_ref()
);

/// The wider flags in a chain replace the others, and have the same bits.
unsafe fn has_flag(flags: Flags, chain: *const c_void, flag: Flags) -> bool {
    let wider = find::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(chain);
    wider.map_or(flags.as_raw().into(), |wider| wider.flags.as_raw()) & u64::from(flag.as_raw())
        != 0
}

/// What stands for a stage's module under `VK_EXT_shader_module_identifier`.
unsafe fn module_identifier<'a>(stage: &Stage<'a>) -> Option<&'a [u8]> {
    let info = find::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT<'_>>(stage.p_next)?;
    Some(array(info.p_identifier, info.identifier_size)).filter(|bytes| !bytes.is_empty())
}

impl Objects {
    /// Notes that the driver gave `identifier` to this code.
    pub(crate) fn identify(&self, identifier: &vk::ShaderModuleIdentifierEXT<'_>, code: Shaders) {
        if let Some(bytes) = identifier.identifier.get(..identifier.identifier_size as usize) {
            self.module_identifiers.insert(bytes.to_vec(), code);
        }
    }

    /// Whether a stage has an identifier whose code this process has never shown.
    pub(crate) unsafe fn has_unknown_identifier(&self, info: &impl PipelineInfo) -> bool {
        let mut identifiers = info.stages().iter().filter_map(|stage| module_identifier(stage));
        identifiers.any(|identifier| !self.module_identifiers.contains_key(identifier))
    }

    /// The code of a module, shader object or pipeline.
    pub(crate) fn shaders(&self, handle: impl vk::Handle) -> Shaders {
        let known = self.get(handle, |details| match details {
            Details::Shaders(shaders) => Some(shaders.clone()),
            _ => None,
        });
        known.unwrap_or_default()
    }

    /// It is unknown if any of its code is, as when it comes from a pipeline binary.
    pub(crate) unsafe fn pipeline_shaders(&self, info: &impl PipelineInfo, kept: Kept) -> Shaders {
        let stages = Vec::from_iter(info.stages().iter().map(|stage| {
            let code = self.code(stage, kept).unwrap_or_default();
            code.at_stage(stage.stage, stage.p_name, stage.p_specialization_info)
        }));
        let libraries = info.libraries().map(|all| array(all.p_libraries, all.library_count));
        let libraries =
            Vec::from_iter(libraries.unwrap_or_default().iter().map(|&one| self.shaders(one)));
        let recipe =
            (kept == Kept::Code).then(|| Recipe::of_pipeline(info, &stages, &libraries, self));
        Shaders {
            recipe: recipe.flatten().map(Arc::new),
            ..Shaders::together(stages.into_iter().chain(libraries))
        }
    }

    unsafe fn code(&self, stage: &Stage<'_>, kept: Kept) -> Option<Shaders> {
        match module_identifier(stage) {
            Some(identifier) => self.module_identifiers.get(identifier).map(|code| code.clone()),
            None if stage.module == vk::ShaderModule::null() => {
                find(stage.p_next).map(|info| Shaders::of_module(info, kept))
            }
            None => Some(self.shaders(stage.module)),
        }
    }
}

unsafe fn stage_hash(
    code: u64,
    stage: vk::ShaderStageFlags,
    entry: *const std::ffi::c_char,
    constants: *const vk::SpecializationInfo<'_>,
) -> u64 {
    let mut hash = Xxh3::new();
    hash.update(&(code ^ u64::from(stage.as_raw())).to_le_bytes());
    hash.update(if entry.is_null() { &[] } else { CStr::from_ptr(entry).to_bytes() });
    // Only the mapped bytes: padding between them differs from run to run.
    for (id, bytes) in specialization(constants) {
        hash.update(&id.to_le_bytes());
        hash.update(bytes);
    }
    hash.digest()
}

/// The id and the bytes of each constant.
pub(super) unsafe fn specialization<'a>(
    info: *const vk::SpecializationInfo<'a>,
) -> impl Iterator<Item = (u32, &'a [u8])> {
    info.as_ref().into_iter().flat_map(|info| {
        array(info.p_map_entries, info.map_entry_count).iter().map(|entry| {
            (
                entry.constant_id,
                array(info.p_data.cast::<u8>().add(entry.offset as usize), entry.size as u32),
            )
        })
    })
}

/// The parts of a pipeline's state that a create info describes itself.
pub(super) unsafe fn own_parts(info: &vk::GraphicsPipelineCreateInfo<'_>) -> Part {
    let is_library = has_flag(info.flags, info.p_next, Flags::LIBRARY_KHR);
    let libraries = find::<vk::PipelineLibraryCreateInfoKHR<'_>>(info.p_next);
    match find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next) {
        Some(own) => own.flags,
        None if !is_library && libraries.is_none_or(|linked| linked.library_count == 0) => {
            !Part::empty()
        }
        None => Part::empty(),
    }
}

/// A pipeline without shader state of its own may leave its stages pointing anywhere.
unsafe fn graphics_stages<'a>(
    info: &vk::GraphicsPipelineCreateInfo<'a>,
) -> &'a [vk::PipelineShaderStageCreateInfo<'a>] {
    let has_shaders =
        own_parts(info).intersects(Part::PRE_RASTERIZATION_SHADERS | Part::FRAGMENT_SHADER);
    if has_shaders { array(info.p_stages, info.stage_count) } else { &[] }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    #[test]
    fn stages_are_read_only_where_the_pipeline_has_shader_state_of_its_own() {
        let stages = [vk::PipelineShaderStageCreateInfo::default()];
        let whole = vk::GraphicsPipelineCreateInfo::default().stages(&stages);
        let library = whole.flags(vk::PipelineCreateFlags::LIBRARY_KHR);
        // SAFETY: every pointer is valid.
        let read =
            |info: vk::GraphicsPipelineCreateInfo<'_>| unsafe { graphics_stages(&info).len() };
        let part = |part| vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let linking = |all| vk::PipelineLibraryCreateInfoKHR::default().libraries(all);
        let one = [vk::Pipeline::from_raw(1)];
        assert_eq!(read(whole), 1);
        assert_eq!(read(whole.push_next(&mut linking(&[]))), 1);
        assert_eq!(read(library.push_next(&mut part(Part::FRAGMENT_SHADER))), 1);
        assert_eq!(read(library.push_next(&mut part(Part::VERTEX_INPUT_INTERFACE))), 0);
        assert_eq!(read(library), 0);
        assert_eq!(read(whole.push_next(&mut linking(&one))), 0);
    }
}
