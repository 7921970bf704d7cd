//! The plugin in a headless app, on whichever Vulkan driver there is.
#![cfg(test)]

mod support;

use std::time::{Duration, Instant};

use bevy::{
    core_pipeline::prepass::DepthPrepass,
    diagnostic::{DiagnosticPath, DiagnosticsStore},
    input::{
        ButtonState,
        keyboard::{Key, KeyboardInput},
    },
    light::CascadeShadowConfigBuilder,
    prelude::*,
    render::{
        diagnostic::RenderDiagnosticsPlugin,
        gpu_readback::{Readback, ReadbackComplete},
        settings::WgpuFeatures,
    },
    sprite_render::AlphaMode2d,
};
use gpa_bevy::{Gpa, GpaPlugin, SampleKind, Saved, Value};
use gpa_report::Capture;
use support::*;

const OPAQUE: [&str; 4] = ["frame", "eye", "main_opaque_pass_3d", "Opaque3d"];

/// Each mesh has another number of triangles. `configure` adds the plugins.
fn scene(disabled: WgpuFeatures, configure: impl FnOnce(&mut App) -> &mut App) -> App {
    let mut app = headless(disabled, true);
    start(configure(&mut app));
    let world = app.world_mut();
    let eye = (Name::new("eye"), Transform::from_xyz(0.0, 0.0, 4.0), target(world));
    world.spawn((Camera3d::default(), DepthPrepass, Msaa::Off, eye));
    let cascades = CascadeShadowConfigBuilder { num_cascades: 1, ..default() }.build();
    world.spawn((DirectionalLight { shadow_maps_enabled: true, ..default() }, cascades));
    for (name, count, alpha_mode, depth) in [
        ("wall", 2, AlphaMode::Opaque, 0.0),
        ("fence", 3, AlphaMode::Mask(0.5), 0.5),
        ("glass", 5, AlphaMode::Blend, 1.0),
    ] {
        let material = MeshMaterial3d::<StandardMaterial>(
            world.add_asset(StandardMaterial { alpha_mode, ..default() }),
        );
        let mesh = Mesh3d(triangles(world, count, 1.0 - depth / 2.0));
        world.spawn((Name::new(name), mesh, material, Transform::from_xyz(0.0, 0.0, depth)));
    }
    let map = (Name::new("map"), target(world));
    world.spawn((Camera2d, Camera { order: 1, ..default() }, Msaa::Off, IsDefaultUiCamera, map));
    for (name, count, alpha_mode) in
        [("land", 7, AlphaMode2d::Opaque), ("fog", 11, AlphaMode2d::Blend)]
    {
        let material = MeshMaterial2d::<ColorMaterial>(
            world.add_asset(ColorMaterial { alpha_mode, ..default() }),
        );
        let mesh = Mesh2d(triangles(world, count, 9.0));
        world.spawn((Name::new(name), mesh, material));
    }
    app
}

fn with_plugin(plugin: GpaPlugin) -> App {
    scene(WgpuFeatures::empty(), |app| app.add_plugins(plugin))
}

#[track_caller]
fn run_until<T>(app: &mut App, mut found: impl FnMut(&mut App) -> Option<T>) -> T {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(120) {
        app.update();
        wait_for_gpu(app);
        assert_eq!(app.should_exit(), None, "Bevy met an error");
        if let Some(found) = found(app) {
            return found;
        }
    }
    panic!("it never came; the batches are {:#?}", batches(app))
}

fn run(app: &mut App, mut frames: u32) {
    run_until(app, |_| {
        frames -= 1;
        (frames == 0).then_some(())
    });
}

fn latest(app: &App, path: &[&str], counter: &str) -> Option<Value> {
    let read =
        |all: &mut gpa_bevy::FrameProfiler| Some(all.find(path)?.statistics(counter)?.latest);
    app.world().resource::<Gpa>().with_profiler(read)?
}

fn diagnostic(app: &App, path: &'static str) -> Option<f64> {
    app.world().resource::<DiagnosticsStore>().get(&DiagnosticPath::new(path))?.value()
}

/// Each batch's path and vertices, sorted.
fn batches(app: &App) -> Vec<String> {
    let all = app.world().resource::<Gpa>().with_profiler(|profiler| {
        let draws = profiler.samples().filter(|sample| sample.kind() == SampleKind::Draw);
        let line = |sample: gpa_bevy::FrameSample<'_>| {
            let vertices = sample.statistics("VSInvocations")?.latest;
            Some(format!("{} {vertices}", sample.path()[1..].join("/")))
        };
        Vec::from_iter(draws.filter_map(line))
    });
    let mut all = all.unwrap_or_default();
    all.sort();
    all
}

/// Pipelines become ready over the first frames.
fn settle(app: &mut App) {
    run_until(app, |app| (batches(app).len() >= 10).then_some(()));
    // With the default interval, so many frames measure both passes.
    run(app, 45);
}

#[test]
fn each_batch_of_a_known_scene_has_its_exact_count_under_its_phase_and_name() {
    let mut app = with_plugin(GpaPlugin::default());
    settle(&mut app);
    let expected = [
        "eye/early_prepass/AlphaMask3dPrepass/fence 9",
        "eye/early_prepass/Opaque3dPrepass/wall 6",
        "eye/main_opaque_pass_3d/AlphaMask3d/fence 9",
        "eye/main_opaque_pass_3d/Opaque3d/wall 6",
        "eye/main_transparent_pass_3d/Transparent3d/glass 15",
        "eye/per_view_shadow_pass<false>/Shadow/fence 9",
        "eye/per_view_shadow_pass<false>/Shadow/glass 15",
        "eye/per_view_shadow_pass<false>/Shadow/wall 6",
        "map/main_opaque_pass_2d/Opaque2d/land 21",
        "map/main_transparent_pass_2d/Transparent2d/fog 33",
    ];
    assert_eq!(batches(&app), expected);
    let shadows = "gpa/eye/per_view_shadow_pass<false>/Shadow/VSInvocations";
    assert_eq!(diagnostic(&app, shadows), Some(30.0));
    let pass = latest(&app, &OPAQUE[..3], "VSInvocations").unwrap();
    assert!(pass.missing().is_some_and(|why| why.reason().contains("did not record")), "{pass}");

    let time = |path: &[&str]| latest(&app, path, "GPUTime").unwrap().as_u64().unwrap();
    let times = [1, 2, 3, 4].map(|depth| time(&OPAQUE[..depth]));
    assert!(times.is_sorted_by(|outer, inner| outer >= inner) && times[3] > 0, "{times:?}");
    // It draws no batch.
    assert!(
        time(&["frame", "eye", "upscaling"]) > 0 && diagnostic(&app, "gpa/GPUTime") > Some(0.0)
    );
}

#[test]
fn a_batch_follows_its_entitys_name_and_says_when_it_holds_others() {
    let mut app = with_plugin(GpaPlugin::default().interval(1));
    settle(&mut app);
    let world = app.world_mut();
    let mut named = world.query::<(Entity, &Name)>();
    let [fence, glass] = ["fence", "glass"]
        .map(|name| named.iter(world).find(|(_, own)| own.as_str() == name).unwrap().0);
    world.entity_mut(fence).insert(Name::new("gate"));
    world.entity_mut(glass).remove::<Name>().clone_and_spawn();
    run(&mut app, 12);
    let all = batches(&app);
    assert!(all.contains(&"eye/main_opaque_pass_3d/AlphaMask3d/gate 9".into()), "{all:#?}");
    let pair = all.iter().find(|line| line.contains("Transparent3d")).unwrap();
    assert!(pair.contains("/entity ") && pair.ends_with(" and others 30"), "{all:#?}");
}

#[test]
fn bevys_own_diagnostics_go_on_beside_it() {
    let plugins = (GpaPlugin::default().interval(1), RenderDiagnosticsPlugin);
    let mut app = scene(WgpuFeatures::empty(), |app| app.add_plugins(plugins));
    settle(&mut app);
    assert_eq!(latest(&app, &OPAQUE, "VSInvocations"), Some(Value::U64(6)));
    let own = diagnostic(&app, "render/main_opaque_pass_3d/vertex_shader_invocations");
    assert_eq!(own, Some(15.0));
}

#[test]
fn a_missing_feature_costs_only_its_counters() {
    use WgpuFeatures as Features;
    for (lacking, expected) in [
        (Features::PIPELINE_STATISTICS_QUERY, [true, true, false]),
        (Features::TIMESTAMP_QUERY_INSIDE_PASSES, [true, false, true]),
        (Features::TIMESTAMP_QUERY_INSIDE_ENCODERS, [false, true, true]),
    ] {
        let mut app = scene(lacking, |app| app.add_plugins(GpaPlugin::default().interval(1)));
        settle(&mut app);
        let has = [(3, "GPUTime"), (4, "GPUTime"), (4, "VSInvocations")].map(|(depth, counter)| {
            latest(&app, &OPAQUE[..depth], counter).unwrap().missing().is_none()
        });
        assert_eq!(has, expected, "{lacking:?}");
    }
}

fn saved(app: &mut App) -> Saved {
    run_until(app, |app| app.world_mut().resource_mut::<Messages<Saved>>().drain().next())
}

#[test]
fn the_key_saves_all_counters_even_while_it_is_off_and_replaces_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("frame.json");
    std::fs::write(&file, "earlier").unwrap();
    let mut app = with_plugin(GpaPlugin::default().enabled(false).output(&file));
    run(&mut app, 20);
    let gpa = app.world().resource::<Gpa>().clone();
    assert!(gpa.with_profiler(|_| ()).is_none());

    app.world_mut().write_message(KeyboardInput {
        key_code: KeyCode::F9,
        logical_key: Key::F9,
        state: ButtonState::Pressed,
        text: None,
        repeat: false,
        window: Entity::PLACEHOLDER,
    });
    let numbered = saved(&mut app).file;
    assert_eq!(numbered, folder.path().join("frame-2.json"));
    assert_eq!(std::fs::read(&file).unwrap(), b"earlier");
    let results = Capture::load(numbered).unwrap().results;
    let land = results.rows().find(|row| row.label() == "land").unwrap();
    assert_eq!(land.value("VSInvocations"), Some(Value::U64(21)));
    assert!(land.value("GPUTime").unwrap().as_u64().is_some());

    gpa.save(folder.path().join("frame.html"));
    assert!(std::fs::read_to_string(saved(&mut app).file).unwrap().contains("Opaque2d"));
    gpa.save(folder.path().join("no folder/frame.json"));
    assert_eq!(saved(&mut app).result.unwrap_err().kind(), std::io::ErrorKind::NotFound);
}

#[test]
fn an_unknown_counter_is_named_and_the_app_goes_on() {
    let mut app = with_plugin(GpaPlugin::default().counters(["GPUTmie"]));
    app.world().resource::<Gpa>().save("never.json");
    assert!(saved(&mut app).result.unwrap_err().to_string().contains("GPUTmie"));
}

#[test]
fn the_overlay_lists_the_costliest_batches() {
    let mut app =
        with_plugin(GpaPlugin::default().counters(["CInvocations", "VSInvocations"]).overlay(40));
    // Medians reach these once most frames had their pipelines.
    run_until(&mut app, |app| {
        let text = app.world_mut().query::<&Text>().single(app.world()).ok()?;
        let lines = text.lines().map(str::trim).filter(|line| !line.contains("TransparentUi"));
        let expected = ["CInvocations  batch", "11  Transparent2d: fog", "7  Opaque2d: land"];
        (lines.take(3).eq(expected) && text.contains("TransparentUi")).then_some(())
    });
}

#[test]
fn the_picture_is_the_same_as_without_it() {
    #[derive(Resource)]
    struct Pixels(Vec<u8>);
    let picture = |mut app: App| {
        run(&mut app, 20);
        let world = app.world_mut();
        let mut cameras = world.query_filtered::<&bevy::camera::RenderTarget, With<Camera3d>>();
        let image = cameras.single(world).unwrap().as_image().unwrap().clone();
        world.spawn(Readback::texture(image)).observe(
            |read: On<ReadbackComplete>, mut commands: Commands| {
                commands.insert_resource(Pixels(read.data.clone()))
            },
        );
        run_until(&mut app, |app| app.world_mut().remove_resource::<Pixels>()).0
    };
    let plain = picture(scene(WgpuFeatures::empty(), |app| app));
    assert!(plain.chunks(4).any(|pixel| pixel != &plain[..4]));
    assert!(plain == picture(with_plugin(GpaPlugin::default().interval(1))));
}
