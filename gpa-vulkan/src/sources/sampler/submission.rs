//! Running the sampler around one submission, and giving its reports to the lists.

use std::{
    any::Any,
    ptr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use ash::vk;
use gpa_core::{
    Error, Missing,
    backend::{Reading, Segment, Submitted, missing_from_error},
    sampling::{
        Attempt, Attribution, MARKERS, PendingReports, Quantity, SamplerThread, Settings, Timeline,
    },
};

use super::{
    DeviceSampler,
    gaps::{GapRecorder, GapWriter, RecordedGaps},
    marker::{BurstPipeline, EndEvent},
    no_sampler,
};
use crate::{
    Vulkan,
    gpu::Gpu,
    queries::QueryBlocks,
    sources::{Recorder, SubmissionRecorder, separator::Separator, timestamps::TimestampQueries},
};

pub(super) struct SampledSubmission {
    device: Arc<DeviceSampler>,
    settings: Settings,
    time_limit: Duration,
    quantities: Vec<Quantity>,
    /// Each list once, by the address of its recorder.
    lists: Vec<(usize, RecordedGaps)>,
    /// The fewest timestamps that fill any of their gaps.
    timestamps: u32,
    markers: [GapWriter; 2],
    pipeline: Arc<BurstPipeline>,
    event: Arc<EndEvent>,
    reports: Option<Result<PendingReports, Missing>>,
    /// Once it is read: for each list, the position of each gap in the order in which all ran.
    positions: OnceLock<Vec<Vec<usize>>>,
    attempt: Arc<Attempt>,
}

fn gap_recorder(recorder: &dyn Recorder) -> Option<&GapRecorder> {
    (recorder as &dyn Any).downcast_ref()
}

impl SampledSubmission {
    /// `None` if no list has a gap.
    pub(super) fn new(
        vulkan: &Vulkan,
        device: Arc<DeviceSampler>,
        (counters, time_limit): (&[&str], Duration),
        submitted: &[Submitted<'_, Vulkan>],
    ) -> Result<Option<Self>, Error> {
        let all = submitted
            .iter()
            .flat_map(|one| [one.list].into_iter().chain(one.secondaries.iter().copied()));
        let mut seen = std::collections::HashSet::new();
        let recorders = all.filter_map(|list| gap_recorder(&*list.recorder));
        let recorders: Vec<_> =
            recorders.filter(|&one| !one.is_empty() && seen.insert(ptr::from_ref(one))).collect();
        let Some(spacing) = recorders
            .iter()
            .map(|one| one.writer.spacing)
            .min_by_key(|one| (one.period, one.timestamps))
        else {
            return Ok(None);
        };
        let lists = recorders.iter().map(|&one| (ptr::from_ref(one).addr(), one.writer.recorded()));
        let lists: Vec<_> = lists.collect();
        let capacity = device
            .tuning
            .lock()
            .capacity(spacing.period, lists.iter().map(|(_, gaps)| gaps.len()).sum());
        let quantities =
            counters.iter().map(|name| device.sampler.quantity(name).ok_or_else(no_sampler));
        let counters = counters.iter().map(|&name| name.to_owned()).collect();
        let new_timestamps = TimestampQueries::factory(vulkan, submitted[0].list.plan.family);
        Ok(Some(Self {
            settings: Settings { counters, period: spacing.period, capacity },
            time_limit,
            quantities: quantities.collect::<Result<_, _>>()?,
            lists,
            timestamps: spacing.timestamps,
            markers: [(); 2]
                .map(|()| GapWriter::new(&new_timestamps, Separator::new(None), spacing)),
            pipeline: device
                .pipeline
                .get_or_init(|| BurstPipeline::new(&vulkan.gpu).map(Arc::new))
                .clone()?,
            event: Arc::new(EndEvent::new(&vulkan.gpu)?),
            reports: None,
            positions: OnceLock::new(),
            attempt: Arc::default(),
            device,
        }))
    }

    /// Its gaps, with the position of each list's among them.
    fn timeline(&self, gpu: &Gpu) -> Result<(Timeline, Vec<Vec<usize>>), Error> {
        let (mut all, mut positions) = (Vec::new(), Vec::new());
        for (list, (_, recorded)) in self.lists.iter().enumerate() {
            all.extend(
                recorded
                    .read(gpu)?
                    .into_iter()
                    .enumerate()
                    .map(|(number, gap)| (gap, list, number)),
            );
            positions.push(vec![0; recorded.len()]);
        }
        all.sort_by_key(|(gap, ..)| gap.begin);
        all.iter()
            .enumerate()
            .for_each(|(position, &(_, list, number))| positions[list][number] = position);
        let [first, last] = self.markers.each_ref().map(|marker| marker.recorded().read(gpu));
        Ok((
            Timeline {
                gaps: all.into_iter().map(|(gap, ..)| gap).collect(),
                markers: [first?, last?],
            },
            positions,
        ))
    }

    fn attribute(&self, timeline: &Timeline) -> Result<Attribution, Missing> {
        let never = || missing_from_error(&no_sampler());
        let pending = self.reports.as_ref().ok_or_else(never)?.as_ref().map_err(Missing::clone)?;
        let reports = pending.wait(Duration::ZERO).ok_or_else(never)??;
        let attribution =
            Attribution::new(&reports, timeline, &self.quantities, &self.device.sampler.limits());
        self.device.tuning.lock().learn(&reports, timeline, &attribution, self.timestamps);
        Ok(attribution)
    }
}

impl SubmissionRecorder for SampledSubmission {
    unsafe fn record(&mut self, commands: vk::CommandBuffer, is_after: bool) -> Result<(), Error> {
        let marker = usize::from(is_after);
        // SAFETY: the caller guarantees it, the family computes, and `self` keeps both objects.
        unsafe {
            self.pipeline.record_marker(commands, &mut self.markers[marker], &MARKERS[marker])?;
            is_after.then(|| self.event.record(commands));
        }
        Ok(())
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        self.markers.iter().flat_map(GapWriter::query_blocks).collect()
    }

    fn submitted(&mut self, is_cancelled: Box<dyn Fn() -> bool + Send>) {
        let (mut thread, event) = (self.device.thread.lock(), self.event.clone());
        let running =
            thread.take().map_or_else(|| SamplerThread::spawn(self.device.sampler.clone()), Ok);
        let has_finished = move || is_cancelled() || event.has_happened();
        let reports = running.map(|running| {
            thread.insert(running).start(self.settings.clone(), has_finished, self.time_limit)
        });
        self.reports = Some(reports.map_err(|error| missing_from_error(&error)));
    }

    fn attempt(&self) -> Arc<Attempt> {
        self.attempt.clone()
    }

    fn wait(&self, limit: Duration) -> bool {
        self.reports.iter().flatten().all(|pending| pending.wait(limit).is_some())
    }

    fn read(&self, gpu: &Gpu, list: &dyn Recorder, segments: &[Segment]) -> Result<Reading, Error> {
        let mut timeline = Timeline::default();
        if self.positions.get().is_none() {
            let positions;
            (timeline, positions) = self.timeline(gpu)?;
            self.positions.get_or_init(|| positions);
        }
        let address = gap_recorder(list).map(|recorder| ptr::from_ref(recorder).addr());
        let own = self.lists.iter().position(|(known, _)| Some(*known) == address);
        let positions =
            own.zip(self.positions.get()).map(|(own, all)| &all[own]).ok_or_else(no_sampler)?;
        let gaps = segments.iter().map(|segment| {
            let [begin, end] =
                [segment.begin, segment.end].map(|gap| positions.get(gap as usize).copied());
            begin.unwrap_or(0)..end.unwrap_or(0)
        });
        Ok(self.attempt.read(|| self.attribute(&timeline), &self.quantities, gaps))
    }
}
