//! Turns the pixels of pictures into the values of maps.

use bytemuck::{Pod, Zeroable};
use faceloc_gpu::Part;
use faceloc_tensor::Input;

use crate::driver::Kernel;
use crate::program::args::{Picture, Stack};
use crate::program::script::{Launch, Script, VECTOR_WORK};
use crate::shaders::{Element, Shader};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Args {
    source: Picture,
    mean: [f32; 3],
    scale: f32,
    images: u32,
    left: u32,
    top: u32,
    place: u32,
    width: u32,
    height: u32,
}

/// Maps of one plane, and where on each of them a picture or a level starts.
#[derive(Clone, Copy)]
pub struct Surface {
    pub maps: Stack,
    pub left: usize,
    /// This is negative if the maps have only some later rows.
    pub top: isize,
}

pub struct FirstMapMaker {
    pub kernel: Kernel,
    input: Input,
}

impl Surface {
    /// Maps that start with this row of a level.
    pub fn from_row(maps: Stack, first_row: usize) -> Self {
        Self {
            maps,
            left: 0,
            top: -(first_row as isize),
        }
    }
}

impl FirstMapMaker {
    pub fn new(input: Input, element: Element) -> Self {
        let shader = Shader::new("images/first_map.wgsl").with_element("element", element);
        let kernel = Kernel::new(shader);
        Self { kernel, input }
    }

    /// Writes all of the surface's maps, with zeros around the pictures.
    pub fn make<'a>(
        &'a self,
        script: &mut Script<'a>,
        source: Picture,
        images: usize,
        surface: Surface,
    ) {
        let Surface { maps, left, top } = surface;
        let args = Args {
            images: images as u32,
            left: left as u32,
            top: top as u32,
            source,
            place: maps.place,
            width: maps.width,
            height: maps.height,
            scale: self.input.scale,
            mean: self.input.mean,
        };
        let threads = images * maps.size().area();
        let launch = Launch::new(&self.kernel, Part::Pyramid, threads, VECTOR_WORK);
        script.launch(launch.with_args(args));
    }
}
