//! A frame in a few thousand gray values, and how much of one such sketch another lacks.

const WIDTH: usize = 96;
const HEIGHT: usize = 64;

/// Each value is the mean of at most so many pixels along each side.
const MOST_SAMPLES: usize = 4;

const BLOCK: usize = 8;
const BLOCK_VALUES: f32 = (BLOCK * BLOCK) as f32;

/// How far a block is looked for, round its own place and round where a pan has taken it.
const REACH: isize = 3;

/// From one frame to the next. A pan is first looked for in large steps, and then round the best few of those.
const FARTHEST_PAN: Shift = [32, 24];
const PAN_STEP: isize = 4;
const PAN_GUESSES: usize = 6;

/// With less change than this, no pan is looked for. That is most of the work.
const NO_PAN_CHANGE: f32 = 0.04;

/// A block with less contrast (the standard deviation of its values) has no pattern to speak of.
const NOISE: f32 = 3.0;

/// More contrast than this gives a block no more weight, so that a few hard edges do not outweigh a face.
const FULL_CONTRAST: f32 = 16.0;

/// A block is wholly kept if it correlates so well with one of the other frame, and wholly lost if only so well.
const KEPT: f32 = 0.96;
const LOST: f32 = 0.8;

/// Captions and tickers change within a shot, so the blocks from this row on are not compared.
const CAPTIONS_FROM: isize = 48;

/// A frame whose blocks weigh less than this in all is blank.
const LEAST_WEIGHT: f32 = 3.0 * FULL_CONTRAST;

/// A blank frame's colour is new if less than this share of the other frame is within so much of it.
const LEAST_BACKGROUND: f32 = 0.1;
const COLOR_SLACK: u8 = 32;

#[derive(Clone)]
pub struct Sketch {
    colors: Vec<[u8; 3]>,
    grays: Vec<f32>,
}

/// Across and down, in values of a sketch. A block's place is the shift to its top left corner.
type Shift = [isize; 2];

/// A block's values less their mean.
struct Pattern {
    rows: [[f32; BLOCK]; BLOCK],
    /// The root of the sum of their squares.
    norm: f32,
}

/// The pixels along one side that stand for one of `cells`.
fn samples(cell: usize, cells: usize, pixels: usize) -> impl Iterator<Item = usize> + Clone {
    let count = pixels.div_ceil(cells).min(MOST_SAMPLES);
    (0..count).map(move |sample| (2 * (cell * count + sample) + 1) * pixels / (2 * cells * count))
}

/// Each value with a half of each of its neighbours, which are `step` away. Fine detail would not match across a
/// movement by a part of a value.
fn softened(values: &[f32], step: usize, is_first: impl Fn(usize) -> bool) -> Vec<f32> {
    let soften = |at: usize| {
        let before = if is_first(at) { at } else { at - step };
        let after = if at + step >= values.len() || is_first(at + step) {
            at
        } else {
            at + step
        };
        (values[before] + 2.0 * values[at] + values[after]) / 4.0
    };
    (0..values.len()).map(soften).collect()
}

impl Sketch {
    /// `pixels` are packed red, green and blue.
    pub fn of(pixels: &[u8], width: usize, height: usize) -> Self {
        let columns: Vec<Vec<usize>> = (0..WIDTH)
            .map(|x| samples(x, WIDTH, width).collect())
            .collect();
        let mut colors = Vec::with_capacity(WIDTH * HEIGHT);
        let mut grays = Vec::with_capacity(WIDTH * HEIGHT);
        for y in 0..HEIGHT {
            let rows: Vec<&[u8]> = samples(y, HEIGHT, height)
                .map(|row| &pixels[3 * row * width..])
                .collect();
            for cell in &columns {
                let mut sums = [0u32; 3];
                for pixel in rows
                    .iter()
                    .flat_map(|row| cell.iter().map(|x| &row[3 * x..3 * x + 3]))
                {
                    sums = std::array::from_fn(|channel| sums[channel] + u32::from(pixel[channel]));
                }
                let [red, green, blue] =
                    sums.map(|sum| sum as f32 / (rows.len() * cell.len()) as f32);
                colors.push([red as u8, green as u8, blue as u8]);
                grays.push(0.3 * red + 0.6 * green + 0.1 * blue);
            }
        }
        let grays = softened(&grays, 1, |at| at % WIDTH == 0);
        Self {
            colors,
            grays: softened(&grays, WIDTH, |at| at < WIDTH),
        }
    }

    /// From 0 to 255.
    pub fn brightness(&self) -> f32 {
        self.grays.iter().sum::<f32>() / self.grays.len() as f32
    }

    pub fn is_blank(&self) -> bool {
        blocks()
            .map(|corner| self.pattern(corner).weight())
            .sum::<f32>()
            < LEAST_WEIGHT
    }

    /// From 0 for the same picture to 1 for one that has nothing in common.
    ///
    /// Each frame must have lost something of the other. A thing that only comes or goes is no change of shot.
    pub fn change_from(&self, before: &Self) -> f32 {
        if self.is_blank() {
            return if before.has_background(self.mean_color()) {
                0.0
            } else {
                1.0
            };
        }
        if before.is_blank() {
            return if self.has_background(before.mean_color()) {
                0.0
            } else {
                1.0
            };
        }
        let change_with_still_camera = self.change_with(before, [0, 0]);
        if change_with_still_camera < NO_PAN_CHANGE {
            return change_with_still_camera;
        }
        match self.pan_from(before) {
            Some(pan) => self.change_with(before, pan),
            None => change_with_still_camera,
        }
    }

    fn change_with(&self, before: &Self, [across, down]: Shift) -> f32 {
        self.share_missing_in(before, [across, down])
            .min(before.share_missing_in(self, [-across, -down]))
    }

    fn mean_color(&self) -> [u8; 3] {
        let sum = |channel: usize| {
            self.colors
                .iter()
                .map(|color| usize::from(color[channel]))
                .sum::<usize>()
        };
        std::array::from_fn(|channel| (sum(channel) / self.colors.len()) as u8)
    }

    fn has_background(&self, background: [u8; 3]) -> bool {
        let is_like = |color: &&[u8; 3]| {
            color
                .iter()
                .zip(background)
                .all(|(a, b)| a.abs_diff(b) <= COLOR_SLACK)
        };
        self.colors.iter().filter(is_like).count() as f32
            >= LEAST_BACKGROUND * self.colors.len() as f32
    }

    /// The shift that leads from this frame's content to the same in `other`, if the camera has moved.
    fn pan_from(&self, other: &Self) -> Option<Shift> {
        let patterns: Vec<_> = blocks()
            .map(|corner| (corner, self.pattern(corner)))
            .collect();
        let likeness = |shift: Shift| {
            let weighted = |(corner, pattern): &(Shift, Pattern)| {
                let weight = pattern.weight();
                if weight == 0.0 {
                    0.0
                } else {
                    weight
                        * other
                            .correlation(pattern, moved(*corner, shift))
                            .unwrap_or(0.0)
                }
            };
            patterns.iter().map(weighted).sum::<f32>()
        };
        let rated = |shift: Shift| (likeness(shift), shift);
        let mut rough: Vec<_> = shifts(FARTHEST_PAN, PAN_STEP).map(rated).collect();
        rough.sort_by(|a, b| b.0.total_cmp(&a.0));
        let near = |&(_, guess): &(f32, Shift)| {
            shifts([PAN_STEP / 2; 2], 1).map(move |shift| moved(guess, shift))
        };
        let (_, best) = rough
            .iter()
            .take(PAN_GUESSES)
            .flat_map(near)
            .map(rated)
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        (best != [0, 0]).then_some(best)
    }

    /// The share of this frame's patterns, by weight, that `other` has neither in their place nor after the `pan`.
    fn share_missing_in(&self, other: &Self, pan: Shift) -> f32 {
        let mut whole = 0.0;
        let mut missing = 0.0;
        for corner in blocks().filter(|[_, y]| *y < CAPTIONS_FROM) {
            let pattern = self.pattern(corner);
            let weight = pattern.weight();
            if weight == 0.0 || !is_inside(moved(corner, pan)) {
                continue;
            }
            let mut best = LOST;
            for place in around(corner).chain(around(moved(corner, pan))) {
                best = best.max(other.correlation(&pattern, place).unwrap_or(0.0));
                if best >= KEPT {
                    break;
                }
            }
            whole += weight;
            missing += weight * ((KEPT - best) / (KEPT - LOST)).max(0.0);
        }
        missing / whole.max(LEAST_WEIGHT)
    }

    fn rows(&self, [x, y]: Shift) -> impl Iterator<Item = &[f32]> {
        self.grays[y as usize * WIDTH + x as usize..]
            .chunks(WIDTH)
            .take(BLOCK)
            .map(|row| &row[..BLOCK])
    }

    fn pattern(&self, corner: Shift) -> Pattern {
        let mean = self.rows(corner).flatten().sum::<f32>() / BLOCK_VALUES;
        let mut rows = [[0.0; BLOCK]; BLOCK];
        for (row, values) in rows.iter_mut().zip(self.rows(corner)) {
            *row = std::array::from_fn(|x| values[x] - mean);
        }
        Pattern {
            rows,
            norm: rows
                .as_flattened()
                .iter()
                .map(|value| value * value)
                .sum::<f32>()
                .sqrt(),
        }
    }

    /// Of a pattern with the block at `corner`, from -1 to 1. `None` if that is outside the frame.
    fn correlation(&self, pattern: &Pattern, corner: Shift) -> Option<f32> {
        if !is_inside(corner) {
            return None;
        }
        // One sum for each column lets the compiler use vectors.
        let mut sums = [0.0; BLOCK];
        let mut squares = [0.0; BLOCK];
        let mut products = [0.0; BLOCK];
        for (values, row) in self.rows(corner).zip(&pattern.rows) {
            for x in 0..BLOCK {
                sums[x] += values[x];
                squares[x] += values[x] * values[x];
                products[x] += values[x] * row[x];
            }
        }
        let [sum, square, product] =
            [sums, squares, products].map(|columns| columns.iter().sum::<f32>());
        // Rounding is all the pattern that a flat block has.
        let norm = (square - sum * sum / BLOCK_VALUES)
            .max(BLOCK_VALUES / 4.0)
            .sqrt();
        Some(product / (pattern.norm * norm))
    }
}

impl Pattern {
    fn weight(&self) -> f32 {
        let contrast = self.norm / BLOCK as f32;
        if contrast < NOISE {
            0.0
        } else {
            contrast.min(FULL_CONTRAST)
        }
    }
}

/// The top left corner of each block.
fn blocks() -> impl Iterator<Item = Shift> {
    (0..HEIGHT as isize)
        .step_by(BLOCK)
        .flat_map(|y| (0..WIDTH as isize).step_by(BLOCK).map(move |x| [x, y]))
}

fn moved([x, y]: Shift, [across, down]: Shift) -> Shift {
    [x + across, y + down]
}

fn is_inside([x, y]: Shift) -> bool {
    (0..=(WIDTH - BLOCK) as isize).contains(&x) && (0..=(HEIGHT - BLOCK) as isize).contains(&y)
}

/// Up to so far in each direction.
fn shifts([across, down]: Shift, step: isize) -> impl Iterator<Item = Shift> {
    let steps = move |farthest: isize| (-farthest..=farthest).step_by(step as usize);
    steps(down).flat_map(move |y| steps(across).map(move |x| [x, y]))
}

/// The corners within [`REACH`] of one, itself first.
fn around(corner: Shift) -> impl Iterator<Item = Shift> {
    std::iter::once(corner).chain(shifts([REACH; 2], 1).map(move |shift| moved(corner, shift)))
}
