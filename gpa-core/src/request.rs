//! Choosing counters, before a session begins.

use std::{collections::HashSet, fmt, time::Duration};

use gpa_counters::{Catalog, CounterId, Plan};

use crate::{Context, Error, backend::Backend};

/// The most runs of each pass, warm-ups included.
const MAX_RUNS: u32 = 10_000;

#[derive(Clone, Debug)]
enum CounterChoice {
    Enable(Vec<String>),
    Disable(Vec<String>),
    Derive(String),
}

/// The counters to measure, and how. Mistakes in names are reported when it is planned or begun.
#[must_use = "call begin, or frame_profiler"]
pub struct SessionBuilder<B: Backend> {
    pub(crate) context: Context<B>,
    pub(crate) options: Options,
}

#[derive(Clone, Debug)]
pub(crate) struct Options {
    choices: Vec<CounterChoice>,
    pub(crate) repeats: u32,
    pub(crate) warm_ups: u32,
    pub(crate) depth: Option<u32>,
    pub(crate) samples: Option<u32>,
    pub(crate) time_limit: Duration,
    pub(crate) check: Option<String>,
}

/// A request with its names looked up.
pub(crate) struct Selection {
    /// The device's catalog with the user's formulas, or narrowed for this request, if it differs.
    pub(crate) extended: Option<Catalog>,
    pub(crate) counters: Vec<CounterId>,
    pub(crate) plan: Plan,
}

fn owned(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

impl<B: Backend> Context<B> {
    /// Starts a request for counters, given as names, groups, `*` patterns or `all`.
    pub fn session(
        &self,
        counters: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> SessionBuilder<B> {
        SessionBuilder::new(self.clone()).enable(counters)
    }
}

impl<B: Backend> SessionBuilder<B> {
    fn new(context: Context<B>) -> Self {
        let options = Options {
            choices: Vec::new(),
            repeats: 1,
            warm_ups: 0,
            depth: None,
            samples: None,
            time_limit: Duration::from_secs(10),
            check: None,
        };
        Self { context, options }
    }

    /// Adds counters, given as names, groups, `*` patterns or `all`.
    pub fn enable(mut self, counters: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.options.choices.push(CounterChoice::Enable(owned(counters)));
        self
    }

    /// Removes counters that were enabled before this call, given in the same ways.
    pub fn disable(mut self, counters: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.options.choices.push(CounterChoice::Disable(owned(counters)));
        self
    }

    /// Defines and enables a counter: `"PixelsPerPrimitive = SamplesPassed / IAPrimitives"`.
    pub fn derive(mut self, definition: impl Into<String>) -> Self {
        self.options.choices.push(CounterChoice::Derive(definition.into()));
        self
    }

    /// Measures each pass `repeats` times, after `warm_ups` runs whose values are not kept. The
    /// results then hold medians, with a [`Spread`](crate::Spread) beside each.
    pub fn repeats(mut self, repeats: u32, warm_ups: u32) -> Self {
        (self.options.repeats, self.options.warm_ups) = (repeats, warm_ups);
        self
    }

    /// How deep samples will nest, for backends that must know beforehand.
    pub fn depth(mut self, depth: u32) -> Self {
        self.options.depth = Some(depth);
        self
    }

    /// How many samples a pass will hold, for backends that must size things beforehand.
    pub fn sample_count(mut self, samples: u32) -> Self {
        self.options.samples = Some(samples);
        self
    }

    /// How long to wait for a device's profiling lock, or for one pass to finish where passes
    /// exclude each other. Ten seconds unless set.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.options.time_limit = limit;
        self
    }

    /// For a layer: where several passes count, measures this raw counter in each outside a group.
    #[doc(hidden)]
    pub fn check_counter(mut self, raw_counter: &str) -> Self {
        self.options.check = Some(raw_counter.to_owned());
        self
    }

    /// How the request splits into passes.
    pub fn plan(&self) -> Result<Plan, Error> {
        Ok(self.options.select(self.context.catalog())?.plan)
    }

    /// How many times the work must be recorded, repeats and warm-ups included. A request that
    /// the device can measure nothing of still takes a pass, to list the samples.
    pub fn pass_count(&self) -> Result<usize, Error> {
        Ok(self.plan()?.passes().len().max(1) * self.options.runs()? as usize)
    }
}

impl<B: Backend> Clone for SessionBuilder<B> {
    fn clone(&self) -> Self {
        Self { context: self.context.clone(), options: self.options.clone() }
    }
}

impl Options {
    pub(crate) fn runs(&self) -> Result<u32, Error> {
        let asked = u64::from(self.repeats) + u64::from(self.warm_ups);
        match self.repeats {
            0 => Err(Error::BadRepeats { asked: 0, limit: MAX_RUNS }),
            _ if asked > MAX_RUNS.into() => Err(Error::BadRepeats { asked, limit: MAX_RUNS }),
            _ => Ok(asked as u32),
        }
    }

    pub(crate) fn select(&self, device: &Catalog) -> Result<Selection, Error> {
        // Formulas come first, so that any step may name them.
        let mut extended: Option<Catalog> = None;
        for choice in &self.choices {
            if let CounterChoice::Derive(definition) = choice {
                extended = Some(extended.as_ref().unwrap_or(device).with_derived(definition)?);
            }
        }
        let catalog = extended.as_ref().unwrap_or(device);
        let mut counters = Vec::new();
        for choice in &self.choices {
            match choice {
                CounterChoice::Enable(names) | CounterChoice::Disable(names)
                    if names.is_empty() => {}
                CounterChoice::Enable(names) => counters.extend(catalog.select(names)?),
                CounterChoice::Disable(names) => {
                    let gone: HashSet<_> = catalog.select(names)?.into_iter().collect();
                    counters.retain(|counter| !gone.contains(counter));
                }
                CounterChoice::Derive(definition) => {
                    let name = definition.split('=').next().unwrap_or_default();
                    counters.extend(catalog.find(name.trim().trim_matches('`')));
                }
            }
        }
        let mut seen = HashSet::new();
        counters.retain(|&counter| seen.insert(counter));
        if counters.is_empty() {
            return Err(Error::NoCounters);
        }
        let extended = catalog.narrowed_for(&counters).or(extended);
        let catalog = extended.as_ref().unwrap_or(device);
        let plan = catalog.plan_nested(&counters, self.depth.unwrap_or(1))?;
        Ok(Selection { extended, counters, plan })
    }
}

impl<B: Backend> fmt::Debug for SessionBuilder<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SessionBuilder({:?}, {:?})", self.context, self.options)
    }
}
