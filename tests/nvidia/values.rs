//! The frames, and what their work must count.

use gpa_core::{Results, Row, SampleKind};

use crate::scene::Work::{self, *};

pub(crate) const SINES: &str = "smsp__thread_inst_executed_pipe_xu_pred_on.sum";
pub(crate) const VERTEX_THREADS: &str = "sm__threads_launched_shader_vs.sum";
const WORKGROUPS: &str = "sm__ctas_launched.sum";
const SECTORS: &str = "l1tex__t_sectors.sum";

/// It mixes times, statistics and at least five passes of the sampler.
pub(crate) const REQUEST: [&str; 13] = [
    "GPUTime",
    "VSInvocations",
    "Portable",
    SINES,
    VERTEX_THREADS,
    WORKGROUPS,
    SECTORS,
    "smsp__inst_executed_shader_ps.sum",
    "smsp__inst_executed_shader_vs.sum",
    "smsp__warps_launched.sum",
    "smsp__inst_executed_pipe_alu.sum",
    "sm__cycles_elapsed.avg",
    "sm__ctas_launched.sum.per_second",
];

/// Its draws come first.
pub(crate) fn frame(name: &str) -> Vec<Work> {
    match name {
        "mixed" => {
            let heavy =
                [HeavyPixels, Tiny(3), HeavyVertices, HeavyPixels, HeavyPixels, HeavyVertices];
            let tiny = (1..=12).map(|triangles| Tiny(3 * triangles));
            heavy.into_iter().chain(tiny).chain([Dispatch(1000), Dispatch(1 << 20)]).collect()
        }
        "many" => (0..2000).map(|draw| Tiny(3 * (1 + draw * 37 % 211))).collect(),
        _ => panic!("{name}"),
    }
}

fn expected(work: Work) -> Vec<(&'static str, u64)> {
    match work {
        HeavyPixels => vec![(SINES, 16_777_216), (VERTEX_THREADS, 3)],
        HeavyVertices => vec![(SINES, 76_800_000), (VERTEX_THREADS, 300_000)],
        Tiny(vertices) => vec![(VERTEX_THREADS, vertices.into())],
        Dispatch(groups) => vec![
            (WORKGROUPS, groups.into()),
            (SECTORS, 16 * u64::from(groups)),
            (VERTEX_THREADS, 0),
        ],
    }
}

pub(crate) fn commands(results: &Results) -> Vec<Row<'_>> {
    results
        .rows()
        .filter(|row| matches!(row.kind(), SampleKind::Draw | SampleKind::Dispatch))
        .collect()
}

/// Asserts that each known count that was asked for is right or missing, for the commands and for
/// the render pass around the draws. Returns how many are right, and why the others are missing.
#[track_caller]
pub(crate) fn check(results: &Results, frame: &[Work]) -> (usize, Vec<String>) {
    let rows = commands(results);
    assert_eq!(rows.len(), frame.len());
    let mut wanted: Vec<_> = rows
        .iter()
        .zip(frame)
        .flat_map(|(&row, &work)| {
            expected(work).into_iter().map(move |(name, count)| (row, name, count))
        })
        .collect();
    for name in [SINES, VERTEX_THREADS] {
        let of_draws =
            wanted.iter().filter(|(row, of, _)| row.kind() == SampleKind::Draw && *of == name);
        wanted.push((rows[0].parent().unwrap(), name, of_draws.map(|(.., count)| count).sum()));
    }
    let (mut right, mut missing) = (0, Vec::new());
    for (row, name, count) in wanted {
        let Some(value) = row.value(name) else { continue };
        match value.missing() {
            Some(why) => missing.push(format!("{name} of row {}: {why}", row.index())),
            None => {
                assert_eq!(value.as_u64(), Some(count), "{name} of row {}", row.index());
                right += 1;
            }
        }
    }
    (right, missing)
}

/// For the mixed frame and [`REQUEST`], where nothing else runs.
#[track_caller]
pub(crate) fn check_rates(results: &Results) {
    let sampled = results.passes.iter().filter(|pass| pass.enabled[0].contains("__")).count();
    assert!(sampled >= 5, "{:?}", results.passes);
    let last = *commands(results).last().unwrap();
    let value = |name| last.value(name).unwrap().as_f64().unwrap();
    let is_near = |value: f64, expected: f64| (value / expected - 1.0).abs() < 0.25;
    // The dispatch reads and writes 256 MiB, of which the L2 cache holds a small part.
    let bytes = f64::from(256 << 20);
    assert!(
        is_near(value("DRAMBytesRead"), bytes) && is_near(value("DRAMBytesWritten"), bytes),
        "{last:?}"
    );
    let seconds = value(WORKGROUPS) / value("sm__ctas_launched.sum.per_second");
    assert!(is_near(seconds * 1e9, value("GPUTime")), "{seconds} s: {last:?}");
    for name in ["L2HitRate", "ShaderBusy", "Occupancy"] {
        assert!(value(name) > 0.0 && value(name) <= 100.0, "{name}: {last:?}");
    }
}
