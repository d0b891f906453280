//! The EXIF orientations.

use faceloc_tensor::Size;

use crate::kernels::args::View;

/// With these EXIF orientations, the stored columns are seen in reverse.
const REVERSING_COLUMNS: [u8; 4] = [2, 3, 7, 8];
/// With these, the stored rows are.
const REVERSING_ROWS: [u8; 4] = [3, 4, 6, 7];
/// With these, the stored columns are seen as rows.
const TRANSPOSING: [u8; 4] = [5, 6, 7, 8];

/// The size of a stored image when it is seen with an EXIF orientation.
pub fn turned(size: Size, orientation: u8) -> Size {
    if TRANSPOSING.contains(&orientation) {
        return Size::new(size.height, size.width);
    }
    size
}

/// The view that walks packed pixels of this size so that they come out upright.
pub fn upright_view(size: Size, orientation: u8) -> View {
    let mut view = View::packed(0, size);
    if REVERSING_COLUMNS.contains(&orientation) {
        view.offset += (view.width - 1) as u64 * view.pixel_step as u64;
        view.pixel_step = -view.pixel_step;
    }
    if REVERSING_ROWS.contains(&orientation) {
        view.offset += (view.height - 1) as u64 * view.row_step as u64;
        view.row_step = -view.row_step;
    }
    if TRANSPOSING.contains(&orientation) {
        std::mem::swap(&mut view.width, &mut view.height);
        std::mem::swap(&mut view.pixel_step, &mut view.row_step);
    }
    view
}
