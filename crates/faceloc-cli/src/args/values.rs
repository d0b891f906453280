//! The values of flags, from their text.

pub use faceloc::hide::Margin;

pub fn margin(text: &str) -> Result<Margin, String> {
    let number = |text: &str| {
        text.parse::<f64>()
            .ok()
            .filter(|value| value.is_finite() && *value >= 0.0)
    };
    let margin = match (text.strip_suffix('%'), text.strip_suffix("px")) {
        (Some(percent), _) => number(percent).map(|percent| Margin::Fraction(percent / 100.0)),
        (_, Some(pixels)) => number(pixels).map(Margin::Pixels),
        // A bare 20 could mean pixels or per cent, and hardly twenty boxes.
        _ => number(text)
            .filter(|&fraction| fraction <= 4.0)
            .map(Margin::Fraction),
    };
    margin.ok_or(
        "give a fraction up to 4 such as 0.25, a percentage such as 25%, or pixels such as 20px"
            .into(),
    )
}

pub fn cpus(text: &str) -> Result<isize, String> {
    text.parse()
        .ok()
        .filter(|&count| count == -1 || count > 0)
        .ok_or("give a number of cores, or -1 for all".into())
}

pub fn seconds(text: &str) -> Result<f64, String> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds: &f64| (1e-3..=1e9).contains(seconds));
    seconds.ok_or("give seconds such as 0.5, from 0.001 up".into())
}

pub fn distance(text: &str) -> Result<f64, String> {
    let distance = text
        .parse()
        .ok()
        .filter(|distance: &f64| distance.is_finite() && *distance >= 0.0);
    distance.ok_or("give a distance such as 0.5".into())
}

pub fn size(text: &str) -> Result<(u32, u32), String> {
    sides(text, 16384).ok_or("give a size such as 1920x1080, with sides up to 16384".into())
}

pub fn crop_size(text: &str) -> Result<(u32, u32), String> {
    sides(text, 8192).ok_or("give a size such as 224x224, with sides up to 8192".into())
}

fn sides(text: &str, longest: u32) -> Option<(u32, u32)> {
    let side = |text: &str| {
        text.parse()
            .ok()
            .filter(|side| (1..=longest).contains(side))
    };
    let (width, height) = text.split_once(['x', 'X', '×'])?;
    side(width).zip(side(height))
}
