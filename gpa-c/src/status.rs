//! Status codes, the last error's message, and the guard that keeps panics from reaching C.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{self, AssertUnwindSafe},
};

use gpa_core::Error;

use crate::strings::c_string;

/// The result of a call. Later versions may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum GpaStatus {
    /// It was done.
    Ok = 0,
    /// The GPU has not finished, or a list was not submitted. Ask again.
    NotReady = 1,
    /// A handle is null, was destroyed, or is of another type.
    InvalidHandle = 2,
    /// A pointer, size, index, number or string cannot be right.
    InvalidArgument = 3,
    /// No counter, sample or warning has that name, id or index.
    NotFound = 4,
    /// The request names no counter or an unknown one, or has a bad formula.
    InvalidRequest = 5,
    /// The pass has a sample with that id already.
    DuplicateSample = 6,
    /// The call does not fit the state of the session, pass or list.
    WrongState = 7,
    /// A list or sample has not ended, or a pass was not recorded.
    Incomplete = 8,
    /// The passes do not hold the same sample ids.
    SamplesDiffer = 9,
    /// The device was created without a feature that a counter needs.
    FeatureNotEnabled = 10,
    /// Something else holds the device's hardware counters.
    Busy = 11,
    /// The device, its driver or this version of the library cannot do that.
    Unsupported = 12,
    /// A Vulkan call failed.
    Driver = 13,
    /// The device was lost.
    DeviceLost = 14,
    /// A file could not be written.
    Io = 15,
    /// The library has a bug.
    Internal = 16,
    /// Never returned. It makes the type 32 bits wide, with room for later values, in any compiler.
    MaxEnum = 0x7FFF_FFFF,
}

pub(crate) struct Failure {
    pub(crate) status: GpaStatus,
    message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl GpaStatus {
    pub(crate) fn because(self, message: impl Into<String>) -> Failure {
        Failure { status: self, message: message.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotReady { .. } => GpaStatus::NotReady,
            Error::WrongIdCount { .. } => GpaStatus::InvalidArgument,
            Error::UnknownSample { .. } | Error::NotInPass { .. } => GpaStatus::NotFound,
            Error::Counters(_)
            | Error::NoCounters
            | Error::BadRepeats { .. }
            | Error::PassGroupInFrames { .. } => GpaStatus::InvalidRequest,
            Error::DuplicateSample { .. } => GpaStatus::DuplicateSample,
            Error::ListNotEnded { .. }
            | Error::ListDropped { .. }
            | Error::SampleNotEnded { .. }
            | Error::PassNotRecorded { .. } => GpaStatus::Incomplete,
            Error::SamplesDiffer(_) => GpaStatus::SamplesDiffer,
            Error::FeatureNotEnabled { .. } => GpaStatus::FeatureNotEnabled,
            Error::CountersInUse { .. } | Error::PassBusy { .. } => GpaStatus::Busy,
            Error::Unavailable(_) | Error::Unsupported(_) => GpaStatus::Unsupported,
            Error::Driver { .. } => GpaStatus::Driver,
            Error::DeviceLost => GpaStatus::DeviceLost,
            _ => GpaStatus::WrongState,
        };
        status.because(in_c_terms(&error))
    }
}

/// A message says what to do. Those that name Rust's calls for that are worded again.
fn in_c_terms(error: &Error) -> String {
    match error {
        Error::FeatureNotEnabled { counter, feature, .. } => format!(
            "counter {counter} needs the device feature {feature}, which was not enabled; enable it with gpa_create_device"
        ),
        Error::NotSuspended { list, .. } => format!(
            "{list} resumes a render pass but was not begun as resuming; use GPA_LIST_RESUMING"
        ),
        Error::EdgeOpen { list, .. } => {
            format!(
                "{list} has an unfinished render-pass boundary or execution of secondaries; call gpa_edge_finish first"
            )
        }
        Error::NoEdge { list, .. } => {
            format!(
                "{list} has no render-pass boundary or execution of secondaries to finish; call another gpa_edge function first"
            )
        }
        Error::NotSecondary { list, .. } => {
            format!("{list} is primary; submit it, or begin it with GPA_LIST_SECONDARY")
        }
        Error::NotRepeated { list, .. } => {
            format!("{list} was executed before; begin it with GPA_LIST_REPEATED")
        }
        Error::SessionNotEnded => {
            "the session has not ended; call gpa_session_end, or read the partial results".into()
        }
        other => other.to_string(),
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Result) -> GpaStatus {
    let failure = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return GpaStatus::Ok,
        Ok(Err(failure)) => failure,
        Err(cause) => {
            let text = cause.downcast_ref::<String>().map(String::as_str);
            let text = text.or(cause.downcast_ref::<&str>().copied()).unwrap_or("no message");
            GpaStatus::Internal.because(format!("gpa has a bug: {text}"))
        }
    };
    // A thread that is exiting has nowhere to keep the message.
    LAST_ERROR.try_with(|last| last.replace(c_string(&failure.message))).ok();
    failure.status
}

/// Why this thread's latest failed call failed, or "". It lasts until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        assert_eq!(guard(|| panic!("row {} is gone", 7)), GpaStatus::Internal);
        assert_eq!(LAST_ERROR.take().to_str(), Ok("gpa has a bug: row 7 is gone"));
    }

    #[test]
    fn every_message_that_names_a_rust_call_is_worded_again() {
        let (errors, here) =
            (include_str!("../../gpa-core/src/error.rs"), include_str!("status.rs"));
        let reworded = here.split("fn in_c_terms").nth(1).unwrap();
        let mut naming = 0;
        for variant in errors.split("#[error(").skip(1) {
            let (text, rest) = variant.split_once(")]").unwrap();
            let words = text.split('"').nth(1).unwrap_or_default();
            let is_call = |word: &str| !word.contains('{') && word.contains('_');
            if words.contains("::") || words.contains("; call ") || words.split(' ').any(is_call) {
                let declared =
                    rest.lines().map(str::trim).find(|l| l.starts_with(char::is_uppercase));
                let name = declared.unwrap().split([' ', '(', ',']).next().unwrap();
                assert!(reworded.contains(&format!("Error::{name} ")), "{name}: {words}");
                naming += 1;
            }
        }
        assert!(naming >= 6, "the messages were not found");
    }
}
