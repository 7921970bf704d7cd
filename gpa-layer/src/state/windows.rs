//! The program's windows, and which of their presents end frames.

use std::collections::{BTreeMap, BTreeSet};

use ash::vk;
use parking_lot::Mutex;

pub(crate) static WINDOWS: Mutex<Windows> = Mutex::new(Windows::new());

/// A window is a surface. They are numbered from 0, as each gets its first swapchain.
pub(crate) struct Windows {
    count: u32,
    numbers: BTreeMap<vk::SurfaceKHR, u32>,
    /// How many swapchains each window has, if it has any.
    swapchains: BTreeMap<u32, u32>,
    /// The window whose presents end frames, unless the user has chosen one.
    main: Option<u32>,
    /// The other windows that have presented since it did.
    presented: BTreeSet<u32>,
}

impl Windows {
    const fn new() -> Self {
        Self {
            count: 0,
            numbers: BTreeMap::new(),
            swapchains: BTreeMap::new(),
            main: None,
            presented: BTreeSet::new(),
        }
    }

    /// Returns the window's number, and whether it is new.
    pub(crate) fn add_swapchain(&mut self, surface: vk::SurfaceKHR) -> (u32, bool) {
        let window = *self.numbers.entry(surface).or_insert(self.count);
        let is_new = window == self.count;
        self.count += u32::from(is_new);
        *self.swapchains.entry(window).or_default() += 1;
        (window, is_new)
    }

    pub(crate) fn remove_swapchain(&mut self, window: u32) {
        self.swapchains.entry(window).and_modify(|count| *count -= 1);
        self.swapchains.retain(|_, count| *count > 0);
        self.main.take_if(|main| !self.swapchains.contains_key(main));
    }

    pub(crate) fn remove_surface(&mut self, surface: vk::SurfaceKHR) {
        self.numbers.remove(&surface);
    }

    pub(crate) fn are_several(&self) -> bool {
        self.swapchains.len() > 1
    }

    /// The window that ends a frame with this present, if one does.
    ///
    /// Without a `chosen` one that is the first to present, so that a frame holds the work for all
    /// windows. One that presents twice in a frame takes over, since a splash screen may stay open.
    pub(crate) fn present(&mut self, windows: &[u32], chosen: Option<u32>) -> Option<u32> {
        let ending = match (chosen, self.main) {
            (Some(chosen), _) => return windows.contains(&chosen).then_some(chosen),
            (None, None) => *windows.first()?,
            (None, Some(main)) if windows.contains(&main) => main,
            (None, Some(_)) => *windows.iter().find(|&&window| !self.presented.insert(window))?,
        };
        self.presented.clear();
        self.main = Some(ending);
        self.main
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    /// For each present of one of two windows, the window that ends a frame, or `-`.
    fn ends(presents: &str, chosen: Option<u32>) -> String {
        let mut windows = Windows::new();
        (1..=2).for_each(|surface| _ = windows.add_swapchain(vk::SurfaceKHR::from_raw(surface)));
        let end = |digit: char| windows.present(&[digit.to_digit(10).unwrap()], chosen);
        presents.chars().map(end).map(|end| end.map_or("-".into(), |w| w.to_string())).collect()
    }

    #[test]
    fn one_window_ends_the_frames_until_another_presents_more_often() {
        assert_eq!(ends("010101", None), "0-0-0-");
        assert_eq!(ends("00111", None), "00-11");
        assert_eq!(ends("0110110", None), "0-1-11-");
        assert_eq!(ends("010101", Some(1)), "-1-1-1");
    }

    #[test]
    fn a_resized_window_keeps_its_number_and_a_closed_one_ends_no_more_frames() {
        let (mut windows, surface) = (Windows::new(), vk::SurfaceKHR::from_raw(1));
        assert_eq!([0; 2].map(|_| windows.add_swapchain(surface)), [(0, true), (0, false)]);
        assert_eq!(windows.present(&[0], None), Some(0));
        (0..2).for_each(|_| windows.remove_swapchain(0));
        windows.remove_surface(surface);
        assert_eq!(windows.add_swapchain(surface), (1, true));
        assert_eq!(windows.present(&[1], None), Some(1));
    }
}
