//! What the plugin adds to the time that the CPU takes for a frame of 2,000 batches.
#![expect(clippy::unwrap_used)]

#[path = "../tests/bevy/support.rs"]
mod support;

use std::time::Duration;

use bevy::{
    prelude::*,
    render::{batching::NoAutomaticBatching, settings::WgpuFeatures},
};
use gpa_bevy::{Gpa, GpaPlugin, SampleKind};
use rustix::time::{ClockId, clock_gettime};
use support::*;

const BATCHES: usize = 2000;
/// Both are multiples of the 40 frames in which the default interval measures each counter once.
const WARM_UP: u32 = 40;
const FRAMES: u32 = 1200;

fn scene(plugin: Option<GpaPlugin>) -> App {
    let mut app = headless(WgpuFeatures::empty(), false);
    plugin.into_iter().for_each(|plugin| _ = app.add_plugins(plugin));
    start(&mut app);
    let world = app.world_mut();
    let eye = (Transform::from_xyz(0.0, 0.0, 4.0), target(world));
    world.spawn((Camera3d::default(), Msaa::Off, eye));
    for index in 0..BATCHES {
        let mesh = Mesh3d(triangles(world, 1, 0.01));
        let material =
            MeshMaterial3d::<StandardMaterial>(world.add_asset(StandardMaterial::default()));
        world.spawn((Name::new(format!("mesh {index}")), mesh, material, NoAutomaticBatching));
    }
    app
}

/// The time that all threads spend on a frame. A software driver's drawing would count too.
fn frame(app: &mut App) -> Duration {
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let start = now();
    app.update();
    wait_for_gpu(app);
    now() - start
}

fn main() {
    let mut apps = [
        ("without the plugin", None),
        ("the same again", None),
        ("off", Some(GpaPlugin::default().enabled(false))),
        ("default", Some(GpaPlugin::default())),
        ("every frame", Some(GpaPlugin::default().interval(1))),
    ]
    .map(|(name, plugin)| (name, scene(plugin), Duration::ZERO));
    // The machine's speed drifts, so the apps take turns after each frame, and at going first.
    for number in 0..WARM_UP + FRAMES {
        for turn in 0..apps.len() {
            let (_, app, total) = &mut apps[(turn + number as usize / 3) % apps.len()];
            *total += frame(app) * u32::from(number >= WARM_UP);
        }
    }
    let measured = apps[3].1.world().resource::<Gpa>().with_profiler(|profiler| {
        profiler.samples().filter(|sample| sample.kind() == SampleKind::Draw).count()
    });
    assert_eq!(measured, Some(BATCHES));
    let bare = apps[0].2;
    for (name, _, total) in &apps {
        let added = 100.0 * (total.div_duration_f64(bare) - 1.0);
        println!("{name:20} {:6.2} ms {added:+6.1}%", 1e3 * (*total / FRAMES).as_secs_f64());
    }
}
