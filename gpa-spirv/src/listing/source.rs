//! Numbers the lines of source text as the compiler did.

use std::{collections::HashSet, sync::Arc};

use super::{Line, Place, debug_info::File, printable};

/// The lines of all files, without counts. No two have the same place.
pub(super) fn lines(files: &[File]) -> Vec<Line> {
    let (mut lines, mut listed) = (Vec::new(), HashSet::new());
    // A module with both kinds of debug information may have a file twice.
    for file in files.iter().filter(|file| listed.insert((&file.name, &file.text))) {
        let mut next = Place { file: file.name.clone(), line: 1 };
        for text in without_preamble(&String::from_utf8_lossy(&file.text)).lines() {
            let text = printable(text);
            let place = if let Some((line, file)) = line_directive(&text) {
                next = Place { file: file.map_or(next.file, Arc::from), line };
                None
            } else {
                let place = next.clone();
                next.line = next.line.saturating_add(1);
                Some(place)
            };
            lines.push(Line { place, text, ..Line::default() });
        }
    }
    // A generated header mostly comes before the directive that starts the numbers again.
    let mut taken = HashSet::new();
    for line in lines.iter_mut().rev() {
        line.place.take_if(|place| !taken.insert(place.clone()));
    }
    lines
}

/// Leaves out the options that glslang lists before the source, up to SPIR-V 1.0.
fn without_preamble(text: &str) -> &str {
    let has_preamble = text.starts_with("// OpModuleProcessed");
    text.split_once("\n#line 1\n").filter(|_| has_preamble).map_or(text, |(_, source)| source)
}

/// The number that a `#line` gives the next line, and the file if it names one.
fn line_directive(text: &str) -> Option<(u32, Option<&str>)> {
    let rest = text.trim_start().strip_prefix('#')?.trim_start().strip_prefix("line")?;
    let line = rest.split_whitespace().next()?.parse().ok()?;
    Some((line, rest.split('"').nth(1)))
}
