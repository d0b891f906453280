//! First maps, and the bands that they are cut into.

use faceloc_gpu::Band;
use faceloc_tensor::Size;

use crate::kernels::args::View;

/// A map that the graph runs on: a pyramid's canvas, a padded level or a chip.
#[derive(Clone, Copy)]
pub struct FirstMap {
    /// The image's place in its group.
    pub job: usize,
    /// The map's number among those of its image.
    pub level: usize,
    pub size: Size,
    /// The place of the packed 8-bit pixels that the map is made from.
    pub pixels: u64,
    pub pixels_size: Size,
}

/// Some or all rows of a first map, which the layers take for a whole one.
pub struct Piece {
    pub map: FirstMap,
    pub band: Band,
}

impl Piece {
    pub fn whole(map: FirstMap) -> Self {
        Self {
            map,
            band: Band::whole(map.size.height),
        }
    }

    pub fn is_whole(&self) -> bool {
        self.band.rows.len() == self.map.size.height
    }

    pub fn size(&self) -> Size {
        Size::new(self.map.size.width, self.band.rows.len())
    }

    /// The pixels that the piece shows, if they lie in the top left corner of its first map.
    pub fn image(&self) -> View {
        View::packed(self.map.pixels, self.map.pixels_size)
            .rows(self.band.rows.clone(), size_of::<u8>())
    }
}
