//! Seeded images.

use fastrand::Rng;

use crate::{Job, Layout, Pixels, Plan, Pyramid, Size};

/// An image of noise with its plan.
pub struct Case {
    bytes: Vec<u8>,
    plan: Plan,
}

impl Case {
    /// An image for dlib's default pyramid. Equal arguments give equal pixels.
    pub fn new(width: usize, height: usize, upsample: usize) -> Self {
        Self::with_pyramid(Size::new(width, height), upsample, Pyramid::default())
    }

    /// An image for a pyramid other than the default one.
    pub fn with_pyramid(size: Size, upsample: usize, pyramid: Pyramid) -> Self {
        Self::with_plan(Plan::new(size, upsample, pyramid))
    }

    /// An image for a graph whose input is padded to a multiple of 32. Levels go down to 64 pixels.
    pub fn quartered(width: usize, height: usize, upsample: usize) -> Self {
        Self::with_plan(Plan::quartered(
            Size::new(width, height),
            upsample,
            super::graphs::MULTIPLE,
            64,
        ))
    }

    /// An image that is its own only level, for a graph whose input is padded to a multiple of 32.
    pub fn one_level(size: Size) -> Self {
        Self::with_plan(Plan::quartered(
            size,
            0,
            super::graphs::MULTIPLE,
            usize::MAX,
        ))
    }

    /// A chip, one of many that differ.
    pub fn chip(size: Size, seed: u64) -> Self {
        let mut case = Self::with_plan(Plan::chip(size));
        Rng::with_seed(seed).fill(&mut case.bytes);
        case
    }

    fn with_plan(plan: Plan) -> Self {
        let size = plan.sizes[0];
        let mut bytes = vec![0; size.area() * 3];
        Rng::with_seed(size.area() as u64).fill(&mut bytes);
        // Flat patches put upsampled values on the edge of truncation, where the order of
        // operations shows.
        for row in bytes.chunks_mut(size.width * 3) {
            row[..size.width / 4 * 3].fill(201);
        }
        Self { bytes, plan }
    }

    /// A small image of any size, upsampling and pyramid.
    pub fn any(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let upsample = rng.usize(0..3);
        let size = Size::new(rng.usize(1..100 >> upsample), rng.usize(1..60 >> upsample));
        let pyramid = Pyramid {
            steps: rng.usize(4..9),
            padding: rng.usize(0..12),
            outer_padding: rng.usize(0..14),
        };
        Self::with_pyramid(size, upsample, pyramid)
    }

    /// A small image that suits a graph with this layout.
    pub fn for_layout(layout: Layout, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let size = Size::new(rng.usize(1..70), rng.usize(1..40));
        match layout {
            // A canvas has several times the pixels of its image, and the reference is slow.
            Layout::Pyramid => {
                let small = Size::new(size.width.div_ceil(2), size.height.div_ceil(3));
                let pyramid = Pyramid {
                    steps: 4,
                    padding: 2,
                    outer_padding: 3,
                };
                Self::with_pyramid(small, 0, pyramid)
            }
            Layout::Padded { multiple } => Self::with_plan(Plan::quartered(size, 0, multiple, 32)),
            Layout::Chip { size } => Self::chip(size, seed),
        }
    }

    /// What a program takes.
    pub fn job(&self) -> Job<'_> {
        Job {
            pixels: Pixels::rgb(&self.bytes, self.plan.sizes[0]).expect("made to fit"),
            plan: &self.plan,
        }
    }
}
