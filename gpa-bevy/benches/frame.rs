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
/// With the default interval, so many frames measure each counter once.
const ROUND: u32 = 40;
const ROUNDS: usize = 31;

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

/// The mean time that all threads spend on a frame. A software driver's drawing would count too.
fn round(app: &mut App) -> Duration {
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let start = now();
    for _ in 0..ROUND {
        app.update();
        wait_for_gpu(app);
    }
    (now() - start) / ROUND
}

fn main() {
    let mut apps = [
        ("without the plugin", None),
        ("the same again", None),
        ("off", Some(GpaPlugin::default().enabled(false))),
        ("default", Some(GpaPlugin::default())),
        ("every frame", Some(GpaPlugin::default().interval(1))),
    ]
    .map(|(name, plugin)| (name, scene(plugin), Vec::new()));
    for _ in 0..=ROUNDS {
        apps.iter_mut().for_each(|(_, app, times)| times.push(round(app).as_secs_f64()));
    }
    let measured = apps[3].1.world().resource::<Gpa>().with_profiler(|profiler| {
        profiler.samples().filter(|sample| sample.kind() == SampleKind::Draw).count()
    });
    assert_eq!(measured, Some(BATCHES));
    // The first round compiles pipelines.
    let median = |mut all: Vec<f64>| *all[1..].select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1;
    for (name, _, times) in &apps {
        let ratio = median(times.iter().zip(&apps[0].2).map(|(own, bare)| own / bare).collect());
        println!(
            "{name:20} {:6.2} ms {:+6.1}%",
            1e3 * median(times.clone()),
            100.0 * (ratio - 1.0)
        );
    }
}
