//! Sessions.

use std::{sync::Arc, time::Duration};

use gpa_vulkan::{Results, Session};
use parking_lot::RwLock;

use crate::{
    GpaContext, GpaPass, GpaRequest, GpaResults, GpaSession,
    arguments::{Out, at},
    handles::{Owner, Table},
    pass::PASSES,
    request,
    results::RESULTS,
    status::{GpaStatus, Result, guard},
};

/// Each has a lock of its own, so that a thread that waits for results holds up no other reader.
pub(crate) static SESSIONS: Table<Arc<RwLock<Session>>> = Table::new("session");

fn get(session: GpaSession) -> Result<(Owner, Arc<RwLock<Session>>)> {
    SESSIONS.with_owner(session.id, |session| Ok(session.clone()))
}

/// Begins a session. Record and submit the same work for each of its passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_session_create(
    context: GpaContext,
    request: *const GpaRequest,
    session: *mut GpaSession,
) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let (out, request) =
            unsafe { (Out::new(session, "session")?, request::read(context, request)?) };
        out.set(GpaSession {
            id: SESSIONS.insert(Owner(context.id), RwLock::new(request.begin()?)),
        })
    })
}

/// Destroys a session, at any time: what the GPU still uses is kept until it has finished.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_session_destroy(session: GpaSession) -> GpaStatus {
    guard(|| SESSIONS.remove(session.id).map(drop))
}

/// How many passes to record, repeats and warm-ups included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_session_pass_count(session: GpaSession, count: *mut u32) -> GpaStatus {
    guard(|| {
        let passes = get(session)?.1.read().passes().len();
        // SAFETY: the crate's contract.
        unsafe { Out::new(count, "count") }?.set(passes as u32)
    })
}

/// A new handle to one of the passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_session_pass(
    session: GpaSession,
    index: u32,
    pass: *mut GpaPass,
) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let out = unsafe { Out::new(pass, "pass") }?;
        let (owner, session) = get(session)?;
        let pass = at(session.read().pass(index as usize), "pass", index)?;
        out.set(GpaPass { id: PASSES.insert(owner, pass) })
    })
}

/// Checks that every pass was recorded, every list and sample has ended, and all passes hold the
/// same ids. After an error the session is still open.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_session_end(session: GpaSession) -> GpaStatus {
    guard(|| Ok(get(session)?.1.write().end().map(drop)?))
}

/// Gives up the current frame, and starts the next with fresh passes and the same counters.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_session_restart(session: GpaSession) -> GpaStatus {
    guard(|| {
        get(session)?.1.write().restart();
        Ok(())
    })
}

/// The results of an ended session, or GPA_STATUS_NOT_READY once the time, which may be 0, is up.
/// A list that is in no submission yet is not waited for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_session_results(
    session: GpaSession,
    timeout_ns: u64,
    results: *mut GpaResults,
) -> GpaStatus {
    let limit = Duration::from_nanos(timeout_ns);
    // SAFETY: the crate's contract.
    unsafe { write_results(session, results, |session| Ok(session.wait(limit)?)) }
}

/// Whatever can be read within the time, even if the session has not ended. The rest is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_session_partial_results(
    session: GpaSession,
    timeout_ns: u64,
    results: *mut GpaResults,
) -> GpaStatus {
    let limit = Duration::from_nanos(timeout_ns);
    // SAFETY: the crate's contract.
    unsafe { write_results(session, results, |session| Ok(session.partial(limit))) }
}

/// # Safety
/// `results` is null or writable.
unsafe fn write_results(
    session: GpaSession,
    results: *mut GpaResults,
    read: impl FnOnce(&Session) -> Result<Results>,
) -> GpaStatus {
    guard(|| {
        // SAFETY: as the caller promises.
        let out = unsafe { Out::new(results, "results") }?;
        let results = read(&get(session)?.1.read())?;
        out.set(GpaResults { id: RESULTS.insert(Owner::NONE, results) })
    })
}
