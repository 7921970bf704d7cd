//! Waste that counts reveal, in any command of a frame. docs/explain.md lists these rules.

use crate::text::counted;

use super::{
    Remark,
    bound::{self, Bound},
    evidence::{HotSpots, count, place, ratio},
    facts::{Command, Cost, Frame},
};

/// Less than this is not worth a change.
const MANY_VERTICES: f64 = 1_000.0;
const MANY_FRAGMENTS: f64 = 10_000.0;
/// A draw shows next to nothing if so many fragments are shaded for each that passes. Drivers count
/// whole blocks, so small triangles alone reach a fraction of this.
const WASTED_FRAGMENTS: f64 = 64.0;
/// Of a closed mesh, half the triangles face away.
const LEAST_PIXELS_A_TRIANGLE: f64 = 0.5;
/// Vertices shaded for each triangle: a list that reuses none has 3, and a well-ordered mesh under 1.
const POOR_REUSE: f64 = 2.2;
const GOOD_REUSE: f64 = 1.0;
/// Times that a render pass shades its area.
const HEAVY_OVERDRAW: f64 = 4.0;
const USUAL_OVERDRAW: f64 = 2.0;
const LONG_RUN: usize = 50;
/// The share of a loop's tests at which its subgroup parts.
const DIVERGENT_SHARE: f64 = 0.25;
/// A mid-range GPU runs about this many invocations at once.
const FULL_GPU: f64 = 32_768.0;
/// A small dispatch matters once each invocation does this many operations.
const LONG_INVOCATION: f64 = 1_000.0;

pub(super) fn all(frame: &Frame<'_>, shaders: &HotSpots<'_>) -> Vec<Remark> {
    let of_each = frame.commands.iter().flat_map(|one| {
        let of_geometry = invisible(one).or_else(|| tiny_triangles(one));
        [of_geometry, poor_reuse(one), spills(one), small_dispatch(one)].into_iter().flatten()
    });
    of_each
        .chain(frame.costliest().filter_map(|one| divergence(&one, shaders)))
        .chain(overdraw(frame))
        .chain(tiny_commands(frame))
        .collect()
}

fn invisible(draw: &Command<'_>) -> Option<Remark> {
    let (vertices, shaded) = (draw.number("VSInvocations")?, draw.number("PSInvocations")?);
    let pixels =
        (vertices >= MANY_VERTICES || shaded >= MANY_FRAGMENTS).then(|| draw.pixels())??;
    let writes_memory = ["BufferBytesWritten", "ImageWrites", "AtomicOps"]
        .into_iter()
        .any(|name| draw.number(name).is_some_and(|amount| amount > 0.0));
    let is_wasted = vertices >= MANY_VERTICES * pixels.max(1.0)
        || (shaded >= MANY_FRAGMENTS && shaded >= WASTED_FRAGMENTS * pixels);
    // Without rasterisation, it draws for transform feedback or a query.
    let rasterises = || draw.row.attribute("cull") != Some("all");
    (draw.is_draw() && is_wasted && rasterises() && !writes_memory).then(|| {
        let evidence = format!("It shades {} vertices and {}, and shows {}.",
            count(vertices),
            counted(shaded as usize, "fragment"),
            counted(pixels as usize, "pixel"));
        let advice = match shaded >= MANY_FRAGMENTS {
            true => "Cull it, or let depth be tested before its shader: do not write depth there, and trim what it discards.",
            false => "Cull it before it is drawn: it is off screen, faces away or is hidden.",
        };
        draw.remark("invisible", draw.cost(), ["shades much and shows nothing", &evidence, advice])
    })
}

/// Whether its primitives are a list of triangles, and how many it has.
fn triangles(draw: &Command<'_>) -> Option<f64> {
    let primitives = draw.number("IAPrimitives").filter(|&count| count >= MANY_VERTICES)?;
    (draw.number("IAVertices")? >= 2.5 * primitives).then_some(primitives)
}

fn tiny_triangles(draw: &Command<'_>) -> Option<Remark> {
    let (triangles, pixels) = (triangles(draw)?, draw.pixels().filter(|&count| count > 0.0)?);
    (pixels < LEAST_PIXELS_A_TRIANGLE * triangles).then(|| {
        let evidence = format!("It has {} triangles for {} pixels that pass.", count(triangles), count(pixels));
        let stake = bound::cost_of(draw, Bound::Vertex).map(|cost| cost * (1.0 - pixels / triangles));
        let advice = "Use a coarser level of detail at this distance. If most of it is hidden, split it so that parts can be culled.";
        draw.remark("tiny-triangles", stake, ["triangles smaller than a pixel", &evidence, advice])
    })
}

fn poor_reuse(draw: &Command<'_>) -> Option<Remark> {
    let for_each = draw.number("VSInvocations")? / triangles(draw)?;
    // Instances of a few triangles, such as particles, have little to share.
    let size = draw.argument("vertexCount").or_else(|| draw.argument("indexCount"));
    (for_each >= POOR_REUSE && size.is_none_or(|size| size >= 100.0)).then(|| {
        let evidence = format!("It shades {} vertices for each triangle; a well-ordered mesh needs at most {GOOD_REUSE}.", ratio(for_each));
        let advice = match draw.row.attribute("command").is_some_and(|name| !name.contains("Indexed")) {
            true => "Draw it with an index buffer.",
            false => "Weld equal vertices, and order the indexes for the vertex cache.",
        };
        let stake = bound::cost_of(draw, Bound::Vertex).map(|cost| cost * (1.0 - GOOD_REUSE / for_each));
        draw.remark("vertex-reuse", stake, ["poor vertex reuse", &evidence, advice])
    })
}

fn spills(command: &Command<'_>) -> Option<Remark> {
    let stages = command.row.attribute("spills")?.split(' ').filter(|stage| !stage.ends_with("=0"));
    let stages = Some(Vec::from_iter(stages).join(" ")).filter(|all| !all.is_empty())?;
    let evidence = format!(
        "The compiler keeps values in memory: {stages}, with registers {}.",
        command.row.attribute("registers").unwrap_or("unknown")
    );
    let advice = "Keep fewer values alive at once, and avoid local arrays with a variable index.";
    Some(command.remark("spills", command.cost(), ["spills registers", &evidence, advice]))
}

fn small_dispatch(dispatch: &Command<'_>) -> Option<Remark> {
    let invocations = dispatch.invocations().filter(|_| !dispatch.is_draw())?;
    let for_each = dispatch.number("ALUOps")? / invocations;
    (invocations <= FULL_GPU / 8.0 && for_each >= LONG_INVOCATION).then(|| {
        let evidence = format!("It has {} invocations of {} operations each, where a GPU runs tens of thousands at once.", count(invocations), count(for_each));
        let stake = dispatch.cost().map(|cost| cost * (1.0 - invocations / FULL_GPU));
        let advice = "Spread the work over more invocations, or let other work run beside it without a barrier between.";
        dispatch.remark("small-dispatch", stake, ["too small to fill the GPU", &evidence, advice])
    })
}

fn divergence(command: &Command<'_>, shaders: &HotSpots<'_>) -> Option<Remark> {
    let spots = shaders.of(command);
    let in_loops = || spots.iter().map(|(_, spot)| spot).filter(|spot| spot.in_loop);
    let worst = in_loops()
        .max_by_key(|spot| spot.work.divergent_branches)
        .filter(|spot| spot.work.branches > 0)?;
    let share = worst.work.divergent_branches as f64 / worst.work.branches as f64;
    (share >= DIVERGENT_SHARE).then(|| {
        let [of_loops, all] = [in_loops().map(|spot| spot.work.weight() as f64).sum::<f64>(), spots.iter().map(|(_, spot)| spot.work.weight() as f64).sum()];
        let evidence = format!("At {}, a subgroup goes several ways {:.0}% of the time, and then waits for its slowest invocation.", place(worst), 100.0 * share);
        // Lengths that are spread evenly leave half of a subgroup idle.
        let stake = command.cost().map(|cost| cost * of_loops / all * share / 2.0);
        let advice = "Give neighbouring invocations loops of like length, by sorting or binning the work.";
        command.remark("divergence", stake, ["divergent loop", &evidence, advice])
    })
}

fn overdraw(frame: &Frame<'_>) -> Vec<Remark> {
    let remark = |(index, pass): (usize, &Command<'_>)| {
        let times = pass.number("Overdraw").filter(|&times| times >= HEAVY_OVERDRAW)?;
        let end = frame.render_passes.get(index + 1).map_or(usize::MAX, |next| next.row.index());
        let [first, end] = [pass.row.index(), end]
            .map(|row| frame.commands.partition_point(|one| one.row.index() < row));
        let draws = || frame.commands[first..end].iter().filter(|one| one.is_draw());
        let of_pixels = |draw: &Command<'_>| {
            Some(draw.cost()? - bound::cost_of(draw, Bound::Vertex).unwrap_or(0.0))
        };
        let stake = draws()
            .filter_map(of_pixels)
            .reduce(|a, b| a + b)
            .map(|cost| cost * (1.0 - USUAL_OVERDRAW / times));
        let blended =
            draws().filter(|draw| draw.blends()).filter_map(|one| one.number("SamplesPassed"));
        // An empty sum would be -0.
        let blended = blended.fold(0.0, |sum, own| sum + own) / pass.number("SamplesPassed")?;
        let mut evidence = format!("It shades its area {} times.", ratio(times));
        evidence.extend(
            pass.row
                .attribute("formats")
                .map(|_| format!(" {:.0}% of that is blended.", 100.0 * blended)),
        );
        let advice = match blended > 0.5 {
            true => {
                "Trim the blended geometry to what is visible, or draw it at a lower resolution."
            }
            false => "Draw from front to back, with the sky last, or add a depth prepass.",
        };
        Some(pass.remark("overdraw", stake, ["heavy overdraw", &evidence, advice]))
    };
    frame.render_passes.iter().enumerate().filter_map(remark).collect()
}

fn tiny_commands(frame: &Frame<'_>) -> Vec<Remark> {
    let parent = |one: &Command<'_>| (one.row.parent().map(|row| row.index()), one.row.kind());
    let runs = frame
        .commands
        .chunk_by(|a, b| parent(a) == parent(b) && bound::is_tiny(a) && bound::is_tiny(b));
    let remark = |run: &[Command<'_>]| {
        let kind = if run[0].is_draw() { "draws" } else { "dispatches" };
        let mut pipelines: Vec<_> = run.iter().map(|one| one.row.attribute("pipeline")).collect();
        pipelines.dedup();
        let evidence = format!(
            "{} {kind} in a row have next to no work, and change the pipeline {} times.",
            count(run.len() as f64),
            count(pipelines.len() as f64 - 1.0)
        );
        // Alone, each takes no time. What they cost shows in the stream of commands, and on the CPU.
        let time = run
            .iter()
            .map(|one| one.number("GPUTime"))
            .sum::<Option<f64>>()
            .filter(|_| frame.cost != Cost::Arithmetic);
        let advice = "Join them, by batching or instancing. That saves CPU time too.";
        let remark = run[0].remark(
            "tiny-commands",
            time,
            [&format!("a run of tiny {kind}"), &evidence, advice],
        );
        Remark { rows: run.iter().map(|one| one.row.index()).collect(), cost: time, ..remark }
    };
    runs.filter(|run| run.len() >= LONG_RUN).map(remark).collect()
}
