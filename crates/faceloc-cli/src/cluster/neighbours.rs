//! For each face, the others within a tolerance of it.
//!
//! All pairs are compared, a tile at a time, by a matrix product. One person may have thousands of faces, and their
//! pairs would not fit in memory. So a face keeps a sample of its neighbours, which votes much as all of them would.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};
use faceloc::Encoding;
use faceloc::ndarray::{Array1, Array2, ArrayView1, ArrayViewMut2, Axis, linalg};

/// The most neighbours that a face keeps.
const SAMPLE: usize = 64;

/// Faces along each side of a tile.
const BLOCK: usize = 512;

/// Far more than a product's rounding, as a share of the squared lengths. A pair that is this near to the tolerance is
/// measured again, in a way that gives the same on every machine.
const DOUBT: f32 = 1e-4;

/// The neighbours with the lowest lots, each as its lot and its number. The order in which they are offered is of no account.
struct Sample {
    drawn: BinaryHeap<(u32, u32)>,
    /// No higher lot can get in.
    highest_lot: u32,
}

struct Search<'a> {
    encodings: &'a [Encoding],
    matrix: Array2<f32>,
    squared_lengths: Array1<f32>,
    tolerance: f32,
    /// For each block of faces.
    samples: Vec<Mutex<Vec<Sample>>>,
}

/// The same on every run, with any number of threads.
pub fn find(encodings: &[Encoding], tolerance: f32, threads: usize) -> Result<Vec<Vec<u32>>> {
    let bytes = encodings.len() * (size_of::<Encoding>() + SAMPLE * size_of::<[u32; 3]>());
    Vec::<u8>::new()
        .try_reserve_exact(bytes)
        .context("there is not enough memory for so many faces")?;

    let search = Search::new(encodings, tolerance);
    let next = AtomicUsize::new(0);
    let take_blocks = || {
        let blocks = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        blocks
            .take_while(|&block| block < search.samples.len())
            .for_each(|block| search.compare_with_later(block));
    };
    thread::scope(|scope| {
        // Where no more threads start, this one does the rest.
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, take_blocks)));
        take_blocks();
    });
    let samples = search
        .samples
        .into_iter()
        .flat_map(|block| block.into_inner().unwrap_or_else(PoisonError::into_inner));
    Ok(samples
        .map(|sample| sample.drawn.into_iter().map(|(_, face)| face).collect())
        .collect())
}

impl<'a> Search<'a> {
    fn new(encodings: &'a [Encoding], tolerance: f32) -> Self {
        let matrix = Array2::from_shape_fn((encodings.len(), 128), |(face, at)| {
            encodings[face].values()[at]
        });
        let squared_lengths = matrix.map_axis(Axis(1), |face| face.dot(&face));
        // Samples that grew between the products' large allocations would leave a gigabyte of holes in the heap.
        let empty = |_| Sample {
            drawn: BinaryHeap::with_capacity(SAMPLE),
            highest_lot: u32::MAX,
        };
        let samples = encodings
            .chunks(BLOCK)
            .map(|block| Mutex::new(block.iter().map(empty).collect()))
            .collect();
        Self {
            encodings,
            matrix,
            squared_lengths,
            tolerance,
            samples,
        }
    }

    /// Compares the faces of a block with each other and with all that come later.
    fn compare_with_later(&self, block: usize) {
        let faces = |block: usize| block * BLOCK..self.encodings.len().min((block + 1) * BLOCK);
        let mut tile = vec![0.0; BLOCK * BLOCK];
        let mut pairs = Vec::new();
        for later in block..self.samples.len() {
            let ours = faces(block);
            let theirs = faces(later);
            let [left, right] =
                [&ours, &theirs].map(|faces| self.matrix.slice_axis(Axis(0), faces.clone().into()));
            let mut products = ArrayViewMut2::from_shape((ours.len(), theirs.len()), &mut tile)
                .expect("it is large enough");
            linalg::general_mat_mul(1.0, &left, &right.t(), 0.0, &mut products);

            pairs.clear();
            for (face, products) in ours.zip(products.rows()) {
                self.add_near(face, theirs.start, products, &mut pairs);
            }
            self.offer(block, pairs.iter().copied());
            self.offer(later, pairs.iter().map(|&(face, other)| (other, face)));
        }
    }

    /// Adds the pairs of `face` and a later one that is near it. `products` are with the faces from `first` on.
    fn add_near(
        &self,
        face: usize,
        first: usize,
        products: ArrayView1<'_, f32>,
        pairs: &mut Vec<(u32, u32)>,
    ) {
        let own = self.squared_lengths[face];
        let limit = self.tolerance.powi(2);
        let lengths = &self.squared_lengths.as_slice().expect("it was made whole")[first..];
        let all = products
            .to_slice()
            .expect("a row is in one piece")
            .iter()
            .zip(lengths);
        let least_square =
            |(product, length): (&f32, &f32)| (own + length) * (1.0 - DOUBT) - 2.0 * product;
        // Most rows have nobody near, and this loop is made of whole vectors.
        if !all
            .clone()
            .fold(false, |any, pair| any | (least_square(pair) <= limit))
        {
            return;
        }
        for (other, pair) in (first..)
            .zip(all)
            .filter(|&(other, pair)| other > face && least_square(pair) <= limit)
        {
            let is_beyond_doubt = least_square(pair) + 2.0 * DOUBT * (own + pair.1) <= limit;
            if is_beyond_doubt
                || self.encodings[face].distance(&self.encodings[other]) <= self.tolerance
            {
                pairs.push((face as u32, other as u32));
            }
        }
    }

    /// Offers the second face of each pair to the first, which is in `block`.
    fn offer(&self, block: usize, pairs: impl Iterator<Item = (u32, u32)>) {
        let mut samples = self.samples[block]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for (face, other) in pairs {
            let sample = &mut samples[face as usize % BLOCK];
            let lot = lot(face, other);
            if lot <= sample.highest_lot {
                sample.add((lot, other));
            }
        }
    }
}

impl Sample {
    fn add(&mut self, entry: (u32, u32)) {
        if self.drawn.len() < SAMPLE {
            return self.drawn.push(entry);
        }
        if let Some(mut highest) = self.drawn.peek_mut() {
            *highest = entry.min(*highest);
        }
        self.highest_lot = self.drawn.peek().map_or(u32::MAX, |highest| highest.0);
    }
}

/// A number that looks random, and depends on nothing else.
pub fn lot(first: u32, second: u32) -> u32 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (u64::from(first) << 32 | u64::from(second)).wrapping_mul(ODD);
    ((mixed ^ mixed >> 32).wrapping_mul(ODD) >> 32) as u32
}
