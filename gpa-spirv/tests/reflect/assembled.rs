//! What no WGSL compiles to. These modules have only the instructions that matter.

use gpa_spirv::{Reflection, reflect};
use spirv::{Decoration, Op, StorageClass as Class};

use crate::written;

macro_rules! code {
    ($($op:ident $($operand:expr),*;)*) => {
        [$(instruction(Op::$op as u32, &[$($operand as u32),*])),*].concat()
    };
}

fn instruction(opcode: u32, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | opcode], operands].concat()
}

const UNKNOWN_OPCODE: u32 = 0xfff0;

// Types, of which the last five are pointers.
const UINT: u32 = 1;
const BLOCK: u32 = 2;
const IMAGE: u32 = 3;
const BUFFER: u32 = 4;
const ADDRESS: u32 = 5;
const LOCAL: u32 = 6;
const UNTYPED: u32 = 7;
const DESCRIPTOR: u32 = 8;
// Storage buffers and a storage image, whose bindings in set 0 equal their ids.
const A: u32 = 10;
const B: u32 = 11;
const C: u32 = 12;
const PICTURE: u32 = 13;
/// Any number.
const N: u32 = 14;
/// A variable with a binding, which a test may declare.
const OWN: u32 = 15;

fn module(decorations: &[u32], declarations: &[u32], body: &[u32]) -> Reflection {
    let bindings = [A, B, C, PICTURE, OWN].map(|id| {
        code! { Decorate id, Decoration::DescriptorSet, 0; Decorate id, Decoration::Binding, id; }
    });
    let common = code! {
        TypeInt UINT, 32, 0;
        TypeStruct BLOCK, UINT, UINT;
        TypeImage IMAGE, UINT, spirv::Dim::DimBuffer, 0, 0, 0, 2, 0;
        TypePointer BUFFER, Class::StorageBuffer, BLOCK;
        TypePointer ADDRESS, Class::PhysicalStorageBuffer, BLOCK;
        TypePointer LOCAL, Class::Function, BUFFER;
        TypeUntypedPointerKHR UNTYPED, Class::StorageBuffer;
        TypePointer DESCRIPTOR, Class::UniformConstant, IMAGE;
        Variable BUFFER, A, Class::StorageBuffer;
        Variable BUFFER, B, Class::StorageBuffer;
        UntypedVariableKHR UNTYPED, C, Class::StorageBuffer, BLOCK;
        Variable DESCRIPTOR, PICTURE, Class::UniformConstant;
        Constant UINT, N, 0;
    };
    let (header, start) =
        ([spirv::MAGIC_NUMBER, 0x1_0600, 0, 100, 0], code! { Function UINT, 99; });
    reflect(
        &[&header, decorations, &bindings.concat(), &common, declarations, &start, body].concat(),
    )
    .unwrap()
}

#[track_caller]
fn assert_writes(found: Reflection, bindings: &[u32]) {
    assert_eq!(written(&found), bindings.iter().map(|&binding| (0, binding)).collect::<Vec<_>>());
    assert!(!found.writes_addresses && !found.writes_unbound, "{found:?}");
}

fn body(body: Vec<u32>) -> Reflection {
    module(&[], &[], &body)
}

#[test]
fn each_kind_of_store_writes_its_target_and_not_what_a_literal_resembles() {
    for store in [
        code! { Store A, N, 2, B; },
        code! { CopyMemory A, B; },
        code! { CopyMemorySized A, B, N; },
        code! { AtomicStore A, N, N, N; },
        code! { AtomicFAddEXT UINT, 20, A, N, N, N; },
        code! { CooperativeMatrixStoreKHR A, N, N, N, 2, B; },
        code! { CooperativeMatrixStoreTensorNV A, N, N, 2, B; },
        code! { CooperativeVectorStoreNV A, N, N, 2, B; },
        code! { CooperativeVectorReduceSumAccumulateNV A, N, N; },
        code! { ExtInst UINT, 20, 98, spirv::GlslStd450Op::Modf, N, A; },
        code! { RawAccessChainNV BUFFER, 20, A, N, N, N, B; Store 20, N; },
        instruction(UNKNOWN_OPCODE, &[N, A, u32::MAX]),
    ] {
        assert_writes(body(store), &[A]);
    }
}

#[test]
fn reads_and_debug_information_write_nothing() {
    let reads = code! {
        Line 98, A, B;
        Load UINT, 20, A, 2, B;
        CompositeExtract UINT, 21, 20, B;
        AtomicLoad UINT, 22, A, N, N;
        CooperativeMatrixLoadKHR UINT, 23, A, N;
        CooperativeMatrixLoadTensorNV UINT, 24, A, N, N, 0, 0;
        CooperativeVectorMatrixMulNV UINT, 25, N, N, A;
        UntypedArrayLengthKHR UINT, 26, BLOCK, C, 1;
        PtrEqual UINT, 27, A, B;
        ExtInst UINT, 28, 98, 1, A;
        Switch N, 97, A, 97;
    };
    let [x, y, z] = [b"NonS", b"eman", b"tic."].map(|part| u32::from_le_bytes(*part));
    assert_writes(module(&code! { ExtInstImport 98, x, y, z, 0; }, &[], &reads), &[]);
}

#[test]
fn a_write_through_a_variable_pointer_reaches_all_that_it_may_point_to() {
    assert_writes(body(code! { Select BUFFER, 20, N, A, B; Store 20, N; }), &[A, B]);
    assert_writes(body(code! { Select BUFFER, 20, N, A, B; Load UINT, 21, 20; }), &[]);
    let in_a_loop = code! {
        Phi BUFFER, 20, A, 90, 22, 91;
        Store 20, N;
        PtrAccessChain BUFFER, 21, 20, N;
        Select BUFFER, 22, N, 21, B;
    };
    assert_writes(body(in_a_loop), &[A, B]);
    let kept = code! { Variable LOCAL, 20, Class::Function, B; Store 20, A; Load BUFFER, 21, 20; };
    assert_writes(body(kept.clone()), &[]);
    assert_writes(body([kept, code! { Store 21, N; }].concat()), &[A, B]);
    let untyped = code! { UntypedAccessChainKHR UNTYPED, 20, BLOCK, C, N; Store 20, N; };
    assert_writes(body(untyped), &[C]);
}

#[test]
fn pointers_are_followed_into_and_out_of_functions_that_are_defined_later() {
    let calls = code! {
        FunctionCall BUFFER, 20, 30, A, B, C;
        Store 20, N;
        FunctionEnd;
        Function BUFFER, 30;
        FunctionParameter BUFFER, 31;
        FunctionParameter BUFFER, 32;
        FunctionParameter UNTYPED, 33;
        CopyMemory 31, 32;
        ReturnValue 33;
    };
    assert_writes(body(calls), &[A, C]);
}

#[test]
fn a_uniform_variable_can_be_written_only_as_a_buffer_block() {
    let array = code! {
        TypeRuntimeArray 20, BLOCK;
        TypePointer 21, Class::Uniform, 20;
        Variable 21, OWN, Class::Uniform;
    };
    let with =
        |decorations: Vec<_>| module(&decorations, &array, &instruction(UNKNOWN_OPCODE, &[OWN]));
    assert_writes(with(code! { Decorate BLOCK, Decoration::Block; }), &[]);
    assert_writes(with(code! { Decorate BLOCK, Decoration::BufferBlock; }), &[OWN]);
    assert_writes(
        with(code! { Decorate 22, Decoration::BufferBlock; GroupDecorate 22, BLOCK; }),
        &[OWN],
    );
}

#[test]
fn non_writable_holds_for_a_variable_or_for_all_members() {
    let with =
        |decorations: Vec<_>| module(&decorations, &[], &instruction(UNKNOWN_OPCODE, &[A, C]));
    let member = |index: u32| code! { MemberDecorate BLOCK, index, Decoration::NonWritable; };
    assert_writes(with(code! { Decorate A, Decoration::NonWritable; }), &[C]);
    assert_writes(with([member(0), member(0)].concat()), &[A, C]);
    assert_writes(with([member(0), member(1)].concat()), &[]);
}

#[test]
fn texel_buffers_and_handles_of_unknown_types_are_written_and_sampled_images_are_not() {
    let texel = code! { Load IMAGE, 20, PICTURE; CopyObject IMAGE, 21, 20; ImageWrite 21, N, N; };
    assert_writes(body(texel), &[PICTURE]);
    let variable = code! { TypePointer 21, Class::UniformConstant, 20; Variable 21, OWN, Class::UniformConstant; };
    let used = [code! { Load 20, 22, OWN; }, instruction(UNKNOWN_OPCODE, &[22])].concat();
    let of_type = |declared| module(&[], &[declared, variable.clone()].concat(), &used);
    assert_writes(of_type(instruction(UNKNOWN_OPCODE, &[20])), &[OWN]);
    assert_writes(of_type(code! { TypeImage 20, UINT, 1, 0, 0, 0, 1, 0; }), &[]);
}

#[test]
fn only_a_write_through_an_address_is_reported() {
    let read = code! {
        Load ADDRESS, 20, A;
        ConvertPtrToU UINT, 21, 20;
        ConvertUToPtr ADDRESS, 22, 21;
        AccessChain ADDRESS, 23, 22, N;
        CopyMemory B, 23;
        Store B, 23;
    };
    assert_writes(body(read.clone()), &[B]);
    for write in [code! { Store 23, N; }, code! { AtomicIAdd UINT, 24, 20, N, N, N; }] {
        let found = body([read.clone(), write].concat());
        assert_eq!((found.writes_addresses, written(&found)), (true, vec![(0, B)]));
    }
}

#[test]
fn descriptor_heaps_and_bindless_handles_are_unbound() {
    let heap = code! {
        TypeUntypedPointerKHR 20, Class::UniformConstant;
        UntypedVariableKHR 20, 21, Class::UniformConstant;
    };
    let from_heap =
        code! { UntypedAccessChainKHR 20, 22, BLOCK, 21, N; BufferPointerEXT UNTYPED, 23, 22; };
    for (get, write) in [
        (from_heap, code! { Store 23, N; }),
        (code! { ConvertUToImageNV IMAGE, 23, N; }, code! { ImageWrite 23, N, N; }),
        (code! { Load IMAGE, 23, A; }, code! { ImageWrite 23, N, N; }),
    ] {
        assert_writes(module(&[], &heap, &get), &[]);
        let found = module(&[], &heap, &[get, write].concat());
        assert_eq!((found.writes_unbound, written(&found)), (true, vec![]));
    }
}
