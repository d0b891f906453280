//! Both instructions in plain arithmetic, for tests on any processor. A tile is as wide as a
//! vector.

use std::cell::RefCell;

use super::{Dot, PIXEL_TILE, TILE_ROWS, TileShape, Tiles, WEIGHT_TILE, as_words};
use crate::buffer::LINE;
use crate::simd::{Simd, Vector};

#[derive(Clone, Copy)]
pub struct Emulated<S>(pub S);

const USED_TILES: usize = WEIGHT_TILE as usize + 1;

type Tile = [[f32; LINE]; TILE_ROWS];
type AllTiles = [Tile; USED_TILES];

thread_local! {
    /// This is `None` outside [`Tiles::with_tiles`], where the real instructions would fault.
    static TILES: RefCell<Option<(AllTiles, TileShape)>> = const { RefCell::new(None) };
}

fn on_tiles(work: impl FnOnce(&mut AllTiles, TileShape)) {
    TILES.with_borrow_mut(|state| {
        let (tiles, shape) = state.as_mut().expect("the thread has its tiles");
        work(tiles, *shape);
    });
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
        let mut both = [0.0; 2 * LINE];
        first.write(&mut both);
        second.write(&mut both[S::LANES..]);
        self.0.read(&as_words(&both))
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

impl<S: Simd> Tiles<S> for Emulated<S> {
    fn with_tiles(self, shape: TileShape, work: impl FnOnce()) {
        TILES.set(Some(([[[f32::NAN; LINE]; TILE_ROWS]; USED_TILES], shape)));
        self.enable(work);
        TILES.set(None);
    }

    unsafe fn zero<const TILE: u8>(self) {
        on_tiles(|tiles, _| tiles[usize::from(TILE)] = Tile::default());
    }

    unsafe fn load<const TILE: u8, const STREAMED: bool>(self, from: *const f32, step: usize) {
        on_tiles(|tiles, shape| {
            let (rows, words) = shape.of_tile(TILE, S::LANES);
            for (number, row) in tiles[usize::from(TILE)][..rows].iter_mut().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { from.add(number * step).copy_to(row.as_mut_ptr(), words) };
            }
        });
    }

    unsafe fn store<const TILE: u8>(self, to: *mut f32) {
        on_tiles(|tiles, shape| {
            for (number, row) in tiles[usize::from(TILE)][..shape.rows].iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { self.0.read(row).store(to.add(number * S::LANES)) };
            }
        });
    }

    unsafe fn add_product<const SUMS: u8>(self) {
        on_tiles(|tiles, shape| {
            let numbers = [SUMS, PIXEL_TILE, WEIGHT_TILE].map(usize::from);
            let [sums, left, right] = tiles.get_disjoint_mut(numbers).expect("they differ");
            for (sums, left) in sums.iter_mut().zip(&left[..shape.rows]) {
                for (&word, weights) in left[..shape.depth].iter().zip(&*right) {
                    for (sum, &weight) in sums[..S::LANES].iter_mut().zip(weights) {
                        *sum = plus_dot(*sum, word, weight);
                    }
                }
            }
        });
    }
}
