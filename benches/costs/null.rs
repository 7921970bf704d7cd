//! A backend that does nothing, so that only the library's own work is left to measure.

use std::time::Duration;

use gpa_core::{
    Catalog, Column, Context, DeviceInfo, Error, ListOptions, Source, ValueType,
    backend::{
        Backend, Begin, Begun, Clock, End, Executed, PassDesc, Placement, Progress, Reading, Rules,
        SessionDesc, Span, Submitted,
    },
};
use gpa_counters::{CatalogBuilder, standard};

pub(crate) struct Null(DeviceInfo, Catalog);

pub(crate) fn context() -> Context<Null> {
    let mut builder = CatalogBuilder::new("null");
    standard::add(&mut builder, |_| standard::Support::Offered);
    Context::from_backend(Null(DeviceInfo::default(), builder.build().unwrap()))
}

impl Backend for Null {
    type Target = ();
    type Recorder<'a> = ();
    type Session = ();
    /// Whether it counts.
    type Pass = bool;
    type List = ();
    type Submission = ();
    type Completion = ();

    fn device(&self) -> &DeviceInfo {
        &self.0
    }

    fn catalog(&self) -> &Catalog {
        &self.1
    }

    fn open_session(&self, _: &SessionDesc<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn open_pass(&self, (): &(), desc: &PassDesc<'_>) -> Result<(bool, Rules), Error> {
        let counts = desc.source != Source::Timing;
        let placement = if counts { Placement::OneAtATime } else { Placement::Overlapping };
        Ok((counts, Rules { placement, ..Rules::default() }))
    }

    fn begin_list(&self, _: &bool, (): (), _: &ListOptions, _: u32) -> Result<(), Error> {
        Ok(())
    }

    fn begin(&self, (): &mut (), (): &mut (), _: &Begin<'_>) -> Result<Begun, Error> {
        Ok(Begun::At(0))
    }

    fn end(&self, (): &mut (), (): &mut (), _: End) -> Result<u32, Error> {
        Ok(0)
    }

    fn submit(&self, _: &bool, _: u32, _: &[Submitted<'_, Self>]) -> Result<((), ()), Error> {
        Ok(((), ()))
    }

    fn wait(&self, (): &mut (), _: Duration) -> Result<Progress, Error> {
        Ok(Progress::Finished)
    }

    fn read(
        &self,
        &counts: &bool,
        (): &mut (),
        list: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        if counts {
            let columns = vec![Column::from_bits(ValueType::U64, vec![1; list.segments.len()])];
            return Ok(Reading::Values { columns, durations: Vec::new() });
        }
        let spans = vec![Some(Span { begin: 0, end: 1 }); list.segments.len()];
        Ok(Reading::Spans { clock: Clock { period: 1.0, bits: 64 }, spans })
    }
}
