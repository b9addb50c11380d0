//! What tiles are told of a triangle: the pixels around it, and its coverage or its corners.

use crate::Rect;
use crate::project::{SUBPIXEL_BITS, SUBPIXELS};
use crate::square;
use wide::i32x4;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Triangle {
    pub shape: Shape,
    /// The pixels that it may cover. Never empty.
    pub bounds: Rect,
    pub primitive: u32,
    pub layer: u16,
    pub viewport: u16,
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// By sample, what it covers of the square that its bounds start in.
    Small([u64; 4]),
    /// The corners are in subpixels, clockwise. It is cut if it reaches past its bounds.
    Large { corners: [[i32; 2]; 3], is_cut: bool },
}

/// Gives `found` a triangle's shape and bounds, unless it is seen to cover no sample within the scissor.
#[inline(always)]
pub fn find_shape([a, b, c]: [[i32; 2]; 3], scissor: Rect, multisampled: bool, found: impl FnOnce(Shape, Rect)) {
    let (first, last) = if multisampled { (SUBPIXELS / 8, SUBPIXELS * 7 / 8) } else { (SUBPIXELS / 2, SUBPIXELS / 2) };
    // The lanes are left, top, right and bottom.
    let twice = |[x, y]: [i32; 2]| i32x4::new([x, y, x, y]);
    let (least, most) = (twice(a).min(twice(b)).min(twice(c)), twice(a).max(twice(b)).max(twice(c)));
    let extremes = i32x4::new([-1, -1, 0, 0]).blend(least, most) - i32x4::new([last, last, first, first]);
    let own: i32x4 = (extremes + (SUBPIXELS - 1)) >> SUBPIXEL_BITS;
    let visible = own.max(twice(scissor.min)).min(twice(scissor.max));
    let [left, top, right, bottom] = visible.to_array();
    if (left >= right) | (top >= bottom) {
        return;
    }
    let (bounds, is_clockwise) = (Rect { min: [left, top], max: [right, bottom] }, twice_area([a, b, c]) > 0);
    if own != visible || !square::holds(&bounds) {
        let corners = if is_clockwise { [a, b, c] } else { [a, c, b] };
        return found(Shape::Large { corners, is_cut: own != visible }, bounds);
    }
    let inside = match multisampled {
        true => square::cover::<4>([a, b, c], is_clockwise, square::corner(&bounds)),
        false => square::cover::<1>([a, b, c], is_clockwise, square::corner(&bounds)),
    };
    if inside[0] | inside[1] | inside[2] | inside[3] != 0 {
        found(Shape::Small(inside), bounds);
    }
}

/// Positive if the corners go clockwise, with y down.
#[inline(always)]
pub fn twice_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1]) - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}
