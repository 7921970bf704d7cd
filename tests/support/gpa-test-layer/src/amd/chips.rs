//! The Radeons that the layer can pass for, and what their counters count.

/// A block type's number, its instances, its highest event, and how many events it selects.
pub(super) type Block = [u32; 4];

/// A block type, an instance and an event.
pub(crate) type PerfCounter = [u32; 3];

/// Counts how often its sample has run, which tells the executions of a secondary apart.
pub(super) const RUNS: PerfCounter = [0, 0, 42];
/// Overflows in a sample with a dispatch, as gfx11's counters of 32 bits can.
pub(super) const WRAPS: PerfCounter = [49, 0, 43];

const SQ: u32 = 6;
const SQ_WGP: u32 = 49;
const COMPUTE_STAGE: u32 = 6;

/// A chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radeon {
    /// A Radeon RX 7900 XTX.
    Navi31,
    /// The chip of the tests' own tables.
    Whole,
    /// It lacks two of the four TA, GL2C's higher events, all of SQ_WGP and the extensions that
    /// tell the number of cores, and its TA select one event.
    Cut,
    /// It has a variant's catalog by its revision, and more GL2C than that lists.
    Variant,
    /// No catalog knows it.
    Unknown,
}

impl Radeon {
    pub(crate) fn from_environment() -> Option<Self> {
        let name = std::env::var("GPA_TEST_RADEON").ok()?;
        let all = [Self::Navi31, Self::Whole, Self::Cut, Self::Variant, Self::Unknown];
        all.into_iter().find(|chip| format!("{chip:?}") == name)
    }

    /// Its PCI id and revision.
    pub(crate) fn id(self) -> (u32, u32) {
        match self {
            Self::Navi31 => (0x744C, 0xC8),
            Self::Whole => (0xA0, 1),
            Self::Cut => (0xB0, 1),
            Self::Variant => (0xB0, 0xC2),
            Self::Unknown => (0xD0, 1),
        }
    }

    /// Each has two SIMDs.
    pub(super) fn compute_units(self) -> Option<u32> {
        match self {
            Self::Navi31 => Some(96),
            Self::Cut => None,
            _ => Some(3),
        }
    }

    #[rustfmt::skip]
    pub(super) fn blocks(self) -> &'static [Block] {
        match self {
            Self::Navi31 => &[
                [0, 1, 43, 2], [3, 6, 310, 4], [4, 24, 664, 8], [5, 6, 283, 6], [SQ, 6, 36, 8],
                [7, 12, 224, 4], [8, 96, 255, 2], [9, 96, 255, 2], [10, 96, 76, 4], [13, 24, 369, 4],
                [29, 24, 88, 2], [35, 48, 83, 4], [38, 24, 258, 4], [46, 1, 111, 4], [47, 6, 101, 4],
                [SQ_WGP, 48, 511, 8],
            ],
            Self::Cut => &[[0, 1, 99, 2], [SQ, 2, 99, 2], [8, 2, 99, 1], [38, 2, 3, 4]],
            Self::Variant => &[[0, 1, 99, 2], [SQ, 2, 99, 2], [8, 4, 99, 2], [38, 3, 99, 4]],
            _ => &[[0, 1, 99, 2], [SQ, 2, 99, 2], [8, 4, 99, 2], [38, 2, 99, 4], [SQ_WGP, 1, 99, 2]],
        }
    }
}

/// What a counter gives for some work: a weight of its own, times 1 to 6 for each vertex in each
/// graphics stage and 100 for each workgroup. A shader block counts only the stages in `mask`,
/// unless that is 0.
pub fn count(
    [block, instance, event]: PerfCounter,
    mask: u32,
    vertices: u64,
    workgroups: u64,
) -> u64 {
    let is_counted =
        |stage: &u32| !matches!(block, SQ | SQ_WGP) || mask == 0 || mask >> stage & 1 == 1;
    let work = |stage| match stage {
        COMPUTE_STAGE => 100 * workgroups,
        _ => u64::from(stage + 1) * vertices,
    };
    let weight = 1000 * block + 100 * instance + 999 - event % 1000;
    u64::from(weight) * (0..=COMPUTE_STAGE).filter(is_counted).map(work).sum::<u64>()
}
