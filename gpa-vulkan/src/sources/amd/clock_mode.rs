//! The profiling clock mode. It steadies the whole GPU, and gfx11 counts nothing without it.

use std::sync::Arc;

use ash::vk;
use gpa_core::Error;
use parking_lot::Mutex;

use super::ffi::{CLOCK_MODE_DEFAULT, CLOCK_MODE_PROFILING, ClockModeInfo, Functions};
use crate::gpu::failure;

const CALL: &str = "vkSetGpaDeviceClockModeAMD";

/// A context's hold on the mode. Dropping it restores the default, even if users have been leaked.
pub(crate) struct ClockMode(Arc<Shared>);

/// While one of these exists, the profiling mode is set.
pub(super) struct ClockUser(Arc<Shared>);

struct Shared {
    functions: Functions,
    /// A layer's session lasts as long as the program, so its submissions are the users. The mode
    /// then stays set between them, since AMD's Windows driver may allow only some 50 changes.
    is_on_demand: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_set: bool,
    users: usize,
}

impl Shared {
    fn set(&self, clock_mode: u32) -> Result<(), vk::Result> {
        let Functions { device, set_clock_mode, .. } = self.functions;
        // SAFETY: the device outlives its context, and has `clockModes` enabled.
        unsafe { set_clock_mode(device, &mut ClockModeInfo { clock_mode, ..Default::default() }) }
            .result()
    }

    /// After a failure the mode counts as set, so that the next call tries again.
    fn restore(&self, state: &mut State) {
        if state.is_set {
            let warn = |result: &_| tracing::warn!("the GPU's clocks are not restored: {result:?}");
            state.is_set = self.set(CLOCK_MODE_DEFAULT).inspect_err(warn).is_err();
        }
    }
}

impl ClockMode {
    pub(crate) fn new(functions: Functions, is_on_demand: bool) -> Self {
        Self(Arc::new(Shared { functions, is_on_demand, state: Mutex::default() }))
    }

    pub(super) fn is_on_demand(&self) -> bool {
        self.0.is_on_demand
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.state.lock().is_set
    }

    pub(super) fn acquire(&self) -> Result<ClockUser, Error> {
        let mut state = self.0.state.lock();
        if !state.is_set {
            self.0.set(CLOCK_MODE_PROFILING).map_err(refusal)?;
        }
        (state.is_set, state.users) = (true, state.users + 1);
        Ok(ClockUser(self.0.clone()))
    }

    pub(crate) fn restore_if_unused(&self) {
        let state = &mut *self.0.state.lock();
        if state.users == 0 {
            self.0.restore(state);
        }
    }

    pub(crate) fn restore(&self) {
        self.0.restore(&mut self.0.state.lock());
    }
}

fn refusal(result: vk::Result) -> Error {
    let cause = "the counters need the profiling clock mode, which on Linux may need root, and \
        which Windows may refuse until it is restarted";
    match failure(CALL, result) {
        Error::Driver { call, reason } => {
            Error::Driver { call, reason: format!("{reason}; {cause}") }
        }
        other => other,
    }
}

impl Drop for ClockMode {
    fn drop(&mut self) {
        self.restore();
    }
}

impl Drop for ClockUser {
    fn drop(&mut self) {
        let state = &mut *self.0.state.lock();
        state.users -= 1;
        if state.users == 0 && !self.0.is_on_demand {
            self.0.restore(state);
        }
    }
}
