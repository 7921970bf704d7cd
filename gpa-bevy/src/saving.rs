//! Saving the next frames as a capture or a report.

use std::{
    fmt::Display,
    io,
    mem::take,
    path::{Path, PathBuf},
};

use bevy::{
    prelude::*,
    tasks::{IoTaskPool, Task, futures::check_ready},
};
use gpa_report::Capture;
use gpa_wgpu::{CounterInfo, Pass, Results, gpa_core::RowDesc};

use crate::{Gpa, GpaPlugin};

/// A request is given up after so many frames.
const MOST_FRAMES: u32 = 600;

/// Tells how a [`Gpa::save`] or a press of the key ended.
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The file.
    pub file: PathBuf,
    /// Whether it was written.
    pub result: io::Result<()>,
}

struct Request {
    file: PathBuf,
    may_replace: bool,
    /// The first frame that began after it.
    first: Option<u32>,
    frames: u32,
    /// A frame for each pass so far.
    passes: Vec<Results>,
}

#[derive(Default)]
pub(crate) struct Saves {
    waiting: Vec<Request>,
    writing: Vec<Task<Saved>>,
    failed: Vec<Saved>,
}

impl Saves {
    pub(crate) fn request(&mut self, file: PathBuf, may_replace: bool) {
        self.waiting.push(Request {
            file,
            may_replace,
            first: None,
            frames: 0,
            passes: Vec::new(),
        });
    }

    pub(crate) fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(crate) fn note_frame(&mut self, pass: &Pass) {
        for request in &mut self.waiting {
            request.first = request.first.or(Some(pass.frame()));
            request.frames += 1;
        }
        if self.waiting.iter().any(|request| request.frames > MOST_FRAMES) {
            self.fail(&"no frame could be read");
        }
    }

    pub(crate) fn fail(&mut self, why: &impl Display) {
        let saved =
            |it: Request| Saved { file: it.file, result: Err(io::Error::other(why.to_string())) };
        self.failed.extend(take(&mut self.waiting).into_iter().map(saved));
    }

    pub(crate) fn add(&mut self, results: &Results, wanted: &[CounterInfo]) {
        let Some(frame) = results.row(0).map(|row| row.frame()) else { return };
        for request in &mut self.waiting {
            if request.first.is_some_and(|first| first <= frame)
                && request.passes.iter().all(|known| known.counters() != results.counters())
            {
                request.passes.push(results.clone());
            }
        }
        let is_complete = |request: &mut Request| {
            let has = |name| request.passes.iter().any(|pass| pass.column(name).is_some());
            wanted.iter().all(|counter| has(&counter.name))
        };
        let wanted = Vec::from_iter(wanted.iter().map(|counter| counter.name.clone()));
        for request in self.waiting.extract_if(.., is_complete) {
            let wanted = wanted.clone();
            self.writing.push(IoTaskPool::get().spawn(async move {
                let file = if request.may_replace { request.file } else { unused(&request.file) };
                Saved { result: write(&file, &request.passes, &wanted), file }
            }));
        }
    }
}

/// The file, or else the first with a number that does not exist.
fn unused(file: &Path) -> PathBuf {
    let numbered = (2..u32::MAX).map(|number| {
        let mut name = file.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        file.with_file_name(name).with_added_extension(file.extension().unwrap_or_default())
    });
    [file.to_owned()].into_iter().chain(numbered).find(|it| !it.exists()).unwrap_or_default()
}

fn write(file: &Path, passes: &[Results], counters: &[String]) -> io::Result<()> {
    let passes: Result<Vec<_>, _> = passes.iter().map(as_first_frame).collect();
    let mut results =
        gpa_report::merge(&passes.map_err(io::Error::other)?).map_err(io::Error::other)?;
    results.keep_columns(counters);
    let capture = Capture::new(results);
    match file.extension().is_some_and(|it| it.eq_ignore_ascii_case("html")) {
        true => gpa_report::write_file(file, |out| gpa_report::write_html(&capture, out)),
        false => capture.save(file),
    }
}

/// Passes are merged by the numbers of their frames.
fn as_first_frame(results: &Results) -> Result<Results, gpa_wgpu::gpa_core::ResultsError> {
    let mut copy = Results::new(results.device.clone());
    copy.passes.clone_from(&results.passes);
    for row in results.rows() {
        let attributes = Vec::from_iter(row.attributes());
        let mut desc = RowDesc::new(row.id(), row.kind(), row.label());
        (desc.parent, desc.attributes) = (row.parent().map(|it| it.index()), &attributes);
        copy.push_row(desc)?;
    }
    for (counter, column) in results.counters().iter().zip(results.columns()) {
        copy.push_column(counter.clone(), column.clone(), None)?;
    }
    Ok(copy)
}

pub(crate) fn add_to(app: &mut App, plugin: &GpaPlugin) {
    let (key, file) = (plugin.save_key, plugin.output.clone());
    let listen = move |gpa: Res<Gpa>, keys: Option<Res<ButtonInput<KeyCode>>>| {
        if keys.zip(key).is_some_and(|(keys, key)| keys.just_pressed(key)) {
            gpa.0.saves.lock().request(file.clone(), false);
        }
    };
    app.add_message::<Saved>().add_systems(Update, (listen, announce));
}

fn announce(gpa: Res<Gpa>, mut messages: MessageWriter<Saved>) {
    let Saves { writing, failed, .. } = &mut *gpa.0.saves.lock();
    let mut ended = take(failed);
    writing.retain_mut(|task| check_ready(task).map(|saved| ended.push(saved)).is_none());
    for saved in ended {
        match &saved.result {
            Ok(()) => info!("gpa saved {}", saved.file.display()),
            Err(error) => error!("gpa could not save {}: {error}", saved.file.display()),
        }
        messages.write(saved);
    }
}
