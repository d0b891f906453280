//! What went wrong with the GPU and what would fix it, in plain words.

pub use faceloc_tensor::BackendError as Problem;

pub type Result<T> = std::result::Result<T, Problem>;

pub const MORE_MEMORY: &str =
    "close other programs that use the GPU (nvidia-smi lists them), or raise --gpu-memory";

/// The card's memory is short.
pub fn out_of_memory(reason: impl Into<String>) -> Problem {
    Problem::out_of_memory(reason).fix(MORE_MEMORY)
}
