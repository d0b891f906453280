//! Works out from its strides how the library can read an array where it is.

use faceloc::{ChannelOrder, ColorSpace, Error, ImageView};

/// What the user has said of an image, beside where it is.
#[derive(Clone, Copy)]
pub struct Format {
    pub width: usize,
    pub height: usize,
    pub order: ChannelOrder,
    pub color_space: ColorSpace,
    pub is_bottom_up: bool,
}

impl Format {
    /// The width and the height, as the library takes them.
    pub fn sides(self) -> Result<[u32; 2], Error> {
        match [self.width, self.height].map(u32::try_from) {
            [Ok(width), Ok(height)] => Ok([width, height]),
            _ => Err(Error::TooLarge(format!(
                "{}×{} pixels is past every limit",
                self.width, self.height
            ))),
        }
    }

    /// Tells a view its colour space, and which way its rows run.
    pub fn apply_to(self, view: ImageView<'_>) -> ImageView<'_> {
        view.color_space(self.color_space)
            .bottom_up(self.is_bottom_up)
    }
}

/// One axis of an array.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    /// The bytes from one item to the next, which may be negative.
    stride: isize,
}

impl Axis {
    const SINGLE: Self = Self { len: 1, stride: 1 };

    /// Whether the items are `stride` bytes apart. The stride of a single item means nothing, and
    /// libraries put any number there.
    fn has_stride(self, stride: usize) -> bool {
        self.len <= 1 || usize::try_from(self.stride) == Ok(stride)
    }

    /// The bytes from the first item to the last.
    fn reach(self) -> i128 {
        self.len.saturating_sub(1) as i128 * self.stride as i128
    }
}

/// Where the bytes of an array are. This only does sums with addresses, and reads nothing.
#[derive(Clone, Copy)]
pub struct Grid {
    /// The address of the first item, in a type that no stride makes overflow.
    address: i128,
    rows: Axis,
    columns: Axis,
    channels: Axis,
}

impl Grid {
    /// Takes the shape (rows, columns) or (rows, columns, channels).
    pub fn new(address: u64, shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        let is_countable = shape.iter().all(|&len| u32::try_from(len).is_ok());
        if !is_countable || !matches!(shape.len(), 2 | 3) || strides.len() != shape.len() {
            return Err(Error::InvalidInput(format!(
                "an array of shape {shape:?} with the strides {strides:?} is not a plane of an image"
            )));
        }
        let axis = |number: usize| match shape.get(number) {
            Some(&len) => Axis {
                len,
                stride: strides[number],
            },
            None => Axis::SINGLE,
        };
        Ok(Self {
            address: address.into(),
            rows: axis(0),
            columns: axis(1),
            channels: axis(2),
        })
    }

    /// One of the channels, as an array of its own.
    fn channel(self, number: usize) -> Self {
        Self {
            address: self.address + number as i128 * self.channels.stride as i128,
            channels: Axis::SINGLE,
            ..self
        }
    }

    /// The pixels of so many `bytes` that start with this channel.
    fn widened(self, bytes: usize) -> Self {
        let channels = Axis {
            len: bytes,
            stride: 1,
        };
        Self { channels, ..self }
    }

    fn runs_upward(self) -> bool {
        self.rows.len > 1 && self.rows.stride < 0
    }

    /// The rows in the order in which they lie in memory. Gives `None` if a row has gaps, if rows
    /// overlap, or if they do not run in the direction that is asked for.
    fn as_rows(self, is_upward: bool) -> Option<Rows> {
        if !self.channels.has_stride(1) || !self.columns.has_stride(self.channels.len) {
            return None;
        }
        let row_bytes = self.columns.len.checked_mul(self.channels.len)?;
        let lowest = self.address + self.rows.reach().min(0);
        let address = u64::try_from(lowest).ok()?;
        if self.rows.len <= 1 {
            let stride = row_bytes;
            return Some(Rows { address, stride });
        }
        let stride = self.rows.stride.unsigned_abs();
        let is_readable = self.runs_upward() == is_upward && stride >= row_bytes;
        is_readable.then_some(Rows { address, stride })
    }
}

/// A plane as the library reads it.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: u64,
    pub stride: usize,
}

/// How the library reads some arrays in place.
pub struct Layout {
    /// The order and the direction of the rows are those of the memory, not of the arrays.
    pub format: Format,
    pub planes: Vec<Rows>,
}

impl Layout {
    /// Gives `None` if the arrays have to be copied.
    pub fn of(arrays: &[Grid], mut format: Format) -> Option<Self> {
        let mut grids = arrays.to_vec();
        if let Some(colours) = colours_of(*arrays.first()?, format.order) {
            (format.order, grids) = order_in_memory(colours)?;
        }
        let is_upward = grids[0].runs_upward();
        format.is_bottom_up ^= is_upward;
        let planes: Option<_> = grids.iter().map(|grid| grid.as_rows(is_upward)).collect();
        Some(Self {
            format,
            planes: planes?,
        })
    }
}

/// The red, green and blue channels, for the orders that have all three in one array.
fn colours_of(array: Grid, order: ChannelOrder) -> Option<[Grid; 3]> {
    let numbers = match order {
        ChannelOrder::Rgb | ChannelOrder::Rgba => [0, 1, 2],
        ChannelOrder::Bgr | ChannelOrder::Bgra => [2, 1, 0],
        _ => return None,
    };
    Some(numbers.map(|number| array.channel(number)))
}

/// The order in which three channels lie in memory, and the planes of that order.
fn order_in_memory([red, green, blue]: [Grid; 3]) -> Option<(ChannelOrder, Vec<Grid>)> {
    if red.columns.has_stride(1) {
        return Some((ChannelOrder::Chw, vec![red, green, blue]));
    }
    match (red.columns.stride, green.address - red.address) {
        (3, 1) => Some((ChannelOrder::Rgb, vec![red.widened(3)])),
        (4, 1) => Some((ChannelOrder::Rgba, vec![red.widened(4)])),
        (3, -1) => Some((ChannelOrder::Bgr, vec![blue.widened(3)])),
        (4, -1) => Some((ChannelOrder::Bgra, vec![blue.widened(4)])),
        _ => None,
    }
}
