//! Hands the tiles of a pass to threads. Cores differ in speed, so a thread that has run out of
//! tiles takes over the lower rows of the one that has most left.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use faceloc_tensor::Region;

use super::tiles::Tile;
use crate::team::{OwnLines, locked};

/// Fewer rows than these are not worth setting up a stream for.
const LEAST_TAKEN_ROWS: usize = 2;

/// There is no lock for the whole queue, since all threads come to it at the same moment.
pub struct TileQueue<'a> {
    waiting: Vec<OwnLines<Waiting<'a>>>,
    /// What is left of each thread's tile.
    desks: Vec<OwnLines<Desk<'a>>>,
}

struct Waiting<'a> {
    is_begun: AtomicBool,
    rest: Mutex<Tile<'a>>,
}

#[derive(Default)]
struct Desk<'a> {
    rest: Mutex<Tile<'a>>,
    /// The cells that another thread would take over.
    spare_cells: AtomicUsize,
}

/// A tile that one thread is walking down.
pub struct BegunTile<'q, 'a> {
    pub leg: usize,
    /// The tile as it was begun. It may end sooner.
    pub region: Region,
    desk: &'q Desk<'a>,
}

impl<'a> TileQueue<'a> {
    pub fn new(tiles: Vec<Tile<'a>>, threads: usize) -> Self {
        let waiting = |tile| {
            OwnLines(Waiting {
                is_begun: AtomicBool::new(false),
                rest: Mutex::new(tile),
            })
        };
        Self {
            waiting: tiles.into_iter().map(waiting).collect(),
            desks: (0..threads).map(|_| OwnLines::default()).collect(),
        }
    }

    /// More work for a thread that is done with its tile.
    pub fn next(&self, thread: usize) -> Option<BegunTile<'_, 'a>> {
        let rest = self.whole_tile(thread).or_else(|| self.take_over())?;
        let leg = rest.leg;
        let region = rest.region.clone();
        let desk = &self.desks[thread];
        desk.change(|left| *left = rest);
        Some(BegunTile { leg, region, desk })
    }

    /// Each thread prefers the same part of the map in every pass, since that may still be in its
    /// cache.
    fn whole_tile(&self, thread: usize) -> Option<Tile<'a>> {
        let first_own = thread * self.waiting.len() / self.desks.len();
        let (before, from_own) = self.waiting.split_at(first_own);
        let claim =
            |is_begun: &AtomicBool| !is_begun.load(Relaxed) && !is_begun.swap(true, Relaxed);
        let mut tiles = from_own.iter().chain(before);
        let tile = tiles.find(|tile| claim(&tile.is_begun))?;
        Some(std::mem::take(&mut locked(&tile.rest)))
    }

    /// Cuts the spare rows off the tile that has the most work left.
    fn take_over(&self) -> Option<Tile<'a>> {
        loop {
            let desks = self.desks.iter();
            let fullest = desks.max_by_key(|desk| desk.spare_cells.load(Relaxed))?;
            if fullest.spare_cells.swap(0, Relaxed) == 0 {
                return None;
            }
            let taken = fullest.change(take_spare_rows);
            if !taken.region.rows.is_empty() {
                return Some(taken);
            }
        }
    }
}

impl<'a> Desk<'a> {
    fn change<R>(&self, change: impl FnOnce(&mut Tile<'a>) -> R) -> R {
        let mut rest = locked(&self.rest);
        let result = change(&mut rest);
        let spare_cells = spare_rows(&rest) * rest.region.columns.len();
        self.spare_cells.store(spare_cells, Relaxed);
        result
    }
}

/// So many rows that both parts of a tile would end together, or none if those are too few.
fn spare_rows(rest: &Tile<'_>) -> usize {
    let count = rest.region.rows.len().saturating_sub(rest.lead_rows) / 2;
    if count < LEAST_TAKEN_ROWS { 0 } else { count }
}

fn take_spare_rows<'a>(rest: &mut Tile<'a>) -> Tile<'a> {
    let count = spare_rows(rest);
    let Region { rows, columns } = rest.region.clone();
    let rows = rows.end - count as isize..rows.end;
    rest.region.rows.end = rows.start;
    let kept = rest.stored.len().saturating_sub(count);
    Tile {
        region: Region { rows, columns },
        stored: rest.stored.split_off(kept),
        ..*rest
    }
}

impl<'a> BegunTile<'_, 'a> {
    /// Claims one row after another, each with where it is stored if it is.
    pub fn rows(&self) -> impl Iterator<Item = (isize, Option<&'a mut [f32]>)> {
        let claim = |rest: &mut Tile<'a>| Some((rest.region.rows.next()?, rest.stored.pop_front()));
        std::iter::from_fn(move || self.desk.change(claim))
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
            leg: 0,
            lead_rows: 6,
            stored: map.chunks_mut(1).collect(),
        };
        let queue = TileQueue::new(vec![tile], 2);
        let slow = queue.next(0).unwrap();
        assert_eq!(slow.rows().take(4).count(), 4);

        let mut taken = Vec::new();
        while let Some(tile) = queue.next(1) {
            taken.push(tile.region.rows.clone());
            assert!(tile.rows().all(|(y, place)| place.unwrap()[0] == y as f32));
        }
        assert_eq!(taken, [20..30, 15..20, 13..15]);
        assert!(slow.rows().map(|(y, _)| y).eq(4..13));
    }
}
