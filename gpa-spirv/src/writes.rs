//! Follows each write back to the variables that its pointer or image may have come from.

use std::collections::{HashMap, HashSet};

use spirv::Op;

use crate::{
    Error,
    cost::is_among,
    declarations::{Declarations, Kind},
    module::{Instruction, Module, Table},
};

/// Stands for all local variables, as the origin of the pointers and images loaded from them.
const LOCALS: u32 = 0;
/// The origin of a handle that comes from no variable. No id is this large.
pub(crate) const UNBOUND: u32 = u32::MAX;

/// Ranges of core opcodes that write nothing through their operands.
const READS: [(Op, Op); 8] = [
    (Op::Nop, Op::Line),
    (Op::VectorExtractDynamic, Op::ImageRead),
    (Op::Image, Op::QuantizeToF16),
    (Op::SNegate, Op::AtomicLoad),
    (Op::LoopMerge, Op::LifetimeStop),
    (Op::GroupAll, Op::GroupSMax),
    (Op::ImageSparseSampleImplicitLod, Op::NoLine),
    (Op::GroupNonUniformElect, Op::PtrDiff),
];

fn only_reads(op: Op) -> bool {
    use Op::*;
    is_among(op, &READS)
        || matches!(
            op,
            ArrayLength
                | UntypedArrayLengthKHR
                | UntypedPrefetchKHR
                | ImageSparseRead
                | ImageSampleFootprintNV
                | TensorReadARM
                | TensorQuerySizeARM
                | CooperativeMatrixLoadKHR
                | CooperativeMatrixLoadNV
                | CooperativeMatrixLoadTensorNV
                | CooperativeMatrixMulAddKHR
                | CooperativeMatrixReduceNV
                | CooperativeVectorLoadNV
                | CooperativeVectorMatrixMulNV
                | CooperativeVectorMatrixMulAddNV
        )
}

pub(crate) struct Writes<'a> {
    values: Table<Kind>,
    /// Pairs of a value and one that it may have come from.
    origins: Vec<(u32, u32)>,
    written: Vec<u32>,
    function: u32,
    parameters: HashMap<u32, Vec<u32>>,
    /// A function may be called before it is defined.
    calls: Vec<(u32, &'a [u32])>,
    pub(crate) writes_addresses: bool,
}

impl<'a> Writes<'a> {
    pub(crate) fn new(module: &Module<'_>) -> Self {
        Self {
            values: module.table(),
            origins: Vec::new(),
            written: Vec::new(),
            function: 0,
            parameters: HashMap::new(),
            calls: Vec::new(),
            writes_addresses: false,
        }
    }

    /// Takes an instruction from before the first function.
    pub(crate) fn read_global(
        &mut self,
        instruction: Instruction<'a>,
        declarations: &Declarations,
    ) -> Result<(), Error> {
        use Op::*;
        match instruction.op {
            Some(Variable | UntypedVariableKHR | Undef | ConstantNull) => {
                self.read(instruction, declarations)
            }
            Some(SpecConstantOp) => {
                let ([result_type, result, _], operands) = instruction.split()?;
                self.values.set(result, declarations.kind(result_type))?;
                self.derive(result, operands);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Takes an instruction of a function.
    pub(crate) fn read(
        &mut self,
        instruction: Instruction<'a>,
        declarations: &Declarations,
    ) -> Result<(), Error> {
        use Op::*;
        // In a function, a first operand that is a type is the type of the result.
        let (mut result, mut operands) = (None, instruction.operands);
        if let &[result_type, id, ref rest @ ..] = operands
            && let kind = declarations.kind(result_type)
            && kind != Kind::Plain
        {
            self.values.set(id, kind)?;
            (result, operands) = (kind.has_origin().then_some(id), rest);
        }
        match instruction.op {
            Some(Function) => [_, self.function] = instruction.first()?,
            Some(FunctionParameter) => {
                let [_, parameter] = instruction.first()?;
                self.parameters.entry(self.function).or_default().push(parameter);
            }
            Some(FunctionCall) => {
                let ([_, _, function], arguments) = instruction.split()?;
                self.origins.extend(result.map(|result| (result, function)));
                if arguments.iter().any(|&argument| self.values.get(argument).has_origin()) {
                    self.calls.push((function, arguments));
                }
            }
            Some(ReturnValue) => self.derive(self.function, operands),
            Some(Variable | UntypedVariableKHR) => {
                let ([_, id, class], initializer) = instruction.split()?;
                self.values.set(id, Kind::of_pointer(class))?;
                self.derive(LOCALS, initializer);
            }
            Some(Load) => {
                let [_, _, pointer] = instruction.first()?;
                self.origins.extend(result.map(|result| (result, self.origin_of_load(pointer))));
            }
            Some(Store) => {
                let [pointer, value] = instruction.first()?;
                let has_origin = self.values.get(value).has_origin();
                self.store(pointer, has_origin.then_some(value));
            }
            Some(CopyMemory | CopyMemorySized) => {
                let [target, source] = instruction.first()?;
                let is_handle = self.values.get(source) == Kind::Descriptor;
                self.store(target, is_handle.then_some(source));
            }
            // A value may be defined later than this.
            Some(Phi) => {
                if let Some(result) = result {
                    self.origins.extend(operands.iter().step_by(2).map(|&value| (result, value)));
                }
            }
            Some(ExtInst | ExtInstWithForwardRefsKHR) => {
                let ([_, _, set, _], operands) = instruction.split()?;
                if !declarations.is_non_semantic(set) {
                    self.use_in_unknown_way(result, operands);
                }
            }
            // Their other operands include literals, which could be mistaken for ids.
            Some(
                ImageWrite
                | TensorWriteARM
                | CooperativeMatrixStoreKHR
                | CooperativeMatrixStoreNV
                | CooperativeMatrixStoreTensorNV
                | CooperativeVectorStoreNV,
            ) => {
                let [target] = instruction.first()?;
                self.write(target);
            }
            Some(CompositeExtract | RawAccessChainNV) => {
                let [_, result, base] = instruction.first()?;
                self.derive(result, &[base]);
            }
            Some(
                AccessChain
                | InBoundsAccessChain
                | PtrAccessChain
                | InBoundsPtrAccessChain
                | UntypedAccessChainKHR
                | UntypedInBoundsAccessChainKHR
                | UntypedPtrAccessChainKHR
                | UntypedInBoundsPtrAccessChainKHR
                | ImageTexelPointer
                | UntypedImageTexelPointerEXT
                | BufferPointerEXT
                | ConstantNull,
            ) => result.into_iter().for_each(|result| self.derive(result, operands)),
            // An address needs no following: writing through it takes a pointer of its class again.
            Some(Bitcast | ConvertPtrToU) => {
                let [_, _, value] = instruction.first()?;
                match (result, self.values.get(value).has_origin()) {
                    (Some(result), true) => self.origins.push((result, value)),
                    (Some(result), false) => self.origins.push((result, UNBOUND)),
                    (None, true) => self.write(value),
                    (None, false) => {}
                }
            }
            Some(op) if only_reads(op) => {
                result.into_iter().for_each(|result| self.derive(result, operands));
            }
            _ => self.use_in_unknown_way(result, operands),
        }
        Ok(())
    }

    fn derive(&mut self, result: u32, operands: &[u32]) {
        let origins = operands.iter().filter(|&&operand| self.values.get(operand).has_origin());
        self.origins.extend(origins.map(|&origin| (result, origin)));
    }

    fn origin_of_load(&self, pointer: u32) -> u32 {
        match self.values.get(pointer) {
            Kind::Descriptor => pointer,
            Kind::Local => LOCALS,
            _ => UNBOUND,
        }
    }

    fn store(&mut self, pointer: u32, origin: Option<u32>) {
        if self.values.get(pointer) == Kind::Local {
            self.origins.extend(origin.map(|origin| (LOCALS, origin)));
        } else {
            self.write(pointer);
            self.written.extend(origin);
        }
    }

    fn write(&mut self, target: u32) {
        match self.values.get(target) {
            Kind::Plain => {}
            Kind::Local => self.written.push(LOCALS),
            Kind::Address => self.writes_addresses = true,
            Kind::Descriptor | Kind::Resource => self.written.push(target),
        }
    }

    /// This also serves for atomics, and for `Modf` and `Frexp`.
    fn use_in_unknown_way(&mut self, result: Option<u32>, operands: &[u32]) {
        operands.iter().for_each(|&operand| self.write(operand));
        self.origins.extend(result.map(|result| (result, UNBOUND)));
    }

    /// Every value that may be written, with all that it may have come from.
    pub(crate) fn into_written(mut self) -> HashSet<u32> {
        for (function, arguments) in self.calls {
            let parameters = self.parameters.get(&function).map_or(&[][..], Vec::as_slice);
            self.origins.extend(parameters.iter().copied().zip(arguments.iter().copied()));
            self.written.extend(arguments.iter().skip(parameters.len()));
        }
        self.origins.sort_unstable();
        let mut written = HashSet::new();
        while let Some(value) = self.written.pop() {
            if written.insert(value) {
                let start = self.origins.partition_point(|&(result, _)| result < value);
                let own = self.origins[start..].iter().take_while(|&&(result, _)| result == value);
                self.written.extend(own.map(|&(_, origin)| origin));
            }
        }
        written
    }
}
