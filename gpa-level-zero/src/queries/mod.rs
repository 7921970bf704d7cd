//! What lists record into, from its allocation until its values are read.

mod activation;
mod allocator;
mod blocks;
mod list_queries;

pub(crate) use activation::Activation;
pub(crate) use allocator::{ContextState, QueryAllocator};
pub(crate) use blocks::{QueryKind, Slots};
pub(crate) use list_queries::{DroppedLists, ListQueries, ListValues, Measures, Resources};
