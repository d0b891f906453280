//! What makes a viewer show a photo as a panorama: Google's GPano fields in its XMP.
//!
//! Only known fields are kept, and each is parsed and written anew. So no text of the original gets
//! into a copy.

use std::collections::BTreeMap;

use faceloc::Rect;
use faceloc_formats::Metadata;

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

/// In these projections the left and right edges meet, if the photo goes all the way round.
const ROUND_PROJECTIONS: [&str; 4] = ["equirectangular", "cylindrical", "spherical", "mercator"];

const PROJECTION_TYPE: &str = "ProjectionType";
const USE_VIEWER: &str = "UsePanoramaViewer";
const CROPPED_WIDTH: &str = "CroppedAreaImageWidthPixels";
const FULL_WIDTH: &str = "FullPanoWidthPixels";
const VIEW_HEADING: &str = "InitialViewHeadingDegrees";

/// This field says where north was. It tells something of the place, so it is not kept.
const COMPASS_HEADING: &str = "PoseHeadingDegrees";

/// The fields that say which part of the sphere the photo is, how it is levelled, and where a
/// viewer starts.
const NUMBER_FIELDS: [&str; 15] = [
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

/// A copy's numbers have at most six decimals.
const STEPS_IN_ONE: f64 = 1e6;

/// A photo that has this share of the full width goes all the way round. Stitchers lose a few
/// pixels.
const LEAST_FULL_CIRCLE: f64 = 0.99;

#[derive(Default)]
pub struct Panorama {
    projection: Option<&'static str>,
    uses_viewer: Option<bool>,
    numbers: BTreeMap<&'static str, f64>,
}

impl Panorama {
    /// The fields of a photo that says it is a panorama.
    pub fn of(metadata: &Metadata<'_>) -> Option<Self> {
        let packets = metadata.extended_xmp.iter().chain(&metadata.xmp);
        Self::from_packets(packets.map(|packet| &packet[..]))
    }

    /// Whether the photo's left and right edges meet.
    pub fn has_seam(&self) -> bool {
        let is_round = |projection| ROUND_PROJECTIONS.contains(&projection);
        let has_full_width = match (
            self.numbers.get(CROPPED_WIDTH),
            self.numbers.get(FULL_WIDTH),
        ) {
            (Some(&cropped), Some(&full)) => cropped >= LEAST_FULL_CIRCLE * full,
            _ => true,
        };
        self.projection.is_none_or(is_round) && has_full_width
    }

    /// An XMP packet with these fields alone.
    pub fn to_xmp(&self) -> String {
        let mut fields = String::new();
        let mut add = |name: &str, value: &str| fields += &format!("\n   GPano:{name}=\"{value}\"");
        if let Some(projection) = self.projection {
            add(PROJECTION_TYPE, projection);
        }
        if let Some(uses_viewer) = self.uses_viewer {
            add(USE_VIEWER, if uses_viewer { "True" } else { "False" });
        }
        for (name, number) in &self.numbers {
            let rounded = (number * STEPS_IN_ONE).round() / STEPS_IN_ONE;
            add(name, &rounded.to_string());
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

    /// A later packet's fields replace an earlier one's.
    fn from_packets<'a>(packets: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        let mut panorama = Self::default();
        for packet in packets {
            panorama.read(&String::from_utf8_lossy(packet));
        }
        // The first view is given by the compass too, and has to stay on the same part of the
        // photo.
        if let Some(compass) = panorama.numbers.remove(COMPASS_HEADING)
            && let Some(view) = panorama.numbers.get_mut(VIEW_HEADING)
        {
            *view = (*view - compass).rem_euclid(360.0);
        }
        let is_panorama =
            panorama.projection.is_some() || panorama.numbers.contains_key(FULL_WIDTH);
        is_panorama.then_some(panorama)
    }

    /// Fields are found by their names and not by a parser, so damaged XML does no harm.
    fn read(&mut self, packet: &str) {
        let Some(prefix) = gpano_prefix(packet) else {
            return;
        };
        let field = |name: &str| field_value(packet, &format!("{prefix}:{name}"));
        if let Some(value) = field(PROJECTION_TYPE) {
            let mut known = PROJECTIONS.into_iter();
            self.projection = known.find(|known| value.eq_ignore_ascii_case(known));
        }
        if let Some(value) = field(USE_VIEWER) {
            self.uses_viewer = value.to_ascii_lowercase().parse().ok();
        }
        for name in NUMBER_FIELDS {
            if let Some(Ok(number)) = field(name).map(str::parse::<f64>)
                && number.abs() < LARGEST_NUMBER
            {
                self.numbers.insert(name, number);
            }
        }
    }
}

/// The boxes in a picture whose edges meet, and each once more beyond the edge that it is further
/// from. So a face, or its margin, that reaches across the seam is hidden at both ends of the
/// picture.
pub fn repeated_beyond_seam(boxes: &[Rect<f32>], width: u32) -> Vec<Rect<f32>> {
    let width = width as f32;
    let mut all = boxes.to_vec();
    for face in boxes {
        // A repeated box that does not reach into the picture hides nothing, and does no harm.
        let is_in_left_half = face.left + face.right < width;
        let shift = if is_in_left_half { width } else { -width };
        all.push(face.shifted(shift, 0.0));
    }
    all
}

/// The prefix that a packet gives GPano's names.
fn gpano_prefix(packet: &str) -> Option<&str> {
    let (before_namespace, _) = packet.split_once(NAMESPACE)?;
    let (_, declaration) = before_namespace.rsplit_once("xmlns:")?;
    let (prefix, _) = declaration.split_once('=')?;
    Some(prefix.trim())
}

/// The value of the first attribute or element with this name.
fn field_value<'a>(packet: &'a str, name: &str) -> Option<&'a str> {
    let mut places = packet.match_indices(name);
    places.find_map(|(at, _)| value_after(&packet[..at], &packet[at + name.len()..]))
}

/// A field's value, from the text before and after its name.
fn value_after<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let from_value_on = match after.trim_start().strip_prefix('=') {
        Some(quoted) => quoted.trim_start().strip_prefix(['"', '\''])?,
        // An element may declare its namespace before its start tag ends.
        None if before.ends_with('<') => after.split_once('>')?.1,
        None => return None,
    };
    Some(from_value_on.split(['"', '\'', '<']).next()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_fields(fields: &str) -> Option<Panorama> {
        let packet = format!("<a xmlns:p='{NAMESPACE}' {fields}");
        Panorama::from_packets([packet.as_bytes()])
    }

    #[test]
    fn a_copy_keeps_the_first_view_but_neither_north_nor_any_text() {
        let fields = "p:ProjectionType='Cylindrical' p:PoseHeadingDegrees='100' \
                      p:PoseRollDegrees='Alice' p:CaptureSoftware='Alice'>\
                      <p:InitialViewHeadingDegrees x='y'> 90 </p:InitialViewHeadingDegrees>";
        let xmp = with_fields(fields).unwrap().to_xmp();
        let kept: Vec<&str> = xmp.split("\n   GPano:").skip(1).collect();
        assert_eq!(kept.len(), 2, "{xmp}");
        assert_eq!(kept[0], r#"ProjectionType="cylindrical""#);
        assert!(kept[1].starts_with(r#"InitialViewHeadingDegrees="350"/>"#));
    }

    #[test]
    fn only_a_photo_that_goes_all_the_way_round_has_a_seam() {
        let has_seam = |cropped: u32| {
            let fields =
                format!("p:FullPanoWidthPixels='1000' p:CroppedAreaImageWidthPixels='{cropped}'");
            with_fields(&fields).unwrap().has_seam()
        };
        assert!(has_seam(995));
        assert!(!has_seam(900));
        assert!(
            !with_fields("p:ProjectionType='fisheye'")
                .unwrap()
                .has_seam()
        );
        assert!(with_fields("p:PoseRollDegrees='1'").is_none());
    }

    #[test]
    fn a_box_on_the_seam_is_hidden_at_both_ends() {
        let face = Rect {
            left: -5.0,
            top: 0.0,
            right: 5.0,
            bottom: 10.0,
        };
        let at_right_end = face.shifted(100.0, 0.0);
        assert_eq!(repeated_beyond_seam(&[face], 100), [face, at_right_end]);
        assert_eq!(repeated_beyond_seam(&[at_right_end], 100)[1], face);
    }
}
