//! Reading the geometry of a glTF file: an object for each primitive of each visible node.

mod accessor;
mod document;
mod extensions;
mod pose;
mod schema;

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result, bail, ensure};
use document::Document;
use glam::Mat4;
use gpa_vulkan::ash::vk::PrimitiveTopology as Topology;
use schema::{Node, Primitive, Scene};

use crate::model::{MAX_INSTANCES, Material, Mesh, Model, Object};

pub(crate) fn load(path: &Path) -> Result<Model> {
    let document = Document::open(path)?;
    let (visible, world) = walk(&document)?;
    let mut loader = Loader {
        document: &document,
        world,
        model: Model::default(),
        meshes: HashMap::new(),
        instances: 0,
    };
    for (index, node) in &visible {
        loader.add_node(*index, node)?;
    }
    ensure!(!loader.model.objects.is_empty(), "its scene has nothing to draw");
    for name in document.ignored.borrow().iter() {
        eprintln!("warning: ignoring the optional extension {name:?}");
    }
    Ok(loader.model)
}

/// The nodes of the default scene, or else of the first that has any.
fn roots(document: &Document) -> Result<Vec<usize>> {
    let mut scenes = document.root["scenes"].as_array().into_iter().flatten();
    let default = document.root["scene"].as_u64().map(|index| index as usize);
    let index = default.or_else(|| scenes.position(|scene| scene["nodes"].get(0).is_some()));
    Ok(document.get::<Scene>(index.context("it has no scene with a node")?)?.nodes)
}

type Transforms = HashMap<usize, Mat4>;

/// The visible nodes in the order of drawing, and where every node of the scene is.
fn walk(document: &Document) -> Result<(Vec<(usize, Node)>, Transforms)> {
    let roots = roots(document)?.into_iter().rev();
    let mut pending: Vec<_> = roots.map(|index| (index, Mat4::IDENTITY, true)).collect();
    let (mut visible, mut world) = (Vec::new(), HashMap::new());
    while let Some((index, parent, parent_shows)) = pending.pop() {
        let node: Node = document.get(index)?;
        let transform = parent * node.transform();
        ensure!(world.insert(index, transform).is_none(), "node {index} has two parents, or loops");
        let own = node.extensions.visibility.as_ref().and_then(|visibility| visibility.visible);
        let shows = parent_shows && own != Some(false);
        // A hidden node may still be the joint of a visible mesh.
        pending.extend(node.children.iter().rev().map(|&child| (child, transform, shows)));
        visible.extend(shows.then_some((index, node)));
    }
    Ok((visible, world))
}

struct Loader<'a> {
    document: &'a Document,
    world: Transforms,
    model: Model,
    /// By mesh and primitive, and by node where that has a pose of its own.
    meshes: HashMap<(usize, usize, Option<usize>), Mesh>,
    instances: usize,
}

impl Loader<'_> {
    fn add_node(&mut self, index: usize, node: &Node) -> Result<()> {
        let (document, Some(mesh_index)) = (self.document, node.mesh) else { return Ok(()) };
        let source: schema::Mesh = document.get(mesh_index)?;
        let name = [&node.name, &source.name].into_iter().find(|name| !name.is_empty());
        let name = name.cloned().unwrap_or_else(|| format!("mesh {mesh_index}"));
        let damaged = |label: &str| format!("cannot draw {label:?}");

        let joints = node.skin.map(|skin| pose::joints(document, skin, &self.world));
        let joints = joints.transpose().with_context(|| damaged(&name))?;
        // Joints alone place a skinned mesh.
        let place = if joints.is_some() { Mat4::IDENTITY } else { self.world[&index] };
        let instances = match &node.extensions.instancing {
            Some(own) => {
                pose::instances(document, &own.attributes).with_context(|| damaged(&name))?
            }
            None => vec![Mat4::IDENTITY],
        };
        let weights = node.weights.as_ref().unwrap_or(&source.weights);
        let posed = (joints.is_some() || node.weights.is_some()).then_some(index);

        for (at, primitive) in source.primitives.iter().enumerate() {
            // A primitive without positions is to be skipped, says the specification.
            let Some(&positions) = primitive.attributes.get("POSITION") else { continue };
            let label =
                if source.primitives.len() == 1 { name.clone() } else { format!("{name} #{at}") };
            let key = (mesh_index, at, posed);
            if !self.meshes.contains_key(&key) {
                let mesh = self.add_mesh(primitive, positions, weights, joints.as_deref());
                self.meshes.insert(key, mesh.with_context(|| damaged(&label))?);
            }
            let (mesh, material) = (self.meshes[&key].clone(), material(document, primitive)?);
            let transforms = instances.iter().map(|instance| place * *instance).collect();
            self.add_object(Object { label, mesh, transforms, material })?;
        }
        Ok(())
    }

    /// Mirrored instances face the other way, so among others they need a draw of their own.
    fn add_object(&mut self, mut object: Object) -> Result<()> {
        self.instances += object.transforms.len();
        ensure!(
            self.instances <= MAX_INSTANCES,
            "it has over {MAX_INSTANCES} objects and instances"
        );
        let (mirrored, plain): (Vec<_>, Vec<_>) =
            object.transforms.iter().partition(|transform| transform.determinant() < 0.0);
        if mirrored.is_empty() || plain.is_empty() || object.material.double_sided {
            self.model.objects.push(object);
            return Ok(());
        }
        object.transforms = plain;
        let (label, mesh) = (format!("{}, mirrored", object.label), object.mesh.clone());
        let mirrored = Object { label, mesh, transforms: mirrored, material: object.material };
        self.model.objects.extend([object, mirrored]);
        Ok(())
    }

    fn add_mesh(
        &mut self,
        primitive: &Primitive,
        positions: usize,
        weights: &[f32],
        joints: Option<&[Mat4]>,
    ) -> Result<Mesh> {
        let document = self.document;
        let mut positions = document.floats(positions)?;
        pose::morph(document, primitive, weights, &mut positions)?;
        if let Some(joints) = joints {
            pose::skin(document, primitive, joints, &mut positions)?;
        }
        let mut indices = match primitive.indices {
            Some(accessor) => document.indices(accessor)?,
            None => (0..positions.len() as u32).collect(),
        };
        if let Some(index) = indices.iter().find(|&&index| index as usize >= positions.len()) {
            bail!("it uses vertex {index}, but has only {}", positions.len());
        }
        let topology = match primitive.mode.unwrap_or(4) {
            0 => Topology::POINT_LIST,
            1 => Topology::LINE_LIST,
            // Vulkan has no loops, so a strip returns to its start.
            2 => {
                indices.extend(indices.first().copied());
                Topology::LINE_STRIP
            }
            3 => Topology::LINE_STRIP,
            4 => Topology::TRIANGLE_LIST,
            5 => Topology::TRIANGLE_STRIP,
            6 => Topology::TRIANGLE_FAN,
            other => bail!("glTF has no primitive mode {other}"),
        };
        Ok(self.model.add_mesh(topology, &positions, &indices))
    }
}

fn material(document: &Document, primitive: &Primitive) -> Result<Material> {
    let source = primitive.material.map(|index| document.get::<schema::Material>(index));
    let source = source.transpose()?.unwrap_or_default();
    Ok(Material {
        color: source.pbr_metallic_roughness.base_color_factor.unwrap_or([1.0; 4]),
        blended: source.alpha_mode == "BLEND",
        double_sided: source.double_sided,
        marble: false,
    })
}
