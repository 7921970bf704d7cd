//! A scenario with `VK_EXT_device_generated_commands`, which is newer than ash.

use std::{
    ffi::{CStr, c_void},
    ptr,
};

use gpa_test_vulkan::{Commands, Pipeline, Rendering, Rig};
use gpa_vulkan::ash::vk::{self, BufferUsageFlags2KHR as Usage, ShaderStageFlags as Stage};

use super::{barrier, bytes, extensions::excuse_mesh_shader, run};

const fn structure_type(offset: i32) -> vk::StructureType {
    vk::StructureType::from_raw(1_000_572_000 + offset)
}

pub(super) const FEATURES: vk::StructureType = structure_type(0);
const PREPROCESS_BUFFER: Usage = Usage::from_raw(1 << 31);
const EXPLICIT_PREPROCESS: u32 = 1;
const DRAW_TOKEN: i32 = 6;
const DISPATCH_TOKEN: i32 = 9;
const MESH_TOKEN: i32 = 1_000_328_000;

#[repr(C)]
struct Header(vk::StructureType, *const c_void);

/// `VkIndirectCommandsLayoutTokenEXT`.
#[repr(C)]
struct Token {
    header: Header,
    token_type: i32,
    data: *const c_void,
    offset: u32,
}

/// `VkIndirectCommandsLayoutCreateInfoEXT`.
#[repr(C)]
struct LayoutInfo<'a> {
    header: Header,
    flags: u32,
    stages: Stage,
    stride: u32,
    pipeline_layout: vk::PipelineLayout,
    token_count: u32,
    tokens: &'a Token,
}

/// `VkGeneratedCommandsPipelineInfoEXT`.
#[repr(C)]
struct PipelineInfo(Header, vk::Pipeline);

/// `VkGeneratedCommandsMemoryRequirementsInfoEXT`.
#[repr(C)]
struct MemoryInfo {
    header: Header,
    execution_set: u64,
    layout: u64,
    most_sequences: u32,
    most_draws: u32,
}

/// `VkGeneratedCommandsInfoEXT`. Its ranges are an address and a size.
#[repr(C)]
struct CommandsInfo {
    header: Header,
    stages: Stage,
    execution_set: u64,
    layout: u64,
    sequences: [u64; 2],
    preprocess: [u64; 2],
    most_sequences: u32,
    count_address: u64,
    most_draws: u32,
}

type Allocator = Option<&'static vk::AllocationCallbacks<'static>>;
type CreateLayout =
    unsafe extern "system" fn(vk::Device, &LayoutInfo<'_>, Allocator, &mut u64) -> vk::Result;
type DestroyLayout = unsafe extern "system" fn(vk::Device, u64, Allocator);
type GetNeeds =
    unsafe extern "system" fn(vk::Device, &MemoryInfo, &mut vk::MemoryRequirements2<'_>);
type Preprocess = unsafe extern "system" fn(vk::CommandBuffer, &CommandsInfo, vk::CommandBuffer);
type Execute = unsafe extern "system" fn(vk::CommandBuffer, vk::Bool32, &CommandsInfo);

fn function<F>(rig: &Rig, name: &CStr) -> F {
    unsafe {
        let found = rig.instance.handle.get_device_proc_addr(rig.device.handle(), name.as_ptr());
        std::mem::transmute_copy(&found.unwrap())
    }
}

/// Executes two sequences of one token with these arguments, and returns their layout. With a
/// command buffer that holds their `state`, it preprocesses them first.
fn execute(
    rig: &Rig,
    commands: &Commands<'_>,
    pipeline: Pipeline,
    arguments: &[u32],
    state: Option<vk::CommandBuffer>,
) -> u64 {
    let (token_type, stages) = match pipeline {
        Pipeline::Compute => (DISPATCH_TOKEN, Stage::COMPUTE),
        Pipeline::Mesh => (MESH_TOKEN, Stage::MESH_EXT | Stage::FRAGMENT),
        _ => (DRAW_TOKEN, Stage::VERTEX | Stage::FRAGMENT),
    };
    let alone = |offset| Header(structure_type(offset), ptr::null());
    let bound = PipelineInfo(alone(13), rig.pipeline(pipeline));
    let with_pipeline = |offset| Header(structure_type(offset), ptr::from_ref(&bound).cast());
    let info = LayoutInfo {
        header: alone(6),
        flags: if state.is_some() { EXPLICIT_PREPROCESS } else { 0 },
        stages,
        stride: size_of_val(arguments) as u32,
        pipeline_layout: rig.layout(),
        token_count: 1,
        tokens: &Token { header: alone(7), token_type, data: ptr::null(), offset: 0 },
    };
    let (device, mut layout, mut needs) = (rig.device.handle(), 0, Default::default());
    let (execution_set, most_sequences, most_draws) = (0, 2, 1);
    let sequences = bytes(arguments).repeat(2);
    unsafe {
        let create: CreateLayout = function(rig, c"vkCreateIndirectCommandsLayoutEXT");
        create(device, &info, None, &mut layout).result().unwrap();
        let header = with_pipeline(2);
        let info = MemoryInfo { header, execution_set, layout, most_sequences, most_draws };
        let get_needs: GetNeeds = function(rig, c"vkGetGeneratedCommandsMemoryRequirementsEXT");
        get_needs(device, &info, &mut needs);
        let needs = needs.memory_requirements;
        let preprocess = rig.addressable_in(PREPROCESS_BUFFER, needs);
        let info = CommandsInfo {
            header: with_pipeline(4),
            stages,
            execution_set,
            layout,
            sequences: [
                rig.addressable(Usage::INDIRECT_BUFFER, &sequences).address,
                sequences.len() as u64,
            ],
            preprocess: [if needs.size == 0 { 0 } else { preprocess.address }, needs.size],
            most_sequences,
            count_address: 0,
            most_draws,
        };
        if let Some(state) = state {
            let preprocess: Preprocess = function(rig, c"vkCmdPreprocessGeneratedCommandsEXT");
            preprocess(commands.handle, &info, state);
            barrier(rig, commands);
        }
        function::<Execute>(rig, c"vkCmdExecuteGeneratedCommandsEXT")(
            commands.handle,
            state.is_some().into(),
            &info,
        );
    }
    layout
}

pub(super) fn dispatches_and_draws(rig: &Rig) {
    let (commands, vertices) = (rig.commands(), Pipeline::Dynamic { view_mask: 0 });
    commands.dispatch(1);
    let mut layouts = vec![execute(rig, &commands, Pipeline::Compute, &[3, 1, 1], None)];
    commands.begin_rendering(Rendering::default());
    for (pipeline, arguments) in [(vertices, &[6, 1, 0, 0][..]), (Pipeline::Mesh, &[5, 1, 1])] {
        commands.bind_pipeline(pipeline, 10);
        layouts.push(execute(rig, &commands, pipeline, arguments, None));
    }
    commands.end_rendering();
    run(rig, &commands);
    let destroy: DestroyLayout = function(rig, c"vkDestroyIndirectCommandsLayoutEXT");
    layouts.into_iter().for_each(|layout| unsafe { destroy(rig.device.handle(), layout, None) });
    excuse_mesh_shader(rig);
}

/// The command buffer that gave the state has ended by the time of the submission. The program's own
/// query makes gpa want to run a copy in place of the other.
pub(super) fn preprocessed(rig: &Rig) {
    let (device, state, commands) = (&rig.device, rig.commands(), rig.commands());
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION);
    let pool = unsafe { device.create_query_pool(&info.query_count(1), None) }.unwrap();
    state.dispatch(1);
    unsafe {
        device.cmd_reset_query_pool(commands.handle, pool, 0, 1);
        device.cmd_begin_query(commands.handle, pool, 0, Default::default());
        commands.dispatch(1);
        device.cmd_end_query(commands.handle, pool, 0);
    }
    let layout = execute(rig, &commands, Pipeline::Compute, &[3, 1, 1], Some(state.handle));
    state.end();
    run(rig, &commands);
    let destroy: DestroyLayout = function(rig, c"vkDestroyIndirectCommandsLayoutEXT");
    unsafe {
        destroy(device.handle(), layout, None);
        device.destroy_query_pool(pool, None);
    }
}
