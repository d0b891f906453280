//! The self-tests of what a device does with pixels: decoding, keeping and cutting them. Each is
//! run when it is first needed, and has to give the host's very bytes. After a failure the host
//! does that work, and the device still runs the graph.

use faceloc_tensor::self_test::{self, noise, plan_with_cells, values};
use faceloc_tensor::{
    BackendError, Cut, DeviceInput, DeviceJob, Graph, Halved, Image, Job, Jpeg, Pixels, Plan,
    Program, RunOptions, Searched, Size, Treatment, Window,
};
use once_cell::sync::OnceCell;

use super::candidate::TierOnDevice;
use super::self_test::{all_cells, failure};
use crate::error::Error;
use crate::files::Loader;
use crate::sampling;
use crate::similarity::Similarity;

/// Coloured noise, whose colours are subsampled both ways, and whose edges cut its last blocks.
const JPEG: Jpeg<'_> = Jpeg {
    bytes: include_bytes!("self_test.jpg"),
    size: Size::new(45, 27),
    orientation: 1,
};

/// The JPEG is upsampled until every map has a cell, and at most this often.
const MOST_JPEG_UPSAMPLINGS: usize = 3;

/// The size of the image that cuts are taken from.
const CUT_IMAGE: Size = Size::new(61, 47);

/// Some work on pixels that a device can do in the host's place.
#[derive(Clone, Copy)]
pub enum Ability {
    DecodingJpegs,
    KeepingImages,
    Warping,
    Halving,
    Resizing,
}

/// The verdicts for one program.
pub struct DeviceTests {
    verdicts: [OnceCell<bool>; 5],
    plan: Option<Plan>,
    /// There is none if the graph takes only chips of another size.
    jpeg_plan: Option<Plan>,
}

/// A program on a device with a memory of its own.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub candidate: &'a TierOnDevice,
    pub program: &'a dyn Program,
    pub input: &'a dyn DeviceInput,
}

impl Ability {
    pub fn to_make(cut: &Cut) -> Self {
        match cut {
            Cut::Warp(_) => Self::Warping,
            Cut::Halved(_) => Self::Halving,
            Cut::Resized(_) => Self::Resizing,
        }
    }

    /// What the host does without it, and why.
    fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::DecodingJpegs => ("decoding", "a JPEG has other pixels on the GPU"),
            Self::KeepingImages => ("cutting chips", "an image changes on the GPU"),
            Self::Warping | Self::Halving => {
                ("cutting chips", "a chip has other pixels on the GPU")
            }
            Self::Resizing => ("resizing", "a canvas has other pixels on the GPU"),
        }
    }
}

impl DeviceTests {
    pub fn new(graph: &Graph) -> Self {
        let mut upsamplings = 0..=MOST_JPEG_UPSAMPLINGS;
        let jpeg_plan =
            upsamplings.find_map(|upsample| plan_with_cells(graph, JPEG.size, upsample));
        Self {
            verdicts: Default::default(),
            plan: self_test::plan(graph),
            jpeg_plan: jpeg_plan.filter(|plan| plan.sizes[0] == JPEG.size),
        }
    }

    /// Whether the device can be trusted with some work. The first call for each runs its test.
    pub fn passes(&self, subject: Subject<'_>, ability: Ability) -> Result<bool, BackendError> {
        let plan = match ability {
            Ability::DecodingJpegs => &self.jpeg_plan,
            _ => &self.plan,
        };
        let Some(plan) = plan else {
            return Ok(false);
        };
        let mut has_just_run = false;
        let verdict = self.verdicts[ability as usize].get_or_try_init(|| {
            has_just_run = true;
            subject.test(ability, plan)
        });
        let passes = match verdict {
            Ok(&passes) => passes,
            Err(Untested::NoRoom) => return Ok(false),
            Err(Untested::Failed(error)) => return Err(error),
        };
        if has_just_run && !passes {
            let (work, cause) = ability.explanation();
            let error = failure(subject.candidate, cause);
            log::warn!("{work} on the CPU: {}", error.with_fix());
        }
        Ok(passes)
    }
}

/// Why a test has no verdict yet.
enum Untested {
    /// The device has no room to keep an image now.
    NoRoom,
    Failed(BackendError),
}

impl From<BackendError> for Untested {
    fn from(error: BackendError) -> Self {
        Self::Failed(error)
    }
}

/// The host's part of a test can only run short of memory.
impl From<Error> for Untested {
    fn from(error: Error) -> Self {
        Self::Failed(BackendError::out_of_memory(error.to_string()))
    }
}

impl Subject<'_> {
    fn test(self, ability: Ability, plan: &Plan) -> Result<bool, Untested> {
        let size = plan.sizes[0];
        let cut = match ability {
            Ability::DecodingJpegs => return self.decodes_jpeg(plan),
            Ability::KeepingImages => return self.keeps_image(plan),
            Ability::Warping => {
                let corners = [
                    ([0.0, 0.0], [9.5, -3.2]),
                    ([size.width as f64, 0.0], [64.0, 7.0]),
                ];
                Cut::Warp(Similarity::between(corners.into_iter()).as_warp())
            }
            Ability::Halving => Cut::Halved(Halved {
                window: Window::whole(CUT_IMAGE),
                halvings: 1,
                origin: [4.3, -1.1],
                across: [0.17, 0.03],
                down: [-0.03, 0.17],
            }),
            Ability::Resizing => Cut::Resized(sampling::resize::between(CUT_IMAGE, size)),
        };
        self.cuts(&cut, plan)
    }

    fn decodes_jpeg(self, plan: &Plan) -> Result<bool, Untested> {
        let file = Loader::new().open_bytes(JPEG.bytes.to_vec(), "the self-test's image")?;
        let image = file.decode()?;
        let pixels = Pixels::rgb(&image, JPEG.size).expect("the file has this size");
        let Some(input) = self.input.jpeg_input() else {
            return Ok(false);
        };
        let searched = input.run_coded(JPEG, Treatment::plain(plan), RunOptions::ALL_CELLS)?;
        self.gives_the_scores_of(Job { pixels, plan }, searched)
    }

    fn keeps_image(self, plan: &Plan) -> Result<bool, Untested> {
        let bytes = noise(plan.sizes[0]);
        let pixels = Pixels::rgb(&bytes, plan.sizes[0]).expect("the bytes were made for this size");
        let treatment = Treatment {
            keeps_image: true,
            ..Treatment::plain(plan)
        };
        let kept = self
            .run(pixels, treatment)?
            .and_then(|searched| searched.kept);
        let mut is_same = false;
        let whole = [Window::whole(pixels.size())];
        kept.ok_or(Untested::NoRoom)?.read(&whole, &mut |_, copy| {
            is_same = copy.as_packed_rgb() == Some(&bytes);
        })?;
        Ok(is_same)
    }

    fn cuts(self, cut: &Cut, plan: &Plan) -> Result<bool, Untested> {
        let bytes = noise(CUT_IMAGE);
        let image = Pixels::rgb(&bytes, CUT_IMAGE).expect("the bytes were made for this size");
        let treatment = Treatment {
            cut: Some(cut),
            ..Treatment::plain(plan)
        };
        let on_host = sampling::cut(image, cut, plan.sizes[0])?;
        let pixels = on_host.pixels();
        let searched = self.run(image, treatment)?.ok_or(Untested::NoRoom)?;
        self.gives_the_scores_of(Job { pixels, plan }, Some(searched))
    }

    fn run(
        self,
        pixels: Pixels<'_>,
        treatment: Treatment<'_>,
    ) -> Result<Option<Searched>, BackendError> {
        let image = Image::Host(pixels);
        let job = DeviceJob { image, treatment };
        let searched = self.input.run_in_place(&[job], RunOptions::ALL_CELLS)?;
        Ok(searched.and_then(|mut all| all.pop()))
    }

    fn gives_the_scores_of(
        self,
        job: Job<'_>,
        searched: Option<Searched>,
    ) -> Result<bool, Untested> {
        let expected = values(&all_cells(self.program, job)?);
        Ok(searched.is_some_and(|searched| values(&searched.cells) == expected))
    }
}
