//! What makes a viewer show a photo as a panorama: Google's GPano fields in its XMP.
//!
//! Only known fields are kept, and each is parsed and written anew, so no text of the original gets into a copy.

use std::collections::BTreeMap;
use std::fmt::Write;

use faceloc_formats::StoredImage;

use faceloc::Rect;

const NAMESPACE: &str = "http://ns.google.com/photos/1.0/panorama/";

const PROJECTIONS: [&str; 8] = [
    "equirectangular",
    "cylindrical",
    "rectilinear",
    "spherical",
    "cubemap",
    "fisheye",
    "stereographic",
    "mercator",
];

/// In these the left and right edges meet, if the photo goes all the way round.
const ROUND_PROJECTIONS: [&str; 4] = ["equirectangular", "cylindrical", "spherical", "mercator"];

const CROPPED_WIDTH: &str = "CroppedAreaImageWidthPixels";
const FULL_WIDTH: &str = "FullPanoWidthPixels";
const VIEW_HEADING: &str = "InitialViewHeadingDegrees";

/// Where north was. It tells of the place, and is not kept.
const COMPASS_HEADING: &str = "PoseHeadingDegrees";

/// The fields that say which part of the sphere the photo is, how it is levelled, and where a viewer starts.
const NUMBERS: [&str; 15] = [
    CROPPED_WIDTH,
    "CroppedAreaImageHeightPixels",
    "CroppedAreaLeftPixels",
    "CroppedAreaTopPixels",
    FULL_WIDTH,
    "FullPanoHeightPixels",
    "PosePitchDegrees",
    "PoseRollDegrees",
    VIEW_HEADING,
    "InitialViewPitchDegrees",
    "InitialViewRollDegrees",
    "InitialHorizontalFOVDegrees",
    "InitialVerticalFOVDegrees",
    "InitialCameraDolly",
    COMPASS_HEADING,
];

/// No field has a sound value beyond this.
const LARGEST_NUMBER: f64 = 1e9;

/// A photo that has this share of the full width goes all the way round. Stitchers lose a few pixels.
const LEAST_FULL_CIRCLE: f64 = 0.99;

#[derive(Default)]
pub struct Panorama {
    projection: Option<&'static str>,
    uses_viewer: Option<bool>,
    numbers: BTreeMap<&'static str, f64>,
}

impl Panorama {
    pub fn of(file: &StoredImage) -> Option<Self> {
        let metadata = file.metadata();
        let mut panorama = Self::default();
        for packet in [metadata.extended_xmp, metadata.xmp].into_iter().flatten() {
            panorama.read(&String::from_utf8_lossy(&packet));
        }
        if let Some(compass) = panorama.numbers.remove(COMPASS_HEADING) {
            // The first view is given by the compass too, and has to stay on the same part of the photo.
            panorama
                .numbers
                .entry(VIEW_HEADING)
                .and_modify(|view| *view = (*view - compass).rem_euclid(360.0));
        }
        let is_panorama =
            panorama.projection.is_some() || panorama.numbers.contains_key(FULL_WIDTH);
        is_panorama.then_some(panorama)
    }

    /// XMP has a field as an attribute or as an element. It is found by its name, so damaged XML does no harm.
    fn read(&mut self, packet: &str) {
        let Some(prefix) = prefix_in(packet) else {
            return;
        };
        let field = |name: &str| value_in(packet, &format!("{prefix}:{name}"));
        if let Some(value) = field("ProjectionType") {
            self.projection = PROJECTIONS
                .into_iter()
                .find(|known| value.eq_ignore_ascii_case(known));
        }
        if let Some(value) = field("UsePanoramaViewer") {
            self.uses_viewer = value.to_ascii_lowercase().parse().ok();
        }
        for name in NUMBERS {
            if let Some(number) = field(name).and_then(|value| value.parse::<f64>().ok())
                && number.abs() < LARGEST_NUMBER
            {
                self.numbers.insert(name, number);
            }
        }
    }

    /// Whether its left and right edges meet.
    pub fn has_seam(&self) -> bool {
        let is_round = self
            .projection
            .is_none_or(|projection| ROUND_PROJECTIONS.contains(&projection));
        let widths = self
            .numbers
            .get(CROPPED_WIDTH)
            .zip(self.numbers.get(FULL_WIDTH));
        is_round && widths.is_none_or(|(cropped, full)| *cropped >= LEAST_FULL_CIRCLE * full)
    }

    /// An XMP packet of these fields alone.
    pub fn packet(&self) -> String {
        let mut fields = String::new();
        let mut add = |name: &str, value: &dyn std::fmt::Display| {
            write!(fields, "\n   GPano:{name}=\"{value}\"").expect("a string takes any text");
        };
        if let Some(projection) = self.projection {
            add("ProjectionType", &projection);
        }
        if let Some(uses_viewer) = self.uses_viewer {
            add(
                "UsePanoramaViewer",
                if uses_viewer { &"True" } else { &"False" },
            );
        }
        for (name, number) in &self.numbers {
            add(name, &((number * 1e6).round() / 1e6));
        }
        format!(
            "<?xpacket begin=\"\u{feff}\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>\n\
             <x:xmpmeta xmlns:x=\"adobe:ns:meta/\">\n \
             <rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\">\n  \
             <rdf:Description rdf:about=\"\" xmlns:GPano=\"{NAMESPACE}\"{fields}/>\n \
             </rdf:RDF>\n\
             </x:xmpmeta>\n\
             <?xpacket end=\"w\"?>"
        )
    }
}

/// The prefix that a packet gives GPano's names.
fn prefix_in(packet: &str) -> Option<&str> {
    let before = &packet[..packet.find(NAMESPACE)?];
    let declaration = &before[before.rfind("xmlns:")? + "xmlns:".len()..];
    Some(declaration.split_once('=')?.0.trim())
}

fn value_in<'a>(packet: &'a str, name: &str) -> Option<&'a str> {
    packet.match_indices(name).find_map(|(at, _)| {
        let after_name = packet[at + name.len()..].trim_start();
        let value = match after_name.strip_prefix('=') {
            Some(quoted) => quoted.trim_start().strip_prefix(['"', '\''])?,
            // An element may declare its namespace before it closes.
            None if packet[..at].ends_with('<') => after_name.split_once('>')?.1,
            None => return None,
        };
        Some(value.split(['"', '\'', '<']).next()?.trim())
    })
}

/// The boxes of a panorama of this `width`, and each once more beyond the edge that it is further from.
pub fn across_the_seam(boxes: &[Rect<f32>], width: u32) -> Vec<Rect<f32>> {
    let width = width as f32;
    let mut all = boxes.to_vec();
    for face in boxes {
        // A box whose margin does not reach into the photo hides nothing.
        let shift = if face.left + face.right < width {
            width
        } else {
            -width
        };
        all.push(face.shifted(shift, 0.0));
    }
    all
}
