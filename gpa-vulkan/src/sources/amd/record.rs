//! Recording and reading one list's samples.

use std::{any::Any, sync::Arc};

use ash::vk;
use gpa_core::{
    Error, MissingKind, ValueType,
    backend::{Begin, Begun, End, Reading, Segment},
};

use super::{
    SamplePlan,
    ffi::{SAMPLE_TYPE_CUMULATIVE, SampleBeginInfo},
    session::GpaSession,
};
use crate::{
    gpu::{Gpu, failure},
    queries::QueryReader,
    sources::{
        CommandState, Recorder, ResultCopy,
        column::{NoValue, UNAVAILABLE, column},
    },
};

const WRAPPED: &NoValue = &NoValue(MissingKind::Invalid, "the hardware's counter overflowed");

/// Each segment is one cumulative sample, and both of its marks are its position in `samples`.
pub(super) struct SampleRecorder {
    plan: Arc<SamplePlan>,
    /// One, unless the list suspends a render pass.
    closed: Vec<Arc<GpaSession>>,
    open: Option<GpaSession>,
    /// Each one's position in `closed`, and its id there.
    samples: Vec<(usize, u32)>,
    /// The id of the sample that is open.
    active: Option<u32>,
    /// Set if a session could not be ended.
    failure: Option<Error>,
}

/// The results of one execution of a secondary.
struct SessionCopies {
    copies: Vec<GpaSession>,
    /// Last, so that none is reset before its copy is destroyed.
    _sources: Vec<Arc<GpaSession>>,
}

impl ResultCopy for SessionCopies {
    unsafe fn record(&self, commands: vk::CommandBuffer) {
        // SAFETY: the caller guarantees that the buffer is recording, and the sources are held.
        self.copies.iter().for_each(|copy| unsafe { copy.record_copy(commands) });
    }
}

impl SampleRecorder {
    pub(super) fn new(plan: Arc<SamplePlan>) -> Self {
        Self {
            plan,
            closed: Vec::new(),
            open: None,
            samples: Vec::new(),
            active: None,
            failure: None,
        }
    }

    fn begin_session(&self, commands: &CommandState) -> Result<GpaSession, Error> {
        // One that could not be ended is still open.
        self.failure.clone().map_or(Ok(()), Err)?;
        let session = self.plan.pool.take()?;
        // SAFETY: the buffer is recording where a segment may begin, and has no open session; this
        // one is new or has been reset.
        unsafe { (self.plan.pool.functions.cmd_begin_session)(commands.handle, session.handle) }
            .result_with_success(session)
            .map_err(|result| failure("vkCmdBeginGpaSessionAMD", result))
    }

    fn end_sample(&mut self, commands: &CommandState) {
        if let Some((session, id)) = self.open.as_ref().zip(self.active.take()) {
            // SAFETY: the sample is open, and began in this buffer.
            unsafe {
                (self.plan.pool.functions.cmd_end_sample)(commands.handle, session.handle, id)
            };
        }
    }

    fn end_session(&mut self, commands: &CommandState) -> Result<(), Error> {
        // One is open only in a list that has refused a call, and its values are ignored.
        self.end_sample(commands);
        let Some(mut session) = self.open.take() else { return Ok(()) };
        // SAFETY: the session is open in this buffer, and no render pass has been suspended since.
        let ended =
            unsafe { (self.plan.pool.functions.cmd_end_session)(commands.handle, session.handle) };
        let ended = ended.result().map_err(|result| failure("vkCmdEndGpaSessionAMD", result));
        session.can_be_reset = ended.is_ok();
        self.closed.push(Arc::new(session));
        ended.inspect_err(|error| self.failure = Some(error.clone()))
    }
}

impl Recorder for SampleRecorder {
    fn begin(&mut self, _: &Gpu, commands: &CommandState, _: &Begin<'_>) -> Result<Begun, Error> {
        let session = self.open.take().map_or_else(|| self.begin_session(commands), Ok)?;
        let session = self.open.insert(session).handle;
        let SamplePlan { pool, counters, stage_mask } = &*self.plan;
        let info = SampleBeginInfo {
            sample_type: SAMPLE_TYPE_CUMULATIVE,
            // Clears, copies and resolves are the driver's own operations.
            sample_internal_operations: vk::TRUE,
            // Otherwise one sample's writes would reach memory in a later one.
            cache_flush_on_counter_collection: vk::TRUE,
            sq_shader_mask_enable: (*stage_mask != 0).into(),
            sq_shader_mask: *stage_mask,
            perf_counter_count: counters.len() as u32,
            p_perf_counters: counters.as_ptr().cast(),
            ..Default::default()
        };
        let mut id = 0;
        // SAFETY: the session is open in this buffer, and no sample is (the session rules); the
        // catalog keeps the counters within the device's limits.
        let begun =
            unsafe { (pool.functions.cmd_begin_sample)(commands.handle, session, &info, &mut id) };
        begun.result().map_err(|result| failure("vkCmdBeginGpaSampleAMD", result))?;
        self.active = Some(id);
        self.samples.push((self.closed.len(), id));
        Ok(Begun::At(self.samples.len() as u32 - 1))
    }

    fn end(&mut self, _: &Gpu, commands: &CommandState, segment: End) -> Result<u32, Error> {
        self.end_sample(commands);
        Ok(segment.begin)
    }

    fn before_suspension(&mut self, commands: &CommandState) -> Result<(), Error> {
        self.end_session(commands)
    }

    fn finish(&mut self, _: &Gpu, commands: &CommandState) -> Result<(), Error> {
        self.end_session(commands)
    }

    fn is_empty(&self) -> bool {
        self.closed.is_empty() && self.open.is_none()
    }

    fn new_copy(&self) -> Result<Option<Arc<dyn ResultCopy>>, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let copies =
            self.closed.iter().map(|source| source.new_copy()).collect::<Result<_, _>>()?;
        Ok(Some(Arc::new(SessionCopies { copies, _sources: self.closed.clone() })))
    }

    fn read(&self, reader: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let copies = reader.source_copy.and_then(|copy| (copy as &dyn Any).downcast_ref());
        let sessions: Vec<&GpaSession> = match copies {
            Some(SessionCopies { copies, .. }) => copies.iter().collect(),
            None => self.closed.iter().map(|session| &**session).collect(),
        };
        // The driver returns values whether or not it has any.
        let ready = sessions.iter().map(|one| Ok(one.is_ready()?.then_some(one)));
        let ready = ready.collect::<Result<Vec<_>, Error>>()?;
        let width = self.plan.counters.len();
        let (mut values, mut is_read) = (vec![0; self.samples.len() * width], Vec::new());
        for (&(session, id), row) in self.samples.iter().zip(values.chunks_mut(width.max(1))) {
            let session = ready.get(session).copied().flatten();
            is_read.push(session.map_or(Ok(false), |session| session.read(id, row))?);
        }
        let columns = (0..width).map(|position| {
            column(ValueType::U64, segments, |segment| {
                let sample = segment.begin as usize;
                match values[sample * width + position] {
                    _ if !is_read[sample] => Err(UNAVAILABLE),
                    // The driver subtracts 32-bit counters as 64-bit numbers.
                    value if value.cast_signed() < 0 => Err(WRAPPED),
                    value => Ok(value),
                }
            })
        });
        Ok(Reading::Values { columns: columns.collect(), durations: Vec::new() })
    }
}
