//! Prints the faces in a photo.
//!
//! Run it with `cargo run --release --example find_faces -- samples/astronaut.jpg`.

use faceloc::Model;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("give the path of a photo")?;
    let image = faceloc::load_image(path)?;
    for face in faceloc::face_locations(&image, 1, Model::Cnn)? {
        println!(
            "top {}, right {}, bottom {}, left {}, score {:.3}",
            face.top, face.right, face.bottom, face.left, face.score
        );
    }
    Ok(())
}
