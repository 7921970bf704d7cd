//! CUPTI's PM sampling, which counts the whole GPU at a fixed period: for streams, and for the
//! samples of other backends.

mod device;
mod enabled;
mod reporter;
mod stream;

pub use device::SAMPLER;
pub(crate) use stream::StreamSampler;
