//! The layout of raw data. As with Intel's driver, that of a device with several tiles begins
//! with the size of each tile's reports.

use super::{Array, Report};

const SIZE_FIELD: usize = size_of::<u32>();

pub(super) fn header_size(tiles: usize) -> usize {
    if tiles > 1 { tiles * SIZE_FIELD } else { 0 }
}

/// Fills the caller's buffer tile by tile. What it does not write keeps the caller's bytes.
pub(super) struct Writer {
    to: Array<u8>,
    room: usize,
    tiles: usize,
    /// How many bytes are in use.
    pub(super) size: usize,
}

impl Writer {
    pub(super) fn new(to: Array<u8>, room: usize, tiles: usize) -> Self {
        Self { to, room, tiles, size: header_size(tiles) }
    }

    pub(super) fn add(&mut self, tile: usize, reports: &[Report]) {
        let mut data = Vec::new();
        reports.iter().for_each(|report| report.write(&mut data));
        if self.tiles > 1 {
            self.put(tile * SIZE_FIELD, &(data.len() as u32).to_le_bytes());
        }
        self.put(self.size, &data);
        self.size += data.len();
    }

    fn put(&self, offset: usize, bytes: &[u8]) {
        Array(self.to.0.wrapping_add(offset)).offer(self.room.saturating_sub(offset), bytes);
    }
}

/// The reports in raw data, unless the sizes in its header are not those of the rest.
pub(super) fn reports(data: &[u8], tiles: usize) -> Option<Vec<Report>> {
    let (header, body) = data.split_at_checked(header_size(tiles))?;
    let sizes = header.as_chunks().0.iter().map(|&size| u32::from_le_bytes(size) as usize);
    let (reports, rest) = body.as_chunks();
    let is_whole = rest.is_empty() && (header.is_empty() || sizes.sum::<usize>() == body.len());
    is_whole.then(|| reports.iter().map(Report::read).collect())
}
