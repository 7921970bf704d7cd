//! Compiles counters' formulas and resolves the names in them.

use std::{collections::HashMap, sync::Arc};

use super::{
    Counter, CounterDesc, Fixed, RawId,
    counter::{Argument, CounterDefinition, FormulaCall},
    names::{Names, nearest},
};
use crate::{
    Accuracy, CounterInfo, Error, ValueType,
    error::{excerpt, suggestion},
    formula::{
        Program,
        infix::{self, Meaning},
        rpn,
    },
    limits,
};

/// A catalog's counters.
#[derive(Clone, Debug)]
pub(crate) struct Counters {
    pub(super) list: Vec<Counter>,
    pub(super) names: Names,
    size: Size,
}

/// What all formulas take so far. Counters that name each other can grow faster than their text.
#[derive(Clone, Debug, Default)]
struct Size(usize);

impl Size {
    fn add(&mut self, operands: usize) -> Result<(), Error> {
        self.0 += operands;
        Error::check_size(self.0, limits::CATALOG_OPERANDS, "operands in all formulas together")
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reference {
    Raw(RawId),
    Counter(usize),
}

/// A compiled formula and what its arguments are.
struct Parsed {
    program: Arc<Program>,
    references: Vec<Reference>,
    /// Raw counters that are inputs whether or not the formula reads them.
    listed: Vec<RawId>,
}

pub(super) fn all(fixed: &Fixed) -> Result<Counters, Error> {
    let descs = &fixed.entries.counters;
    let names = Names::of("counter", descs.iter().map(|desc| &desc.info.name))?;
    let known = || descs.iter().map(|desc| desc.info.name.as_str()).collect();
    let (mut parsed, mut size) = (Vec::with_capacity(descs.len()), Size::default());
    for (index, desc) in descs.iter().enumerate() {
        // A counter's own name means the raw counter of that name.
        let find = |name: &str| names.get(name).filter(|&found| found != index);
        parsed.push(parse(fixed, desc, &find, &known)?);
        size.add(parsed[index].program.size)?;
    }
    let mut linker = Linker { descs, parsed: &parsed, done: vec![None; descs.len()], size };
    (0..descs.len()).try_for_each(|index| linker.visit(index, &mut Vec::new()))?;
    Ok(Counters { list: linker.done.into_iter().flatten().collect(), names, size: linker.size })
}

/// Adds `Name = formula`, in the place of any counter of that name.
pub(super) fn derive(fixed: &Fixed, counters: &mut Counters, text: &str) -> Result<(), Error> {
    let (name, start) = infix::split_definition(text).map_err(|at| at.into_error(text, text))?;
    let mut info = CounterInfo::new(name.trim(), ValueType::F64);
    Names::of("derived counter", [&info.name].into_iter())?;
    let Counters { list, names, size } = counters;
    let known = || list.iter().map(|counter| counter.info().name.as_str()).collect();
    let parsed = parse_infix(fixed, name, (text, start), &|name| names.get(name), &known)?;
    size.add(parsed.program.size)?;

    let shadowed = names.get(name);
    info.group = shadowed.map_or("Derived", |index| &list[index].info().group).to_owned();
    info.description = text[start..].trim().to_owned();
    let accuracy = |reference: &Reference| match *reference {
        Reference::Counter(index) => list[index].info().accuracy,
        Reference::Raw(_) => Accuracy::Varies,
    };
    info.accuracy = parsed.references.iter().map(accuracy).max().unwrap_or(Accuracy::Exact);
    let counter = assemble(info, &parsed, |index| list.get(index), size)?;
    match shadowed {
        Some(index) => list[index] = counter,
        None => {
            names.insert(name, list.len());
            list.push(counter);
        }
    }
    Ok(())
}

type Find<'a> = &'a dyn Fn(&str) -> Option<usize>;
type Known<'a> = &'a dyn Fn() -> Vec<&'a str>;

fn parse(fixed: &Fixed, desc: &CounterDesc, find: Find, known: Known) -> Result<Parsed, Error> {
    let CounterInfo { name, value_type, .. } = &desc.info;
    let raw = |raw: &String| fixed.raw_names.require(("raw counter", raw), ("counter", name));
    let listed = desc.raw.iter().map(|name| raw(name).map(|index| RawId(index as u32)));
    let listed = listed.collect::<Result<Vec<_>, _>>()?;
    let fault = |problem: &str| Err(Error::entry("counter", name, problem));
    let program = match (&desc.rpn, &desc.formula) {
        (Some(_), Some(_)) => return fault("it has both `rpn` and `formula`; keep one"),
        (None, Some(text)) => {
            return Ok(Parsed { listed, ..parse_infix(fixed, name, (text, 0), find, known)? });
        }
        (Some(text), None) => rpn::compile(text, listed.len(), *value_type, |n| fixed.constant(n))
            .map_err(|fault| fault.into_error(name, text))?,
        (None, None) if listed.len() == 1 => Program::identity(*value_type),
        (None, None) => return fault("without `rpn` or `formula` it needs exactly one `raw` name"),
    };
    let references = listed.iter().copied().map(Reference::Raw).collect();
    Ok(Parsed { program: Arc::new(program), references, listed: Vec::new() })
}

fn parse_infix(
    fixed: &Fixed,
    counter: &str,
    (text, start): (&str, usize),
    find: Find,
    known: Known,
) -> Result<Parsed, Error> {
    let (mut references, mut positions) = (Vec::new(), HashMap::new());
    let mut resolve = |name: &str| {
        let raw = || fixed.raw_names.get(name).map(|index| Reference::Raw(RawId(index as u32)));
        if let Some(reference) = find(name).map(Reference::Counter).or_else(raw) {
            return Ok(Meaning::Argument(*positions.entry(reference).or_insert_with(|| {
                references.push(reference);
                references.len() - 1
            })));
        }
        fixed.constant(name).map(Meaning::Constant).ok_or_else(|| {
            if name.eq_ignore_ascii_case(counter) {
                return format!("`{}` is defined by itself", excerpt(name));
            }
            let raw = fixed.entries.raw.iter().map(|raw| raw.name.as_str());
            let constants = fixed.entries.constants.iter().map(|(name, _)| name.as_str());
            let nearest = nearest(name, known().into_iter().chain(raw).chain(constants));
            format!("there is no counter or constant `{}`{}", excerpt(name), suggestion(&nearest))
        })
    };
    let program = infix::compile(text, start, &mut resolve);
    let program = Arc::new(program.map_err(|fault| fault.into_error(counter, text))?);
    Ok(Parsed { program, references, listed: Vec::new() })
}

/// Assembles counters after those that they name.
struct Linker<'a> {
    descs: &'a [CounterDesc],
    parsed: &'a [Parsed],
    done: Vec<Option<Counter>>,
    size: Size,
}

impl Linker<'_> {
    fn visit(&mut self, index: usize, path: &mut Vec<usize>) -> Result<(), Error> {
        if self.done[index].is_some() {
            return Ok(());
        }
        let name = |index: &usize| self.descs[*index].info.name.as_str();
        if let Some(start) = path.iter().position(|&other| other == index) {
            let cycle: Vec<_> = path[start..].iter().chain([&index]).map(name).collect();
            let problem = format!("it is defined by itself: {}", cycle.join(" -> "));
            return Err(Error::entry("counter", name(&index), problem));
        }
        if path.len() > limits::DEPTH {
            return Err(too_deep(name(&path[0])));
        }
        path.push(index);
        for reference in &self.parsed[index].references {
            if let Reference::Counter(named) = *reference {
                self.visit(named, path)?;
            }
        }
        path.pop();
        let (info, parsed) = (self.descs[index].info.clone(), &self.parsed[index]);
        let counter = assemble(info, parsed, |named| self.done[named].as_ref(), &mut self.size)?;
        self.done[index] = Some(counter);
        Ok(())
    }
}

fn too_deep(counter: &str) -> Error {
    let problem = format!("it names counters that are nested more than {} deep", limits::DEPTH);
    Error::entry("counter", counter, problem)
}

/// Copies in the steps of the counters that a formula names, each once.
fn assemble<'a>(
    info: CounterInfo,
    parsed: &Parsed,
    counter: impl Fn(usize) -> Option<&'a Counter>,
    size: &mut Size,
) -> Result<Counter, Error> {
    let (mut inputs, mut input_of) = (Vec::new(), HashMap::with_capacity(parsed.references.len()));
    let mut input = |raw: RawId| {
        Argument::Input(*input_of.entry(raw).or_insert_with(|| {
            inputs.push(raw);
            inputs.len() - 1
        }))
    };
    let listed = parsed.listed.iter().map(|&raw| input(raw)).collect::<Vec<_>>();
    size.add(listed.len() + parsed.references.len())?;
    let (mut steps, mut step_of) = (Vec::new(), HashMap::new());
    let (mut arguments, mut depth) = (Vec::new(), 0);
    for reference in &parsed.references {
        let named = match *reference {
            Reference::Raw(raw) => {
                arguments.push(input(raw));
                continue;
            }
            Reference::Counter(index) => {
                &counter(index).ok_or_else(|| too_deep(&info.name))?.definition
            }
        };
        depth = depth.max(named.depth + 1);
        size.add(named.inputs.len() + named.steps.len())?;
        let named_inputs: Vec<_> = named.inputs.iter().map(|&raw| input(raw)).collect();
        let mut named_steps: Vec<Argument> = Vec::new();
        for step in &named.steps {
            let position = *step_of.entry(Arc::as_ptr(&step.program)).or_insert(steps.len());
            if position == steps.len() {
                size.add(step.program.size + step.arguments.len())?;
                let moved = step.arguments.iter().map(|argument| match *argument {
                    Argument::Input(position) => named_inputs[position],
                    Argument::Computed(position) => named_steps[position],
                });
                let (program, output) = (step.program.clone(), step.output);
                steps.push(FormulaCall { program, arguments: moved.collect(), output });
            }
            named_steps.push(Argument::Computed(position));
        }
        arguments.extend(named_steps.last());
    }
    if depth > limits::DEPTH {
        return Err(too_deep(&info.name));
    }
    // The program ignores these, but a row in which one is missing is missing too.
    arguments.extend(listed);
    steps.push(FormulaCall { program: parsed.program.clone(), arguments, output: info.value_type });
    Ok(Counter::new(CounterDefinition { info, inputs, steps, depth }))
}
