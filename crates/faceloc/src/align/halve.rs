//! dlib's `pyramid_down<2>`: a 5×5 binomial filter, of which every other row and column is kept.

use std::ops::Range;

use faceloc_tensor::{Pixels, Size};

use super::Picture;
use crate::Error;

/// dlib makes nothing of an image with a side of this or less.
const TOO_SHORT: usize = 8;

/// Halves some rows of an image. Nothing is rounded between the two directions, so the cheaper order gives dlib's bytes.
pub fn halve(image: Pixels<'_>, rows: Range<usize>) -> Result<Picture, Error> {
    let width = image.size().width;
    if width <= TOO_SHORT || rows.len() <= TOO_SHORT {
        return Picture::black(Size::new(0, 0));
    }
    let mut half = Picture::black(Size::new((width - 3) / 2, (rows.len() - 3) / 2))?;
    let mut spares: [Vec<u8>; 5] = Default::default();
    let mut sums = vec![0; 3 * width];
    let mut smooth = vec![0; 3 * (width - 4)];
    for (out, top) in half
        .bytes
        .chunks_exact_mut(3 * half.size.width)
        .zip(rows.step_by(2))
    {
        let mut ys = top..;
        let five_rows = spares
            .each_mut()
            .map(|spare| image.rgb_row(ys.next().unwrap_or(top), spare));
        filter(five_rows, &mut sums, |sum| sum);
        filter(
            [0, 3, 6, 9, 12].map(|start| &sums[start..]),
            &mut smooth,
            |sum| (sum / 256) as u8,
        );
        for (to, from) in out
            .as_chunks_mut::<3>()
            .0
            .iter_mut()
            .zip(smooth.as_chunks().0.iter().step_by(2))
        {
            *to = *from;
        }
    }
    Ok(half)
}

/// Sums five rows with the weights 1, 4, 6, 4 and 1.
fn filter<T: Copy + Into<u16>, U>(rows: [&[T]; 5], out: &mut [U], finish: impl Fn(u16) -> U) {
    let len = out.len();
    let a = &rows[0][..len];
    let b = &rows[1][..len];
    let c = &rows[2][..len];
    let d = &rows[3][..len];
    let e = &rows[4][..len];
    for at in 0..len {
        out[at] = finish(
            a[at].into() + e[at].into() + 4 * (b[at].into() + d[at].into()) + 6 * c[at].into(),
        );
    }
}
