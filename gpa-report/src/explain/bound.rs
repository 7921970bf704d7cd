//! What limits a command: by experiments on a GPU, and otherwise by its counts.

use gpa_counters::{standard::ISOLATED_TIME, what_if::Experiment};

use super::facts::{Command, Cost, Time};

/// The stages of a draw overlap, so one limits it if it alone takes this share of the time.
const LIMITING_SHARE: f64 = 0.6;
/// The same for work without which at most this share is left.
const REMAINING_SHARE: f64 = 0.5;
/// GPUs do about ten operations in the time that memory takes for a byte. Shaders with fewer for
/// each byte wait for memory, and those with more do not.
const MEMORY_INTENSITY: f64 = 2.0;
const COMPUTE_INTENSITY: f64 = 20.0;
/// What a texel that is written may take at most, and a read that misses the caches at least.
const TEXEL_BYTES: f64 = 16.0;
const SECTOR_BYTES: f64 = 32.0;
/// Where the hardware counts it, memory limits from this percentage of its peak.
const MEMORY_PERCENT: f64 = 60.0;
/// A command with no more invocations than this is done before a GPU is under way.
const FEW_INVOCATIONS: f64 = 1024.0;
const FEW_OPERATIONS: f64 = 65_536.0;
/// A multi-draw of so many, each with so few primitives, takes the time of starting them.
const MANY_DRAWS: f64 = 100.0;
const FEW_PRIMITIVES: f64 = 8.0;
/// The same for a dispatch whose invocations do fewer operations than this.
const IDLE_OPERATIONS: f64 = 4.0;

/// What each of these weighs in operations, where counts must stand in for time.
const TRANSCENDENTAL_WEIGHT: f64 = 4.0;
const VERTEX_WEIGHT: f64 = 32.0;
const SAMPLE_WEIGHT: f64 = 16.0;
const PIXEL_WEIGHT: f64 = 8.0;
const BYTE_WEIGHT: f64 = 2.0;

/// What limits a command. Its [`name`](Self::name) is the value of the attribute `bound`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bound {
    /// All that precedes rasterisation.
    Vertex,
    /// The fragment shader's arithmetic.
    Fragment,
    /// Texture reads.
    Texture,
    /// Rasterising, testing, blending and writing pixels.
    Output,
    /// The arithmetic of a dispatch.
    Compute,
    /// Reads and writes of buffers, and writes of images.
    Memory,
    /// Starting work that does next to nothing.
    Overhead,
}

impl Bound {
    /// Such as `texture`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
            Self::Texture => "texture",
            Self::Output => "output",
            Self::Compute => "compute",
            Self::Memory => "memory",
            Self::Overhead => "overhead",
        }
    }
}

pub(super) fn of(command: &Command<'_>) -> Option<Bound> {
    match command.unit {
        _ if is_overhead(command) => Some(Bound::Overhead),
        Cost::Arithmetic => {
            let parts = shares(command)?;
            parts.into_iter().find(|&(_, share)| share >= LIMITING_SHARE).map(|(bound, _)| bound)
        }
        _ => by_experiments(command),
    }
}

pub(super) fn is_tiny(command: &Command<'_>) -> bool {
    let counts = match command.is_draw() {
        true => command
            .number("VSInvocations")
            .filter(|_| !is_of_meshes(command))
            .zip(command.number("PSInvocations"))
            // A draw without a fragment shader still has its pixels.
            .map(|(a, b)| a + b.max(command.pixels().unwrap_or(0.0))),
        // Builds and ray traces count none.
        false => command.number("CSInvocations").filter(|&count| count > 0.0),
    };
    counts.is_some_and(|count| count <= FEW_INVOCATIONS)
        && command.number("ALUOps").is_none_or(|count| count <= FEW_OPERATIONS)
}

fn is_of_meshes(command: &Command<'_>) -> bool {
    command.row.attribute("command").is_some_and(|name| name.contains("Mesh"))
}

pub(super) fn is_of_tiny_draws(command: &Command<'_>) -> bool {
    let counts = || {
        Some((
            command.argument("drawCount")?,
            command.number("IAPrimitives")?,
            command.number("ALUOps")?,
            command.pixels()?,
        ))
    };
    counts().is_some_and(|(draws, primitives, operations, pixels)| {
        draws >= MANY_DRAWS
            && primitives <= FEW_PRIMITIVES * draws
            && operations + PIXEL_WEIGHT * pixels <= FEW_INVOCATIONS * draws
    })
}

fn is_overhead(command: &Command<'_>) -> bool {
    let is_idle = || {
        let weights = weights(command).filter(|_| !command.is_draw())?;
        Some(total(command, &weights)? <= IDLE_OPERATIONS * command.invocations()?)
    };
    is_tiny(command) || is_of_tiny_draws(command) || is_idle() == Some(true)
}

/// Each unit's work, in operations.
fn weights(command: &Command<'_>) -> Option<Vec<(Bound, f64)>> {
    let count = |name| command.number(name);
    let (all, samples) = (count("ALUOps")?, SAMPLE_WEIGHT * count("TextureSamples")?);
    let arithmetic = all + TRANSCENDENTAL_WEIGHT * count("TranscendentalOps")?;
    let bytes = BYTE_WEIGHT * command.buffer_bytes()? + PIXEL_WEIGHT * count("ImageWrites")?;
    if !command.is_draw() {
        return Some(vec![
            (Bound::Compute, arithmetic),
            (Bound::Texture, samples),
            (Bound::Memory, bytes),
        ]);
    }
    // These are counted for all stages together, and are taken to lie where the arithmetic does.
    let of_fragments = if all > 0.0 { count("PSALUOps")? / all } else { 1.0 };
    let vertices =
        VERTEX_WEIGHT * count("VSInvocations")? + (arithmetic + bytes) * (1.0 - of_fragments);
    let output = PIXEL_WEIGHT * count("SamplesPassed")? * if command.blends() { 2.0 } else { 1.0 };
    Some(vec![
        (Bound::Vertex, vertices),
        (Bound::Fragment, arithmetic * of_fragments),
        (Bound::Texture, samples),
        (Bound::Memory, bytes * of_fragments),
        (Bound::Output, output),
    ])
}

/// Atomics may be on any memory, so they are work of no unit.
fn total(command: &Command<'_>, weights: &[(Bound, f64)]) -> Option<f64> {
    let atomics = SAMPLE_WEIGHT * command.number("AtomicOps")?;
    Some(atomics + weights.iter().map(|part| part.1).sum::<f64>())
}

/// Each unit's share of the work by counts, the largest first.
pub(super) fn shares(command: &Command<'_>) -> Option<Vec<(Bound, f64)>> {
    let mut parts = weights(command)?;
    let sum = total(command, &parts).filter(|&sum| sum > 0.0)?;
    parts.iter_mut().for_each(|part| part.1 /= sum);
    parts.sort_by(|a, b| b.1.total_cmp(&a.1));
    Some(parts)
}

fn by_experiments(command: &Command<'_>) -> Option<Bound> {
    let whole = command.time(ISOLATED_TIME)?;
    // These must hold wherever in their noise the times lie.
    let keeps =
        |time: Time| time.value - time.noise >= LIMITING_SHARE * (whole.value + whole.noise);
    let loses =
        |time: Time| time.value + time.noise <= REMAINING_SHARE * (whole.value - whole.noise);
    let [without_pixels, flat, without_textures] =
        Experiment::ALL.map(|one| command.experiment(one));
    let reads_textures = command.number("TextureSamples") != Some(0.0);
    match () {
        _ if whole.value < 4.0 * whole.noise => None,
        _ if without_pixels.is_some_and(keeps) => Some(Bound::Vertex),
        _ if reads_textures && without_textures.is_some_and(loses) => Some(Bound::Texture),
        _ if command.is_draw() && flat.is_some_and(keeps) && without_pixels.is_some_and(loses) => {
            Some(Bound::Output)
        }
        _ if reads_textures && without_textures.is_some_and(|time| !keeps(time)) => None,
        _ if command.is_draw() && !flat.is_some_and(loses) => None,
        _ => in_shader(command, without_textures.is_some()),
    }
}

/// Whether a shader that takes the time computes or waits for memory.
fn in_shader(command: &Command<'_>, are_textures_ruled_out: bool) -> Option<Bound> {
    let count = |name| command.number(name);
    let arithmetic = if command.is_draw() { Bound::Fragment } else { Bound::Compute };
    // Builds and ray traces count none, and most of their work is not a shader's.
    command.invocations()?;
    let operations = count("ALUOps")? + TRANSCENDENTAL_WEIGHT * count("TranscendentalOps")?;
    let texels = count("ImageWrites")?;
    let reads = if are_textures_ruled_out { 0.0 } else { SECTOR_BYTES * count("TextureSamples")? };
    // Texels have no known size, and atomics may be on workgroup memory.
    let least_bytes = command.buffer_bytes()? + texels;
    let most_bytes =
        command.buffer_bytes()? + TEXEL_BYTES * texels + 4.0 * count("AtomicOps")? + reads;
    let is_busy = |name| count(name).is_some_and(|percent| percent >= MEMORY_PERCENT);
    match () {
        _ if reads == 0.0 && ["DRAMThroughput", "L2Throughput"].into_iter().any(is_busy) => {
            Some(Bound::Memory)
        }
        _ if operations > 0.0 && operations >= COMPUTE_INTENSITY * most_bytes => Some(arithmetic),
        _ if reads > 0.0 => None,
        _ if is_busy("ShaderBusy") => Some(arithmetic),
        _ if least_bytes > 0.0 && operations <= MEMORY_INTENSITY * least_bytes => {
            Some(Bound::Memory)
        }
        _ => None,
    }
}

/// The part of a command's cost that lies with a unit.
pub(super) fn cost_of(command: &Command<'_>, bound: Bound) -> Option<f64> {
    let (whole, time) = (command.cost()?, |one| Some(command.experiment(one)?.value));
    let measured = match bound {
        Bound::Overhead => Some(whole),
        Bound::Vertex => time(Experiment::WithoutPixels),
        Bound::Texture => time(Experiment::WithoutTextures).map(|left| whole - left),
        Bound::Output => {
            time(Experiment::FlatShader).zip(time(Experiment::WithoutPixels)).map(|(a, b)| a - b)
        }
        Bound::Fragment | Bound::Memory if command.is_draw() => {
            time(Experiment::FlatShader).map(|left| whole - left)
        }
        _ => None,
    };
    let by_counts =
        || shares(command)?.into_iter().find(|part| part.0 == bound).map(|part| whole * part.1);
    Some(measured.or_else(by_counts)?.clamp(0.0, whole.max(0.0)))
}
