//! Findings for a terminal.

use std::io::{self, Write};

use gpa_core::Results;

use super::{Explanation, Finding};
use crate::{
    file::buffered,
    text::{counted, escape_controls, sample_path},
};

impl Explanation {
    /// Writes the findings about these results. Of each frame, it has the limits of the `top` costliest
    /// commands, and as many other findings.
    pub fn write_text(&self, results: &Results, top: usize, out: impl Write) -> io::Result<()> {
        buffered(out, |out| {
            let has_frames = self.findings.first().map(|one| one.frame)
                != self.findings.last().map(|one| one.frame);
            let kind = |finding: &Finding| (finding.frame, finding.rule == "bound");
            for part in self.findings.chunk_by(|a, b| kind(a) == kind(b)) {
                let (frame, is_limit) = kind(&part[0]);
                let heading = if is_limit { "The costliest commands" } else { "Other findings" };
                writeln!(
                    out,
                    "{heading}{}",
                    if has_frames { format!(" of frame {frame}") } else { String::new() }
                )?;
                part.iter()
                    .take(top)
                    .try_for_each(|finding| write_finding(results, finding, out))?;
                if let Some(more @ 1..) = part.len().checked_sub(top) {
                    writeln!(out, "\n{} not shown; see --top", counted(more, "finding"))?;
                }
                writeln!(out)?;
            }
            if self.findings.is_empty() {
                writeln!(out, "no findings")?;
            }
            self.notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))
        })
    }
}

fn write_finding(results: &Results, finding: &Finding, out: &mut dyn Write) -> io::Result<()> {
    let Finding { subject, title, evidence, advice, .. } = finding;
    let path =
        results.row(finding.rows[0]).map(sample_path).filter(|path| !subject.starts_with(path));
    let stake = finding.stake().map(|stake| format!("At stake: up to {stake}."));
    writeln!(out, "\n{}", escape_controls(&format!("{subject}: {title}")))?;
    let lines = [path, Some(evidence.clone()), stake, Some(format!("Try: {advice}"))];
    lines
        .into_iter()
        .flatten()
        .filter(|line| !line.is_empty())
        .try_for_each(|line| writeln!(out, "  {}", escape_controls(&line)))
}
