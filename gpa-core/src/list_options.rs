//! What a caller tells a list about itself and its render passes.

/// Stands for a render area whose samples are not known, and stays so in a saturating sum.
pub(crate) const UNKNOWN_AREA: u64 = u64::MAX;

/// What a subpass's commands are recorded in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contents {
    /// The list itself.
    #[default]
    Inline,
    /// Secondary lists.
    Secondaries,
    /// Secondary lists that hold no samples and inherit the pass's queries.
    InheritingSecondaries,
}

/// One subpass of a render pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subpass {
    pub(crate) view_mask: u32,
    pub(crate) contents: Contents,
}

impl Subpass {
    /// An inline subpass without multiview.
    pub fn new() -> Self {
        Self::default()
    }

    /// The multiview mask, or 0.
    pub fn view_mask(self, view_mask: u32) -> Self {
        Self { view_mask, ..self }
    }

    /// What its commands are recorded in.
    pub fn contents(self, contents: Contents) -> Self {
        Self { contents, ..self }
    }

    pub(crate) fn views(self) -> u32 {
        self.view_mask.count_ones().max(1)
    }
}

/// One instance of a render pass, or one part of it under dynamic rendering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RenderPass {
    pixels: u64,
    /// `None` if they are not known.
    samples: Option<u32>,
    layers: u32,
    pub(crate) subpass: Subpass,
    pub(crate) suspending: bool,
    pub(crate) resuming: bool,
    pub(crate) whole: bool,
    pub(crate) later_secondaries: bool,
}

impl RenderPass {
    /// An inline, single-sampled render pass whose render area has this size in pixels.
    pub fn new(width: u32, height: u32) -> Self {
        Self {
            pixels: u64::from(width) * u64::from(height),
            samples: Some(1),
            layers: 1,
            subpass: Subpass::new(),
            suspending: false,
            resuming: false,
            whole: false,
            later_secondaries: false,
        }
    }

    /// The samples per pixel, which `Overdraw` divides by.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples: Some(samples), ..self }
    }

    /// Says that its draws differ in their samples per pixel, or that those are not known. Its
    /// `Overdraw` is then missing.
    pub fn unknown_samples(self) -> Self {
        Self { samples: None, ..self }
    }

    /// The layers that it renders without multiview, which `Overdraw` divides by.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// The multiview mask of its first subpass, or 0.
    pub fn view_mask(self, view_mask: u32) -> Self {
        Self { subpass: self.subpass.view_mask(view_mask), ..self }
    }

    /// What the commands of its first subpass are recorded in.
    pub fn contents(self, contents: Contents) -> Self {
        Self { subpass: self.subpass.contents(contents), ..self }
    }

    /// Whether its end suspends it.
    pub fn suspending(self, suspending: bool) -> Self {
        Self { suspending, ..self }
    }

    /// Whether its beginning resumes it.
    pub fn resuming(self, resuming: bool) -> Self {
        Self { resuming, ..self }
    }

    /// Counts it with one query from outside, which takes in its clears, loads and stores.
    /// Samples inside it then get times, and no counts.
    pub fn whole(self) -> Self {
        Self { whole: true, ..self }
    }

    /// Says that a later subpass may execute secondary lists, around which no query stays open.
    pub fn later_secondaries(self, later_secondaries: bool) -> Self {
        Self { later_secondaries, ..self }
    }

    pub(crate) fn area(&self) -> u64 {
        let images = if self.subpass.view_mask == 0 { self.layers } else { self.subpass.views() };
        let area = |samples| self.pixels.saturating_mul(u64::from(samples) * u64::from(images));
        self.samples.map_or(UNKNOWN_AREA, area)
    }
}

/// What kind of list is about to begin.
#[derive(Clone, Debug, Default)]
pub struct ListOptions {
    pub(crate) name: String,
    pub(crate) secondary: bool,
    pub(crate) repeated: bool,
    pub(crate) reusable: bool,
    pub(crate) resuming: bool,
    pub(crate) inside: Option<Subpass>,
}

impl ListOptions {
    /// A list that is submitted.
    pub fn primary() -> Self {
        Self::default()
    }

    /// A list that a primary list executes outside render passes.
    pub fn secondary() -> Self {
        Self { secondary: true, ..Self::default() }
    }

    /// A list that a primary list executes in this subpass.
    pub fn secondary_in(subpass: Subpass) -> Self {
        Self { inside: Some(subpass.contents(Contents::Inline)), ..Self::secondary() }
    }

    /// A name for errors to use. In a pass group, it also tells apart lists that threads begin or
    /// continue samples on in no fixed order; and in any pass, automatic samples with one label.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Lets a secondary list be executed several times, on one queue. Each execution costs a copy
    /// of its results.
    pub fn repeated(self) -> Self {
        Self { repeated: true, ..self }
    }

    /// Lets the list be kept, and submitted or executed in any later pass of its context, on one
    /// queue. Its samples have values in the passes that it [fits](crate::Pass::fits), and are
    /// missing in others. It executes only reusable lists, and ends all of its samples.
    pub fn reusable(self) -> Self {
        Self { reusable: true, ..self.repeated() }
    }

    /// Says that the list starts by resuming a render pass, before which no query may be recorded.
    pub fn resuming(self) -> Self {
        Self { resuming: true, ..self }
    }

    /// Whether the list is secondary.
    pub fn is_secondary(&self) -> bool {
        self.secondary
    }

    /// Whether the list may run in later passes.
    pub fn is_reusable(&self) -> bool {
        self.reusable
    }

    /// Whether the list may run several times.
    pub fn is_repeated(&self) -> bool {
        self.repeated
    }
}
