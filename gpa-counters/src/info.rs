//! What describes a counter, apart from how it is measured.

use crate::{ValueType, words, words::Words};

/// How far two measurements of the same work may be compared. The greater is the less repeatable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Accuracy {
    /// The same on every run and driver.
    Exact,
    /// The same on every run of one driver.
    DriverDependent,
    /// Differs from run to run.
    Varies,
}

words!(Accuracy {
    Exact => "exact",
    DriverDependent => "driver-dependent",
    Varies => "varies",
});

impl Accuracy {
    /// The word for it in files and reports.
    pub fn name(self) -> &'static str {
        self.word()
    }
}

/// The mechanism that measures a raw counter. A pass holds one, and passes come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Source {
    /// Timestamps.
    Timing,
    /// The API's own queries, such as pipeline statistics and occlusion.
    Software,
    /// The chip's performance counters.
    Hardware,
}

words!(Source {
    Timing => "timing",
    Software => "software",
    Hardware => "hardware",
});

impl Source {
    /// The word for it in files and reports.
    pub fn name(self) -> &'static str {
        self.word()
    }
}

/// How the segments of one sample are joined into one raw value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Combine {
    /// Add them.
    #[default]
    Sum,
    /// Take the one that ran first.
    First,
    /// Take the one that ran last.
    Last,
    /// Take the largest.
    Max,
    /// Take the mean, weighted by duration.
    Mean,
    /// They cannot be joined: a sample of several segments is missing.
    None,
}

words!(Combine {
    Sum => "sum",
    First => "first",
    Last => "last",
    Max => "max",
    Mean => "mean",
    None => "none",
});

/// A counter as a column of results describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CounterInfo {
    /// The name, which requests match in any letter case.
    pub name: String,
    /// The group, or an empty string.
    pub group: String,
    /// The unit, as free text: `ns`, `bytes`, `percent`.
    pub unit: String,
    /// What it counts.
    pub description: String,
    /// The type of its numbers.
    pub value_type: ValueType,
    /// How far its numbers can be compared.
    pub accuracy: Accuracy,
    /// Whether the sum over several samples means something. Ratios and points in time do not add.
    pub additive: bool,
}

impl CounterInfo {
    /// A counter that varies from run to run and does not add up, with empty texts.
    pub fn new(name: impl Into<String>, value_type: ValueType) -> Self {
        Self {
            name: name.into(),
            group: String::new(),
            unit: String::new(),
            description: String::new(),
            value_type,
            accuracy: Accuracy::Varies,
            additive: false,
        }
    }

    /// Whether it has this name, in any letter case.
    pub fn is_named(&self, name: &str) -> bool {
        // Tables look a name up among thousands, and nearly all are ASCII.
        if self.name.is_ascii() && name.is_ascii() {
            return self.name.eq_ignore_ascii_case(name);
        }
        let folded = |text| str::chars(text).flat_map(char::to_lowercase);
        folded(&self.name).eq(folded(name))
    }
}
