//! The real shaders against the reference, on the machine's best adapter. Without a GPU that is
//! Mesa's lavapipe, which Debian has in `mesa-vulkan-drivers`.

mod failures;
mod graphs;
mod memory;
mod subject;
mod translation;
