//! A simulated GPU, to test profiling code without one. It is never used as a fallback.
//!
//! ```
//! use std::time::Duration;
//! use gpa_core::{Value, testing::{Commands, Simulator, Work}};
//!
//! let context = Simulator::new()?.context();
//! let mut session = context.session(["GPUTime", "IAVertices"]).begin()?;
//! for pass in session.passes() {
//!     let commands = Commands::new();
//!     let mut list = pass.begin_list(commands.clone())?;
//!     {
//!         let _sample = list.draw(1, "triangle")?;
//!         commands.work(Work::lasting(500).count("IAVertices", 3));
//!     }
//!     pass.submission([list.end()?])?.run();
//! }
//! let results = session.end()?.wait(Duration::from_secs(1))?;
//! let values: Vec<Value> = results.rows().flat_map(|row| row.values()).collect();
//! assert_eq!(values, [Value::U64(500), Value::U64(3)]);
//! # Ok::<(), gpa_core::Error>(())
//! ```

mod backend;
mod commands;
mod gpu;

use std::sync::Arc;

pub use commands::{Commands, Work};
use gpa_counters::{Catalog, CatalogBuilder, standard};
pub use gpu::{Gpu, Submission};

use crate::{
    Context, DeviceInfo, Error,
    backend::{Clock, Placement},
};

/// A backend that runs [`Commands`] on a [`Gpu`] that exists only in memory. It refuses a pass
/// that breaks its catalog's rules, and a second query where only one may be open.
#[derive(Debug)]
pub struct Simulator {
    device: DeviceInfo,
    catalog: Catalog,
    gpu: Gpu,
    clock: Clock,
    hardware_placement: Placement,
    hardware_runs_alone: bool,
}

impl Simulator {
    /// A device with the standard counters, and a 64-bit clock that ticks every nanosecond.
    pub fn new() -> Result<Self, Error> {
        let mut builder = CatalogBuilder::new("Simulated GPU");
        standard::add(&mut builder, |_| standard::Support::Offered);
        Ok(Self::with_catalog(builder.build()?))
    }

    /// A device with these counters.
    pub fn with_catalog(catalog: Catalog) -> Self {
        Self {
            device: DeviceInfo::new("simulated", catalog.name(), "gpa-core"),
            catalog,
            gpu: Gpu(Arc::default()),
            clock: Clock { period: 1.0, bits: 64 },
            hardware_placement: Placement::OneAtATime,
            hardware_runs_alone: false,
        }
    }

    /// Makes timestamps wrap after this many bits.
    pub fn timestamp_bits(mut self, bits: u32) -> Self {
        self.clock.bits = bits.clamp(1, 64);
        self
    }

    /// Makes hardware passes exclude each other, as metric groups do.
    pub fn exclusive_passes(mut self) -> Self {
        self.hardware_runs_alone = true;
        self
    }

    /// Sets where hardware queries may be recorded.
    #[doc(hidden)]
    pub fn hardware_placement(mut self, placement: Placement) -> Self {
        self.hardware_placement = placement;
        self
    }

    /// The device, to make it fail or to see what it holds.
    pub fn gpu(&self) -> Gpu {
        self.gpu.clone()
    }

    /// A context over the device.
    pub fn context(self) -> Context<Self> {
        Context::from_backend(self)
    }
}
