//! NumPy's arrays, which are read in place if their strides allow, and are otherwise copied.

use std::ops::Range;
use std::sync::OnceLock;

use faceloc::ndarray::{ArrayViewD, Axis, Ix3};
use faceloc::{Error, ImageView};
use numpy::{PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;

use super::layout::{Format, Grid, Layout, Rows};

/// An array that Python has lent for one call.
pub struct HostArray<'py> {
    array: PyReadonlyArrayDyn<'py, u8>,
    /// Addresses within the array's allocation, among which are those of all its items.
    extent: Range<usize>,
}

impl<'py> HostArray<'py> {
    pub fn new(array: &Bound<'py, PyArrayDyn<u8>>) -> PyResult<Self> {
        let mut extent = extent_of(array);
        // A view of three channels out of four ends a byte before its last pixel does. It can be
        // read as whole pixels if the array that it was taken from has that byte.
        if let Ok(base) = array
            .getattr(intern!(array.py(), "base"))?
            .cast::<PyArrayDyn<u8>>()
        {
            let whole = extent_of(base);
            if whole.contains(&extent.start) && whole.contains(&extent.end) {
                extent.end += 1;
            }
        }
        let array = array.try_readonly()?;
        Ok(Self { array, extent })
    }

    /// The array in a form that needs no GIL.
    pub fn lend(&self) -> HostPlane<'_> {
        let first = self.array.data().with_addr(self.extent.start);
        let mut memory: &[u8] = &[];
        if !self.extent.is_empty() {
            // SAFETY: the extent lies within one allocation, which the array keeps alive.
            memory = unsafe { std::slice::from_raw_parts(first, self.extent.len()) };
        }
        HostPlane {
            items: self.array.as_array(),
            memory,
        }
    }
}

/// The addresses from an array's lowest item to its highest.
fn extent_of(array: &Bound<'_, PyArrayDyn<u8>>) -> Range<usize> {
    let first = array.data().addr();
    if array.shape().contains(&0) {
        return first..first;
    }
    let mut extent = first..first + 1;
    for (&len, &stride) in array.shape().iter().zip(array.strides()) {
        let reach = (len - 1).saturating_mul(stride.unsigned_abs());
        if stride < 0 {
            extent.start = extent.start.saturating_sub(reach);
        } else {
            extent.end = extent.end.saturating_add(reach);
        }
    }
    extent
}

/// An array's items, and the memory in which they lie.
pub struct HostPlane<'a> {
    pub items: ArrayViewD<'a, u8>,
    memory: &'a [u8],
}

impl<'a> HostPlane<'a> {
    fn grid(&self) -> Result<Grid, Error> {
        let address = self.items.as_ptr().addr() as u64;
        Grid::new(address, self.items.shape(), self.items.strides())
    }

    /// The memory from an address to its end, and the stride of the rows there.
    fn bytes_of(&self, rows: Rows) -> Option<(&'a [u8], usize)> {
        let address = usize::try_from(rows.address).ok()?;
        let offset = address.checked_sub(self.memory.as_ptr().addr())?;
        Some((self.memory.get(offset..)?, rows.stride))
    }

    /// The items in rows that have nothing between them.
    fn packed_copy(&self) -> Result<PackedPlane, Error> {
        let mut bytes = Vec::new();
        // A broadcast array can claim more pixels than memory holds.
        if bytes.try_reserve_exact(self.items.len()).is_err() {
            let shape = self.items.shape();
            let message = format!("an array of shape {shape:?} does not fit in memory");
            return Err(Error::TooLarge(message));
        }
        // ndarray walks an array faster if the number of its axes is fixed.
        let mut items = self.items.clone();
        if items.ndim() == 2 {
            items.insert_axis_inplace(Axis(0));
        }
        let items = items.into_dimensionality::<Ix3>();
        let items = items.map_err(|error| Error::InvalidInput(error.to_string()))?;
        #[allow(
            clippy::needless_for_each,
            reason = "ndarray walks strided values much faster in `for_each` than in `next`"
        )]
        items.iter().for_each(|&item| bytes.push(item));
        let stride = self.items.shape().iter().skip(1).product();
        Ok(PackedPlane { bytes, stride })
    }
}

struct PackedPlane {
    bytes: Vec<u8>,
    stride: usize,
}

/// The planes of one image.
pub struct HostFrame<'a> {
    planes: Vec<HostPlane<'a>>,
    /// These are made only when the library asks for the view, after it has checked the size.
    copies: OnceLock<Vec<PackedPlane>>,
}

impl<'a> HostFrame<'a> {
    pub fn new(planes: Vec<HostPlane<'a>>) -> Self {
        Self {
            planes,
            copies: OnceLock::new(),
        }
    }

    pub fn view(&self, format: Format) -> Result<ImageView<'_>, Error> {
        let grids: Result<Vec<_>, _> = self.planes.iter().map(HostPlane::grid).collect();
        let layout = Layout::of(&grids?, format);
        match layout.and_then(|layout| self.in_place(&layout)) {
            Some(view) => Ok(view),
            None => self.copied(format),
        }
    }

    fn in_place(&self, layout: &Layout) -> Option<ImageView<'a>> {
        // Each plane is in an array of its own, or all of them are in the only one.
        let arrays = self.planes.iter().cycle();
        let pairs = layout.planes.iter().zip(arrays);
        let planes: Option<Vec<_>> = pairs.map(|(&rows, array)| array.bytes_of(rows)).collect();
        view_of(&planes?, layout.format).ok()
    }

    fn copied(&self, format: Format) -> Result<ImageView<'_>, Error> {
        let copies = match self.copies.get() {
            Some(copies) => copies,
            None => {
                let copies = self.planes.iter().map(HostPlane::packed_copy);
                let copies = copies.collect::<Result<_, _>>()?;
                self.copies.get_or_init(|| copies)
            }
        };
        let planes: Vec<_> = copies
            .iter()
            .map(|copy| (&copy.bytes[..], copy.stride))
            .collect();
        view_of(&planes, format)
    }
}

fn view_of<'a>(planes: &[(&'a [u8], usize)], format: Format) -> Result<ImageView<'a>, Error> {
    let [width, height] = format.sides()?;
    let view = ImageView::from_planes(planes, width, height, format.order)?;
    Ok(format.apply_to(view))
}
