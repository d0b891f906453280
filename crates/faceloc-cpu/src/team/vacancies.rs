//! Cores differ in speed, so a thread that has run out of images joins a team that is still at
//! work.

use std::sync::{Arc, Mutex};

use super::board::Board;
use super::waiting::locked;

/// The teams of one batch that have more seats than helpers were called for.
#[derive(Default)]
pub struct Vacancies(Mutex<Vec<Arc<Board>>>);

impl Vacancies {
    pub(super) fn post(&self, board: Arc<Board>) {
        locked(&self.0).push(board);
    }

    /// Helps one team after another, for as long as any has a free seat.
    pub fn fill(&self) {
        while let Some((board, seat)) = self.take_a_seat() {
            board.help(seat);
        }
    }

    /// Takes a seat in the smallest team.
    fn take_a_seat(&self) -> Option<(Arc<Board>, usize)> {
        let mut boards = locked(&self.0);
        boards.retain(|board| !board.is_over());
        boards.sort_by_cached_key(|board| board.members());
        let mut seated = boards
            .iter()
            .filter_map(|board| Some((board.clone(), board.fill_a_seat()?)));
        seated.next()
    }
}
