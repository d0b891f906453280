//! Searches for a model that is shown each image on canvases of its own choosing, as SCRFD is.

use faceloc_cpu::{Cpu, RgbBuffer};
use faceloc_tensor::{Cells, Cut, DeviceJob, Image, Job, Pixels, Plan, Size, Stage, Treatment};

use crate::detection::{Detection, no_memory_for_boxes};
use crate::error::Error;
use crate::limits::Limits;
use crate::models::{Canvas, CanvasModel, FaceModel, Scale};
use crate::picture::Picture;
use crate::runtime::Network;
use crate::sampling::{black, resize};
use crate::search::Search;

/// Canvases are drawn and searched in groups of about this many pixels, which bounds their memory.
const PIXELS_AT_ONCE: usize = 32 << 20;

/// The rows of a canvas that one thread draws at a time.
const BAND_ROWS: usize = 32;

pub struct CanvasSearch<'a> {
    pub model: &'a dyn FaceModel,
    pub canvas_model: &'a dyn CanvasModel,
    pub network: &'a Network,
    pub cpu: &'a Cpu,
    pub limits: Limits,
    pub search: Search,
    pub threshold: f32,
}

/// One canvas of an image that is on the host.
struct Sheet<'a> {
    /// The image's place in the batch.
    image: usize,
    pixels: Pixels<'a>,
    canvas: Canvas,
    plan: Plan,
}

/// One canvas of an image that is on a device.
struct Drawing {
    /// The image's place in the batch.
    image: usize,
    canvas: Canvas,
    cut: Cut,
    plan: Plan,
}

impl Drawing {
    fn treatment(&self, keeps_image: bool) -> Treatment<'_> {
        Treatment {
            cut: Some(&self.cut),
            plan: &self.plan,
            keeps_image,
        }
    }
}

impl CanvasSearch<'_> {
    /// An image's canvases, once they and the image are known to be within the limits.
    pub fn canvases(&self, image: Size) -> Result<Vec<Canvas>, Error> {
        if image.area() == 0 {
            return Ok(Vec::new());
        }
        self.limits.check(Scale::as_it_is(image))?;
        let canvases = self.canvas_model.canvases(image, self.search.zoom());
        for &canvas in canvases.iter().rev() {
            self.limits.check_canvas(canvas)?;
        }
        Ok(canvases)
    }

    /// The faces of each image that overlap no better one on any of its canvases, best first.
    pub fn detect(&self, images: &[Pixels<'_>]) -> Result<Vec<Vec<Detection>>, Error> {
        let mut found = vec![Vec::new(); images.len()];
        for group in self.groups(&self.sheets(images)?) {
            let drawn = self.draw(group)?;
            let threshold = self.model.cell_threshold(self.threshold);
            let all_cells = self
                .network
                .run_for(self.search, &jobs(group, &drawn), threshold)?;
            for (sheet, cells) in group.iter().zip(all_cells) {
                self.add_faces(sheet.canvas, &cells, &mut found[sheet.image])?;
            }
        }
        let suppress = |candidates| self.model.suppress(candidates);
        Ok(found.into_iter().map(suppress).collect())
    }

    /// Does what [`CanvasSearch::detect`] does, for pictures that are on the device, and draws
    /// their canvases there. The result is `None` if the device passes over them.
    pub fn detect_in_place(
        &self,
        pictures: &[Picture<'_>],
    ) -> Result<Option<Vec<Vec<Detection>>>, Error> {
        let mut drawings = Vec::new();
        for (index, picture) in pictures.iter().enumerate() {
            drawings.extend(self.drawings(index, picture.size())?);
        }
        let mut found = vec![Vec::new(); pictures.len()];
        let is_done = self.search_in_place(pictures, &drawings, &mut found)?;
        let suppress = |candidates| self.model.suppress(candidates);
        Ok(is_done.then(|| found.into_iter().map(suppress).collect()))
    }

    /// The faces of one picture that the device decodes or converts, if it does. The image stays
    /// there for the canvases after the first, and after those too if the caller `keeps` it.
    pub fn detect_on_arrival(
        &self,
        picture: &Picture<'_>,
        keeps: bool,
    ) -> Result<Option<Vec<Detection>>, Error> {
        let drawings = self.drawings(0, picture.size())?;
        let [first, later @ ..] = &drawings[..] else {
            return Ok(None);
        };
        let treatment = first.treatment(keeps || !later.is_empty());
        let threshold = self.model.cell_threshold(self.threshold);
        let searched = match picture.coded() {
            Some(file) => self.network.run_file(file, treatment, threshold)?,
            None => {
                let image = picture.nearest()?;
                let all = self
                    .network
                    .run_in_place(&[DeviceJob { image, treatment }], threshold)?;
                all.and_then(|mut all| all.pop())
            }
        };
        let Some(searched) = searched else {
            return Ok(None);
        };
        picture.keep(searched.kept);
        let mut found = [Vec::new()];
        self.add_faces(first.canvas, &searched.cells, &mut found[0])?;
        let is_done = self.search_in_place(std::slice::from_ref(picture), later, &mut found)?;
        let [candidates] = found;
        Ok(is_done.then(|| self.model.suppress(candidates)))
    }

    /// An image's canvases for a device to draw, the smallest first.
    fn drawings(&self, image: usize, size: Size) -> Result<Vec<Drawing>, Error> {
        let mut canvases = self.canvases(size)?;
        canvases.sort_by_key(|canvas| canvas.size.area());
        let drawing = |canvas: Canvas| Drawing {
            image,
            canvas,
            cut: Cut::Resized(resize::between(size, canvas.image)),
            plan: self.model.plan(canvas.size, 0),
        };
        Ok(canvases.into_iter().map(drawing).collect())
    }

    /// Adds the faces on some canvases to those of their pictures, and tells whether it could.
    fn search_in_place(
        &self,
        pictures: &[Picture<'_>],
        drawings: &[Drawing],
        found: &mut [Vec<Detection>],
    ) -> Result<bool, Error> {
        let mut jobs = Vec::with_capacity(drawings.len());
        for drawing in drawings {
            let Some(image) = pictures[drawing.image].on_device() else {
                return Ok(false);
            };
            jobs.push(DeviceJob {
                image: Image::Device(image),
                treatment: drawing.treatment(false),
            });
        }
        if jobs.is_empty() {
            return Ok(true);
        }
        let threshold = self.model.cell_threshold(self.threshold);
        let Some(all) = self.network.run_in_place(&jobs, threshold)? else {
            return Ok(false);
        };
        for (drawing, searched) in drawings.iter().zip(all) {
            self.add_faces(drawing.canvas, &searched.cells, &mut found[drawing.image])?;
        }
        Ok(true)
    }

    /// How long each stage of the network takes for the canvases of these images.
    pub fn profile(&self, images: &[Pixels<'_>]) -> Result<Vec<Stage>, Error> {
        let sheets = self.sheets(images)?;
        let drawn = self.draw(&sheets)?;
        let threshold = self.model.cell_threshold(self.threshold);
        self.network.profile(&jobs(&sheets, &drawn), threshold)
    }

    /// All the canvases, the smallest first.
    fn sheets<'a>(&self, images: &[Pixels<'a>]) -> Result<Vec<Sheet<'a>>, Error> {
        let mut sheets = Vec::new();
        for (image, &pixels) in images.iter().enumerate() {
            for canvas in self.canvases(pixels.size())? {
                sheets.push(Sheet {
                    image,
                    pixels,
                    canvas,
                    plan: self.model.plan(canvas.size, 0),
                });
            }
        }
        sheets.sort_by_key(|sheet| sheet.canvas.size.area());
        Ok(sheets)
    }

    /// Cuts the sheets into those that are run together.
    fn groups<'a, 'b>(&self, sheets: &'a [Sheet<'b>]) -> Vec<&'a [Sheet<'b>]> {
        // The CPU shares its threads evenly among the jobs of a run, so those have one size.
        let takes_any_sizes = !self.network.is_on_cpu();
        // Where every cell comes back, those of only one canvas are held at a time.
        let is_selective = self.model.cell_threshold(self.threshold) > f32::NEG_INFINITY;
        let mut pixels = 0;
        let goes_with = |earlier: &Sheet<'_>, later: &Sheet<'_>| {
            pixels += later.canvas.size.area();
            let is_alike = takes_any_sizes || earlier.canvas.size == later.canvas.size;
            let joins = is_selective && is_alike && pixels <= PIXELS_AT_ONCE;
            if !joins {
                pixels = later.canvas.size.area();
            }
            joins
        };
        sheets.chunk_by(goes_with).collect()
    }

    /// The canvas of each sheet, or `None` where the image is its own canvas.
    fn draw(&self, sheets: &[Sheet<'_>]) -> Result<Vec<Option<RgbBuffer>>, Error> {
        let mut drawn = Vec::new();
        let mut resizes = Vec::new();
        for Sheet { pixels, canvas, .. } in sheets {
            let is_own_canvas = pixels.size() == canvas.size && canvas.image == canvas.size;
            let buffer = if is_own_canvas {
                None
            } else {
                Some(black(canvas.size)?)
            };
            drawn.push(buffer);
            resizes.push(resize::between(pixels.size(), canvas.image));
        }
        let mut bands = Vec::new();
        for ((sheet, cut), buffer) in sheets.iter().zip(&resizes).zip(&mut drawn) {
            let Some(buffer) = buffer else { continue };
            let row_bytes = 3 * sheet.canvas.size.width;
            let first_rows = (0..sheet.canvas.image.height).step_by(BAND_ROWS);
            let parts = buffer.bytes_mut().chunks_mut(BAND_ROWS * row_bytes);
            for (first_row, part) in first_rows.zip(parts) {
                bands.push((sheet.pixels, cut, first_row, part.chunks_mut(row_bytes)));
            }
        }
        self.cpu
            .share_before_a_run(bands, |(pixels, cut, first_row, rows)| {
                resize::draw(pixels, cut, first_row, rows);
            });
        Ok(drawn)
    }

    fn add_faces(
        &self,
        canvas: Canvas,
        cells: &Cells,
        found: &mut Vec<Detection>,
    ) -> Result<(), Error> {
        let faces = self.canvas_model.candidates(cells, self.threshold);
        let faces = faces.map_err(|_| no_memory_for_boxes())?;
        found
            .try_reserve(faces.len())
            .map_err(|_| no_memory_for_boxes())?;
        let [across, down] = canvas.scale;
        let in_image = |face: Detection| face.moved(|[x, y]| [x / across, y / down]);
        found.extend(faces.into_iter().map(in_image));
        Ok(())
    }
}

fn jobs<'a>(sheets: &'a [Sheet<'_>], drawn: &'a [Option<RgbBuffer>]) -> Vec<Job<'a>> {
    let job = |(sheet, buffer): (&'a Sheet<'_>, &'a Option<RgbBuffer>)| Job {
        pixels: buffer.as_ref().map_or(sheet.pixels, RgbBuffer::pixels),
        plan: &sheet.plan,
    };
    sheets.iter().zip(drawn).map(job).collect()
}
