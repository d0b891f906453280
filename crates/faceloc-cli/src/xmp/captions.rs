//! The captions, keywords and credits in a photo's EXIF and IPTC, as the XMP properties that stand for them.

use exif::{In, Tag, Value};

use super::rdf::{DC, XMP, escaped};
use super::start::Properties;

/// A prefix and its namespace.
type Namespace = (&'static str, &'static str);

const DUBLIN_CORE: Namespace = ("dc", DC);
const BASIC: Namespace = ("xmp", XMP);
const EXIF: Namespace = ("exif", "http://ns.adobe.com/exif/1.0/");
const PHOTOSHOP: Namespace = ("photoshop", "http://ns.adobe.com/photoshop/1.0/");
const IPTC_CORE: Namespace = (
    "Iptc4xmpCore",
    "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
);

/// The stars that Windows gives a photo.
const RATING: Tag = Tag(exif::Context::Tiff, 0x4746);

/// A data set of IPTC starts with this byte, its record, its number, and its length in two bytes.
const IPTC_MARKER: u8 = 0x1c;
const APPLICATION_RECORD: u8 = 2;

#[derive(Clone, Copy)]
enum Shape {
    Text,
    /// Text that could have translations.
    Alt,
    Bag,
    Seq,
}

/// An XMP property, and the number of IPTC's data set and the EXIF tag that it stands for.
struct Mapping(Namespace, &'static str, Shape, Option<u8>, Option<Tag>);

const MAPPINGS: [Mapping; 22] = [
    Mapping(DUBLIN_CORE, "title", Shape::Alt, Some(5), None),
    Mapping(PHOTOSHOP, "Urgency", Shape::Text, Some(10), None),
    Mapping(PHOTOSHOP, "Category", Shape::Text, Some(15), None),
    Mapping(
        PHOTOSHOP,
        "SupplementalCategories",
        Shape::Bag,
        Some(20),
        None,
    ),
    Mapping(DUBLIN_CORE, "subject", Shape::Bag, Some(25), None),
    Mapping(PHOTOSHOP, "Instructions", Shape::Text, Some(40), None),
    Mapping(
        DUBLIN_CORE,
        "creator",
        Shape::Seq,
        Some(80),
        Some(Tag::Artist),
    ),
    Mapping(PHOTOSHOP, "AuthorsPosition", Shape::Text, Some(85), None),
    Mapping(PHOTOSHOP, "City", Shape::Text, Some(90), None),
    Mapping(IPTC_CORE, "Location", Shape::Text, Some(92), None),
    Mapping(PHOTOSHOP, "State", Shape::Text, Some(95), None),
    Mapping(IPTC_CORE, "CountryCode", Shape::Text, Some(100), None),
    Mapping(PHOTOSHOP, "Country", Shape::Text, Some(101), None),
    Mapping(
        PHOTOSHOP,
        "TransmissionReference",
        Shape::Text,
        Some(103),
        None,
    ),
    Mapping(PHOTOSHOP, "Headline", Shape::Text, Some(105), None),
    Mapping(PHOTOSHOP, "Credit", Shape::Text, Some(110), None),
    Mapping(PHOTOSHOP, "Source", Shape::Text, Some(115), None),
    Mapping(
        DUBLIN_CORE,
        "rights",
        Shape::Alt,
        Some(116),
        Some(Tag::Copyright),
    ),
    Mapping(
        DUBLIN_CORE,
        "description",
        Shape::Alt,
        Some(120),
        Some(Tag::ImageDescription),
    ),
    Mapping(PHOTOSHOP, "CaptionWriter", Shape::Text, Some(122), None),
    Mapping(
        EXIF,
        "UserComment",
        Shape::Alt,
        None,
        Some(Tag::UserComment),
    ),
    Mapping(BASIC, "Rating", Shape::Text, None, Some(RATING)),
];

pub struct Captions {
    /// For each mapping, its values.
    values: Vec<Vec<String>>,
    /// Whether EXIF says which way up the photo is.
    pub has_orientation: bool,
}

impl Captions {
    /// Of a damaged block, what can be read is taken. IPTC's values count for more than EXIF's, which cameras fill in.
    pub fn read(exif: Option<&[u8]>, iptc: Option<&[u8]>) -> Self {
        let exif = exif.and_then(parse_exif);
        let data_sets = application_record(iptc.unwrap_or_default());
        let values_of = |&Mapping(.., number, tag): &Mapping| {
            let in_iptc = data_sets.iter().filter(|(own, _)| Some(*own) == number);
            let in_iptc: Vec<String> = in_iptc
                .filter_map(|(_, bytes)| trimmed(&decoded(bytes)))
                .collect();
            if !in_iptc.is_empty() {
                return in_iptc;
            }
            exif.as_ref()
                .zip(tag)
                .and_then(|(exif, tag)| trimmed(&exif_text(exif, tag)?))
                .into_iter()
                .collect()
        };
        Self {
            values: MAPPINGS.iter().map(values_of).collect(),
            has_orientation: exif
                .as_ref()
                .is_some_and(|exif| exif.get_field(Tag::Orientation, In::PRIMARY).is_some()),
        }
    }

    /// An XMP description of those that are not among the `present` properties, or nothing.
    pub fn description(&self, present: &Properties) -> String {
        let mut elements = String::new();
        for (&Mapping((prefix, namespace), name, shape, ..), values) in
            MAPPINGS.iter().zip(&self.values)
        {
            if values.is_empty() || present.contains(&(namespace.into(), name.into())) {
                continue;
            }
            let content = content(shape, values);
            elements += &format!(
                " <{prefix}:{name} xmlns:{prefix}=\"{namespace}\">{content}</{prefix}:{name}>\n"
            );
        }
        if elements.is_empty() {
            return elements;
        }
        format!("<rdf:Description rdf:about=\"\">\n{elements}</rdf:Description>\n")
    }
}

fn content(shape: Shape, values: &[String]) -> String {
    let first = escaped(&values[0]);
    let items: String = values
        .iter()
        .map(|value| format!("<rdf:li>{}</rdf:li>", escaped(value)))
        .collect();
    match shape {
        Shape::Text => first,
        Shape::Alt => format!("<rdf:Alt><rdf:li xml:lang=\"x-default\">{first}</rdf:li></rdf:Alt>"),
        Shape::Bag => format!("<rdf:Bag>{items}</rdf:Bag>"),
        Shape::Seq => format!("<rdf:Seq>{items}</rdf:Seq>"),
    }
}

/// The number and the bytes of each data set that describes the picture.
fn application_record(mut iptc: &[u8]) -> Vec<(u8, &[u8])> {
    let mut data_sets = Vec::new();
    while let [IPTC_MARKER, record, number, high, low, rest @ ..] = iptc {
        let Some((bytes, rest)) = rest.split_at_checked(u16::from_be_bytes([*high, *low]).into())
        else {
            break;
        };
        if *record == APPLICATION_RECORD {
            data_sets.push((*number, bytes));
        }
        iptc = rest;
    }
    data_sets
}

fn parse_exif(block: &[u8]) -> Option<exif::Exif> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(block.len()).ok()?;
    copy.extend_from_slice(block);
    let read = exif::Reader::new().continue_on_error(true).read_raw(copy);
    read.or_else(|error| error.distill_partial_result(drop))
        .ok()
}

fn exif_text(exif: &exif::Exif, tag: Tag) -> Option<String> {
    match &exif.get_field(tag, In::PRIMARY)?.value {
        // A copyright has the photographer's part and the editor's.
        Value::Ascii(parts) => Some(decoded(&parts.join(&b' '))),
        // A comment starts with eight bytes that name its character set.
        Value::Undefined(bytes, _) => match bytes.split_at_checked(8)? {
            (b"UNICODE\0", text) if exif.little_endian() => {
                Some(encoding_rs::UTF_16LE.decode(text).0.into())
            }
            (b"UNICODE\0", text) => Some(encoding_rs::UTF_16BE.decode(text).0.into()),
            (b"ASCII\0\0\0" | b"\0\0\0\0\0\0\0\0", text) => Some(decoded(text)),
            _ => None,
        },
        number => Some(number.get_uint(0)?.to_string()),
    }
}

/// The Metadata Working Group's rule for text whose character set is not stated: UTF-8 if it is valid as that.
fn decoded(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => encoding_rs::WINDOWS_1252.decode(bytes).0.into(),
    }
}

/// Cameras fill the fields that are not set with spaces or zeros.
fn trimmed(text: &str) -> Option<String> {
    let text = text.split('\0').next()?.trim();
    (!text.is_empty()).then(|| text.into())
}
