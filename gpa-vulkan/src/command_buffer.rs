//! What the engine tells a list about its command buffer.

use std::sync::Arc;

use ash::vk;
use gpa_core::{Error, Missing};

use crate::{CommandList, CommandValues};

/// The command buffer that a list records its queries into.
#[derive(Debug)]
pub struct CommandBuffer {
    pub(crate) handle: vk::CommandBuffer,
    pub(crate) family: u32,
    /// Why its samples get no queries, if they get none.
    pub(crate) unmeasured: Option<Missing>,
    pub(crate) command_values: Option<Arc<CommandValues>>,
}

impl CommandBuffer {
    /// A command buffer from a pool of this queue family.
    ///
    /// # Safety
    /// - It belongs to the context's device, is not protected, and is recording from when the list
    ///   begins until the list ends. For a hardware pass, it began after the session did.
    /// - Calls on the list count as recording commands: no other thread uses the command pool.
    /// - The list is told of every render-pass boundary and view mask, execution of secondaries
    ///   and mesh draw ([`VulkanList::set_geometry`]). No occlusion, statistics or performance
    ///   query of the engine's own is open while a sample of a pass that counts is.
    /// - It runs only through a [`Submission`](crate::Submission) of the list, or as a secondary
    ///   through [`CommandList::execute`]. So it never runs if the list was dropped or discarded.
    pub unsafe fn new(handle: vk::CommandBuffer, queue_family: u32) -> Self {
        Self { handle, family: queue_family, unmeasured: None, command_values: None }
    }

    /// For a layer: its samples get rows and no queries.
    #[doc(hidden)]
    pub fn unmeasured(self, reason: Missing) -> Self {
        Self { unmeasured: Some(reason), ..self }
    }

    /// For a layer: its commands run instrumented shaders, whose counts will be here.
    #[doc(hidden)]
    pub fn command_values(self, counts: Arc<CommandValues>) -> Self {
        Self { command_values: Some(counts), ..self }
    }
}

/// What work is made of, where that changes how it is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Geometry {
    /// Vertices, through input assembly; or any dispatch that is recorded as such.
    #[default]
    Vertices,
    /// Mesh shaders.
    Meshes,
    /// Dispatches that the device generates. NVIDIA's driver counts none of their invocations, so
    /// a `CSInvocations` of 0 is missing.
    GeneratedDispatches,
    /// Dispatches under conditional rendering, on a driver that counts their invocations even if it
    /// discards them, as NVIDIA's does. `CSInvocations` is missing.
    ConditionalDispatches,
}

/// For a layer: what surrounds the work of each sample, and is to be left out of `IsolatedTime`.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    /// Records that, with no work in it.
    pub empty: &'a dyn Fn(),
    /// Records what follows each sample.
    pub after: &'a dyn Fn(),
}

/// What a list needs to be told only on Vulkan.
pub trait VulkanList: sealed::Sealed {
    /// Says what the work from here on is made of. Vulkan forbids vertex and clipping statistics
    /// around a mesh draw, so under [`Geometry::Meshes`] the first are 0 and the second missing.
    fn set_geometry(&mut self, geometry: Geometry) -> Result<(), Error>;

    /// For a layer: the program has a query of this type open, or has closed it.
    #[doc(hidden)]
    fn set_own_query(&mut self, query_type: vk::QueryType, open: bool) -> Result<(), Error>;

    /// For a layer: the samples from here on have this baseline. No render pass is open.
    #[doc(hidden)]
    fn set_baseline(&mut self, baseline: Option<Baseline<'_>>) -> Result<(), Error>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for crate::CommandList {}
}

impl VulkanList for CommandList {
    #[inline]
    fn set_geometry(&mut self, geometry: Geometry) -> Result<(), Error> {
        if self.queries().commands.geometry == geometry {
            return Ok(());
        }
        self.reconfigure_on(&mut (), |list| list.commands.geometry = geometry)
    }

    fn set_baseline(&mut self, baseline: Option<Baseline<'_>>) -> Result<(), Error> {
        let mut outcome = Ok(());
        self.reconfigure_on(&mut (), |list| {
            outcome = list.recorder.set_baseline(&list.gpu, &list.commands, baseline);
        })?;
        outcome
    }

    fn set_own_query(&mut self, query_type: vk::QueryType, open: bool) -> Result<(), Error> {
        use vk::QueryType as Type;
        // No source uses another type, so the open segment need not be split.
        if ![Type::OCCLUSION, Type::PIPELINE_STATISTICS, Type::PERFORMANCE_QUERY_KHR]
            .contains(&query_type)
        {
            return Ok(());
        }
        self.reconfigure_on(&mut (), |list| {
            list.commands.active_queries.retain(|&active| active != query_type);
            list.commands.active_queries.extend(open.then_some(query_type));
        })
    }
}
