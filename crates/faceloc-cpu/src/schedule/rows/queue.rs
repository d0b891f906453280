//! Hands the tiles of a pass to threads. Cores differ in speed, so a thread that has run out of
//! tiles takes over the lower rows of the one that has most left.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use faceloc_tensor::Region;

use super::tiles::Tile;
use crate::team::locked;

/// Fewer rows than these are not worth setting up a stream for.
const LEAST_TAKEN_ROWS: usize = 2;

pub struct TileQueue<'a> {
    state: Mutex<State<'a>>,
    /// Starting in the middle of a map costs as much as so many rows.
    lead_rows: usize,
}

struct State<'a> {
    /// A tile that has been begun leaves its place empty.
    waiting: Vec<Option<Tile<'a>>>,
    begun: Vec<Arc<BegunTile<'a>>>,
}

/// A tile that one thread is walking down.
pub struct BegunTile<'a> {
    /// The tile as it was begun. It may end sooner.
    pub region: Region,
    rest: Mutex<Rest<'a>>,
}

/// The rows of a tile that are yet to be begun.
struct Rest<'a> {
    rows: Range<isize>,
    /// Where each of those is stored. This is empty if the pass stores nothing.
    stored: VecDeque<&'a mut [f32]>,
}

impl<'a> TileQueue<'a> {
    pub fn new(tiles: Vec<Tile<'a>>, lead_rows: usize) -> Self {
        let state = State {
            waiting: tiles.into_iter().map(Some).collect(),
            begun: Vec::new(),
        };
        Self {
            state: Mutex::new(state),
            lead_rows,
        }
    }

    /// More work for one of so many `threads`. Each prefers the same part of the map in every pass,
    /// since that may still be in its cache.
    pub fn next(&self, thread: usize, threads: usize) -> Option<Arc<BegunTile<'a>>> {
        let mut state = locked(&self.state);
        let first_own = thread * state.waiting.len() / threads;
        let (before, from_own) = state.waiting.split_at_mut(first_own);
        let whole = from_own.iter_mut().chain(before).find_map(Option::take);
        let Tile { region, rows } = whole.or_else(|| self.take_over(&state.begun))?;
        let rest = Rest {
            rows: region.rows.clone(),
            stored: rows.into(),
        };
        let begun = Arc::new(BegunTile {
            region,
            rest: Mutex::new(rest),
        });
        state.begun.push(begun.clone());
        Some(begun)
    }

    /// Cuts off so many rows of the tile with the most work left that both parts end together.
    fn take_over(&self, begun: &[Arc<BegunTile<'a>>]) -> Option<Tile<'a>> {
        let cells_left =
            |tile: &&Arc<BegunTile<'a>>| locked(&tile.rest).rows.len() * tile.region.columns.len();
        let tile = begun.iter().max_by_key(cells_left)?;
        let mut rest = locked(&tile.rest);
        let count = rest.rows.len().saturating_sub(self.lead_rows) / 2;
        if count < LEAST_TAKEN_ROWS {
            return None;
        }
        let rows = rest.rows.end - count as isize..rest.rows.end;
        rest.rows.end = rows.start;
        let kept = rest.stored.len().saturating_sub(count);
        let columns = tile.region.columns.clone();
        Some(Tile {
            region: Region { rows, columns },
            rows: rest.stored.split_off(kept).into(),
        })
    }
}

impl<'a> BegunTile<'a> {
    /// Claims one row after another, each with where it is stored if it is.
    pub fn rows(&self) -> impl Iterator<Item = (isize, Option<&'a mut [f32]>)> {
        std::iter::from_fn(|| {
            let mut rest = locked(&self.rest);
            Some((rest.rows.next()?, rest.stored.pop_front()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_thread_takes_over_rows_with_their_places_until_too_few_are_left() {
        let mut map: Vec<f32> = (0..30u8).map(f32::from).collect();
        let tile = Tile {
            region: Region {
                rows: 0..30,
                columns: 0..1,
            },
            rows: map.chunks_mut(1).collect(),
        };
        let queue = TileQueue::new(vec![tile], 6);
        let slow = queue.next(0, 2).unwrap();
        assert_eq!(slow.rows().take(4).count(), 4);

        let mut taken = Vec::new();
        while let Some(tile) = queue.next(1, 2) {
            taken.push(tile.region.rows.clone());
            assert!(tile.rows().all(|(y, place)| place.unwrap()[0] == y as f32));
        }
        assert_eq!(taken, [20..30, 15..20, 13..15]);
        assert!(slow.rows().map(|(y, _)| y).eq(4..13));
    }
}
