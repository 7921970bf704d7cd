//! What to tell the user of a trigger that gives no frame.

use std::error::Error;

use gpa_layer::protocol::{Boundary, Job};
use humantime::format_duration;

use crate::{
    Options,
    profile::{diagnosis::Diagnosis, launch::Stop, process::Process},
};

pub(super) fn with_causes(text: &str, error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.fold(text.to_owned(), |text, cause| format!("{text}: {cause}"))
}

fn boundary_advice(job: &Job) -> &'static str {
    match job.boundary {
        Boundary::Present if job.window.is_some() => "see --window",
        Boundary::Present => "if it never presents, use --frame-boundary submit or label:NAME",
        _ => "see --frame-boundary",
    }
}

/// Why a trigger is still waiting.
pub(super) fn hint(name: &str, job: &Job, target: Option<&Process>) -> String {
    match target.map(|process| process.frames) {
        None => format!(
            "the trigger waits: no process of {name} that can be measured has a Vulkan device"
        ),
        Some(0) => {
            format!("the trigger waits: {name} has ended no frame; {}", boundary_advice(job))
        }
        Some(frames) => format!(
            "the trigger waits: {name} has stayed in frame {frames}; make it draw, or see --frame-boundary"
        ),
    }
}

/// How the program ended, if it failed.
pub(super) fn bad_ending(Diagnosis { name, stop, .. }: &Diagnosis<'_>) -> Option<String> {
    match stop {
        Stop::Exited { status, .. } if status.code().is_none() => {
            Some(format!("{name} crashed ({status})"))
        }
        Stop::Exited { status, .. } if !status.success() => {
            Some(format!("{name} failed ({status})"))
        }
        _ => None,
    }
}

/// Why a launch that had a device is over without the frame that was wanted.
pub(super) fn why_no_frame(
    diagnosis: &Diagnosis<'_>,
    options: &Options,
    was_triggered: bool,
) -> String {
    let (name, frames, of_layer) = (&diagnosis.name, diagnosis.frames(), diagnosis.doubts(false));
    let ending = match diagnosis.stop {
        _ if !of_layer.is_empty() => return of_layer.join("; "),
        Stop::Interrupted => "interrupted".to_owned(),
        Stop::TimedOut(limit) => format!("{name} timed out ({})", format_duration(*limit)),
        _ => bad_ending(diagnosis).unwrap_or_else(|| format!("{name} ended")),
    };
    let awaited = match options.after {
        _ if was_triggered && frames == 0 => {
            format!("a trigger got its frame; {}", boundary_advice(diagnosis.job))
        }
        _ if was_triggered => "a trigger got its frame".to_owned(),
        Some(after) => format!("--after {} had passed", format_duration(after)),
        None => "any trigger came".to_owned(),
    };
    format!("{ending} after {frames} frames, before {awaited}")
}
