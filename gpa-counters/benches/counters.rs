//! Pass totals, plan times and formula speed on the reference catalogs, beside the peers' figures.
#![allow(clippy::expect_used, reason = "a benchmark stops at the first failure")]

#[path = "../tests/suite/data.rs"]
mod reference;

use std::{hint::black_box, path::PathBuf, process::ExitCode, time::Instant};

use gpa_counters::{Catalog, Column, CounterId, ValueType};

fn main() -> ExitCode {
    if std::env::var_os("GPA_REFERENCE").is_none() {
        eprintln!("the planner and formula benchmarks were left out: GPA_REFERENCE is not set");
        return ExitCode::SUCCESS;
    }
    if std::env::args().all(|word| word != "formulas") {
        println!(
            "requests             count   peer   best   ours  bound  proven  median ms  slowest ms"
        );
        plans("AMD", &reference::AMD);
        plans("Intel", &reference::INTEL);
        println!("(peer: GPUPerfAPI, 4 to 18 ms for all counters; for Intel, greedy set cover)\n");
    }
    let [single, batch] = formulas();
    let figures = serde_json::json!({ "formula_us": batch, "formula_single_us": single });

    // A benchmark runs as <target>/<profile>/deps/<name>.
    let program = std::env::current_exe().expect("the benchmark's own path");
    let folder: PathBuf = program.ancestors().nth(3).expect("a target folder").join("bench");
    std::fs::create_dir_all(&folder).expect("a folder for the figures");
    std::fs::write(folder.join("counters.json"), format!("{figures}\n")).expect("writing figures");
    ExitCode::SUCCESS
}

/// The shortest of some runs, in seconds: noise only ever adds.
fn fastest<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(time).fold(f64::INFINITY, f64::min)
}

#[derive(Default)]
struct Totals {
    peer: usize,
    best: usize,
    passes: usize,
    bound: usize,
    proven: usize,
    seconds: Vec<f64>,
}

impl Totals {
    fn add(&mut self, catalog: &Catalog, request: &[CounterId], peer: usize, best: usize) {
        let mut found = (0, 0);
        self.seconds.push(fastest(2, || {
            let plan = catalog.plan(request).expect("a plan");
            found = (plan.passes().len(), plan.lower_bound());
        }));
        self.peer += peer;
        self.best += best;
        self.passes += found.0;
        self.bound += found.1;
        self.proven += usize::from(found.0 == found.1);
    }

    fn print(mut self, title: &str) {
        self.seconds.sort_by(f64::total_cmp);
        let Self { passes, bound, proven, ref seconds, .. } = self;
        let [peer, best] =
            [self.peer, self.best].map(|n| if n > 0 { n.to_string() } else { "-".into() });
        let count = seconds.len();
        let (median, slowest) = (seconds[count / 2] * 1e3, seconds[count - 1] * 1e3);
        print!("{title:<20}{count:>6}{peer:>7}{best:>7}{passes:>7}{bound:>7}{proven:>8}");
        println!("{median:>11.2}{slowest:>12.2}");
    }
}

fn plans(vendor: &str, chips: &[&str]) {
    let (mut listed, mut fresh) = (Totals::default(), Totals::default());
    for chip in chips {
        let catalog = reference::catalog(chip);
        for request in reference::requests(chip) {
            let ids = catalog.select(&request.counters).expect("known counters");
            listed.add(&catalog, &ids, request.peer, request.best);
            if request.kind == "all" {
                let mut all = Totals::default();
                all.add(&catalog, &ids, request.peer, request.best);
                all.print(&format!("{chip}, all"));
            }
        }
        for request in reference::fresh_requests(&catalog, 250, 150) {
            fresh.add(&catalog, &request, 0, 0);
        }
    }
    listed.print(&format!("{vendor}, reference"));
    fresh.print(&format!("{vendor}, fresh"));
}

/// Prints the time for each sample at several sizes, and returns those for one sample's counts and
/// for columns of 1,000 on one core.
fn formulas() -> [f64; 2] {
    let catalog = reference::catalog("amd/gfx11");
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread");
    println!("all gfx11 counters, microseconds a sample (GPUPerfAPI: 1,400 to 2,100)");
    let number = |raw: usize, row: usize| (raw * 7919 + row * 104_729) as u64 % 1_000_003;
    let counts: Vec<u64> = (0..catalog.raw_counters().len()).map(|raw| number(raw, 0)).collect();
    let single = 1e6
        * fastest(1000, || {
            catalog.counters().for_each(|(_, counter)| {
                _ = black_box(counter.evaluate_sample(black_box(&counts)))
            });
        });
    println!("      1 sample, without columns: {single:.2}");
    let mut batch = 0.0;
    for rows in [1, 10, 100, 1000, 10_000] {
        let column =
            |raw| Column::from_bits(ValueType::U64, (0..rows).map(|r| number(raw, r)).collect());
        let raw: Vec<Column> = (0..catalog.raw_counters().len()).map(column).collect();
        let evaluate = || {
            for (_, counter) in catalog.counters() {
                let inputs: Vec<&Column> =
                    counter.inputs().iter().map(|id| &raw[id.index()]).collect();
                black_box(counter.evaluate(&inputs, rows));
            }
        };
        let runs = (30_000 / rows).clamp(5, 1000);
        let micros = |seconds: f64| seconds * 1e6 / rows as f64;
        let alone = micros(one_core.install(|| fastest(runs, evaluate)));
        let (threads, shared) = (rayon::current_num_threads(), micros(fastest(runs, evaluate)));
        println!("{rows:>7} samples: {alone:>6.2} on one core, {shared:>6.2} on {threads}");
        if rows == 1000 {
            batch = alone;
        }
    }
    println!("formula_single_us {single:.2} (aim: 20)\nformula_us {batch:.2}");
    [single, batch]
}
