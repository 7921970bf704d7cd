//! The costliest batches, as text on the screen.

use std::{cmp::Reverse, fmt::Write, time::Duration};

use bevy::{prelude::*, time::common_conditions::on_real_timer};
use gpa_wgpu::{FrameProfiler, FrameSample, SampleKind};

use crate::{Gpa, diagnostics::printable};

const REFRESH: Duration = Duration::from_millis(500);
const LONGEST_LABEL: usize = 48;

#[derive(Component)]
struct Overlay {
    batches: usize,
}

pub(crate) fn add_to(app: &mut App, batches: usize) {
    let spawn = move |mut commands: Commands| {
        commands.spawn((
            (Name::new("gpa overlay"), Overlay { batches }, GlobalZIndex(i32::MAX)),
            (Text::default(), TextFont::from_font_size(13.0)),
            BackgroundColor(Color::BLACK.with_alpha(0.7)),
            Node { position_type: PositionType::Absolute, top: px(8), right: px(8), ..default() },
        ));
    };
    if batches > 0 {
        app.add_systems(Startup, spawn).add_systems(Update, refresh.run_if(on_real_timer(REFRESH)));
    }
}

fn refresh(gpa: Res<Gpa>, mut overlays: Query<(&Overlay, &mut Text)>) {
    for (overlay, mut text) in &mut overlays {
        let listed = || gpa.with_profiler(|profiler| list(profiler, overlay.batches));
        text.set_if_neq(Text(gpa.is_enabled().then(listed).flatten().unwrap_or_default()));
    }
}

/// They are ranked by the first counter that a batch has a value of.
fn list(profiler: &FrameProfiler, most: usize) -> String {
    let batches = || profiler.samples().filter(|sample| sample.kind() == SampleKind::Draw);
    let median = |sample: &FrameSample<'_>, name| sample.statistics(name)?.median.as_f64();
    let mut counters = profiler.counters().iter();
    let Some(counter) = counters.find(|it| batches().any(|one| median(&one, &it.name).is_some()))
    else {
        return String::new();
    };
    let mut ranked =
        Vec::from_iter(batches().filter_map(|one| Some((median(&one, &counter.name)?, one))));
    ranked.sort_by_key(|&(value, _)| Reverse(value.to_bits()));
    let mut text = format!("{:>12}  batch", counter.name);
    for (value, sample) in ranked.into_iter().take(most) {
        let value = match &*counter.unit {
            "ns" => format!("{:.3} ms", value * 1e-6),
            _ => format!("{value:.0}"),
        };
        let label = String::from_iter(printable(sample.label()).chars().take(LONGEST_LABEL));
        let phase = sample.parent().map_or("", |phase| phase.label());
        _ = write!(text, "\n{value:>12}  {phase}: {label}");
    }
    text
}
