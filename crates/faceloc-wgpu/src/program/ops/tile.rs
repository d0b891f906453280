//! How the threads of a dense layer share its outputs.

use faceloc_tensor::Map;
use serde_json::json;

use super::operation::Grid;
use super::site::Site;

/// A team is a multiple of this many threads. Any subgroup size gives the right result, and with
/// the common ones a whole subgroup then reads the same weight.
const TEAM_GRAIN: usize = 32;

/// The most that a tile may have.
#[derive(Clone, Copy)]
pub struct Limits {
    pub rows: usize,
    pub planes: usize,
    pub teams: usize,
    /// The threads of all its teams.
    pub threads: usize,
}

impl Limits {
    pub const fn new(rows: usize, planes: usize, teams: usize, threads: usize) -> Self {
        Self {
            rows,
            planes,
            teams,
            threads,
        }
    }
}

/// What one thread computes, and how the threads of a workgroup form teams.
#[derive(Clone, Copy)]
pub struct Tile {
    pub rows: usize,
    pub planes: usize,
    pub teams: usize,
    pub team_size: usize,
}

impl Tile {
    pub fn threads(self) -> usize {
        self.teams * self.team_size
    }

    pub fn setting(self) -> serde_json::Value {
        json!({ "rows": self.rows, "planes": self.planes, "teams": self.teams })
    }

    pub fn grid(self) -> Grid {
        Grid::Blocks {
            rows: self.rows,
            strips: self.team_size,
            planes: self.teams * self.planes,
        }
    }

    /// The tile within these limits that leaves the least unused in a map.
    pub fn within(most: Limits, site: Site<'_>, map: Map) -> Self {
        let all_planes = site.planes(map);
        let blocks = all_planes.div_ceil(most.planes);
        let teams = blocks.div_ceil(blocks.div_ceil(most.teams));
        Self {
            rows: site.strip_rows(map, most.rows),
            planes: all_planes.div_ceil(blocks),
            teams,
            team_size: most.threads / teams / TEAM_GRAIN * TEAM_GRAIN,
        }
    }
}
