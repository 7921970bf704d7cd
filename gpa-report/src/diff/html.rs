//! A diff as a web page, with the two captures side by side. It has no script.

use std::io::{self, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use gpa_core::Results;

use super::{Diff, text::HEADINGS};
use crate::{
    Align,
    file::buffered,
    pictures::frame_picture,
    text::{counted, device_line, escape_html},
};

const HEAD: &str = concat!(
    include_str!("../../page/head.html"),
    "<title>gpa diff</title>\n<style>\n",
    include_str!("../../page/style.css"),
    include_str!("../../page/diff.css"),
    "</style>\n</head>\n<body>\n",
);
/// How many pairs of frames show their pictures.
const MOST_PICTURED: usize = 4;

impl Diff<'_> {
    /// Writes a web page that needs no network: the verdict, the two captures side by side under
    /// these names and with any pictures, the shaders that do more work, and the differences.
    pub fn write_html(&self, old_name: &str, new_name: &str, out: impl Write) -> io::Result<()> {
        buffered(out, |out| {
            let names = [old_name, new_name].map(escape_html);
            writeln!(out, "{HEAD}<header><span class=\"logo\">gpa</span><div>")?;
            writeln!(out, "<h1>{} → {}</h1>", names[0], names[1])?;
            writeln!(out, "<p class=\"muted\">{}</p></div></header><main>", self.summary())?;
            if let Some((word, detail)) = self.conclusion() {
                let (class, detail) = (word.to_lowercase(), escape_html(&detail));
                writeln!(out, "<p id=\"verdict\" class=\"{class}\"><b>{word}</b>: {detail}</p>")?;
            }
            self.write_sides(&names, out)?;
            let growth: Vec<_> = self.growth.iter().map(ToString::to_string).collect();
            write_list("growth", "Shaders that do more work", &growth, out)?;
            self.write_differences(out)?;
            write_list("notes", "Notes", &self.notes, out)?;
            writeln!(out, "</main>\n</body>\n</html>")
        })
    }

    fn write_sides(&self, names: &[String; 2], out: &mut dyn Write) -> io::Result<()> {
        let mut pairs: Vec<_> = self.frames.iter().collect();
        pairs.sort_by_key(|pair| !pair.deltas.iter().any(|delta| delta.fails));
        pairs.truncate(MOST_PICTURED);
        writeln!(out, "<section id=\"sides\">")?;
        for ((side, results), name) in [("Old", self.old), ("New", self.new)].into_iter().zip(names)
        {
            let (device, size) = (device_line(&results.device), counted(results.len(), "sample"));
            let facts = escape_html(&format!("{device} · {size}"));
            writeln!(out, "<div><h2>{side}: {name}</h2><p class=\"muted\">{facts}</p></div>")?;
        }
        for pair in pairs {
            let sides = [(self.old, pair.old), (self.new, pair.new)];
            if sides.iter().any(|&(results, frame)| frame_picture(results, frame).is_some()) {
                sides
                    .into_iter()
                    .try_for_each(|(results, frame)| write_picture(results, frame, out))?;
            }
        }
        writeln!(out, "</section>")
    }

    fn write_differences(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "<section id=\"differences\"><h2>Differences and totals</h2><table>")?;
        let class = |align| if align == Align::Right { " class=\"number\"" } else { "" };
        let headings = HEADINGS.map(|(name, align)| format!("<th{}>{name}</th>", class(align)));
        writeln!(out, "<thead><tr>{}</tr></thead><tbody>", headings.concat())?;
        for line in self.lines() {
            let [status, .., gate] = &line;
            let first = if status.is_empty() { "" } else { "first" };
            write!(out, "<tr class=\"{first}{}\">", if gate == "FAIL" { " fail" } else { "" })?;
            for (cell, (_, align)) in line.iter().zip(HEADINGS) {
                write!(out, "<td{}>{}</td>", class(align), escape_html(cell))?;
            }
            writeln!(out, "</tr>")?;
        }
        writeln!(out, "</tbody></table></section>")
    }
}

fn write_picture(results: &Results, frame: u32, out: &mut dyn Write) -> io::Result<()> {
    let Some(picture) = frame_picture(results, frame) else {
        return writeln!(out, "<p class=\"muted\">frame {frame} has no picture</p>");
    };
    let (kind, data) = (picture.media_type(), BASE64_STANDARD.encode(picture.bytes()));
    let which = if picture.frames.contains(&frame) { "" } else { ", its last render pass" };
    writeln!(out, "<figure><img alt=\"frame {frame}\" src=\"data:{kind};base64,{data}\">")?;
    writeln!(out, "<figcaption class=\"muted\">frame {frame}{which}</figcaption></figure>")
}

fn write_list(id: &str, heading: &str, items: &[String], out: &mut dyn Write) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "<section id=\"{id}\"><h2>{heading}</h2><ul>")?;
    items.iter().try_for_each(|item| writeln!(out, "<li>{}</li>", escape_html(item)))?;
    writeln!(out, "</ul></section>")
}
