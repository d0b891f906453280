//! What the queue needs to know of a loaded graph.

use faceloc_tensor::Plan;

use super::images::Task;
use super::script::Script;

/// A graph with its weights on the card.
///
/// # Safety
/// The launches of a script touch only places that it reserved, the network's own weights, and the tasks' images.
pub unsafe trait Network: Send + Sync {
    /// How much an image weighs in a group: the pixels of a canvas that takes about as long.
    fn work(&self, plan: &Plan) -> usize;

    /// The number of scores that an image has.
    fn cells(&self, plan: &Plan) -> usize;

    /// At least the bytes that an image adds to a group.
    fn bytes(&self, task: &Task<'_>) -> usize;

    /// The script for one image, or for several whose [`Network::bytes`] are within `budget`. Each has cells. Returns
    /// `None` if the one does not fit even in bands.
    fn script<'a>(&self, tasks: &[Task<'a>], budget: usize) -> Option<Script<'a>>;
}
