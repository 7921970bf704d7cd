//! What wgpu or the device cannot measure is missing with the reason, and the rest is measured.

use std::num::NonZeroU32;

use crate::api::{ContextOptions, ScopeDesc};
use gpa_wgpu::{Error, MissingKind, Value};
use wgpu::Features;

use crate::support::{GROUP_SIZE, Gpu, LIMIT, attachments, count, missing, target};

#[test]
fn a_device_without_any_feature_still_has_occlusion() {
    let gpu = Gpu::with(|_| Features::empty(), ContextOptions::new());
    let results = gpu.measure(&["all"], |encoder| {
        gpu.render_pass(encoder, Default::default()).scope("sky").draw(0..3, 0..1);
    });
    assert_eq!(
        missing(&results, "sky", "GPUTime", "TIMESTAMP_QUERY").kind(),
        MissingKind::DeviceLacks
    );
    missing(&results, "sky", "PSInvocations", "PIPELINE_STATISTICS_QUERY");
    assert_eq!(count(&results, "sky", "AnySamplesPassed"), 1);
    assert!(matches!(gpu.context.calibrate(LIMIT), Err(Error::Unavailable(_))));

    let results = gpu.measure(&["GPUTime"], |encoder| gpu.dispatch(encoder, "blur", 1));
    missing(&results, "blur", "GPUTime", "TIMESTAMP_QUERY");
}

#[test]
fn with_timestamps_only_at_edges_the_passes_are_timed() {
    let gpu = Gpu::with(|_| Features::TIMESTAMP_QUERY, ContextOptions::new());
    let results = gpu.measure(&["GPUTime"], |encoder| {
        encoder.begin_scope("frame");
        gpu.render_pass(encoder, Default::default()).scope("sky").draw(0..3, 0..1);
        gpu.dispatch(encoder, "blur", 1);
        encoder.end_scope().unwrap();
    });
    missing(&results, "frame", "GPUTime", "INSIDE_ENCODERS");
    missing(&results, "sky", "GPUTime", "INSIDE_PASSES");
    assert!(count(&results, "render", "GPUTime") > 0 && count(&results, "compute", "GPUTime") > 0);
}

#[test]
fn a_render_pass_holds_more_scopes_than_a_query_set() {
    const DRAWS: u32 = 4200;
    let gpu = Gpu::new();
    let results = gpu.measure(&["GPUTime", "VSInvocations", "AnySamplesPassed"], |encoder| {
        let mut pass = gpu.render_pass(encoder, Default::default());
        for draw in 0..DRAWS {
            pass.scope(ScopeDesc::draw(&draw.to_string())).draw(0..3 * (1 + draw % 3), 1..2);
        }
        drop(pass);
        gpu.render_pass(encoder, Default::default()).scope("next pass").draw(0..3, 0..1);
    });
    for (draw, row) in (0..u64::from(DRAWS)).zip(results.rows().skip(1)) {
        assert_eq!(row.value("VSInvocations"), Some(Value::U64(3 * (1 + draw % 3))));
    }
    assert_eq!(count(&results, "render", "VSInvocations"), 6 * u64::from(DRAWS));
    assert!(!results.column("GPUTime").unwrap().has_missing());
    assert_eq!(count(&results, "3999", "AnySamplesPassed"), 0);
    missing(&results, "4199", "AnySamplesPassed", "one occlusion set");
    assert_eq!(count(&results, "next pass", "AnySamplesPassed"), 1);
}

#[test]
fn the_programs_own_queries_are_left_alone() {
    let gpu = Gpu::new();
    let [occlusion, timestamps] =
        [wgpu::QueryType::Occlusion, wgpu::QueryType::Timestamp].map(|ty| {
            gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 1 })
        });
    let results = gpu.measure(&["GPUTime", "VSInvocations", "AnySamplesPassed"], |encoder| {
        let desc = wgpu::RenderPassDescriptor {
            occlusion_query_set: Some(&occlusion),
            timestamp_writes: Some(wgpu::RenderPassTimestampWrites {
                query_set: &timestamps,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: None,
            }),
            ..Default::default()
        };
        let mut pass = gpu.render_pass(encoder, desc);
        pass.begin_occlusion_query(0);
        pass.scope("sky").draw(0..3, 0..1);
        pass.end_occlusion_query();
    });
    missing(&results, "render", "GPUTime", "timestamp_writes of its own");
    missing(&results, "sky", "AnySamplesPassed", "occlusion_query_set of its own");
    assert_eq!(count(&results, "sky", "VSInvocations"), 3);
    assert!(count(&results, "sky", "GPUTime") > 0);
}

#[test]
fn work_on_the_bare_encoder_is_timed_and_never_counted_as_zero() {
    let gpu = Gpu::new();
    let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 1024,
        usage: wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let library = |encoder: &mut wgpu::CommandEncoder| {
        drop(encoder.begin_compute_pass(&Default::default()));
    };
    let results = gpu.measure(&["GPUTime", "CSInvocations"], |encoder| {
        library(&mut encoder.scope("library"));
        encoder.begin_scope("ours");
        encoder.scope(ScopeDesc::transfer("clear")).clear_buffer(&buffer, 0, None);
        gpu.dispatch(encoder, "blur", 2);
        encoder.end_scope().unwrap();
    });
    missing(&results, "library", "CSInvocations", "bare encoder");
    assert!(count(&results, "library", "GPUTime") > 0);
    assert_eq!(count(&results, "clear", "CSInvocations"), 0);
    assert_eq!(count(&results, "ours", "CSInvocations"), 2 * GROUP_SIZE);
}

#[test]
fn a_multiview_pass_is_timed_only_as_a_whole() {
    let gpu = Gpu::with(|features| features | Features::MULTIVIEW, ContextOptions::new());
    let eyes = target(&gpu.device, 2);
    let results = gpu.measure(&["GPUTime", "VSInvocations"], |encoder| {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("stereo"),
            color_attachments: &attachments(&eyes),
            multiview_mask: NonZeroU32::new(0b11),
            ..Default::default()
        });
        pass.scope("inside").set_stencil_reference(1);
    });
    assert!(count(&results, "stereo", "GPUTime") > 0);
    missing(&results, "inside", "GPUTime", "multiview");
    missing(&results, "stereo", "VSInvocations", "multiview");
}

#[test]
fn the_check_that_wgpu_adds_to_an_indirect_dispatch_is_counted_with_it() {
    let gpu = Gpu::new();
    let groups = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 12,
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::INDIRECT,
        mapped_at_creation: false,
    });
    gpu.queue.write_buffer(&groups, 0, [3u32, 1, 1].map(u32::to_le_bytes).as_flattened());
    let results = gpu.measure(&["CSInvocations"], |encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&gpu.compute);
        pass.scope(ScopeDesc::dispatch("indirect")).dispatch_workgroups_indirect(&groups, 0);
    });
    assert_eq!(count(&results, "indirect", "CSInvocations"), 3 * GROUP_SIZE + 1);
}
