//! Reads the segments of a JPEG up to its scan. This takes only the plain kind of file that cameras
//! write, and explains no refusal: any other file goes to the CPU's decoder, which has the
//! messages.

use faceloc_tensor::Size;

const BASELINE_FRAME: u8 = 0xc0;
const EXTENDED_FRAME: u8 = 0xc1;
const HUFFMAN_TABLES: u8 = 0xc4;
const START_OF_SCAN: u8 = 0xda;
const QUANTIZATION_TABLES: u8 = 0xdb;
const RESTART_INTERVAL: u8 = 0xdd;
const APP0: u8 = 0xe0;
const APP14: u8 = 0xee;
const APP15: u8 = 0xef;
const COMMENT: u8 = 0xfe;

/// In Adobe's segment, the place and the value that say that colours are stored as YCbCr.
const ADOBE_YCBCR: (usize, u8) = (11, 1);

/// Narrower images have their colours doubled in another way.
const LEAST_WIDTH: usize = 5;

/// The standard allows no more blocks in a unit.
const MOST_UNIT_BLOCKS: usize = 10;

/// A Huffman table as it is stored.
#[derive(Clone, Copy)]
pub struct Huffman<'a> {
    /// How many codes have 1 to 16 bits.
    pub counts: &'a [u8; 16],
    pub symbols: &'a [u8],
}

/// A JPEG of 8 bits with one scan, in gray or YCbCr. Its blocks come in *units*, each of which has
/// all the blocks of one rectangle of the image.
pub struct Header<'a> {
    pub size: Size,
    /// The blocks of brightness in a unit.
    pub luma: Size,
    /// The blocks of each of the two colours in a unit. A gray image has none.
    pub chroma: Size,
    /// Each component's quantization table, in the order of the codes.
    pub scales: Vec<&'a [u8; 64]>,
    /// The tables for brightness, then those for both colours. Each pair has the table of a block's
    /// first value, and that of the others.
    pub tables: Vec<[Huffman<'a>; 2]>,
    /// The units from one restart to the next.
    pub interval: usize,
    /// The rest of the file.
    pub scan: &'a [u8],
}

/// What the segments so far have defined.
#[derive(Default)]
struct Definitions<'a> {
    frame: Option<&'a [u8]>,
    scales: [Option<&'a [u8; 64]>; 4],
    /// The Huffman tables, by class and then by number.
    tables: [[Option<Huffman<'a>>; 4]; 2],
    interval: usize,
}

impl<'a> Header<'a> {
    /// Returns `None` for a file that the card does not take.
    pub fn read(file: &'a [u8]) -> Option<Self> {
        let mut rest = file.strip_prefix(&[0xff, 0xd8])?;
        let mut defined = Definitions::default();
        loop {
            let (&[0xff, marker, high, low], after) = rest.split_first_chunk()? else {
                return None;
            };
            let (contents, after) = after.split_at_checked(number(high, low).checked_sub(2)?)?;
            if marker == START_OF_SCAN {
                return defined.header(contents, after);
            }
            defined.add(marker, contents)?;
            rest = after;
        }
    }

    /// The number of units across and down.
    pub fn units(&self) -> Size {
        Size::new(
            self.size.width.div_ceil(8 * self.luma.width),
            self.size.height.div_ceil(8 * self.luma.height),
        )
    }

    pub fn unit_blocks(&self) -> usize {
        self.luma.area() + 2 * self.chroma.area()
    }

    pub fn intervals(&self) -> usize {
        self.units().area().div_ceil(self.interval)
    }
}

impl<'a> Definitions<'a> {
    fn add(&mut self, marker: u8, contents: &'a [u8]) -> Option<()> {
        match (marker, contents) {
            (BASELINE_FRAME | EXTENDED_FRAME, _) if self.frame.is_none() => {
                self.frame = Some(contents)
            }
            (HUFFMAN_TABLES, _) => self.add_tables(contents)?,
            (QUANTIZATION_TABLES, _) => self.add_scales(contents)?,
            (RESTART_INTERVAL, &[high, low]) => self.interval = number(high, low),
            (APP14, _)
                if contents.starts_with(b"Adobe")
                    && contents.get(ADOBE_YCBCR.0) != Some(&ADOBE_YCBCR.1) =>
            {
                return None;
            }
            (APP0..=APP15 | COMMENT, _) => {}
            _ => return None,
        }
        Some(())
    }

    fn add_tables(&mut self, mut contents: &'a [u8]) -> Option<()> {
        while let Some((&name, rest)) = contents.split_first() {
            let (counts, rest) = rest.split_first_chunk()?;
            let (symbols, rest) =
                rest.split_at_checked(counts.iter().map(|&count| usize::from(count)).sum())?;
            let (class, number) = halves(name);
            *self.tables.get_mut(class)?.get_mut(number)? = Some(Huffman { counts, symbols });
            contents = rest;
        }
        Some(())
    }

    /// A table of 16-bit scales has a name from 16 up, and so is not taken.
    fn add_scales(&mut self, mut contents: &'a [u8]) -> Option<()> {
        while let Some((&name, rest)) = contents.split_first() {
            let (scales, rest) = rest.split_first_chunk()?;
            *self.scales.get_mut(usize::from(name))? = Some(scales);
            contents = rest;
        }
        Some(())
    }

    /// Puts the definitions together, once the scan's own header has come.
    fn header(&self, scan_header: &[u8], scan: &'a [u8]) -> Option<Header<'a>> {
        let (&[8, height_high, height_low, width_high, width_low, count], listed) =
            self.frame?.split_first_chunk()?
        else {
            return None;
        };
        let (components, []) = listed.as_chunks() else {
            return None;
        };
        // The scan has every component, and all 64 values of each block.
        let (scanned, []) = scan_header
            .strip_prefix(&[count])?
            .strip_suffix(&[0, 63, 0])?
            .as_chunks()
        else {
            return None;
        };
        let names: Vec<u8> = components.iter().map(|&[name, _, _]| name).collect();
        let is_ycbcr_or_gray = matches!((count, &names[..]), (1, [_]) | (3, [1, 2, 3] | [0, 1, 2]));
        if !is_ycbcr_or_gray || !scanned.iter().map(|[name, _]| name).eq(&names) {
            return None;
        }

        let (luma, chroma) = sampling(components)?;
        let scales = components
            .iter()
            .map(|&[_, _, number]| *self.scales.get(usize::from(number))?);
        let header = Header {
            size: Size::new(
                number(width_high, width_low),
                number(height_high, height_low),
            ),
            luma,
            chroma,
            scales: scales.collect::<Option<_>>()?,
            tables: self.tables_of(scanned)?,
            interval: if self.interval == 0 {
                usize::MAX
            } else {
                self.interval
            },
            scan,
        };
        let is_usual = header.size.width >= LEAST_WIDTH && header.unit_blocks() <= MOST_UNIT_BLOCKS;
        (is_usual && header.size.height > 0).then_some(header)
    }

    fn tables_of(&self, scanned: &[[u8; 2]]) -> Option<Vec<[Huffman<'a>; 2]>> {
        let pair = |numbers: u8| {
            let (first, others) = halves(numbers);
            Some([
                (*self.tables[0].get(first)?)?,
                (*self.tables[1].get(others)?)?,
            ])
        };
        match *scanned {
            [[_, gray]] => Some(vec![pair(gray)?]),
            [[_, luma], [_, blue], [_, red]] if blue == red => Some(vec![pair(luma)?, pair(blue)?]),
            _ => None,
        }
    }
}

/// A unit's blocks of brightness and of each colour, if the colours have all or half of the
/// samples in each direction.
fn sampling(components: &[[u8; 3]]) -> Option<(Size, Size)> {
    let blocks = |both: u8| match halves(both) {
        (across @ 1..=2, down @ 1..=2) => Some(Size::new(across, down)),
        _ => None,
    };
    match *components {
        // A component that is alone comes a block at a time, whatever it says.
        [[_, gray, _]] => blocks(gray).map(|_| (Size::new(1, 1), Size::new(0, 0))),
        [[_, luma, _], [_, blue, _], [_, red, _]] if blue == red => {
            let luma = blocks(luma)?;
            let chroma = blocks(blue)?;
            (chroma.width <= luma.width && chroma.height <= luma.height).then_some((luma, chroma))
        }
        _ => None,
    }
}

/// A number of 16 bits, as JPEG stores it.
fn number(high: u8, low: u8) -> usize {
    u16::from_be_bytes([high, low]).into()
}

/// The upper and the lower four bits.
pub fn halves(byte: u8) -> (usize, usize) {
    ((byte >> 4).into(), (byte & 15).into())
}
