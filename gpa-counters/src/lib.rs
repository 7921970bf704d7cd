//! Counter catalogs, formulas and the pass planner. Nothing here touches a GPU.
//!
//! A [`Catalog`] says what a device measures and what it cannot measure at once. It turns names
//! into counters, counters into a [`Plan`] of passes, and raw values into results.
//!
//! ```
//! use gpa_counters::{Catalog, Column, Value, ValueType};
//!
//! let catalog = Catalog::from_json(br#"{
//!     "format": 1, "name": "Example",
//!     "blocks": [{"name": "L2", "slots": 2}],
//!     "raw": [{"name": "Hits", "block": "L2"}, {"name": "Misses", "block": "L2"}],
//!     "counters": []
//! }"#)?
//! .with_derived("HitRate = 100 * Hits / (Hits + Misses)")?;
//!
//! let request = catalog.select(["hitrate"])?;
//! assert_eq!(catalog.plan(&request)?.passes().len(), 1);
//!
//! let hits = Column::from_bits(ValueType::U64, vec![30]);
//! let misses = Column::from_bits(ValueType::U64, vec![10]);
//! let rate = catalog.counter(request[0]).evaluate(&[&hits, &misses], 1);
//! assert_eq!(rate.get(0), Some(Value::F64(75.0)));
//! # Ok::<(), gpa_counters::Error>(())
//! ```
#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod amd;
mod catalog;
mod column;
#[doc(hidden)]
pub mod combine;
mod error;
mod formula;
mod info;
mod limits;
mod plan;
pub mod portable;
pub mod shader_work;
pub mod standard;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;
#[doc(hidden)]
pub mod text;
mod value;
pub mod what_if;
#[doc(hidden)]
pub mod words;

pub use catalog::{
    BlockDesc, Catalog, CatalogBuilder, Counter, CounterDesc, CounterId, RawCounter, RawDesc, RawId,
};
pub use column::Column;
pub use error::Error;
pub use info::{Accuracy, Combine, CounterInfo, Source};
pub use plan::{Bound, DriverPasses, PassGroup, Plan, PlannedPass, Read};
pub use value::{Missing, MissingKind, Value, ValueType};
