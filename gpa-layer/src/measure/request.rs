//! Opening a device for the counters that were asked for.

use gpa_core::{Catalog, DeviceKind, Source};
use gpa_counters::{standard::ISOLATED_TIME, what_if};
use gpa_vulkan::{Context, ContextDesc, Error};

use crate::protocol::Job;

pub(super) struct Request<'a> {
    pub(super) context: Context,
    pub(super) counters: Vec<&'a str>,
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
    pub(super) fn new(
        open: impl Fn(ContextDesc) -> Result<Context, Error>,
        desc: ContextDesc,
        job: &'a Job,
    ) -> Result<Self, Error> {
        let mut request = Self::of_items(open, desc, &job.counters)?;
        // The times of a CPU say nothing about a GPU.
        if job.explains && request.context.device().kind != DeviceKind::Cpu {
            request.counters.push(what_if::GROUP);
        }
        // It chooses the commands to experiment on, and is what their times are compared with.
        if what_if::is_among(&request.counters) {
            request.counters.push(ISOLATED_TIME);
        }
        Ok(request)
    }

    /// A sampler loads NVIDIA's libraries into the program, so it is opened only if it is needed.
    fn of_items(
        open: impl Fn(ContextDesc) -> Result<Context, Error>,
        desc: ContextDesc,
        items: &'a [String],
    ) -> Result<Self, Error> {
        let names = items.iter().map(String::as_str);
        let plain = open(desc)?;
        if !may_need_sampler(plain.catalog(), items) {
            return Ok(Self { context: plain, counters: names.collect(), left_out: None });
        }
        let context = open(desc.sampler(gpa_cuda::SAMPLER))?;
        // Without CUPTI, its names cannot be checked. Two underscores are their mark.
        let why = context.adapter().why_no_sampler();
        let is_known = |item: &&str| why.is_none() || !item.contains("__");
        let (counters, unknown): (Vec<_>, Vec<_>) = names.partition(is_known);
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
