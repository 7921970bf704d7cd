//! The Trace Event Format, which Perfetto and `chrome://tracing` open.

use std::io::{self, Write};

use gpa_core::{Results, Row, Series, Value};
use serde::Serialize;

use crate::{
    Capture,
    file::buffered,
    json::{self, Number, Object, object},
    numbers::finite,
    text::{device_line, sample_name},
    timeline::{Basis, Span, Timeline},
    tree::Tree,
    view::warnings,
};

/// Viewers group tracks by process. The samples are the first, and each stream is another.
const SAMPLES: usize = 1;

/// Writes a capture as a trace for Perfetto: samples are slices with their counters as arguments,
/// and streams are counter tracks.
///
/// Without `ExecutionStart` and `ExecutionEnd`, samples are laid end to end by `GPUTime`, and the
/// track's name says so.
pub fn write_trace(capture: &Capture, out: impl Write) -> io::Result<()> {
    buffered(out, |out| {
        let about = object! { program: capture.program.join(" "), warnings: warnings(&capture.results).join("; ") };
        out.write_all(b"{\"displayTimeUnit\":\"ns\",\"otherData\":")?;
        json::write(&about, &mut *out)?;
        out.write_all(b",\"traceEvents\":[\n")?;
        let mut events = Events { out: &mut *out, separator: "" };
        events.samples(&capture.results)?;
        for (process, series) in (SAMPLES + 1..).zip(&capture.streams) {
            events.stream(process, series)?;
        }
        out.write_all(b"]}\n")
    })
}

struct Events<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> Events<W> {
    fn push(&mut self, event: impl Serialize) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",").as_bytes())?;
        json::write(&event, &mut self.out)
    }

    fn name(&mut self, what: &str, process: usize, track: usize, name: &str) -> io::Result<()> {
        self.push(
            object! { ph: "M", name: what, pid: process, tid: track, args: object! { name: name } },
        )
    }

    fn slice(
        &mut self,
        track: usize,
        span: Span,
        kind: &str,
        name: &str,
        args: impl Serialize,
    ) -> io::Result<()> {
        let (start, length) = (microseconds(span.start), microseconds(span.length));
        self.push(object! {
            ph: "X", name: name, cat: kind, pid: SAMPLES, tid: track, ts: start, dur: length, args: args,
        })
    }

    fn samples(&mut self, results: &Results) -> io::Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        let tree = Tree::new(results);
        let timeline = Timeline::new(results, &tree);
        // A viewer takes the track whose id is the process's for a main thread, and marks it so.
        let (frames_track, first_track) = (SAMPLES + 1, SAMPLES + 2);
        // Slices of one track must nest. Measured ones overlap freely, and need a track per lane.
        let lane =
            |span: &Span| if timeline.basis == Basis::Measured { span.lane as usize } else { 0 };
        self.name("process_name", SAMPLES, 0, &device_line(&results.device))?;
        self.name("thread_name", SAMPLES, frames_track, "frames")?;
        self.name("thread_name", SAMPLES, first_track, &timeline.explanation())?;
        for extra in 1..=timeline.spans.iter().flatten().map(lane).max().unwrap_or(0) {
            self.name("thread_name", SAMPLES, first_track + extra, "nested or overlapping")?;
        }
        for (frame, &span) in tree.frames.iter().zip(&timeline.frames) {
            let name = format!("frame {}", frame.number);
            self.slice(frames_track, span, "frame", &name, object! { frame: frame.number })?;
            for row in tree.walk(&frame.roots, |_| ()).into_iter().filter_map(|at| results.row(at))
            {
                let Some(span) = timeline.spans[row.index()] else { continue };
                let kind = row.kind().name();
                let name = sample_name(row);
                let name = if name.is_empty() { kind } else { &name };
                self.slice(first_track + lane(&span), span, kind, name, arguments(results, row))?;
            }
        }
        Ok(())
    }

    fn stream(&mut self, process: usize, series: &Series) -> io::Result<()> {
        let mut name = format!("stream of {}", device_line(&series.device));
        if series.dropped > 0 {
            name += &format!(" ({} dropped)", series.dropped);
        }
        self.name("process_name", process, 0, &name)?;
        for (report, &time) in series.times.iter().enumerate() {
            for (counter, column) in &series.columns {
                let Some(number) = finite(column, report) else { continue };
                let (time, args) = (microseconds(time), object! { value: number });
                self.push(
                    object! { ph: "C", name: &counter.name, pid: process, ts: time, args: args },
                )?;
            }
        }
        for &(report, value) in &series.markers {
            let time = series.times.get(report).or(series.times.last());
            let (name, time) =
                (format!("marker {value}"), microseconds(time.copied().unwrap_or(0)));
            self.push(object! { ph: "i", s: "p", name: name, pid: process, ts: time })?;
        }
        Ok(())
    }
}

/// A number that gives `nanoseconds` back whether a viewer rounds its thousandfold or truncates it.
/// Older Perfetto truncates, and then drops slices that overlap by the lost nanosecond.
fn microseconds(nanoseconds: u64) -> f64 {
    let nearest = nanoseconds as f64 / 1000.0;
    if nearest * 1000.0 < nanoseconds as f64 { nearest.next_up() } else { nearest }
}

/// The counters by name, and under `sample` what identifies the row.
fn arguments<'a>(results: &'a Results, row: Row<'a>) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Argument<S> {
        Number(Number),
        Missing(String),
        Sample(S),
    }
    Object(move || {
        let values = results.counters().iter().zip(row.values()).map(|(counter, value)| {
            let argument = match value {
                Value::Missing(why) => Argument::Missing(format!("missing: {why}")),
                number => Argument::Number(Number(number)),
            };
            (counter.name.as_str(), argument)
        });
        let sample = object! { id: row.id(), attributes: Object(move || row.attributes()) };
        values.chain([("sample", Argument::Sample(sample))])
    })
}
