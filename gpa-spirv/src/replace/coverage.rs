//! A fragment shader that notes which pixels are shaded, and draws nothing.

use rspirv::{
    binary::Assemble,
    dr::{Builder, Error, Operand},
};
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
    FunctionControl, MemoryAccess, MemoryModel, Scope, StorageClass,
};

/// What a [`coverage_shader`] reads at its address. Three words follow for each cell, row by row: how many
/// fragments passed the tests in it, their marks together, and the marks of untested fragments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    /// The pixel at which the first cell begins.
    pub origin: [u32; 2],
    /// How many cells there are across and down; at least one.
    pub size: [u32; 2],
    /// A cell's side is 2 to this power, in pixels.
    pub shift: u32,
    /// The bits that each fragment sets.
    pub marks: u32,
}

impl Grid {
    /// How many words precede the cells.
    pub const WORDS: usize = 6;

    /// How many each cell has.
    pub const CELL_WORDS: usize = 3;

    /// Those that precede the cells.
    pub fn words(self) -> [u32; Self::WORDS] {
        let Self { origin: [x, y], size: [width, height], shift, marks } = self;
        [x, y, width, height, shift, marks]
    }
}

/// A shader whose entry point has this name. Each fragment adds itself to the [`Grid`] at a device
/// address, and is then discarded. If it `is_tested`, only those that pass depth and stencil do.
///
/// If it `has_alpha`, it writes an opaque colour to location 0, as alpha to coverage requires.
pub fn coverage_shader(
    name: &str,
    address: u64,
    is_tested: bool,
    has_alpha: bool,
) -> Result<Vec<u32>, crate::Error> {
    build(name, address, is_tested, has_alpha)
        .map_err(|_| crate::Error::Unsupported("its replacement could not be built"))
}

fn build(name: &str, address: u64, is_tested: bool, has_alpha: bool) -> Result<Vec<u32>, Error> {
    let (mut b, physical) = (Builder::new(), StorageClass::PhysicalStorageBuffer);
    b.set_version(1, 0);
    b.capability(Capability::Shader);
    b.capability(Capability::PhysicalStorageBufferAddresses);
    b.extension("SPV_KHR_physical_storage_buffer");
    b.memory_model(AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450);
    let (void, boolean, uint, float) =
        (b.type_void(), b.type_bool(), b.type_int(32, 0), b.type_float(32, None));
    let (pair, vector, array) =
        (b.type_vector(uint, 2), b.type_vector(float, 4), b.type_runtime_array(uint));
    let block = b.type_struct([array]);
    b.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
    b.decorate(block, Decoration::Block, []);
    b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let [to_block, to_word] = [block, uint].map(|pointee| b.type_pointer(None, physical, pointee));
    let to_vector = b.type_pointer(None, StorageClass::Input, vector);
    let coordinates = b.variable(to_vector, None, StorageClass::Input, None);
    b.decorate(coordinates, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::FragCoord)]);
    // Side effects alone do not keep every driver from testing early.
    let depth = (!is_tested).then(|| {
        let pointer = b.type_pointer(None, StorageClass::Output, float);
        let depth = b.variable(pointer, None, StorageClass::Output, None);
        b.decorate(depth, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::FragDepth)]);
        depth
    });
    let colour = has_alpha.then(|| {
        let pointer = b.type_pointer(None, StorageClass::Output, vector);
        let colour = b.variable(pointer, None, StorageClass::Output, None);
        b.decorate(colour, Decoration::Location, [Operand::LiteralBit32(0)]);
        let opaque = b.constant_bit32(float, 1_f32.to_bits());
        (colour, b.constant_composite(vector, [opaque; 4]))
    });
    let numbers: [_; Grid::WORDS + 1] =
        std::array::from_fn(|number| b.constant_bit32(uint, number as u32));
    let (zero, one, scope) = (numbers[0], numbers[1], numbers[Scope::Device as usize]);
    let halves = [address as u32, (address >> 32) as u32].map(|half| b.constant_bit32(uint, half));
    let (address, signature) = (b.constant_composite(pair, halves), b.type_function(void, []));

    let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
    b.begin_block(None)?;
    let (grid, position) =
        (b.bitcast(to_block, None, address)?, b.load(vector, None, coordinates, None, [])?);
    let word = |b: &mut Builder, index| b.access_chain(to_word, None, grid, [zero, index]);
    let header = |b: &mut Builder, index: usize| {
        let pointer = word(b, numbers[index])?;
        b.load(uint, None, pointer, Some(MemoryAccess::ALIGNED), [Operand::LiteralBit32(4)])
    };
    let (shift, marks, mut cell) = (header(&mut b, 4)?, header(&mut b, 5)?, zero);
    for axis in [1, 0] {
        let (origin, size) = (header(&mut b, axis)?, header(&mut b, 2 + axis)?);
        let real = b.composite_extract(float, None, position, [axis as u32])?;
        let pixel = b.convert_f_to_u(uint, None, real)?;
        let offset = b.i_sub(uint, None, pixel, origin)?;
        let own = b.shift_right_logical(uint, None, offset, shift)?;
        // A program may draw outside its render area, though it must not.
        let is_inside = b.u_less_than(boolean, None, own, size)?;
        let own = b.select(uint, None, is_inside, own, zero)?;
        let earlier = b.i_mul(uint, None, cell, size)?;
        cell = b.i_add(uint, None, earlier, own)?;
    }
    let earlier = b.i_mul(uint, None, cell, numbers[Grid::CELL_WORDS])?;
    let first = b.i_add(uint, None, earlier, numbers[Grid::WORDS])?;
    let marked = b.i_add(uint, None, first, numbers[if is_tested { 1 } else { 2 }])?;
    let (first, marked) = (word(&mut b, first)?, word(&mut b, marked)?);
    if is_tested {
        b.atomic_i_add(uint, None, first, scope, zero, one)?;
    }
    b.atomic_or(uint, None, marked, scope, zero, marks)?;
    if let Some(depth) = depth {
        let own = b.composite_extract(float, None, position, [2])?;
        b.store(depth, own, None, [])?;
    }
    if let Some((colour, opaque)) = colour {
        b.store(colour, opaque, None, [])?;
    }
    b.kill()?;
    b.end_function()?;
    b.entry_point(
        ExecutionModel::Fragment,
        main,
        name,
        Vec::from_iter(depth.into_iter().chain(colour.map(|(id, _)| id)).chain([coordinates])),
    );
    b.execution_mode(main, ExecutionMode::OriginUpperLeft, []);
    b.execution_mode(
        main,
        if is_tested { ExecutionMode::EarlyFragmentTests } else { ExecutionMode::DepthReplacing },
        [],
    );
    Ok(b.module().assemble())
}
