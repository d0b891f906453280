//! Prints the faces in a photo: `cargo run --release --example find_faces -- samples/astronaut.jpg`.

use faceloc::Model;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let image = faceloc::load_image(
        std::env::args_os()
            .nth(1)
            .ok_or("give the path of a photo")?,
    )?;
    for face in faceloc::face_locations(&image, 1, Model::Cnn)? {
        let faceloc::Face {
            top,
            right,
            bottom,
            left,
            score,
            ..
        } = face;
        println!("top {top}, right {right}, bottom {bottom}, left {left}, score {score:.3}");
    }
    Ok(())
}
