//! Files that are changed at random give pixels or an error, and none of our own code panics on
//! them.

use std::cell::RefCell;
use std::sync::Once;

use faceloc::{Error, Loader};
use faceloc_formats::Contents;

use super::*;

/// How often each fixture is changed, unless `FACELOC_TEST_MUTATIONS` asks for more.
const ROUNDS: usize = 40;

thread_local! {
    static OWN_PANICS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// The library turns a panic into an error. That is enough for the decoders that it uses, and not
/// for its own code.
fn record_own_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if panic
                .location()
                .is_some_and(|at| with_slashes(at.file()).starts_with("crates/faceloc-formats/"))
            {
                OWN_PANICS.with_borrow_mut(|panics| panics.push(panic.to_string()));
            }
            usual_hook(panic);
        }));
    });
}

fn mutated(original: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let len = if rng.u8(..4) == 0 {
        rng.usize(1..original.len())
    } else {
        original.len()
    };
    let mut bytes = original[..len].to_vec();
    for _ in 0..rng.usize(1..=3) {
        // Headers are at the start, and a TIFF's directory may be at the end.
        let at = match rng.u8(..4) {
            0 => rng.usize(..len),
            1 => len - 1 - rng.usize(..len.min(200)),
            _ => rng.usize(..len.min(400)),
        };
        match rng.u8(..4) {
            0 => bytes[at..len.min(at + 4)].fill(0xff),
            1 => bytes[at] = rng.u8(..5),
            _ => bytes[at] = rng.u8(..),
        }
    }
    bytes
}

fn read_all(bytes: Vec<u8>) -> Result<(), Error> {
    let file = Loader::new()
        .max_pixels(1 << 20)
        .open_bytes(bytes, "damaged")?;
    let file = faceloc::internal::stored_image(&file);
    let size = (file.width(), file.height());
    file.metadata();
    file.color_profile();
    file.png_color_chunks();
    file.resolution();
    file.plays();
    assert_eq!(file.decode()?.dimensions(), size);
    if file.needs_decoding_for_copy() {
        let raster = file.decode_for_copy()?;
        assert!(
            raster.image.dimensions() == size
                && raster.alpha.is_none_or(|alpha| alpha.dimensions() == size)
        );
    }
    match file.contents() {
        Contents::Animation(_) => {
            for frame in file.frames()? {
                assert_eq!(frame?.raster.image.dimensions(), size);
            }
        }
        Contents::Pages(_) => {
            for page in file.pages()? {
                page?;
            }
        }
        _ => {}
    }
    Ok(())
}

#[test]
fn damaged_files_of_every_format_give_pixels_or_an_error() {
    record_own_panics();
    let rounds =
        std::env::var("FACELOC_TEST_MUTATIONS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for folder in ["formats", "samples", "transparent", "animated"] {
        for name in files_in(&fixture(folder)) {
            let original = read(&format!("{folder}/{name}"));
            for _ in 0..rounds {
                if let Err(error) = read_all(mutated(&original, &mut rng)) {
                    assert!(error.to_string().starts_with("damaged: "), "{error}");
                    refused += 1;
                }
            }
        }
    }
    assert_eq!(OWN_PANICS.take(), [""; 0]);
    assert!(refused > 100);
}
