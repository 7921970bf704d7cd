//! Scenarios for replay. Their work gives another result if it runs twice, and each prints a digest
//! of the memory that it leaves.

mod bindings;
mod draws;
mod explain;
mod images;
mod memory;
mod queries;
mod queues;
mod random;
mod rays;
mod render_passes;
mod shader_work;
mod tools;

use std::{env, ffi::CStr};

use gpa_test_vulkan::{Extension, Options, Rig};
use gpa_vulkan::ash::{
    ext, khr,
    vk::{BufferUsageFlags as Usage, StructureType as Type},
};
use tools::Objects;

fn extensions(scenario: &str) -> Vec<Extension> {
    let with = |name: &'static CStr, features| Extension { name, features: Some(features) };
    let plain = |name| Extension { name, features: None };
    let maintenance =
        with(khr::maintenance5::NAME, Type::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR);
    match scenario {
        "push descriptors" | "destroyed layout" => vec![plain(khr::push_descriptor::NAME)],
        "draw index" => {
            vec![with(ext::multi_draw::NAME, Type::PHYSICAL_DEVICE_MULTI_DRAW_FEATURES_EXT)]
        }
        "transform feedback" => vec![with(
            ext::transform_feedback::NAME,
            Type::PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT,
        )],
        "conditional" => vec![with(
            ext::conditional_rendering::NAME,
            Type::PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT,
        )],
        "libraries" => vec![
            plain(khr::pipeline_library::NAME),
            with(
                ext::graphics_pipeline_library::NAME,
                Type::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT,
            ),
        ],
        "shader objects" => {
            vec![with(ext::shader_object::NAME, Type::PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT)]
        }
        "nested" => vec![with(
            ext::nested_command_buffer::NAME,
            Type::PHYSICAL_DEVICE_NESTED_COMMAND_BUFFER_FEATURES_EXT,
        )],
        "descriptor buffers" => vec![
            maintenance,
            with(
                ext::descriptor_buffer::NAME,
                Type::PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT,
            ),
        ],
        "rays" => super::extensions::needed_for("rays").to_vec(),
        _ => Vec::new(),
    }
}

pub(super) fn play(scenario: &str, options: Options) {
    println!("\nlaunched");
    let options = Options {
        validation: env::var_os("NO_VALIDATION").is_none(),
        synchronization_validation: true,
        every_feature: true,
        extensions: extensions(scenario).leak(),
        features: |on| {
            let (precise_occlusion, mesh_shader) = (on.precise_occlusion, on.mesh_shader);
            let scenario = env::var("SCENARIO").unwrap();
            *on = Default::default();
            on.precise_occlusion = precise_occlusion && scenario.contains("queries");
            on.mesh_shader = mesh_shader && scenario.contains("meshes");
        },
        ..options
    };
    let rig = &Rig::new(options);
    let usage = match scenario {
        "addresses" | "descriptor buffers" => Usage::SHADER_DEVICE_ADDRESS,
        "conditional" => Usage::CONDITIONAL_RENDERING_EXT,
        "transform feedback" => {
            Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT
        }
        _ => Usage::empty(),
    };
    let objects = &Objects::new(rig, usage);
    match scenario {
        "bind points" | "libraries" => bindings::bind_points(objects, scenario == "libraries"),
        "push descriptors" => bindings::push_descriptors(objects, false),
        "destroyed layout" => bindings::push_descriptors(objects, true),
        "addresses" => bindings::addresses(objects),
        "descriptor buffers" => bindings::descriptor_buffers(objects),
        "bindless" => bindings::bindless(objects),
        "shader objects" => bindings::shader_objects(objects),
        "draw index" => draws::draw_index(objects),
        "transform feedback" => draws::transform_feedback(objects),
        "conditional" => draws::conditional(objects),
        "meshes" => draws::meshes(objects),
        "clock" => draws::by_the_clock(objects),
        "thread outside range" => memory::written_by_a_thread(objects, false, 10),
        "thread inside range" => memory::written_by_a_thread(objects, true, 10),
        "slow thread inside range" => memory::written_by_a_thread(objects, true, 2000),
        "thread beside times" => memory::beside_times(objects, false),
        "busy thread beside times" => memory::beside_times(objects, true),
        "aliases" | "aliases with buffer" => memory::aliases(objects, scenario != "aliases"),
        "shapes" => images::shapes(objects),
        "planes" => images::planes(objects),
        "imported" => images::imported(objects),
        "listed" | "listed and released" => images::listed(objects, scenario != "listed"),
        "aspects" => images::aspects(objects),
        "preinitialized" => memory::preinitialized(objects),
        "too large" => memory::too_large_to_save(objects, options.control.unwrap()),
        "queries" => queries::feeding_later_work(objects),
        "ownership" => queues::ownership(objects),
        "threads" => queues::threads(objects),
        "late signal" => queues::late_signal(objects),
        "rays" => rays::update_in_place(objects),
        "subpasses" => render_passes::subpasses(objects),
        "first layer" => render_passes::first_layer_only(objects),
        "suspended" => render_passes::suspended_multiview(objects),
        "simultaneous" | "nested" => render_passes::secondaries(objects, scenario == "nested"),
        "unknown structure" => render_passes::unknown_structure(objects),
        "loops" | "longer loops" => shader_work::loops(objects, scenario != "loops"),
        "too many ids" => shader_work::too_many_ids(objects),
        "stale create info" => shader_work::stale_create_info(objects),
        "hidden" | "hidden with dynamic state" => {
            shader_work::hidden(objects, scenario != "hidden")
        }
        "textured" => explain::textured(objects),
        "limits" | "limits, mended" => explain::limits(objects, scenario != "limits"),
        "every stage" => shader_work::every_stage(objects),
        "tasks and meshes" => shader_work::tasks(objects),
        "views" => shader_work::views(objects),
        "many sines" => shader_work::beyond_32_bits(objects),
        _ => random::play(objects, scenario.strip_prefix("seeds ").unwrap()),
    }
    rig.instance.ignore_general_layout();
}
