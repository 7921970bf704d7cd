//! The findings that the page holds.

use gpa_core::Results;
use serde::Serialize;

use crate::{Finding, explain, json::object};

/// Frames share this many, so that a long capture does not make a huge page.
const MOST_FINDINGS: usize = 4000;
/// How many limits a frame keeps, and how many other findings.
const FEWEST_OF_A_KIND: usize = 3;
const MOST_OF_A_KIND: usize = 50;
const MOST_ROWS: usize = 200;

/// The shape is `Explanation` in page/types.d.ts.
pub(super) fn explanation(results: &Results, frames: usize) -> impl Serialize + use<> {
    let explanation = explain(results);
    let most = (MOST_FINDINGS / 2 / frames.max(1)).clamp(FEWEST_OF_A_KIND, MOST_OF_A_KIND);
    let kind = |finding: &Finding| (finding.frame, finding.rule == "bound");
    let parts = explanation.findings.chunk_by(|a, b| kind(a) == kind(b));
    let kept = parts.flat_map(|part| part.iter().take(most)).take(MOST_FINDINGS);
    let findings: Vec<_> = kept.cloned().map(finding).collect();
    object! {
        left_out: explanation.findings.len() - findings.len(),
        findings: findings,
        notes: explanation.notes,
    }
}

fn finding(finding: Finding) -> impl Serialize {
    let stake = finding.stake();
    let Finding { rule, frame, mut rows, subject, title, evidence, advice, .. } = finding;
    rows.truncate(MOST_ROWS);
    object! {
        rule: rule,
        frame: frame,
        rows: rows,
        subject: subject,
        title: title,
        evidence: evidence,
        advice: advice,
        stake: stake,
    }
}
