//! Both instructions in plain arithmetic, for tests on any processor. A tile is as wide as a
//! vector.

use std::cell::RefCell;

use super::{Dot, TILE_ROWS, Tiles};
use crate::buffer::LINE;
use crate::simd::{Simd, Vector};

#[derive(Clone, Copy)]
pub struct Emulated<S>(pub S);

type Tile = [[f32; LINE]; TILE_ROWS];

thread_local! {
    /// This is `None` outside [`Tiles::with_tiles`], where the real instructions would fault.
    static TILES: RefCell<Option<[Tile; 8]>> = const { RefCell::new(None) };
}

fn on_tiles(work: impl FnOnce(&mut [Tile; 8])) {
    TILES.with_borrow_mut(|tiles| work(tiles.as_mut().expect("the thread has its tiles")));
}

fn lanes<S: Simd>(vector: Vector<S>) -> [f32; LINE] {
    let mut lanes = [0.0; LINE];
    vector.write(&mut lanes);
    lanes
}

fn plus_dot(sum: f32, a: f32, b: f32) -> f32 {
    let low = |word: f32| f32::from_bits(word.to_bits() << 16);
    let high = |word: f32| f32::from_bits(word.to_bits() & 0xffff_0000);
    sum + high(a) * high(b) + low(a) * low(b)
}

impl<S: Simd> Dot<S> for Emulated<S> {
    fn simd(self) -> S {
        self.0
    }

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.enable(work)
    }

    fn narrow(self, first: Vector<S>, second: Vector<S>) -> Vector<S> {
        let both = [lanes(first), lanes(second)];
        let half = |at: usize| {
            let float = both[at / S::LANES % 2][at % S::LANES];
            u32::from(half::bf16::from_f32(float).to_bits())
        };
        let word = |lane: usize| f32::from_bits((half(2 * lane + 1) << 16) | half(2 * lane));
        self.0.read(&std::array::from_fn::<_, LINE, _>(word))
    }

    unsafe fn store_narrowed(self, floats: Vector<S>, to: *mut f32) {
        let words = lanes(self.narrow(floats, floats));
        // SAFETY: the caller's promise.
        unsafe { to.copy_from_nonoverlapping(words.as_ptr(), S::LANES / 2) };
    }

    fn plus_dot(self, sums: Vector<S>, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        let [sums, a, b] = [sums, a, b].map(lanes);
        let sum = |lane: usize| plus_dot(sums[lane], a[lane], b[lane]);
        self.0.read(&std::array::from_fn::<_, LINE, _>(sum))
    }
}

impl<S: Simd> Emulated<S> {
    /// # Safety
    /// A vector can be read in each of so many `rows`.
    unsafe fn load_rows(self, tile: u8, rows: usize, from: *const f32, step: usize) {
        on_tiles(|tiles| {
            for (number, row) in tiles[usize::from(tile)][..rows].iter_mut().enumerate() {
                // SAFETY: the caller's promise.
                *row = lanes(unsafe { self.0.load(from.add(number * step)) });
            }
        });
    }
}

impl<S: Simd> Tiles<S> for Emulated<S> {
    fn with_tiles(self, work: impl FnOnce()) {
        TILES.set(Some([[[f32::NAN; LINE]; TILE_ROWS]; 8]));
        self.enable(work);
        TILES.set(None);
    }

    unsafe fn zero<const TILE: u8>(self) {
        on_tiles(|tiles| tiles[usize::from(TILE)] = Tile::default());
    }

    unsafe fn load<const TILE: u8>(self, from: *const f32, step: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.load_rows(TILE, TILE_ROWS, from, step) };
    }

    unsafe fn load_weights<const TILE: u8>(self, from: *const f32, step: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.load_rows(TILE, S::LANES, from, step) };
    }

    unsafe fn store<const TILE: u8>(self, to: *mut f32) {
        on_tiles(|tiles| {
            for (number, row) in tiles[usize::from(TILE)].iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { self.0.read(row).store(to.add(number * S::LANES)) };
            }
        });
    }

    unsafe fn add_product<const SUMS: u8, const LEFT: u8, const RIGHT: u8>(self) {
        on_tiles(|tiles| {
            let numbers = [SUMS, LEFT, RIGHT].map(usize::from);
            let [sums, left, right] = tiles.get_disjoint_mut(numbers).expect("they differ");
            for (sums, left) in sums.iter_mut().zip(left) {
                for (&word, weights) in left[..S::LANES].iter().zip(&*right) {
                    for (sum, &weight) in sums[..S::LANES].iter_mut().zip(weights) {
                        *sum = plus_dot(*sum, word, weight);
                    }
                }
            }
        });
    }
}
