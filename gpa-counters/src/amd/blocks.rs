//! What the name of one of AMD's blocks says.

/// The block of timestamps, which is not one of the driver's.
pub(super) const TIMESTAMPS: &str = "GPUTime";
/// The mode that keeps different shader-stage masks in different passes.
pub(super) const STAGE_MODE: &str = "stage";

/// In the order of `VkGpaSqShaderStageFlagBitsAMD`.
const STAGES: [&str; 7] = ["ps", "vs", "gs", "es", "hs", "ls", "cs"];

/// The values of `VkGpaPerfBlockAMD`.
#[rustfmt::skip]
const TYPES: [(&str, u32); 22] = [
    ("CPF", 0), ("PA_SU", 3), ("PA_SC", 4), ("SPI", 5), ("SQ", 6), ("SQG", 6), ("SX", 7), ("TA", 8),
    ("TD", 9), ("TCP", 10), ("DB", 13), ("CB", 14), ("GCEA", 29), ("GE", 33), ("GL1C", 35),
    ("GL2C", 38), ("GE2_DIST", 46), ("GE_SE", 47), ("GE2_SE", 47), ("SQWGP", 49),
    ("GC_EA_CPWD", 54), ("GC_EA_SE", 55),
];

/// `SQG_CS3` is instance 3 of the type `SQG`, counting compute shaders only.
pub(super) struct BlockName<'a> {
    pub(super) block_type: &'a str,
    pub(super) instance: u32,
    /// A position in [`STAGES`].
    stage: Option<usize>,
}

impl<'a> BlockName<'a> {
    pub(super) fn new(name: &'a str) -> Self {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[stem.len()..];
        let instance = if digits.is_empty() { 0 } else { digits.parse().unwrap_or(u32::MAX) };
        let staged = stem.rsplit_once('_').and_then(|(block_type, suffix)| {
            Some((block_type, STAGES.iter().position(|stage| stage.eq_ignore_ascii_case(suffix))?))
        });
        let (block_type, stage) = staged.unzip();
        Self { block_type: block_type.unwrap_or(stem), instance, stage }
    }

    /// The driver's number for its type.
    pub(super) fn number(&self) -> Option<u32> {
        TYPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(self.block_type)).map(|t| t.1)
    }

    /// Its value of [`STAGE_MODE`], if a sample's mask applies to it.
    pub(super) fn stage(&self) -> Option<&'static str> {
        let counts_shaders = matches!(self.number(), Some(6 | 49));
        self.stage.map(|stage| STAGES[stage]).or(counts_shaders.then_some("all"))
    }

    /// Its shader-stage mask, or 0 if it needs none.
    pub(super) fn stage_mask(&self) -> u32 {
        self.stage.map_or(0, |stage| 1 << stage)
    }
}
