//! The three shaders of the work.

use rspirv::{
    binary::Assemble,
    dr::{Builder, Error, Operand},
    spirv::{
        AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
        FunctionControl, MemoryModel, StorageClass, Word,
    },
};

pub(super) const WORKGROUP_SIZE: u32 = 64;

/// `body` gives the variables of the interface.
fn module(
    model: ExecutionModel,
    body: impl FnOnce(&mut Builder, Word) -> Result<Vec<Word>, Error>,
) -> Result<Vec<u32>, Error> {
    let mut b = Builder::new();
    b.set_version(1, 3);
    b.capability(Capability::Shader);
    b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let (main, void) = (b.id(), b.type_void());
    let signature = b.type_function(void, []);
    b.begin_function(void, Some(main), FunctionControl::NONE, signature)?;
    b.begin_block(None)?;
    let interface = body(&mut b, main)?;
    b.ret()?;
    b.end_function()?;
    b.entry_point(model, main, "main", interface);
    Ok(b.module().assemble())
}

fn global(b: &mut Builder, type_id: Word, class: StorageClass) -> Result<Word, Error> {
    let (pointer, block) = (b.type_pointer(None, class, type_id), b.selected_block());
    // Inside a block, it would be a local one.
    b.select_block(None)?;
    let variable = b.variable(pointer, None, class, None);
    b.select_block(block).map(|()| variable)
}

/// Each triangle covers the target.
pub(super) fn vertex() -> Result<Vec<u32>, Error> {
    module(ExecutionModel::Vertex, |b, _| {
        let (boolean, uint, float) = (b.type_bool(), b.type_int(32, 0), b.type_float(32, None));
        let vector = b.type_vector(float, 4);
        let index = global(b, uint, StorageClass::Input)?;
        let position = global(b, vector, StorageClass::Output)?;
        b.decorate(index, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::VertexIndex)]);
        b.decorate(position, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::Position)]);
        let [near, far, zero, one] =
            [-1_f32, 3.0, 0.0, 1.0].map(|it| b.constant_bit32(float, it.to_bits()));
        let [second, third, three] = [1, 2, 3].map(|it| b.constant_bit32(uint, it));
        let number = b.load(uint, None, index, None, [])?;
        let corner = b.u_mod(uint, None, number, three)?;
        let mut far_at = |own| {
            let is_far = b.i_equal(boolean, None, corner, own)?;
            b.select(float, None, is_far, far, near)
        };
        let parts = [far_at(second)?, far_at(third)?, zero, one];
        let value = b.composite_construct(vector, None, parts)?;
        b.store(position, value, None, [])?;
        Ok(vec![index, position])
    })
}

pub(super) fn fragment() -> Result<Vec<u32>, Error> {
    module(ExecutionModel::Fragment, |b, main| {
        b.execution_mode(main, ExecutionMode::OriginUpperLeft, []);
        let float = b.type_float(32, None);
        let (vector, grey) = (b.type_vector(float, 4), b.constant_bit32(float, 0.01_f32.to_bits()));
        let (colour, value) =
            (global(b, vector, StorageClass::Output)?, b.constant_composite(vector, [grey; 4]));
        b.decorate(colour, Decoration::Location, [Operand::LiteralBit32(0)]);
        b.store(colour, value, None, [])?;
        Ok(vec![colour])
    })
}

/// It writes a word of a buffer, since a driver may skip a dispatch that does nothing.
pub(super) fn compute() -> Result<Vec<u32>, Error> {
    module(ExecutionModel::GLCompute, |b, main| {
        b.execution_mode(main, ExecutionMode::LocalSize, [WORKGROUP_SIZE, 1, 1]);
        let (uint, class) = (b.type_int(32, 0), StorageClass::StorageBuffer);
        let (block, zero) = (b.type_struct([uint]), b.constant_bit32(uint, 0));
        let (buffer, to_word) = (global(b, block, class)?, b.type_pointer(None, class, uint));
        b.decorate(block, Decoration::Block, []);
        b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        for decoration in [Decoration::DescriptorSet, Decoration::Binding] {
            b.decorate(buffer, decoration, [Operand::LiteralBit32(0)]);
        }
        let word = b.access_chain(to_word, None, buffer, [zero])?;
        b.store(word, zero, None, [])?;
        Ok(Vec::new())
    })
}
