//! Opening a device for the counters that were asked for.

use gpa_core::{Catalog, Source};
use gpa_vulkan::{Context, ContextDesc, Error};

pub(super) struct Request<'a> {
    pub(super) context: Context,
    pub(super) counters: Vec<&'a String>,
    /// A warning, if it leaves out the metrics of a sampler.
    pub(super) left_out: Option<String>,
}

/// Whether the device may have more for these items with a sampler.
fn may_need_sampler(catalog: &Catalog, items: &[String]) -> bool {
    let is_hardware = |&raw: &_| catalog.raw(raw).source() == Source::Hardware;
    let lacks = |id| {
        catalog.unavailable(id).is_some() && catalog.counter(id).inputs().iter().any(is_hardware)
    };
    items.iter().any(|item| matches!(&*item.trim().to_lowercase(), "all" | "*"))
        || catalog.select(items).map_or(true, |ids| ids.into_iter().any(lacks))
}

impl<'a> Request<'a> {
    /// A sampler loads NVIDIA's libraries into the program, so it is opened only if it is needed.
    pub(super) fn new(
        open: impl Fn(ContextDesc) -> Result<Context, Error>,
        desc: ContextDesc,
        items: &'a [String],
    ) -> Result<Self, Error> {
        let plain = open(desc)?;
        if !may_need_sampler(plain.catalog(), items) {
            return Ok(Self { context: plain, counters: items.iter().collect(), left_out: None });
        }
        let context = open(desc.sampler(gpa_cuda::SAMPLER))?;
        // Without CUPTI, its names cannot be checked. Two underscores are their mark.
        let why = context.adapter().why_no_sampler();
        let is_known = |item: &&String| why.is_none() || !item.contains("__");
        let (counters, unknown): (Vec<_>, Vec<_>) = items.iter().partition(is_known);
        let unknown: Vec<_> = unknown.into_iter().map(String::as_str).collect();
        let left_out = why
            .filter(|_| !unknown.is_empty())
            .map(|why| format!("{} cannot be measured: {why}", unknown.join(", ")));
        match left_out {
            Some(reason) if counters.is_empty() => Err(Error::Unavailable(reason)),
            _ => {
                let left_out = left_out.or_else(|| context.catalog().note_on_all(items));
                Ok(Self { context, counters, left_out })
            }
        }
    }
}
