//! Shaders from a compiler.

use gpa_spirv::{Reflection, reflect};
use naga::{back::spv, valid};

use crate::written;

pub(crate) const EVERY_KIND: &str = "
    enable wgpu_binding_array;
    @group(2) @binding(1) var<storage, read_write> stored: array<u32>;
    @group(0) @binding(0) var<storage> weights: array<u32>;
    @group(0) @binding(1) var<storage, read_write> only_read: array<u32>;
    @group(0) @binding(2) var<uniform> constants: vec4u;
    @group(0) @binding(3) var<storage, read_write> counter: atomic<u32>;
    @group(0) @binding(4) var<storage, read_write> loaded: atomic<u32>;
    @group(1) @binding(0) var sampled: texture_2d<u32>;
    @group(1) @binding(1) var image: texture_storage_2d<r32uint, write>;
    @group(1) @binding(2) var read_image: texture_storage_2d<r32uint, read_write>;
    @group(1) @binding(3) var atomic_image: texture_storage_2d<r32uint, atomic>;
    @group(1) @binding(4) var images: binding_array<texture_storage_2d<r32uint, write>, 4>;
    struct Block { word: u32 }
    @group(1) @binding(5) var<storage, read_write> blocks: binding_array<Block, 4>;

    @compute @workgroup_size(1) fn main() {
        stored[0] = weights[0] + only_read[arrayLength(&only_read) - 1] + atomicLoad(&loaded);
        atomicAdd(&counter, constants.x);
        textureStore(image, vec2u(), textureLoad(read_image, vec2u()));
        textureAtomicAdd(atomic_image, vec2u(), textureDimensions(read_image).x);
        textureStore(images[constants.y], vec2u(), textureLoad(sampled, vec2u(), 0));
        blocks[constants.z].word = 1u;
    }";

pub(crate) fn compile(source: &str, lang_version: (u8, u8)) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all())
        .validate(&module);
    let options = spv::Options { lang_version, ..Default::default() };
    spv::write_vec(&module, &info.unwrap(), &options, None).unwrap()
}

#[test]
fn only_the_bindings_that_are_written_are_listed_in_order() {
    for version in [(1, 0), (1, 6)] {
        let found = reflect(&compile(EVERY_KIND, version)).unwrap();
        assert_eq!(written(&found), [(0, 3), (1, 1), (1, 3), (1, 4), (1, 5), (2, 1)]);
        assert!(!found.writes_addresses && !found.writes_unbound && !found.reads_draw_index);
    }
}

#[test]
fn outputs_and_workgroup_memory_are_not_reported() {
    let source = "var<workgroup> sum: atomic<u32>;
        @compute @workgroup_size(1) fn add() { var one = 1u; atomicAdd(&sum, one); }
        @fragment fn shade() -> @location(0) vec4f { return vec4f(); }";
    assert_eq!(reflect(&compile(source, (1, 3))), Ok(Reflection::default()));
}

#[test]
fn the_draw_index_is_found() {
    let source = "enable draw_index;
        @vertex fn main(@builtin(draw_index) draw: u32) -> @builtin(position) vec4f {
            return vec4f(f32(draw));
        }";
    assert!(reflect(&compile(source, (1, 3))).unwrap().reads_draw_index);
}
