//! Shaders that WGSL cannot express.

use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel,
    MemoryAccess, MemoryModel, Op, StorageClass,
};

macro_rules! code {
    ($($op:ident $($operand:expr),*;)*) => {
        [$(instruction(Op::$op, &[$($operand as u32),*])),*].concat()
    };
}

fn instruction(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// With a word of 0 after it, the entry point's name.
const NAME: u32 = u32::from_le_bytes(*b"main");

/// Names for the ids of one module, from 1. The last few below the bound are [`module`]'s.
fn ids<const N: usize>() -> [u32; N] {
    std::array::from_fn(|index| index as u32 + 1)
}

const MAIN: u32 = 60;

fn module(declarations: Vec<u32>, body: Vec<u32>) -> Vec<u32> {
    let [void, signature, label] = [61, 62, 63];
    let start = code! {
        TypeVoid void;
        TypeFunction signature, void;
        Function void, MAIN, 0, signature;
        Label label;
    };
    let header = vec![spirv::MAGIC_NUMBER, 0x1_0500, 0, 64, 0];
    [
        header,
        code! { Capability Capability::Shader; },
        declarations,
        start,
        body,
        code! { Return; FunctionEnd; },
    ]
    .concat()
}

/// A texel buffer is used just as an image of one dimension is.
pub(super) fn turn_images_into_texel_buffers(code: &mut [u32]) {
    let mut rest = &mut code[5..];
    while let Some(&first) = rest.first() {
        let instruction = rest.split_off_mut(..(first >> 16) as usize).unwrap();
        match (Op::from_u32(first & 0xffff), instruction) {
            (Some(Op::TypeImage), [_, _, _, dimension, ..]) => *dimension = Dim::DimBuffer as u32,
            (Some(Op::Capability), [_, capability])
                if *capability == Capability::Image1D as u32 =>
            {
                *capability = Capability::ImageBuffer as u32;
            }
            _ => {}
        }
    }
}

/// A compute shader of one invocation. Its push constant is the address of a pointer to a word,
/// which it increments.
pub(crate) fn increment_through_addresses() -> Vec<u32> {
    let [
        uint,
        word,
        link,
        block,
        block_pointer,
        member_pointer,
        constants,
        zero,
        one,
        member,
        first,
        second,
        old,
        new,
    ] = ids();
    let (class, aligned) = (StorageClass::PhysicalStorageBuffer, MemoryAccess::ALIGNED.bits());
    let declarations = code! {
        Capability Capability::PhysicalStorageBufferAddresses;
        MemoryModel AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450;
        EntryPoint ExecutionModel::GLCompute, MAIN, NAME, 0, constants;
        ExecutionMode MAIN, ExecutionMode::LocalSize, 1, 1, 1;
        Decorate block, Decoration::Block;
        MemberDecorate block, 0, Decoration::Offset, 0;
        TypeInt uint, 32, 0;
        TypePointer word, class, uint;
        TypePointer link, class, word;
        TypeStruct block, link;
        TypePointer block_pointer, StorageClass::PushConstant, block;
        TypePointer member_pointer, StorageClass::PushConstant, link;
        Variable block_pointer, constants, StorageClass::PushConstant;
        Constant uint, zero, 0;
        Constant uint, one, 1;
    };
    let body = code! {
        AccessChain member_pointer, member, constants, zero;
        Load link, first, member;
        Load word, second, first, aligned, 8;
        Load uint, old, second, aligned, 4;
        IAdd uint, new, old, one;
        Store second, new, aligned, 4;
    };
    module(declarations, body)
}

/// A fragment shader that gives the colour of the input attachment at binding 0.
pub(crate) fn copy_input_attachment() -> Vec<u32> {
    let [
        float,
        color,
        int,
        pair,
        here,
        image,
        image_pointer,
        color_pointer,
        input,
        output,
        loaded,
        value,
    ] = ids();
    let declarations = code! {
        Capability Capability::InputAttachment;
        MemoryModel AddressingModel::Logical, MemoryModel::GLSL450;
        EntryPoint ExecutionModel::Fragment, MAIN, NAME, 0, input, output;
        ExecutionMode MAIN, ExecutionMode::OriginUpperLeft;
        Decorate input, Decoration::DescriptorSet, 0;
        Decorate input, Decoration::Binding, 0;
        Decorate input, Decoration::InputAttachmentIndex, 0;
        Decorate output, Decoration::Location, 0;
        TypeFloat float, 32;
        TypeVector color, float, 4;
        TypeInt int, 32, 1;
        TypeVector pair, int, 2;
        ConstantNull pair, here;
        TypeImage image, float, Dim::DimSubpassData, 0, 0, 0, 2, 0;
        TypePointer image_pointer, StorageClass::UniformConstant, image;
        TypePointer color_pointer, StorageClass::Output, color;
        Variable image_pointer, input, StorageClass::UniformConstant;
        Variable color_pointer, output, StorageClass::Output;
    };
    let body = code! {
        Load image, loaded, input;
        ImageRead color, value, loaded, here;
        Store output, value;
    };
    module(declarations, body)
}

/// A vertex shader that writes each vertex's index to transform feedback, and covers no pixel.
pub(crate) fn capture_vertex_index() -> Vec<u32> {
    let [
        int,
        float,
        vector,
        nowhere,
        int_input,
        int_output,
        vector_output,
        index,
        captured,
        position,
        value,
    ] = ids();
    let declarations = code! {
        Capability Capability::TransformFeedback;
        MemoryModel AddressingModel::Logical, MemoryModel::GLSL450;
        EntryPoint ExecutionModel::Vertex, MAIN, NAME, 0, index, captured, position;
        ExecutionMode MAIN, ExecutionMode::Xfb;
        Decorate index, Decoration::BuiltIn, BuiltIn::VertexIndex;
        Decorate position, Decoration::BuiltIn, BuiltIn::Position;
        Decorate captured, Decoration::Location, 0;
        Decorate captured, Decoration::XfbBuffer, 0;
        Decorate captured, Decoration::XfbStride, 4;
        Decorate captured, Decoration::Offset, 0;
        TypeInt int, 32, 1;
        TypeFloat float, 32;
        TypeVector vector, float, 4;
        ConstantNull vector, nowhere;
        TypePointer int_input, StorageClass::Input, int;
        TypePointer int_output, StorageClass::Output, int;
        TypePointer vector_output, StorageClass::Output, vector;
        Variable int_input, index, StorageClass::Input;
        Variable int_output, captured, StorageClass::Output;
        Variable vector_output, position, StorageClass::Output;
    };
    let body = code! {
        Load int, value, index;
        Store captured, value;
        Store position, nowhere;
    };
    module(declarations, body)
}
