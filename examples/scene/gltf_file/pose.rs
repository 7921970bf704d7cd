//! Where a node puts its mesh: instances, and the pose that its morph weights and joints give.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use glam::{Mat4, Vec3};

use super::{
    document::Document,
    schema::{Accessor, Attributes, Primitive, Skin, compose},
};
use crate::model::MAX_INSTANCES;

/// The transform of each instance, relative to its node.
pub(super) fn instances(document: &Document, attributes: &Attributes) -> Result<Vec<Mat4>> {
    let counts = attributes.values().map(|&index| Ok(document.get::<Accessor>(index)?.count));
    let counts = counts.collect::<Result<Vec<_>>>()?;
    let &count = counts.first().context("its instances have no attributes")?;
    ensure!(
        counts.iter().all(|&other| other == count),
        "its instances' attributes differ in length"
    );
    ensure!((1..=MAX_INSTANCES).contains(&count), "it has not 1 to {MAX_INSTANCES} instances");
    let translations = optional(document, attributes.get("TRANSLATION"))?;
    let rotations = optional(document, attributes.get("ROTATION"))?;
    let scales = optional(document, attributes.get("SCALE"))?;
    let transform = |at: usize| {
        let translation = translations.get(at).copied().unwrap_or_default();
        compose(translation, rotations.get(at).copied(), scales.get(at).copied())
    };
    Ok((0..count).map(transform).collect())
}

fn optional<const N: usize>(document: &Document, index: Option<&usize>) -> Result<Vec<[f32; N]>> {
    index.map_or(Ok(Vec::new()), |&index| document.floats(index))
}

/// What each joint of a skin does to a vertex. `world` has the transform of each node of the scene.
pub(super) fn joints(
    document: &Document,
    skin: usize,
    world: &HashMap<usize, Mat4>,
) -> Result<Vec<Mat4>> {
    let skin: Skin = document.get(skin)?;
    let inverses = optional(document, skin.inverse_bind_matrices.as_ref())?;
    let joint = |(at, node): (usize, &usize)| {
        let world = world.get(node).with_context(|| format!("joint {node} is not in the scene"))?;
        Ok(*world * inverses.get(at).map_or(Mat4::IDENTITY, Mat4::from_cols_array))
    };
    skin.joints.iter().enumerate().map(joint).collect()
}

pub(super) fn morph(
    document: &Document,
    primitive: &Primitive,
    weights: &[f32],
    positions: &mut [[f32; 3]],
) -> Result<()> {
    for (target, &weight) in primitive.targets.iter().zip(weights).filter(|(_, w)| **w != 0.0) {
        let shifts = optional(document, target.get("POSITION"))?;
        for (position, shift) in positions.iter_mut().zip(shifts) {
            *position = (Vec3::from(*position) + Vec3::from(shift) * weight).into();
        }
    }
    Ok(())
}

pub(super) fn skin(
    document: &Document,
    primitive: &Primitive,
    joints: &[Mat4],
    positions: &mut [[f32; 3]],
) -> Result<()> {
    let mut blends = vec![Mat4::ZERO; positions.len()];
    let attribute = |name, set| primitive.attributes.get(&format!("{name}_{set}")).copied();
    for (chosen, weights) in
        (0..).map_while(|set| attribute("JOINTS", set).zip(attribute("WEIGHTS", set)))
    {
        let influences =
            document.floats::<4>(chosen)?.into_iter().zip(document.floats::<4>(weights)?);
        for (blend, (chosen, weights)) in blends.iter_mut().zip(influences) {
            for (joint, weight) in chosen.into_iter().zip(weights).filter(|(_, w)| *w != 0.0) {
                *blend += *joints.get(joint as usize).context("its skin lacks a joint")? * weight;
            }
        }
    }
    for (position, blend) in positions.iter_mut().zip(blends).filter(|(_, b)| *b != Mat4::ZERO) {
        *position = (blend * Vec3::from(*position).extend(1.0)).truncate().into();
    }
    Ok(())
}
