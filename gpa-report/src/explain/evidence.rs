//! Words for what limits a command.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use gpa_core::Results;
use gpa_counters::what_if::Experiment;
use gpa_spirv::HotSpot;

use super::{
    Remark,
    bound::{self, Bound},
    facts::{Command, Cost, Frame},
};
use crate::{
    shaders::Used,
    text::{counted, grouped, readable_time, shorten},
};

/// Listing a shader takes milliseconds, so further pipelines go without.
const MOST_PIPELINES: usize = 200;
const LONGEST_PLACE: usize = 120;
/// A texture this large misses the caches unless it has mipmaps.
const LARGE_TEXTURE: u32 = 512;
/// Smaller shares of the work are not mentioned.
const LEAST_PART: f64 = 0.15;

/// The places of a pipeline's shaders, each after its stage.
type Spots<'a> = Rc<[(&'a str, HotSpot)]>;

/// Those of each pipeline that was asked about.
pub(super) struct HotSpots<'a>(&'a Results, RefCell<HashMap<u64, Spots<'a>>>);

impl<'a> HotSpots<'a> {
    pub(super) fn new(results: &'a Results) -> Self {
        Self(results, RefCell::default())
    }

    /// For each stage, the hottest first.
    pub(super) fn of(&self, command: &Command<'_>) -> Spots<'a> {
        let hash =
            command.row.attribute("pipeline").and_then(|text| u64::from_str_radix(text, 16).ok());
        let mut known = self.1.borrow_mut();
        let Some(hash) =
            hash.filter(|hash| known.len() < MOST_PIPELINES || known.contains_key(hash))
        else {
            return Rc::default();
        };
        let list = || {
            let all = Used::all(self.0, |_, one| one.pipeline == hash).into_iter();
            all.flat_map(|used| {
                let spots = used.listing().map(|listing| listing.hot_spots()).unwrap_or_default();
                spots.into_iter().map(move |spot| (used.stage(), spot))
            })
            .collect()
        };
        known.entry(hash).or_insert_with(list).clone()
    }
}

pub(super) fn place(spot: &HotSpot) -> String {
    shorten(&spot.to_string(), LONGEST_PLACE).into_owned()
}

pub(super) fn count(number: f64) -> String {
    grouped(number.round() as u64)
}

/// A small ratio keeps one decimal.
pub(super) fn ratio(number: f64) -> String {
    match number {
        0.0 => "0".into(),
        ..0.05 => "under 0.1".into(),
        ..9.95 if (number - number.round()).abs() >= 0.05 || number < 0.5 => format!("{number:.1}"),
        _ => count(number),
    }
}

fn unit_name(bound: Bound) -> &'static str {
    match bound {
        Bound::Vertex => "vertices",
        Bound::Fragment => "the fragment shader",
        Bound::Texture => "texture reads",
        Bound::Output => "writing pixels",
        Bound::Compute => "arithmetic",
        Bound::Memory => "memory",
        Bound::Overhead => "overhead",
    }
}

/// The times of those experiments that tell of this limit, or of all.
fn experiments(command: &Command<'_>, bound: Option<Bound>) -> Option<String> {
    let sentence = |experiment| {
        let (change, tells_of): (_, &[_]) = match experiment {
            Experiment::WithoutPixels => {
                ("With nothing rasterised", &[Bound::Vertex, Bound::Output])
            }
            Experiment::FlatShader => {
                ("With a constant colour", &[Bound::Fragment, Bound::Memory, Bound::Output])
            }
            _ if command.number("TextureSamples") == Some(0.0) => return None,
            _ => ("Without texture reads", &[Bound::Texture, Bound::Fragment, Bound::Compute]),
        };
        let time = command
            .experiment(experiment)
            .filter(|_| bound.is_none_or(|bound| tells_of.contains(&bound)))?;
        Some(format!("{change} it takes {}.", readable_time(time.value)))
    };
    Some(Vec::from_iter(Experiment::ALL.into_iter().filter_map(sentence)).join(" "))
        .filter(|all| !all.is_empty())
}

fn shares(command: &Command<'_>) -> Option<String> {
    let parts = bound::shares(command)?.into_iter().filter(|part| part.1 >= LEAST_PART);
    let parts = parts.map(|(bound, share)| format!("{:.0}% {}", 100.0 * share, unit_name(bound)));
    Some(format!("By counts, its work is {}.", Vec::from_iter(parts).join(", ")))
}

/// The size of a draw's largest texture that has one level and could use more, from the attribute
/// `textures`. A dispatch chooses its levels itself.
fn texture_without_mipmaps<'a>(frame: &Frame<'_>, command: &Command<'a>) -> Option<&'a str> {
    let all = command.row.attribute("textures").filter(|_| command.is_draw())?.split(", ");
    let single = all.filter_map(|one| one.strip_suffix(" levels=1")?.split_once(' '));
    // What is rendered, such as a shadow map, is mostly read at its full size.
    let is_rendered = |size, format: &str| {
        format.starts_with('D')
            || format.starts_with("X8_D")
            || command.row.attribute("target") == Some(size)
            || frame.render_passes.iter().any(|pass| {
                let formats = pass.row.attribute("formats").unwrap_or_default();
                pass.row.attribute("target") == Some(size)
                    && formats.split(' ').any(|own| own == format)
            })
    };
    let sizes = single.filter_map(|(size, format)| {
        let side = size.split('x').filter_map(|side| side.parse::<u32>().ok()).max()?;
        (side >= LARGE_TEXTURE && !is_rendered(size, format)).then_some((side, size))
    });
    sizes.max().map(|(_, size)| size)
}

/// What a command does at a unit, and what to try there.
fn work_at(
    frame: &Frame<'_>,
    command: &Command<'_>,
    bound: Bound,
) -> (Option<String>, &'static str) {
    let number = |name| command.number(name);
    let each = if command.is_draw() { "a pixel" } else { "an invocation" };
    let for_each = |name| Some(ratio(number(name)? / command.invocations()?));
    let reads = || {
        for_each("TextureSamples")
            .map(|count| format!("{count} read{}", if count == "1" { "" } else { "s" }))
    };
    match bound {
        Bound::Vertex => {
            let work = || {
                let vertices = number("VSInvocations").filter(|&count| count > 0.0)?;
                let (operations, pixels) = (
                    ratio(number("VSALUOps")? / vertices),
                    counted(command.pixels()? as usize, "pixel"),
                );
                Some(format!(
                    "It shades {} vertices, with {operations} operations each, for {pixels}.",
                    count(vertices)
                ))
            };
            let advice = match command.pixels() {
                Some(0.0) => "Cull it before it is drawn, since nothing of it shows.",
                _ => {
                    "Use a coarser level of detail, cull it sooner, or move work out of the vertex shader."
                }
            };
            (work(), advice)
        }
        Bound::Fragment => {
            let work = || {
                Some(format!(
                    "It shades {} pixels, with {} operations each.",
                    count(command.invocations()?),
                    for_each("PSALUOps")?
                ))
            };
            (
                work(),
                "Simplify the shader's hottest lines, move work to the vertex shader or a table, or shade fewer pixels.",
            )
        }
        Bound::Texture => match texture_without_mipmaps(frame, command) {
            Some(size) => (
                reads().map(|reads| {
                    format!("It makes {reads} {each}, and has a {size} texture with no mipmaps.")
                }),
                "Give that texture mipmaps, or make it smaller or compressed.",
            ),
            None if reads().as_deref() == Some("1 read") => (
                command
                    .invocations()
                    .map(|all| format!("It makes 1 read {each}, {} in all.", count(all))),
                "Do it for fewer pixels, compress the texture, or use cheaper filtering.",
            ),
            None => (
                reads().map(|reads| format!("It makes {reads} {each}.")),
                "Read fewer times or closer together, compress the textures, or use cheaper filtering.",
            ),
        },
        Bound::Output => {
            let verb = if command.blends() { "blends" } else { "writes" };
            let work = || {
                let (pixels, formats) =
                    (command.pixels()?, command.row.attribute("formats").unwrap_or("its target"));
                Some(format!(
                    "It {verb} {} pixels to {}, {}% of the area.",
                    count(pixels),
                    shorten(formats, LONGEST_PLACE),
                    ratio(100.0 * pixels / command.area()?)
                ))
            };
            (
                work(),
                "Cover fewer pixels, use a smaller format or fewer samples, or do without blending.",
            )
        }
        Bound::Compute => {
            let work = || {
                Some(format!(
                    "It runs {} invocations, with {} operations each.",
                    count(command.invocations()?),
                    for_each("ALUOps")?
                ))
            };
            (
                work(),
                "Simplify the shader's hottest lines, or use narrower types or matrix instructions.",
            )
        }
        Bound::Memory => {
            let work = || {
                let bytes = command.buffer_bytes().filter(|&bytes| bytes > 0.0)?;
                let speed = command
                    .time("IsolatedTime")
                    .filter(|time| time.value > 0.0)
                    .map(|time| format!(", at {} GB/s", ratio(bytes / time.value)));
                Some(format!(
                    "It moves {} bytes of buffers{}, with {} operations for each.",
                    count(bytes),
                    speed.unwrap_or_default(),
                    ratio(number("ALUOps")? / bytes)
                ))
            };
            let texels = || {
                let texels = number("ImageWrites").filter(|&texels| texels > 0.0)?;
                Some(format!("It writes {} texels.", count(texels)))
            };
            (
                work().into_iter().chain(texels()).reduce(|a, b| a + " " + &b),
                "Move fewer bytes: use narrower types, keep reused data in shared memory, or join it with the commands around it.",
            )
        }
        Bound::Overhead if bound::is_of_tiny_draws(command) => (
            command.argument("drawCount").zip(number("IAPrimitives")).map(|(draws, all)| {
                format!(
                    "It makes {} draws of {} primitives each.",
                    count(draws),
                    ratio(all / draws)
                )
            }),
            "Join the draws into larger ones, or use instancing.",
        ),
        Bound::Overhead => {
            let invocations = if command.is_draw() {
                number("VSInvocations").zip(number("PSInvocations")).map(|(a, b)| a + b)
            } else {
                number("CSInvocations")
            };
            let work = invocations.zip(number("ALUOps")).map(|(all, operations)| {
                format!("Its {} invocations do only {} operations.", count(all), count(operations))
            });
            (work, "Join it with other commands, or give each invocation more to do.")
        }
    }
}

fn hardware(command: &Command<'_>) -> Option<String> {
    let rates = ["ShaderBusy", "TextureBusy", "L2HitRate", "DRAMThroughput"];
    let rates = rates
        .into_iter()
        .filter_map(|name| Some(format!("{name} is {}%", ratio(command.number(name)?))));
    let read = command
        .number("DRAMBytesRead")
        .map(|bytes| format!("DRAMBytesRead is {} bytes", count(bytes)));
    Some(Vec::from_iter(rates.chain(read)).join(", "))
        .filter(|all| !all.is_empty())
        .map(|all| all + ".")
}

/// What limits a costly command. One without a single limit is described by its largest part.
pub(super) fn limit(
    frame: &Frame<'_>,
    command: &Command<'_>,
    shaders: &HotSpots<'_>,
) -> Option<Remark> {
    let bound = bound::of(command);
    let is_timed = command.unit != Cost::Arithmetic;
    let measured = if is_timed {
        experiments(command, bound)
    } else {
        shares(command).filter(|_| bound != Some(Bound::Overhead))
    };
    // Inside the noise, or without experiments, there is nothing to say.
    let is_clear = |time: super::facts::Time| time.value >= 4.0 * time.noise;
    if bound.is_none()
        && is_timed
        && !(command.time("IsolatedTime").is_some_and(is_clear)
            && (measured.is_some() || !command.is_draw()))
    {
        return None;
    }
    let largest = || {
        let parts = bound::shares(command)?
            .into_iter()
            .filter_map(|(unit, _)| Some((unit, bound::cost_of(command, unit)?)));
        parts.reduce(|most, next| if next.1 > most.1 { next } else { most }).map(|(unit, _)| unit)
    };
    let unit = bound.or_else(largest)?;
    let (work, advice) = work_at(frame, command, unit);
    let stage = match unit {
        Bound::Vertex => "vertex",
        Bound::Output | Bound::Overhead => "",
        _ if command.is_draw() => "fragment",
        _ => "compute",
    };
    let spots = shaders.of(command);
    let mut own = spots.iter().filter(|(own, _)| *own == stage).map(|(_, spot)| spot);
    // A block's number tells little, unless it is that of a loop.
    let hottest = own.next().filter(|spot| spot.text.is_some() || spot.in_loop);
    let hottest =
        hottest.map(|spot| format!("The hottest place is {}.", place(spot).trim_end_matches(';')));
    let sentences = [measured, work, hardware(command), hottest].into_iter().flatten();
    let is_untested = is_timed
        && bound.is_none()
        && command.number("TextureSamples") != Some(0.0)
        && command.experiment(Experiment::WithoutTextures).is_none();
    let title = match bound {
        Some(bound) => format!("{}-bound", bound.name()),
        None if is_untested => format!("limit not tested; most work goes to {}", unit_name(unit)),
        None => format!("no single limit; most goes to {}", unit_name(unit)),
    };
    let evidence = Vec::from_iter(sentences).join(" ");
    let remark =
        command.remark("bound", bound::cost_of(command, unit), [&title, &evidence, advice]);
    Some(Remark { is_untested, ..remark })
}
