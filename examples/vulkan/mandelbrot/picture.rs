//! What to draw, what the answer should be, and its colours.

use crate::Result;

/// The shader's push constants.
pub struct View {
    pub corner: [f32; 2],
    pub size: [u32; 2],
    pub pixel: f32,
    pub max_steps: u32,
}

impl View {
    pub fn bytes(&self) -> Vec<u8> {
        let words = [self.corner.map(f32::to_bits), self.size, [self.pixel.to_bits(), self.max_steps]];
        words.into_iter().flatten().flat_map(u32::to_ne_bytes).collect()
    }

    pub fn check(&self, steps: &[u32]) -> Result<()> {
        for (index, &got) in (0..).zip(steps) {
            let (column, row) = (index % self.size[0], index / self.size[0]);
            let expected = self.steps_to_escape(column, row);
            if got != expected {
                return Err(format!("pixel ({column}, {row}) took {got} steps, not {expected}").into());
            }
        }
        Ok(())
    }

    fn steps_to_escape(&self, column: u32, row: u32) -> u32 {
        let (cx, cy) = (self.corner[0] + column as f32 * self.pixel, self.corner[1] + row as f32 * self.pixel);
        let orbit = std::iter::successors(Some((0.0, 0.0)), |&(x, y)| Some((x * x - y * y + cx, 2.0 * x * y + cy)));
        orbit.take(self.max_steps as usize).take_while(|&(x, y)| x * x + y * y <= 4.0).count() as u32
    }

    pub fn colours(&self, steps: &[u32]) -> Vec<[u8; 3]> {
        let colour = |&steps: &u32| {
            let glow = if steps == self.max_steps { 0.0 } else { (steps as f32 / self.max_steps as f32).sqrt() };
            [glow.powi(2) * 600.0, glow * 330.0, glow.sqrt() * 280.0].map(|channel| channel as u8)
        };
        steps.iter().map(colour).collect()
    }
}
