//! All the code that instrumenting adds to a module's functions, and the two new functions.
//!
//! Nothing that is added to a block branches, so the module's control flow stays as it is.

use crate::builder::Builder;
use std::mem::take;

use spirv::{BuiltIn, Decoration, Op, Scope, StorageClass};

use super::{FragmentMode, Options, divergence, flush::Flush, tallies::Tallies};
use crate::{
    Error, Stage,
    shader::{Shader, may_stop},
};

pub(super) struct Probes<'a> {
    /// Its code is the new functions.
    pub(super) builder: Builder<'a>,
    /// Code, and the word of the module that it goes before.
    pub(super) insertions: Vec<(usize, Vec<u32>)>,
    /// The new entry point. It calls the old one and then flushes, so all returns share one flush.
    pub(super) entry: u32,
    /// Where in the builder's declarations the counters' address goes.
    pub(super) address_words: [usize; 2],
}

impl<'a> Probes<'a> {
    /// The counters are for the executions of the parts in `counted`, and then for the divergence
    /// of those in `voting`. Both are in ascending order.
    pub(super) fn new(
        shader: &Shader<'a>,
        options: Options,
        scope: Scope,
        counted: &[usize],
        voting: &[usize],
    ) -> Result<Self, Error> {
        let mut builder = Builder::new(shader.parsed);
        let limits = counted.iter().chain(voting).map(|&part| shader.parts[part].most_executions);
        let tallies = Tallies::new(&mut builder, limits);
        let flush = Flush::new(&mut builder, scope, options.subgroup_arithmetic);
        let is_fragment = shader.entry.stage == Stage::Fragment;
        let helpers = is_fragment.then(|| Helpers::new(&mut builder, shader)).transpose()?;
        let is_counted = helpers.map(|helpers| helpers.is_counted);
        let void = builder.unique_type(Op::TypeVoid, &[]);
        let signature = builder.unique_type(Op::TypeFunction, &[void]);
        let (flush_function, entry) = (builder.id(), builder.id());

        let mut insertions = Vec::new();
        for (at, part) in shader.parts.iter().enumerate() {
            if let Ok(counter) = counted.binary_search(&at) {
                tallies.count(&mut builder, counter, None);
            }
            if let Ok(vote) = voting.binary_search(&at) {
                let diverges =
                    divergence::vote(&mut builder, part.last(), &shader.values, is_counted)?;
                tallies.count(&mut builder, counted.len() + vote, Some(diverges));
            }
            if part.last().op.is_some_and(may_stop) {
                builder.value(Op::FunctionCall, void, &[flush_function]);
                helpers.inspect(|it| builder.emit(Op::Store, &[it.is_counted, it.no]));
            }
            insertions.push((part.insertion_point(), take(&mut builder.code)));
        }

        let begin = |builder: &mut Builder<'_>, function| {
            builder.emit(Op::Function, &[void, function, 0, signature]);
            let label = builder.id();
            builder.label(label);
        };
        begin(&mut builder, flush_function);
        match is_counted {
            Some(variable) => {
                let is_counted = builder.boolean(Op::Load, &[variable]);
                builder.when(is_counted, |builder| flush.write(builder, &tallies));
            }
            None => flush.write(&mut builder, &tallies),
        }
        builder.emit(Op::Return, &[]);
        builder.emit(Op::FunctionEnd, &[]);

        begin(&mut builder, entry);
        tallies.clear(&mut builder);
        helpers.inspect(|helpers| helpers.initialize(&mut builder));
        builder.value(Op::FunctionCall, void, &[shader.entry.function]);
        builder.value(Op::FunctionCall, void, &[flush_function]);
        let discards = is_fragment && options.fragment == FragmentMode::CountOnly;
        builder.emit(if discards { Op::Kill } else { Op::Return }, &[]);
        builder.emit(Op::FunctionEnd, &[]);
        Ok(Self { builder, insertions, entry, address_words: flush.address_words })
    }
}

/// Keeps track of whether a fragment shader's invocation is a helper.
#[derive(Clone, Copy)]
struct Helpers {
    /// A variable of our own, since the built-in need not change at a demotion.
    is_counted: u32,
    built_in: u32,
    /// The constant `false`.
    no: u32,
}

impl Helpers {
    fn new(builder: &mut Builder<'_>, shader: &Shader<'_>) -> Result<Self, Error> {
        let variable = |builder: &mut Builder<'_>, class| {
            let pointer = builder.pointer_type(class, builder.bool);
            builder.variable(pointer, class)
        };
        // An interface may have each built-in only once.
        let built_in = match shader.built_in(BuiltIn::HelperInvocation, StorageClass::Input) {
            Some(id) if shader.values.type_of(id).pointee == builder.bool => id,
            Some(_) => return Err(Error::Unsupported("its HelperInvocation is in a structure")),
            None => {
                let id = variable(builder, StorageClass::Input);
                let operands = [id, Decoration::BuiltIn as u32, BuiltIn::HelperInvocation as u32];
                builder.decorate(Op::Decorate, &operands);
                id
            }
        };
        let no = builder.declare(Op::ConstantFalse, builder.bool, &[]);
        Ok(Self { is_counted: variable(builder, StorageClass::Private), built_in, no })
    }

    fn initialize(self, builder: &mut Builder<'_>) {
        let is_helper = builder.boolean(Op::Load, &[self.built_in]);
        let is_counted = builder.boolean(Op::LogicalNot, &[is_helper]);
        builder.emit(Op::Store, &[self.is_counted, is_counted]);
    }
}
