//! A guided search against the full one, bit by bit.

use std::collections::BTreeMap;
use std::sync::Mutex;

use faceloc_cpu::{Cpu, Isa};
use faceloc_tensor::testing::{self, Case, FACE};
use faceloc_tensor::{Cells, Chain, Graph, Guide, KernelChoice, Program, Region, RunOptions, Size};

/// Asks for one more of its windows in each round.
struct OneByOne {
    windows: Vec<Region>,
    rounds: Mutex<usize>,
}

impl Guide for OneByOne {
    fn wants(&self, found: &Cells) -> Vec<Region> {
        let mut rounds = self.rounds.lock().unwrap();
        *rounds += usize::from(!found.is_empty());
        let has = |window: &&Region| {
            found
                .iter()
                .any(|(cell, _)| holds(window, [cell.y, cell.x]))
        };
        let done = self.windows.iter().take_while(has).count();
        self.windows.iter().take(done + 1).cloned().collect()
    }
}

fn holds(window: &Region, [y, x]: [u32; 2]) -> bool {
    window.rows.contains(&(y as isize)) && window.columns.contains(&(x as isize))
}

fn bits(cells: &Cells) -> BTreeMap<([u32; 2], u16), u32> {
    cells
        .iter()
        .map(|(cell, _)| (([cell.y, cell.x], cell.channel), cell.score.to_bits()))
        .collect()
}

/// Small windows all over a map, which reach past its corners too.
fn scattered(map: Size) -> Vec<Region> {
    let width = map.width as isize;
    let height = map.height as isize;
    let place = |step: isize| [step * (height - 1) / 11, step * 7 % 12 * (width - 1) / 11];
    (0..12)
        .rev()
        .map(place)
        .map(|[y, x]| Region {
            rows: y - 2..y + 3,
            columns: x - 3..x + 2,
        })
        .collect()
}

/// Checks the cells of `windows`, and returns how many were computed, of how many, and in how many
/// rounds.
fn search(
    isa: Isa,
    graph: &Graph,
    case: &Case,
    windows: impl Fn(Size) -> Vec<Region>,
) -> [usize; 3] {
    let program = Cpu::new(3)
        .load_for(isa, graph, KernelChoice::Fastest)
        .unwrap();
    let job = case.job();
    let windows = windows(Chain::of(graph).unwrap().output(job.plan.canvas));
    let guide = OneByOne {
        windows: windows.clone(),
        rounds: Mutex::default(),
    };
    // The guided search goes first, so that it finds no level left by the full one.
    let guided = bits(
        &program
            .run_guided(&[job], &[Some(&guide)], RunOptions::ALL_CELLS)
            .unwrap()[0],
    );
    let full = bits(&program.run(&[job], RunOptions::ALL_CELLS).unwrap()[0]);
    assert!(
        guided.iter().all(|(place, score)| full[place] == *score),
        "{isa:?}"
    );
    let mut wanted = full
        .keys()
        .filter(|(cell, _)| windows.iter().any(|window| holds(window, *cell)));
    assert!(wanted.all(|place| guided.contains_key(place)), "{isa:?}");
    [guided.len(), full.len(), guide.rounds.into_inner().unwrap()]
}

#[test]
fn windows_have_the_full_searchs_bits() {
    for isa in Isa::available_in_f32() {
        let [some, all, rounds] = search(
            isa,
            &testing::network(&FACE, 1),
            &Case::new(330, 260, 1),
            scattered,
        );
        assert!(
            20 * some < all && rounds == 12,
            "{some} of {all} in {rounds}"
        );
    }
}

#[test]
fn also_where_levels_are_too_large_to_store() {
    let network = testing::network(&[(2, 5, 2, 0), (2, 5, 2, 0), (1, 5, 2, 0)], 2);
    for isa in Isa::available_in_f32() {
        let [some, all, _] = search(isa, &network, &Case::new(3100, 1400, 0), scattered);
        assert!(20 * some < all);
    }
}

#[test]
fn no_window_costs_nothing_and_a_large_one_is_the_full_search() {
    let isa = Isa::fastest_in_f32();
    let network = testing::network(&FACE, 3);
    let case = Case::new(300, 200, 0);
    assert_eq!(search(isa, &network, &case, |_| Vec::new())[0], 0);
    let upper_half = |map: Size| vec![Region::whole(Size::new(map.width, map.height / 2))];
    let [some, all, rounds] = search(isa, &network, &case, upper_half);
    assert_eq!([some, rounds], [all, 0]);
}
