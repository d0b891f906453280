//! Where the landmarks of an average face lie in a chip. The figures are dlib's, since the encoder
//! was trained on them.

use super::square::SIDE;
use crate::similarity::Point;

/// The room on each side of the face, as a share of its size.
const PADDING: f64 = 0.25;

/// The index of a landmark, and its place in a face of size 1.
type Place = (usize, Point);

const FIVE_POINTS: [Place; 5] = [
    (0, [0.8595674595992, 0.2134981538014]),
    (1, [0.6460604764104, 0.2289674387677]),
    (2, [0.1205750620789, 0.2137274526848]),
    (3, [0.3340850613712, 0.2290642403242]),
    (4, [0.4901123135679, 0.6277975316475]),
];

/// Only the nose, the eyes and the upper lip are here. The jaw, the eyebrows and the lower lip move
/// too much to align by.
#[rustfmt::skip]
const SIXTY_EIGHT_POINTS: [Place; 33] = [
    (27, [0.490127, 0.203352]), (28, [0.490127, 0.307009]), (29, [0.490127, 0.409805]),
    (30, [0.490127, 0.515625]), (31, [0.36688, 0.587326]), (32, [0.426036, 0.609345]),
    (33, [0.490127, 0.628106]), (34, [0.554217, 0.609345]), (35, [0.613373, 0.587326]),
    (36, [0.121737, 0.216423]), (37, [0.187122, 0.178758]), (38, [0.265825, 0.179852]),
    (39, [0.334606, 0.231733]), (40, [0.260918, 0.245099]), (41, [0.182743, 0.244077]),
    (42, [0.645647, 0.231733]), (43, [0.714428, 0.179852]), (44, [0.793132, 0.178758]),
    (45, [0.858516, 0.216423]), (46, [0.79751, 0.244077]), (47, [0.719335, 0.245099]),
    (48, [0.254149, 0.780233]), (49, [0.340985, 0.745405]), (50, [0.428858, 0.727388]),
    (51, [0.490127, 0.742578]), (52, [0.551395, 0.727388]), (53, [0.639268, 0.745405]),
    (54, [0.726104, 0.780233]), (60, [0.290379, 0.784792]), (61, [0.428096, 0.778746]),
    (62, [0.490127, 0.785343]), (63, [0.552157, 0.778746]), (64, [0.689874, 0.784792]),
];

/// Pairs the place that a landmark should have in a chip with the place that it has in the image,
/// for those of a face's 5 or 68 `points` that it is aligned by.
pub fn pairs(points: &[[i32; 2]]) -> Vec<(Point, Point)> {
    let places: &[Place] = if points.len() == FIVE_POINTS.len() {
        &FIVE_POINTS
    } else {
        &SIXTY_EIGHT_POINTS
    };
    let in_chip = |share: f64| (PADDING + share) / (2.0 * PADDING + 1.0) * SIDE as f64;
    places
        .iter()
        .map(|&(index, place)| (place.map(in_chip), points[index].map(f64::from)))
        .collect()
}
