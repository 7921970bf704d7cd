//! One measured number, or the reason why there is none.

use std::{fmt, sync::Arc};

use crate::{words, words::Words};

/// How a counter's numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// An unsigned count.
    U64,
    /// A real number.
    F64,
}

words!(ValueType {
    U64 => "u64",
    F64 => "f64",
});

impl ValueType {
    /// The word for it in files and reports.
    pub fn name(self) -> &'static str {
        self.word()
    }
}

/// What a counter gave for one sample.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An unsigned count.
    U64(u64),
    /// A real number.
    F64(f64),
    /// No number could be measured.
    Missing(Missing),
}

impl Value {
    /// The count, if this is one.
    pub fn as_u64(&self) -> Option<u64> {
        match self {
            Self::U64(count) => Some(*count),
            _ => None,
        }
    }

    /// The number of either type, unless it is missing.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::U64(count) => Some(*count as f64),
            Self::F64(real) => Some(*real),
            Self::Missing(_) => None,
        }
    }

    /// Why there is no number, if there is none.
    pub fn missing(&self) -> Option<&Missing> {
        match self {
            Self::Missing(missing) => Some(missing),
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::U64(count) => count.fmt(f),
            Self::F64(real) => real.fmt(f),
            Self::Missing(missing) => write!(f, "missing ({missing})"),
        }
    }
}

/// The class of reason for which a value is missing or a raw counter is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MissingKind {
    /// The device, its driver or its enabled features lack the counter.
    DeviceLacks,
    /// The queue that ran the work cannot count it.
    QueueCannot,
    /// The user turned the raw counter off.
    TurnedOff,
    /// The API allows no such query where the sample lies.
    Unmeasurable,
    /// The pass that holds the counter did not record this sample, or did other work.
    NotRecorded,
    /// The work was not submitted, or has not finished.
    NotReady,
    /// The device returned data that cannot be right, or lost it.
    Invalid,
    /// The sample has several segments, and the counter has no rule that joins them.
    CannotCombine,
    /// The formula has no value here, as after a division by zero.
    Undefined,
    /// A driver call failed, or the device was lost.
    DriverError,
}

words!(MissingKind {
    DeviceLacks => "device-lacks",
    QueueCannot => "queue-cannot",
    TurnedOff => "turned-off",
    Unmeasurable => "unmeasurable",
    NotRecorded => "not-recorded",
    NotReady => "not-ready",
    Invalid => "invalid",
    CannotCombine => "cannot-combine",
    Undefined => "undefined",
    DriverError => "driver-error",
});

/// Why a value is missing. Cloning it is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Missing {
    kind: MissingKind,
    reason: Arc<str>,
}

impl Missing {
    /// A reason, written to stand after "missing: ".
    pub fn new(kind: MissingKind, reason: impl Into<Arc<str>>) -> Self {
        Self { kind, reason: reason.into() }
    }

    /// The class of the reason.
    pub fn kind(&self) -> MissingKind {
        self.kind
    }

    /// The reason in words.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}
