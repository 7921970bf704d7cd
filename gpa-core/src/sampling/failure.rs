//! Why reports give a sample no value.

use crate::{Missing, MissingKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Inseparable,
    GapTooShort,
    ContextSwitch,
    OtherWork,
    OtherTransfers,
    CountedInGap,
    Lost,
    NotCovered,
    UncertainOffset,
    Unknown,
}

impl Failure {
    /// Whether the same work may well have a value when it runs again.
    pub(super) fn may_pass(self) -> bool {
        !matches!(self, Self::Inseparable | Self::Unknown)
    }

    pub(super) fn missing(self) -> Missing {
        let reason = match self {
            Self::Inseparable => {
                let reason =
                    "its work cannot be told apart from its neighbour's in the render pass";
                return Missing::new(MissingKind::Unmeasurable, reason);
            }
            Self::Unknown => {
                return Missing::new(MissingKind::Undefined, "the sampler has no value for it");
            }
            Self::GapTooShort => {
                "the idle gap beside it was too short; the next measurement has longer ones"
            }
            Self::ContextSwitch => "another process used the GPU meanwhile",
            Self::OtherWork => "other work ran on the GPU beside it",
            Self::OtherTransfers => "transfers of another queue or process ran beside it",
            Self::CountedInGap => "the counter went on counting in the idle gap beside it",
            Self::Lost => "the sampler lost reports",
            Self::NotCovered => {
                "the sampler's buffer was full before it had run; the next measurement has more room"
            }
            Self::UncertainOffset => {
                "the sampler's reports could not be matched to the GPU's timestamps"
            }
        };
        Missing::new(MissingKind::Invalid, reason)
    }
}
