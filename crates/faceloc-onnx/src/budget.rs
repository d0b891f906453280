//! Bounds the memory and the time of an import by the size of its file.

use std::cell::Cell;

/// What any file may unfold to.
const FREE_BYTES: u64 = 128 << 20;

/// Weights of four bits become eight times as large, and may be rearranged a few times.
const BYTES_PER_FILE_BYTE: u64 = 32;

/// What no file may unfold to.
const MOST_BYTES: u64 = 12 << 30;

/// The bytes that an import may still allocate for constants and weights. Nothing is given back, so
/// this bounds the work too.
pub struct Budget {
    whole: u64,
    left: Cell<u64>,
}

impl Budget {
    pub fn for_file(bytes: usize) -> Self {
        let earned = (bytes as u64).saturating_mul(BYTES_PER_FILE_BYTE);
        let whole = earned.saturating_add(FREE_BYTES).min(MOST_BYTES);
        Self {
            whole,
            left: Cell::new(whole),
        }
    }

    /// Pays for `count` values.
    pub fn spend<T>(&self, count: usize) -> Result<(), String> {
        let bytes = (count as u64).saturating_mul(size_of::<T>() as u64);
        let Some(left) = self.left.get().checked_sub(bytes) else {
            let megabytes = self.whole >> 20;
            return Err(format!(
                "with it the weights unfold to more than {megabytes} MB, which is the limit for a \
                 file of this size"
            ));
        };
        self.left.set(left);
        Ok(())
    }

    /// An empty list with room for `count` values.
    pub fn allocate<T>(&self, count: usize) -> Result<Vec<T>, String> {
        self.spend::<T>(count)?;
        let mut list = Vec::new();
        list.try_reserve_exact(count)
            .map_err(|_| "there is not enough memory for its weights")?;
        Ok(list)
    }

    /// A list of the `count` values that an iterator gives.
    pub fn collect<T>(
        &self,
        count: usize,
        values: impl IntoIterator<Item = T>,
    ) -> Result<Vec<T>, String> {
        let mut list = self.allocate(count)?;
        list.extend(values.into_iter().take(count));
        Ok(list)
    }

    /// A list of one value, `count` times.
    pub fn repeat<T: Clone>(&self, count: usize, value: T) -> Result<Vec<T>, String> {
        self.collect(count, std::iter::repeat(value))
    }
}
