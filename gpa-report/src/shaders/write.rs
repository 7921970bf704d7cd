//! A shader's listing for a terminal.

use std::{
    collections::BTreeSet,
    io::{self, Write},
};

use gpa_spirv::{Line, Listing, Work};

use super::{ShaderChoice, ShaderError, Used};
use crate::{
    Align, TextTable, escape_controls,
    file::buffered,
    text::{grouped, percent, shorten},
};

/// How many of the costliest places precede a listing.
const HOT_SPOTS: usize = 3;
const LONGEST_HOT_SPOT: usize = 160;

type Amount = fn(&Work) -> u64;

const AMOUNTS: [(&str, Amount); 10] = [
    ("ALUOps", |work| work.alu_ops),
    ("TranscendentalOps", |work| work.transcendental_ops),
    ("TextureSamples", |work| work.texture_samples),
    ("BufferBytesRead", |work| work.buffer_bytes_read),
    ("BufferBytesWritten", |work| work.buffer_bytes_written),
    ("AtomicOps", |work| work.atomic_ops),
    ("Branches", |work| work.branches),
    ("DivergentBranches", |work| work.divergent_branches),
    ("Discards", |work| work.discards),
    ("ImageWrites", |work| work.image_writes),
];

impl ShaderChoice<'_> {
    /// Writes each shader's source, or else its disassembly, with the counts of each line. Of one
    /// that was saved without its code, it writes the counts of the blocks.
    pub fn write_listing(&self, out: impl Write) -> io::Result<()> {
        let listing = |used: &Used<'_>| match used.listing() {
            Err(ShaderError::NoCode(_)) => Ok(None),
            listing => listing.map(Some).map_err(io::Error::other),
        };
        let listings = self.0.iter().map(listing).collect::<io::Result<Vec<_>>>()?;
        buffered(out, |out| {
            for (position, (used, listing)) in self.0.iter().zip(&listings).enumerate() {
                write!(out, "{}", if position > 0 { "\n" } else { "" })?;
                write_heading(used, out)?;
                match listing {
                    Some(listing) => write_lines(listing, out)?,
                    None => write_blocks(used, out)?,
                }
            }
            Ok(())
        })
    }
}

fn write_heading(used: &Used<'_>, out: &mut dyn Write) -> io::Result<()> {
    let list = |describe: fn(&gpa_core::ShaderUse) -> String| {
        let distinct: BTreeSet<_> = used.uses.iter().map(|one| describe(one)).collect();
        Vec::from_iter(distinct).join(", ")
    };
    let entries = list(|one| format!("{} {}", one.stage, one.entry_point));
    writeln!(out, "shader {:016x}: {}", used.shader.hash, escape_controls(&entries))?;
    writeln!(out, "counted in pipeline {}", list(|one| format!("{:016x}", one.pipeline)))
}

fn write_lines(listing: &Listing, out: &mut dyn Write) -> io::Result<()> {
    let total: Work = listing.lines.iter().map(|line| line.work).sum();
    let share = |work: Work| percent(work.weight() as f64 / total.weight().max(1) as f64);
    for spot in listing.hot_spots().iter().take(HOT_SPOTS) {
        let place = spot.to_string();
        writeln!(
            out,
            "{:>7} of its work: {}",
            share(spot.work),
            escape_controls(&shorten(&place, LONGEST_HOT_SPOT))
        )?;
    }
    let amounts: Vec<_> = AMOUNTS.into_iter().filter(|(_, amount)| amount(&total) > 0).collect();
    let numbers = ["executions"].into_iter().chain(amounts.iter().map(|one| one.0)).chain(["line"]);
    let text = if listing.has_source { "source" } else { "instruction" };
    let mut table =
        TextTable::new(numbers.map(|name| (name, Align::Right)).chain([(text, Align::Left)]));
    let counts = |work: Work| {
        amounts.iter().map(move |(_, amount)| Some(amount(&work)).filter(|&count| count > 0))
    };
    let mut push = |executions: Option<u64>, work, line: Option<u32>, text: &str| {
        let cells = [executions].into_iter().chain(counts(work)).map(|count| count.map(grouped));
        let last = [line.map(|line| line.to_string()), Some(text.replace('\t', "    "))];
        table.push(cells.chain(last).map(Option::unwrap_or_default));
    };
    let mut file = "";
    for Line { place, text, executions, work } in &listing.lines {
        if let Some(place) = place.as_ref().filter(|place| *place.file != *file) {
            file = &place.file;
            push(None, Work::default(), None, &format!("// in {file}"));
        }
        push(*executions, *work, place.as_ref().map(|place| place.line), text);
    }
    push(None, total, None, "// in all");
    writeln!(out)?;
    table.write(out)
}

fn write_blocks(used: &Used<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "the capture was saved without its code\n")?;
    let mut table = TextTable::new(
        ["pipeline", "block", "executions", "divergent"].map(|name| (name, Align::Right)),
    );
    for one in &used.uses {
        for block in one.blocks.iter().filter(|block| block.offset == 0) {
            let (pipeline, label) = (format!("{:016x}", one.pipeline), format!("%{}", block.label));
            table.push([pipeline, label, grouped(block.executions), grouped(block.divergent)]);
        }
    }
    table.write(out)
}
