//! A short way to record simulated frames and read their columns.

use std::time::Duration;

use gpa_core::{
    CommandList, Context, EndedList, Execution, ListOptions, MissingKind, Pass, Results,
    SampleDesc, SampleKind, Session,
    testing::{Commands, Simulator, Work},
};

pub(crate) const NOW: Duration = Duration::ZERO;
pub(crate) const BOTH: [&str; 2] = ["GPUTime", "IAVertices"];

pub(crate) type SimPass = Pass<Simulator>;

pub(crate) fn context() -> Context<Simulator> {
    Simulator::new().unwrap().context()
}

pub(crate) fn session(counters: &[&str]) -> Session<Simulator> {
    context().session(counters).begin().unwrap()
}

/// A list with its command buffer.
pub(crate) struct Recorder {
    pub(crate) list: CommandList<Simulator>,
    pub(crate) commands: Commands,
}

impl Recorder {
    pub(crate) fn new(pass: &SimPass) -> Self {
        Self::with(pass, ListOptions::primary())
    }

    pub(crate) fn with(pass: &SimPass, options: ListOptions) -> Self {
        let commands = Commands::new();
        Self { list: pass.begin_list_with(commands.clone(), options).unwrap(), commands }
    }

    /// Work that takes `amount` nanoseconds and counts `amount` of everything.
    pub(crate) fn work(&mut self, amount: u64) -> &mut Self {
        self.commands.work(Work::lasting(amount).counts(move |_| amount));
        self
    }

    pub(crate) fn begin(&mut self, id: u32) -> &mut Self {
        self.list.begin_sample(SampleDesc::region(id, &format!("sample {id}"))).unwrap();
        self
    }

    pub(crate) fn close(&mut self) -> &mut Self {
        self.list.end_sample().unwrap();
        self
    }

    pub(crate) fn draw(&mut self, id: u32, amount: u64) -> &mut Self {
        self.begin(id).work(amount).close()
    }

    /// Samples with automatic ids. A word is `label` to begin one, `+label` to begin a shared one,
    /// `label=work` for one that has work and ends at once, `=work` for work, or `)` to end one.
    pub(crate) fn script(&mut self, script: &str) -> &mut Self {
        for word in script.split(' ') {
            let (label, work) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            if !matches!(label, "" | ")") {
                let sample =
                    SampleDesc::automatic(SampleKind::Region, label.trim_start_matches('+'));
                let sample = if label.starts_with('+') { sample.shared() } else { sample };
                self.list.begin_sample(sample).unwrap();
            }
            work.into_iter().for_each(|work| _ = self.work(work.parse().unwrap()));
            if label == ")" || (work.is_some() && !label.is_empty()) {
                self.close();
            }
        }
        self
    }

    pub(crate) fn execute(
        &mut self,
        (ended, buffer): &(EndedList<Simulator>, Commands),
    ) -> &mut Self {
        self.list.execute(&[Execution::new(ended)], || self.commands.execute(buffer)).unwrap();
        self
    }

    pub(crate) fn finish(self) -> (EndedList<Simulator>, Commands) {
        (self.list.end().unwrap(), self.commands)
    }

    pub(crate) fn end(self) -> EndedList<Simulator> {
        self.list.end().unwrap()
    }

    pub(crate) fn run(self, pass: &SimPass) {
        pass.submission([self.end()]).unwrap().run();
    }
}

/// Records one list for each pass, runs it and reads the results.
pub(crate) fn replay(
    session: &mut Session<Simulator>,
    record: impl Fn(&mut Recorder, &SimPass),
) -> Results {
    for pass in session.passes() {
        let mut recorder = Recorder::new(&pass);
        record(&mut recorder, &pass);
        recorder.run(&pass);
    }
    session.end().unwrap().wait(NOW).unwrap()
}

pub(crate) fn scripted(
    pass: &SimPass,
    options: ListOptions,
    script: &str,
) -> (EndedList<Simulator>, Commands) {
    let mut list = Recorder::with(pass, options);
    list.script(script);
    list.finish()
}

/// The rows as `path=value`, with `?` for a missing value.
pub(crate) fn table(results: &Results, counter: &str) -> String {
    let rows = results.rows().zip(column(results, counter)).map(|(row, value)| {
        let mut path: Vec<_> =
            std::iter::successors(Some(row), |row| row.parent()).map(|row| row.label()).collect();
        path.reverse();
        format!("{}={}", path.join("/"), value.map_or("?".into(), |value| value.to_string()))
    });
    rows.collect::<Vec<_>>().join(" ")
}

pub(crate) fn column(results: &Results, counter: &str) -> Vec<Result<u64, MissingKind>> {
    let values = results.column(counter).unwrap().iter();
    values.map(|value| value.as_u64().ok_or_else(|| value.missing().unwrap().kind())).collect()
}

pub(crate) fn counts(results: &Results, counter: &str) -> Vec<u64> {
    column(results, counter).into_iter().map(Result::unwrap).collect()
}

pub(crate) fn ids(results: &Results) -> Vec<u32> {
    results.rows().map(|row| row.id()).collect()
}

pub(crate) fn parents(results: &Results) -> Vec<Option<u32>> {
    results.rows().map(|row| row.parent().map(|parent| parent.id())).collect()
}

#[track_caller]
pub(crate) fn assert_both(results: &Results, expected: &[u64]) {
    assert_eq!(BOTH.map(|counter| counts(results, counter)), [expected; 2]);
}

macro_rules! assert_error {
    ($result:expr, $pattern:pat) => {{
        let result = $result.map(drop);
        assert!(matches!(result, Err($pattern)), "{result:?}");
    }};
}
pub(crate) use assert_error;
