//! Made-up captures like those that the layer takes of a program without labels.

use gpa_core::{BlockCount, Picture, Results, RowDesc, SampleKind, Shader, ShaderUse};
use gpa_report::Capture;

use crate::support::*;

pub(crate) const BLUR: &str = "f97d9110261dfb4e";
const MESH: &str = "4c233fd40e79033d";

/// Adds a row with the next id of its frame, and the attributes that the layer gives a command.
pub(crate) fn push(
    results: &mut Results,
    frame: u32,
    parent: Option<usize>,
    (kind, label): (SampleKind, &str),
    attributes: &[(&str, &str)],
) -> usize {
    let id = results.rows().filter(|row| row.frame() == frame).count() as u32;
    let mut attributes = attributes.to_vec();
    attributes.extend(label.starts_with("vkCmd").then_some(("command", label)));
    let mut row = RowDesc::new(id, kind, label);
    (row.frame, row.parent, row.attributes) = (frame, parent, &attributes);
    results.push_row(row).unwrap()
}

pub(crate) const PASS: (SampleKind, &str) = (SampleKind::RenderPass, "render pass");
pub(crate) const DRAW: (SampleKind, &str) = (SampleKind::Draw, "vkCmdDraw");

/// Frames 5 to 8 of three render passes, with twelve meshes and a blur in each.
///
/// A mesh takes 1 µs, and the blur of pass P in frame F takes 100 × P + F µs. Frame 7 lacks the first
/// mesh, so its ids are shifted. Before `GPUTime` come counters that are 0 or missing throughout.
pub(crate) fn desktop() -> Capture {
    let (mut results, mut times) = (empty(), Vec::new());
    for (frame, pass) in (5..=8).flat_map(|frame| (1..=3).map(move |pass| (frame, pass))) {
        let parent = push(&mut results, frame, None, PASS, &[("target", "400x300")]);
        times.push(0);
        for draw in usize::from((frame, pass) == (7, 1))..=12 {
            let (pipeline, time) = if draw == 12 { (BLUR, 100 * pass + frame) } else { (MESH, 1) };
            let arguments = format!("vertexCount=6 firstVertex={draw}");
            let attributes = [("arguments", &*arguments), ("pipeline", pipeline)];
            push(&mut results, frame, Some(parent), DRAW, &attributes);
            times.push(u64::from(time) * 1000);
            times[parent] += u64::from(time) * 1000;
        }
    }
    for (at, value) in [0, LOST].repeat(6).into_iter().enumerate() {
        results = with(results, &format!("IdleCounter{at}"), &vec![value; times.len()]);
    }
    let vertices: Vec<_> = times.iter().map(|time| time / 500).collect();
    Capture::new(with(with(results, "IAVertices", &vertices), "GPUTime", &times))
}

/// [`desktop`] with pictures. Each frame presents one of 4:3.
///
/// The blur of the third pass covers the left half, partly hidden; that of the second one pixel; and
/// that of the first nothing. The first mesh of the first pass names a picture that the capture lacks.
pub(crate) fn pictured() -> Capture {
    let mut capture = desktop();
    let mut presented = png(1, [40, 30], |_, _| 255);
    presented.frames = vec![5, 6, 7, 8];
    let others = [
        png(2, [20, 15], |_, _| 255),
        png(3, [8, 6], |_, _| 255),
        png(0xc1, [40, 30], |_, _| 0),
        png(0xc2, [40, 30], |x, y| if (x, y) == (30, 20) { 255 } else { 0 }),
        png(0xc3, [80, 60], |x, _| [255, 80, 0, 0][x as usize / 20]),
    ];
    let results = &mut capture.results;
    results.add_pictures(others.iter().chain([&presented]));
    for (key, hash) in [(Picture::TARGET, 2), (Picture::OVERDRAW, 3)] {
        results.set_attribute(key, |row| row.render_pass_number().map(|_| format!("{hash:016x}")));
    }
    results.set_attribute(Picture::COVERAGE, |row| {
        let pass = row.parent()?.render_pass_number()?;
        let blur = (row.attribute("pipeline") == Some(BLUR)).then_some(0xc0 + pass);
        blur.or((row.id() == 1).then_some(0xdead)).map(|hash| format!("{hash:016x}"))
    });
    capture
}

/// A small, white PNG file without compression.
pub(crate) fn png(hash: u64, [width, height]: [u32; 2], opacity: fn(u32, u32) -> u8) -> Picture {
    let mut pixels = Vec::new();
    for y in 0..height {
        pixels.push(0);
        pixels.extend((0..width).flat_map(|x| [255, opacity(x, y)]));
    }
    let (low, high) = pixels.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % 65521;
        (low, (high + low) % 65521)
    });
    let length = u16::try_from(pixels.len()).unwrap();
    let (lengths, adler) =
        ([length, !length].map(u16::to_le_bytes), (high << 16 | low).to_be_bytes());
    let data = [b"IDAT\x78\x01\x01", lengths.as_flattened(), &pixels, &adler].concat();
    let size = [width, height].map(u32::to_be_bytes);
    let header = [b"IHDR", size.as_flattened(), &[8, 4, 0, 0, 0]].concat();
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for chunk in [&header[..], &data, b"IEND"] {
        let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
        let crc = chunk.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step));
        file.extend(
            [&(chunk.len() as u32 - 4).to_be_bytes(), chunk, &(!crc).to_be_bytes()].concat(),
        );
    }
    Picture::new(hash, file).unwrap()
}

/// The blur's fragment shader, run `executions` times. It has a thousand lines of source, of which
/// line 700 is `hot` and does three additions, and line 20 does one.
pub(crate) fn blur_shader(hot: &str, executions: u64) -> Shader {
    let literal = |text: &str| {
        let bytes = [text.as_bytes(), &[0; 4]].concat();
        Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)))
    };
    let mut lines = vec!["// idle"; 1000];
    (lines[19], lines[699]) = ("float a = b + b;", hot);
    let mut code = vec![0x0723_0203, 0x1_0000, 0, 12, 0];
    let mut add = |opcode: u32, operands: &[u32], text: &[u32]| {
        code.push(((1 + operands.len() + text.len()) as u32) << 16 | opcode);
        code.extend([operands, text].concat());
    };
    add(17, &[1], &[]); // OpCapability Shader
    add(14, &[0, 1], &[]); // OpMemoryModel
    add(15, &[4, 1], &literal("main")); // OpEntryPoint Fragment
    add(7, &[2], &literal("blur.frag")); // OpString
    add(3, &[2, 450, 2], &literal(&lines.join("\n"))); // OpSource
    add(19, &[3], &[]); // OpTypeVoid
    add(33, &[4, 3], &[]); // OpTypeFunction
    add(22, &[5, 32], &[]); // OpTypeFloat
    add(1, &[5, 6], &[]); // OpUndef
    add(54, &[3, 1, 0, 4], &[]); // OpFunction
    add(248, &[7], &[]); // OpLabel
    for (line, result) in [(20, 8), (700, 9), (700, 10), (700, 11)] {
        add(8, &[2, line, 0], &[]); // OpLine
        add(129, &[5, result, 6, 6], &[]); // OpFAdd
    }
    add(253, &[], &[]); // OpReturn
    add(56, &[], &[]); // OpFunctionEnd
    let mut shader = Shader::new(0xab);
    shader.code = Some(code.into());
    let own = shader.uses.push_mut(ShaderUse::default());
    own.pipeline = u64::from_str_radix(BLUR, 16).unwrap();
    (own.stage, own.entry_point) = ("fragment".into(), "main".into());
    own.blocks = vec![BlockCount { label: 7, offset: 0, executions, divergent: 0 }];
    shader
}
