//! Instruments every entry point of the `.spv` files in some folders, has `spirv-val` check each
//! result, and times the instrumenting: `cargo run --release -p gpa-spirv --example corpus FOLDER...`
//!
//! `SPIRV_VAL` names another validator than the one on the path.

use std::{
    env,
    error::Error,
    fs,
    hint::black_box,
    io::Write,
    path::Path,
    process::{Command, ExitCode, Stdio},
    time::{Duration, Instant},
};

use gpa_spirv::{
    EntryPoint, FragmentMode, Options, Profile, Work, describe, entry_points, instrument, listing,
};
use rspirv::binary::Assemble;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const EVERYTHING: Options =
    Options { subgroup_vote: true, subgroup_arithmetic: true, fragment: FragmentMode::CountOnly };

#[derive(Default)]
struct Figures {
    invalid: usize,
    failures: usize,
    words: Vec<usize>,
    blocks: Vec<usize>,
    counters: Vec<usize>,
    times: Vec<Duration>,
    /// For the modules that rspirv can load.
    baselines: Vec<Duration>,
}

fn main() -> Result<ExitCode> {
    let mut figures = Figures::default();
    for folder in env::args_os().skip(1) {
        for file in fs::read_dir(folder)? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "spv") {
                measure(&path, &mut figures)?;
            }
        }
    }
    let Figures { invalid, failures, words, blocks, counters, times, baselines } = figures;
    println!("{invalid} modules were left out, because they are not valid as given");
    println!("{} entry points passed, and {failures} failed", times.len());
    let is_success = failures == 0 && !times.is_empty();
    summarize("words", words);
    summarize("blocks", blocks);
    summarize("counters", counters);
    summarize("instrumenting", times);
    summarize("rspirv's parsing and writing alone", baselines);
    Ok(if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn measure(path: &Path, figures: &mut Figures) -> Result<()> {
    let code: Vec<_> =
        fs::read(path)?.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    if let Some(fault) = validate(&code)? {
        eprintln!("{}: left out: {fault}", path.display());
        figures.invalid += 1;
        return Ok(());
    }
    for entry in entry_points(&code)? {
        if let Err(error) = check(&code, &entry) {
            eprintln!("{}: {} FAILED: {error}", path.display(), entry.name);
            figures.failures += 1;
            continue;
        }
        let (time, instrumented) = best_of_three(|| instrument(&code, &entry, EVERYTHING));
        let instrumented = instrumented?;
        figures.times.push(time);
        figures.words.push(code.len());
        figures.blocks.push(instrumented.blocks(&[]).len());
        figures.counters.push(instrumented.counters());
        let (time, copy) = best_of_three(|| rspirv::dr::load_words(&code).map(|it| it.assemble()));
        figures.baselines.extend(copy.ok().map(|_| time));
    }
    Ok(())
}

fn check(code: &[u32], entry: &EntryPoint) -> Result<()> {
    describe(code, entry)?;
    for options in [Options::default(), EVERYTHING] {
        let instrumented = instrument(code, entry, options)?;
        if let Some(fault) = validate(&instrumented.code(1 << 40))? {
            return Err(fault.into());
        }
        let blocks = instrumented.blocks(&vec![1; instrumented.counters()]);
        let listing = listing(code, &[Profile { entry: entry.clone(), blocks }])?;
        let spots: Work = listing.hot_spots().iter().map(|spot| spot.work).sum();
        if spots != listing.lines.iter().map(|line| line.work).sum() {
            return Err("the listing's lines and hot spots differ in their work".into());
        }
    }
    Ok(())
}

/// The first line of the validator's complaint, if it has one.
fn validate(code: &[u32]) -> Result<Option<String>> {
    let mut validator = Command::new(env::var_os("SPIRV_VAL").unwrap_or("spirv-val".into()))
        .args(["--target-env", "vulkan1.3", "--scalar-block-layout", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let bytes: Vec<_> = code.iter().flat_map(|word| word.to_le_bytes()).collect();
    validator.stdin.take().ok_or("the validator has no input")?.write_all(&bytes)?;
    let output = validator.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    Ok((!output.status.success()).then(|| complaint.lines().next().unwrap_or_default().to_owned()))
}

fn best_of_three<T>(work: impl Fn() -> T) -> (Duration, T) {
    let time = || {
        let start = Instant::now();
        let result = black_box(work());
        (start.elapsed(), result)
    };
    [time(), time()]
        .into_iter()
        .fold(time(), |best, next| if next.0 < best.0 { next } else { best })
}

fn summarize<T: Ord + std::fmt::Debug>(name: &str, mut values: Vec<T>) {
    values.sort();
    if let Some(most) = values.last() {
        let (count, median) = (values.len(), &values[values.len() / 2]);
        println!("{name}: median {median:.2?}, most {most:.2?}, of {count}");
    }
}
