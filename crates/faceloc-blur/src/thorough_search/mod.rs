//! How hard faces are looked for. A face that is missed costs far more than a patch of background
//! that is hidden.
//!
//! So faces are looked for harder here than `detect` does, in all of these ways:
//!
//! - The default model is YuNet, with a low threshold ([`detector_settings`]).
//! - Every frame of every video track is searched, transparent frames in two ways, and no cut ends
//!   a face's track.
//! - A picture is searched again in each way that a viewer may show it: on black and on white,
//!   across a panorama's seam, and with square pixels. YuNet also searches it at a second scale. Of
//!   a video, only the seam gets these searches ([`ThoroughSearch`]).
//! - In a video or an animation, a face is also hidden in the frames near those in which it was
//!   found ([`faceloc::hide::Sightings`]).
//! - The user is told of each copy in which no face is found ([`note_faceless`]).

mod search;
mod settings;

use std::path::Path;

pub use search::{ThoroughSearch, details_for};
pub use settings::{detector_settings, with_model_for_hiding};

pub fn note_faceless(input: &Path) {
    let input = input.display();
    log::info!("{input}: no face is found, so nothing is hidden");
}
