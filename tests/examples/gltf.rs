//! What the scene example draws of a glTF file, passes over, and refuses.

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{count, draws, example, scene};

const TRIANGLE: [f32; 9] = [0., 0., 0., 1., 0., 0., 0., 1., 0.];
const FLOAT: u32 = 5126;

/// A file that starts as one node with one triangle.
#[derive(Clone)]
struct File(Value);

impl File {
    fn new() -> Self {
        let mut file = Self(json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [], "bufferViews": [], "buffers": [],
        }));
        file.floats("VEC3", 3, &TRIANGLE);
        file
    }

    fn push(&mut self, array: &str, item: Value) -> usize {
        let items = self.0[array].as_array_mut().unwrap();
        items.push(item);
        items.len() - 1
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let text = base64::prelude::BASE64_STANDARD.encode(bytes);
        let uri = format!("data:application/octet-stream;base64,{text}");
        let buffer = self.push("buffers", json!({"uri": uri, "byteLength": bytes.len()}));
        self.push("bufferViews", json!({"buffer": buffer, "byteLength": bytes.len()}))
    }

    fn accessor(&mut self, component: u32, shape: &str, count: usize, bytes: &[u8]) -> usize {
        let view = self.view(bytes);
        let accessor =
            json!({"bufferView": view, "componentType": component, "type": shape, "count": count});
        self.push("accessors", accessor)
    }

    fn floats(&mut self, shape: &str, count: usize, numbers: &[f32]) -> usize {
        let bytes: Vec<_> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        self.accessor(FLOAT, shape, count, &bytes)
    }

    /// Adds or replaces fields of the object at a JSON pointer.
    fn with(mut self, pointer: &str, fields: Value) -> Self {
        let object = self.0.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        object.extend(fields.as_object().unwrap().clone());
        self
    }

    fn extended(self, pointer: &str, name: &str, data: Value) -> Self {
        self.with(pointer, json!({"extensions": {name: data}}))
            .with("", json!({"extensionsUsed": [name]}))
    }

    fn requiring(self, name: &str) -> Self {
        self.with("", json!({"extensionsUsed": [name], "extensionsRequired": [name]}))
    }

    fn nodes(self, nodes: Value) -> Self {
        let all: Vec<_> = (0..nodes.as_array().unwrap().len()).collect();
        self.with("", json!({"nodes": nodes, "scenes": [{"nodes": all}]}))
    }

    fn save(&self) -> (TempDir, String) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.gltf");
        std::fs::write(&path, self.0.to_string()).unwrap();
        (folder, path.to_str().unwrap().to_owned())
    }

    /// The triangles and the pixels of each draw.
    fn drawn(&self) -> Vec<(u64, u64)> {
        let (_folder, path) = self.save();
        let (_, rows) = scene(&[&path]);
        let counts = |draw: &&_| (count(draw, "IAPrimitives"), count(draw, "SamplesPassed"));
        draws(&rows).iter().map(counts).collect()
    }

    /// The exit status, and what is printed on standard error.
    fn outcome(&self) -> (Option<i32>, String) {
        let (_folder, path) = self.save();
        let output = example("scene").arg(path).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }
}

const PRIMITIVE: &str = "/meshes/0/primitives/0";
const INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// A node of the first mesh, to the right of the first.
fn beside() -> Value {
    json!({"mesh": 0, "translation": [3, 0, 0]})
}

#[test]
fn instances_take_one_draw_and_cover_what_nodes_of_their_own_would() {
    let (moves, sizes) = ([[0., 0., 0.], [4., 0., 0.], [0., 4., 0.]], [1., 2., 0.5]);
    // No turn, a half turn about z, and no turn, as normalised bytes.
    let turns = [[0, 0, 0, 127], [0, 0, 127, 0], [0, 0, 0, 127]];
    let mut file = File::new();
    let attributes = json!({
        "TRANSLATION": file.floats("VEC3", 3, moves.as_flattened()),
        "ROTATION": file.accessor(5120, "VEC4", 3, turns.as_flattened()),
        "SCALE": file.floats("VEC3", 3, sizes.map(|size| [size; 3]).as_flattened()),
    });
    let instanced = file
        .with("/accessors/2", json!({"normalized": true}))
        .nodes(json!([{"mesh": 0, "scale": [2, 1, 1]}, {"mesh": 0, "translation": [-3, 0, 0]}]))
        .extended("/nodes/0", INSTANCING, json!({"attributes": attributes}));

    let mut nodes =
        vec![json!({"children": [2, 3, 4], "scale": [2, 1, 1]}), instanced.0["nodes"][1].clone()];
    nodes.extend((0..3).map(|at| {
        let (rotation, scale) = (turns[at].map(|byte| byte / 127), [sizes[at]; 3]);
        json!({"mesh": 0, "translation": moves[at], "rotation": rotation, "scale": scale})
    }));
    let apart =
        File::new().with("", json!({"nodes": nodes, "scenes": [{"nodes": [0, 1]}]})).drawn();
    assert!(apart.iter().all(|&(_, pixels)| pixels > 0), "{apart:?}");
    let together = (3, apart[..3].iter().map(|(_, pixels)| pixels).sum());
    assert_eq!(instanced.drawn(), [together, apart[3]]);
}

#[test]
fn a_mirrored_instance_still_shows_its_front() {
    let mut file = File::new();
    let scales = file.floats("VEC3", 2, &[1., 1., 1., -1., 1., 1.]);
    let instanced = file.extended("/nodes/0", INSTANCING, json!({"attributes": {"SCALE": scales}}));
    let apart = File::new().nodes(json!([{"mesh": 0}, {"mesh": 0, "scale": [-1, 1, 1]}])).drawn();
    assert!(apart[1].1 > 0);
    assert_eq!(instanced.drawn(), apart);
}

#[test]
fn a_hidden_node_hides_its_children_whatever_they_say() {
    let visible = |visible| json!({"KHR_node_visibility": {"visible": visible}});
    let nodes = json!([
        {"mesh": 0, "extensions": visible(true)},
        {"mesh": 0, "children": [2], "extensions": visible(false)},
        {"mesh": 0, "translation": [5, 0, 0], "extensions": visible(true)},
    ]);
    let file = File::new().with("", json!({"nodes": nodes, "scenes": [{"nodes": [0, 1]}]}));
    assert_eq!(file.requiring("KHR_node_visibility").drawn(), File::new().drawn());
}

#[test]
fn quantised_positions_lie_where_their_floats_would() {
    let two_meshes = |mut file: File, positions: usize, scale: f32| {
        file.push("meshes", json!({"primitives": [{"attributes": {"POSITION": positions}}]}));
        file.nodes(json!([{"mesh": 1, "scale": [scale, scale, scale]}, beside()]))
    };
    for (component, size, one, sign) in
        [(5120, 1, 127, -1), (5121, 1, 255, 1), (5122, 2, 32767, -1), (5123, 2, 65535, 1)]
    {
        let mut floats = File::new();
        let positions = floats.floats("VEC3", 3, &TRIANGLE.map(|number| number * sign as f32));
        let expected = two_meshes(floats, positions, 1.0).drawn();
        assert!(expected[0].1 > 0);
        for (normalized, unit, scale) in [(true, one, 1.0), (false, 64, 1.0 / 64.0)] {
            // Each vertex is padded to four numbers, as the extension asks.
            let padded =
                TRIANGLE.chunks(3).flat_map(|vertex| [vertex[0], vertex[1], vertex[2], 1.]);
            let stored =
                |number: f32| (number as i32 * unit * sign).to_le_bytes().into_iter().take(size);
            let mut file = File::new();
            let positions =
                file.accessor(component, "VEC3", 3, &padded.flat_map(stored).collect::<Vec<_>>());
            let file = file
                .with("/accessors/1", json!({"normalized": normalized}))
                .with("/bufferViews/1", json!({"byteStride": 4 * size}))
                .requiring("KHR_mesh_quantization");
            assert_eq!(
                two_meshes(file, positions, scale).drawn(),
                expected,
                "{component} {normalized}"
            );
        }
    }
}

#[test]
fn sparse_values_morph_weights_and_joints_move_vertices() {
    let twice_as_large =
        File::new().nodes(json!([{"mesh": 0, "scale": [2, 2, 2]}, beside()])).drawn();

    let mut morphed = File::new();
    let (indices, values) =
        (morphed.view(&[1, 2]), morphed.floats("VEC3", 2, &[2., 0., 0., 0., 2., 0.]));
    let sparse = json!({
        "count": 2,
        "indices": {"bufferView": indices, "componentType": 5121},
        "values": {"bufferView": morphed.0["accessors"][values]["bufferView"]},
    });
    let shifts = json!({"componentType": FLOAT, "type": "VEC3", "count": 3, "sparse": sparse});
    let shifts = morphed.push("accessors", shifts);
    let morphed = morphed.with(PRIMITIVE, json!({"targets": [{"POSITION": shifts}]}));
    assert_eq!(
        morphed.nodes(json!([{"mesh": 0, "weights": [0.5]}, beside()])).drawn(),
        twice_as_large
    );

    let mut skinned = File::new();
    let attributes = json!({
        "POSITION": 0,
        "JOINTS_0": skinned.accessor(5121, "VEC4", 3, &[0; 12]),
        "WEIGHTS_0": skinned.floats("VEC4", 3, [[1., 0., 0., 0.]; 3].as_flattened()),
    });
    let halving = glam::Mat4::from_scale(glam::Vec3::splat(0.5)).to_cols_array();
    let skin = json!({"joints": [2], "inverseBindMatrices": skinned.floats("MAT4", 1, &halving)});
    let skinned = skinned
        .with(PRIMITIVE, json!({"attributes": attributes}))
        .with("", json!({"skins": [skin]}));
    let nodes = json!([{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, beside(), {"scale": [4, 4, 4]}]);
    assert_eq!(skinned.nodes(nodes).drawn(), twice_as_large);
}

#[test]
fn what_the_picture_does_not_need_cannot_fail_a_file() {
    let pointer = json!({"KHR_animation_pointer": {"pointer": "/materials/0/alphaCutoff"}});
    let channel = json!({"sampler": 0, "target": {"path": "pointer", "extensions": pointer}});
    let mut file = File::new().with(PRIMITIVE, json!({"material": 0})).with(
        "",
        json!({
            "scenes": [{"name": "empty"}, {"nodes": [0.0]}],
            "animations": [{"samplers": [{"input": 0, "output": 0}], "channels": [channel]}],
            "images": [{"uri": "absent.webp"}],
            "textures": [{"extensions": {"EXT_texture_webp": {"source": 0}}}],
            "materials": [{"normalTexture": {"index": 0}, "extensions": {"ACME_fur": {}}}],
            "cameras": [{"type": "fisheye"}],
            "extensionsRequired": ["EXT_texture_webp", "ACME_fur", "KHR_draco_mesh_compression"],
        }),
    );
    let compressed = json!({"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {}}});
    file.push(
        "meshes",
        json!({"primitives": [{"attributes": {"POSITION": 1}, "extensions": compressed}]}),
    );
    file.push("accessors", json!({"componentType": FLOAT, "type": "VEC3", "count": 3}));
    file.push("buffers", json!({"uri": "absent.bin", "byteLength": 4}));
    let file = file.extended("/bufferViews/0", "EXT_meshopt_compression", json!({"buffer": 1}));
    assert_eq!(file.drawn(), File::new().drawn());
}

#[test]
fn an_extension_that_may_change_the_geometry_is_refused_by_name() {
    for (pointer, name, required) in [
        (PRIMITIVE, "KHR_draco_mesh_compression", true),
        ("/bufferViews/0", "EXT_meshopt_compression", true),
        ("/nodes/0", "ACME_particles", true),
        ("", "ACME_units", true),
        ("/nodes/0", "MSFT_lod", false),
        (PRIMITIVE, "KHR_gaussian_splatting", false),
        ("/meshes/0", "ACME_subdivision", false),
        ("/materials/0", "KHR_materials_displacement", false),
        ("/accessors/0", "WEB3D_quantized_attributes", false),
    ] {
        let file = File::new()
            .with("", json!({"materials": [{}]}))
            .with(PRIMITIVE, json!({"material": 0}));
        let file = file.extended(pointer, name, json!({}));
        let (status, message) = if required { file.requiring(name) } else { file }.outcome();
        assert_eq!(status, Some(2), "{name}: {message}");
        assert!(message.contains(name) && message.contains("export it without"), "{message}");
    }
}

#[test]
fn an_unknown_optional_extension_of_a_node_is_passed_over_with_a_warning() {
    let (status, message) =
        File::new().extended("/nodes/0", "ACME_spawn_point", json!({})).outcome();
    assert_eq!(status, Some(0), "{message}");
    assert!(message.contains("warning") && message.contains("ACME_spawn_point"), "{message}");
}

#[test]
fn a_damaged_part_that_is_drawn_is_an_error_that_says_where() {
    let instances = |counts: [usize; 2]| {
        let mut file = File::new();
        let [a, b] = counts.map(|count| {
            file.push("accessors", json!({"componentType": FLOAT, "type": "VEC3", "count": count}))
        });
        file.extended("/nodes/0", INSTANCING, json!({"attributes": {"TRANSLATION": a, "SCALE": b}}))
    };
    let with = |pointer, fields| File::new().with(pointer, fields);
    for (file, fault) in [
        (instances([2, 3]), "differ in length"),
        (instances([1 << 30; 2]), "600000 instances"),
        (with("/nodes/0", json!({"mesh": 7})), "meshes[7] does not exist"),
        (with("/nodes/0", json!({"scale": "big"})), "nodes[0] is not valid"),
        (with("/accessors/0", json!({"count": 4})), "outside their buffer"),
        (with("/accessors/0", json!({"type": "VEC2"})), "a VEC3 is needed"),
        (with("/bufferViews/0", json!({"byteStride": u64::MAX})), "outside their buffer"),
        (with(PRIMITIVE, json!({"mode": 9})), "mode 9"),
        (with("/asset", json!({"version": "1.0"})), "convert it to 2.0"),
    ] {
        let (status, message) = file.outcome();
        assert!(status == Some(2) && message.contains(fault), "{fault}: {message}");
    }
}
