//! An app without a window, and meshes whose counts are known.

use bevy::{
    asset::RenderAssetUsages,
    camera::RenderTarget,
    log::LogPlugin,
    mesh::PrimitiveTopology,
    prelude::*,
    render::{
        RenderPlugin,
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::{PollType, TextureFormat, TextureUsages},
        renderer::RenderDevice,
        settings::{WgpuFeatures, WgpuSettings},
    },
    window::ExitCondition,
    winit::WinitPlugin,
};

/// Its device lacks the `disabled` features.
pub(crate) fn headless(disabled: WgpuFeatures, is_pipelined: bool) -> App {
    let settings = WgpuSettings { disabled_features: Some(disabled), ..default() };
    let render = RenderPlugin {
        render_creation: settings.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let window =
        WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let mut plugins = DefaultPlugins.set(render).set(window).disable::<WinitPlugin>();
    if std::env::var_os("RUST_LOG").is_none() {
        plugins = plugins.disable::<LogPlugin>();
    }
    if !is_pipelined {
        plugins = plugins.disable::<PipelinedRenderingPlugin>();
    }
    let mut app = App::new();
    app.add_plugins(plugins);
    app
}

pub(crate) fn start(app: &mut App) {
    app.finish();
    app.cleanup();
}

pub(crate) fn wait_for_gpu(app: &App) {
    app.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely()).unwrap();
}

pub(crate) fn target(world: &mut World) -> RenderTarget {
    let mut image = Image::new_target_texture(64, 64, TextureFormat::Rgba8UnormSrgb, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    RenderTarget::Image(world.add_asset(image).into())
}

/// So many triangles around the origin, without indexes, so that each vertex is shaded once.
pub(crate) fn triangles(world: &mut World, count: usize, size: f32) -> Handle<Mesh> {
    let corners = [[-size, -size, 0.0], [size, -size, 0.0], [0.0, size, 0.0]].repeat(count);
    let mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![[0.0, 0.0, 1.0]; corners.len()])
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![[0.0, 0.0]; corners.len()])
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners);
    world.add_asset(mesh)
}
