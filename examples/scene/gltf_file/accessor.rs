//! Reading an accessor's elements, whether they are floats, quantised or sparse.

use anyhow::{Context, Result, bail, ensure};

use super::{
    document::Document,
    schema::{Accessor, View},
};

/// An accessor without a buffer can claim any length, whatever the size of the file.
const MAX_ELEMENTS: usize = 1 << 27;

const UNSIGNED: [u32; 3] = [5121, 5123, 5125];

/// How one number is stored.
#[derive(Clone, Copy)]
struct Component {
    size: usize,
    read: fn(&[u8]) -> f64,
    /// What stands for 1 in a normalised accessor.
    one: f64,
}

impl Component {
    fn of(component_type: u32) -> Result<Self> {
        let (size, one, read): (_, _, fn(&[u8]) -> f64) = match component_type {
            5120 => (1, 127.0, |b| (b[0] as i8).into()),
            5121 => (1, 255.0, |b| b[0].into()),
            5122 => (2, 32767.0, |b| i16::from_le_bytes([b[0], b[1]]).into()),
            5123 => (2, 65535.0, |b| u16::from_le_bytes([b[0], b[1]]).into()),
            5125 => (4, 1.0, |b| u32::from_le_bytes([b[0], b[1], b[2], b[3]]).into()),
            5126 => (4, 1.0, |b| f32::from_le_bytes([b[0], b[1], b[2], b[3]]).into()),
            other => bail!("glTF has no component type {other}"),
        };
        Ok(Self { size, read, one })
    }
}

impl Document {
    /// Vectors or matrices of `N` numbers.
    pub(super) fn floats<const N: usize>(&self, index: usize) -> Result<Vec<[f32; N]>> {
        let accessor: Accessor = self.get(index)?;
        let one = Component::of(accessor.component_type)?.one;
        let real = |number: f64| match accessor.normalized {
            true => (number / one).max(-1.0) as f32,
            false => number as f32,
        };
        self.elements(&accessor, real).with_context(|| format!("accessors[{index}]"))
    }

    pub(super) fn indices(&self, index: usize) -> Result<Vec<u32>> {
        let accessor: Accessor = self.get(index)?;
        ensure!(UNSIGNED.contains(&accessor.component_type), "its indices are not unsigned");
        let indices = self.elements::<_, 1>(&accessor, |number| number as u32);
        Ok(indices.with_context(|| format!("accessors[{index}]"))?.into_flattened())
    }

    fn elements<T: Copy + Default, const N: usize>(
        &self,
        accessor: &Accessor,
        convert: impl Fn(f64) -> T,
    ) -> Result<Vec<[T; N]>> {
        let Accessor { byte_offset, count, r#type, .. } = accessor;
        let wanted = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        ensure!(*r#type == wanted, "it is a {type}, where a {wanted} is needed");
        ensure!((1..=MAX_ELEMENTS).contains(count), "it has not 1 to {MAX_ELEMENTS} elements");
        let component = Component::of(accessor.component_type)?;
        let mut elements = match accessor.buffer_view {
            Some(view) => {
                let stored = self.stored(view, *byte_offset, *count, component)?;
                stored.map(|element| element.map(&convert)).collect()
            }
            None => vec![[T::default(); N]; *count],
        };
        if let Some(sparse) = &accessor.sparse {
            let (at, values) = (&sparse.indices, &sparse.values);
            let index_type = at.component_type.filter(|given| UNSIGNED.contains(given));
            let index_type =
                Component::of(index_type.context("its sparse indices are not unsigned")?)?;
            let at = self.stored(at.buffer_view, at.byte_offset, sparse.count, index_type)?;
            let values =
                self.stored(values.buffer_view, values.byte_offset, sparse.count, component)?;
            for ([at], value) in at.zip(values) {
                let element = elements.get_mut(at as usize);
                *element.context("a sparse index is out of range")? = value.map(&convert);
            }
        }
        Ok(elements)
    }

    /// `count` elements from `offset` in a buffer view.
    fn stored<const N: usize>(
        &self,
        view: usize,
        offset: usize,
        count: usize,
        Component { size, read, .. }: Component,
    ) -> Result<impl Iterator<Item = [f64; N]>> {
        let view: View = self.get(view)?;
        let stride = view.byte_stride.filter(|&stride| stride > 0).unwrap_or(N * size);
        let buffer = self.buffer(view.buffer)?;
        let within = || {
            let length = count.checked_sub(1)?.checked_mul(stride)?.checked_add(N * size)?;
            let viewed = buffer.get(view.byte_offset..)?.get(..view.byte_length)?;
            viewed.get(offset..)?.get(..length)
        };
        let bytes = within().context("its elements lie outside their buffer")?;
        let element =
            move |at: usize| std::array::from_fn(|n| read(&bytes[at * stride + n * size..]));
        Ok((0..count).map(element))
    }
}
