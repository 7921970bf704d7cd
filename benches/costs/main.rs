//! What the library and `gpa run` cost, each figure beside its baseline in one run.
//!
//! Arguments choose among `library`, `vulkan`, `waiting`, `trigger`, `million`, `sampler` and `counting`.
//! `GPA_TEST_DEVICE` picks another device than Mesa's software one. Each `unsafe` call is one that the Vulkan tests make
//! under the validation layer, which is off here.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::undocumented_unsafe_blocks)]

mod counting;
mod fetching;
mod library;
mod null;
mod replay;
mod sampler;
#[path = "../../tests/nvidia/scene.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod scene;
mod subject;
mod vulkan;

use std::{
    env, fs,
    time::{Duration, Instant},
};

use gpa_report::{Align, TextTable};
use gpa_test_vulkan::CountingAllocator;
use serde_json::{Map, Value};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new();

/// A measured figure. Those with a `key` go into bench.json.
struct Figure {
    key: &'static str,
    what: String,
    value: f64,
    baseline: String,
}

impl Figure {
    fn new(key: &'static str, what: &str, value: f64, baseline: impl Into<String>) -> Self {
        Self { key, what: what.into(), value, baseline: baseline.into() }
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn nanoseconds_each(time: Duration, count: u32) -> f64 {
    time.as_nanos() as f64 / f64::from(count)
}

/// The shortest time of each contender. They take turns, so that noise hits all alike.
fn best_of<const N: usize>(
    rounds: usize,
    mut contenders: [&mut dyn FnMut() -> Duration; N],
) -> [Duration; N] {
    let mut best = [Duration::MAX; N];
    for _ in 0..rounds {
        best.iter_mut().zip(&mut contenders).for_each(|(best, run)| *best = run().min(*best));
    }
    best
}

fn main() {
    if subject::play() {
        return;
    }
    let parts = [
        ("library", library::measure as fn() -> _),
        ("vulkan", vulkan::measure),
        ("waiting", replay::waiting),
        ("trigger", replay::trigger_to_table),
        ("million", replay::million_draws),
        ("sampler", sampler::measure),
        ("counting", counting::measure),
    ];
    let named: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let chosen = parts
        .into_iter()
        .filter(|(name, _)| named.is_empty() || named.iter().any(|one| one == name));
    let figures: Vec<Figure> = chosen.flat_map(|(_, measure)| measure()).collect();
    let mut table = TextTable::new([
        ("key", Align::Left),
        ("what", Align::Left),
        ("measured", Align::Right),
        ("beside", Align::Left),
    ]);
    let mut json = Map::new();
    for Figure { key, what, value, baseline } in figures {
        table.push([key, &what, &format!("{value:.2}"), &baseline]);
        json.extend((!key.is_empty()).then(|| (key.to_owned(), value.into())));
    }
    // The program lies in TARGET/release/deps.
    let exe = env::current_exe().unwrap();
    let target = exe.ancestors().nth(3).unwrap();
    for file in fs::read_dir(target.join("bench")).into_iter().flatten() {
        let theirs: Map<String, Value> =
            serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        for (key, value) in theirs {
            table.push([
                &key,
                "from its own benchmark, above",
                &format!("{:.2}", value.as_f64().unwrap()),
                "",
            ]);
            json.insert(key, value);
        }
    }
    table.write(std::io::stdout()).unwrap();
    fs::write(target.join("bench.json"), format!("{:#}\n", Value::Object(json))).unwrap();
}
