//! Times each report on made-up frames like those of the Vulkan layer.
//!
//! After `cargo bench -p gpa-report --bench reports --`, `--million` adds a frame of that size,
//! which takes minutes, and a FOLDER receives each size's capture and page.

use std::{
    error::Error,
    hint::black_box,
    io::{self, sink},
    path::PathBuf,
    time::Instant,
};

use gpa_core::{
    Accuracy, Column, CounterInfo, DeviceInfo, Results, RowDesc, SampleKind, ValueType,
};
use gpa_report::{
    Capture, DiffOptions, TableOptions, diff, merge, write_csv, write_file, write_html,
    write_table, write_trace,
};

const COUNTERS: [&str; 6] =
    ["GPUTime", "IAVertices", "IAPrimitives", "VSInvocations", "PSInvocations", "SamplesPassed"];
const PASSES: [&str; 4] = ["shadows", "opaque", "transparent", "post"];

fn scramble(seed: u64) -> u64 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32
}

/// Four render passes that share the draws, each of which is made from its seed.
fn frame(seeds: &[u64]) -> Result<Results, Box<dyn Error>> {
    let mut results = Results::new(DeviceInfo::new("Vulkan", "Made-up GPU", "no driver"));
    let mut columns = vec![Vec::new(); COUNTERS.len()];
    for (label, seeds) in PASSES.iter().zip(seeds.chunks(seeds.len().div_ceil(PASSES.len()))) {
        let pass =
            results.push_row(RowDesc::new(results.len() as u32, SampleKind::RenderPass, label))?;
        columns.iter_mut().for_each(|column| column.push(0));
        for &seed in seeds {
            let vertices = 3 * (scramble(seed) % 2000 + 1);
            let pixels = (scramble(!seed) % 100).pow(3);
            let (arguments, pipeline) =
                (format!("{vertices}, 1, 0, 0"), format!("{:08x}", scramble(seed % 40)));
            let attributes =
                [("command", "vkCmdDraw"), ("arguments", &arguments), ("pipeline", &pipeline)];
            let mut row = RowDesc::new(results.len() as u32, SampleKind::Draw, "vkCmdDraw");
            (row.parent, row.attributes) = (Some(pass), &attributes);
            results.push_row(row)?;
            let values =
                [vertices + pixels / 20, vertices, vertices / 3, vertices, pixels, pixels / 2];
            for (column, value) in columns.iter_mut().zip(values) {
                column[pass] += value;
                column.push(value);
            }
        }
    }
    for (name, values) in COUNTERS.into_iter().zip(columns) {
        let mut counter = CounterInfo::new(name, ValueType::U64);
        counter.additive = true;
        match name {
            "GPUTime" => counter.unit = "ns".into(),
            _ => counter.accuracy = Accuracy::Exact,
        }
        results.push_column(counter, Column::from_bits(ValueType::U64, values), None)?;
    }
    Ok(results)
}

/// Prints the best of three runs.
fn time<T, E>(what: &str, work: impl Fn() -> Result<T, E>) -> Result<(), E> {
    let mut best = f64::MAX;
    for _ in 0..3 {
        let start = Instant::now();
        black_box(work()?);
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("  {what:<28}{:>8.0} ms", best * 1000.0);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).map(PathBuf::from);
    let million = std::env::args().any(|arg| arg == "--million").then_some(1_000_000);
    for draws in [100_000].into_iter().chain(million) {
        let seeds: Vec<_> = (0..draws).collect();
        let capture = Capture::new(frame(&seeds)?);
        let (results, mut file) = (&capture.results, Vec::new());
        capture.write(&mut file)?;
        println!("{draws} draws, a capture of {:.1} MB", file.len() as f64 / 1e6);
        time("write the capture", || capture.write(sink()))?;
        time("read the capture", || Capture::read(io::Cursor::new(&file)))?;
        time("merge one pass", || merge([results]))?;
        time("merge three passes", || merge([results; 3]))?;
        time("table", || write_table(results, &TableOptions::new(), sink()))?;
        time("table of the top 20", || write_table(results, &TableOptions::new().top(20), sink()))?;
        time("CSV", || write_csv(results, &TableOptions::new(), sink()))?;
        time("trace", || write_trace(&capture, sink()))?;
        time("HTML", || write_html(&capture, sink()))?;
        let edited: Vec<_> =
            seeds.iter().map(|&n| if n % 100 == 0 { n + draws } else { n }).collect();
        let mut shuffled = seeds.clone();
        shuffled.sort_by_key(|&seed| scramble(seed + 2 * draws));
        for (what, seeds) in [("diff, 1% replaced", edited), ("diff, all shuffled", shuffled)] {
            let new = frame(&seeds)?;
            time(what, || diff(results, &new, &DiffOptions::new().fail_above(1.0)))?;
        }
        let [old, new] = [3, 4].map(|kinds| frame(&Vec::from_iter((0..draws).map(|n| n % kinds))));
        let (old, new) = (old?, new?);
        time("diff, repeating look-alikes", || diff(&old, &new, &DiffOptions::new()))?;
        if let Some(folder) = &folder {
            capture.save(folder.join(format!("{draws}.json")))?;
            write_file(folder.join(format!("{draws}.html")), |out| write_html(&capture, out))?;
        }
    }
    Ok(())
}
