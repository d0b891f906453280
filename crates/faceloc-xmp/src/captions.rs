//! The captions, keywords and credits in a photo's EXIF and IPTC, as the matching XMP properties.

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use exif::{Exif, In, Tag, Value};

use super::rdf::{self, PropertySet, escaped};

#[derive(Clone, Copy)]
struct Namespace {
    prefix: &'static str,
    uri: &'static str,
}

const DC: Namespace = Namespace {
    prefix: "dc",
    uri: rdf::DC,
};
const XMP: Namespace = Namespace {
    prefix: "xmp",
    uri: rdf::XMP,
};
const EXIF: Namespace = Namespace {
    prefix: "exif",
    uri: rdf::EXIF,
};
const PHOTOSHOP: Namespace = Namespace {
    prefix: "photoshop",
    uri: "http://ns.adobe.com/photoshop/1.0/",
};
const IPTC_CORE: Namespace = Namespace {
    prefix: "Iptc4xmpCore",
    uri: "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
};

/// The EXIF tag for the stars that Windows gives a photo.
const RATING: Tag = Tag(exif::Context::Tiff, 0x4746);

/// An EXIF comment starts with this many bytes, which name its character set.
const CHARACTER_SET_BYTES: usize = 8;

/// A data set of IPTC starts with this byte, its record, its number, and two bytes of length.
const IPTC_MARKER: u8 = 0x1c;

/// IPTC's record of the data sets that describe the picture.
const APPLICATION_RECORD: u8 = 2;

/// How XMP holds a property's values.
#[derive(Clone, Copy)]
enum Shape {
    Text,
    /// One text that could have translations.
    Alt,
    /// A list without an order.
    Bag,
    /// A list with an order.
    Seq,
}

/// An XMP property, and the fields of IPTC and EXIF that mean the same.
struct Property {
    namespace: Namespace,
    name: &'static str,
    shape: Shape,
    iptc_number: Option<u8>,
    exif_tag: Option<Tag>,
}

const fn property(namespace: Namespace, name: &'static str, shape: Shape) -> Property {
    Property {
        namespace,
        name,
        shape,
        iptc_number: None,
        exif_tag: None,
    }
}

impl Property {
    const fn iptc(mut self, number: u8) -> Self {
        self.iptc_number = Some(number);
        self
    }

    const fn exif(mut self, tag: Tag) -> Self {
        self.exif_tag = Some(tag);
        self
    }
}

#[rustfmt::skip]
static PROPERTIES: [Property; 22] = [
    property(DC, "title", Shape::Alt).iptc(5),
    property(PHOTOSHOP, "Urgency", Shape::Text).iptc(10),
    property(PHOTOSHOP, "Category", Shape::Text).iptc(15),
    property(PHOTOSHOP, "SupplementalCategories", Shape::Bag).iptc(20),
    property(DC, "subject", Shape::Bag).iptc(25),
    property(PHOTOSHOP, "Instructions", Shape::Text).iptc(40),
    property(DC, "creator", Shape::Seq).iptc(80).exif(Tag::Artist),
    property(PHOTOSHOP, "AuthorsPosition", Shape::Text).iptc(85),
    property(PHOTOSHOP, "City", Shape::Text).iptc(90),
    property(IPTC_CORE, "Location", Shape::Text).iptc(92),
    property(PHOTOSHOP, "State", Shape::Text).iptc(95),
    property(IPTC_CORE, "CountryCode", Shape::Text).iptc(100),
    property(PHOTOSHOP, "Country", Shape::Text).iptc(101),
    property(PHOTOSHOP, "TransmissionReference", Shape::Text).iptc(103),
    property(PHOTOSHOP, "Headline", Shape::Text).iptc(105),
    property(PHOTOSHOP, "Credit", Shape::Text).iptc(110),
    property(PHOTOSHOP, "Source", Shape::Text).iptc(115),
    property(DC, "rights", Shape::Alt).iptc(116).exif(Tag::Copyright),
    property(DC, "description", Shape::Alt).iptc(120).exif(Tag::ImageDescription),
    property(PHOTOSHOP, "CaptionWriter", Shape::Text).iptc(122),
    property(EXIF, "UserComment", Shape::Alt).exif(Tag::UserComment),
    property(XMP, "Rating", Shape::Text).exif(RATING),
];

/// What a photo's EXIF and IPTC say about it.
pub struct Captions {
    captions: Vec<Caption>,
    /// EXIF says which way up the photo is.
    pub has_orientation: bool,
}

struct Caption {
    property: &'static Property,
    /// There is at least one value.
    values: Vec<String>,
}

struct DataSet<'a> {
    number: u8,
    bytes: &'a [u8],
}

impl Captions {
    /// Takes what can be read of each block, even of a damaged one. IPTC's values come before
    /// EXIF's, which cameras fill in by themselves.
    pub fn read(exif: Option<&[u8]>, iptc: Option<&[u8]>) -> Self {
        let exif = exif.and_then(parse_exif);
        let data_sets = application_record(iptc.unwrap_or_default());
        let mut captions = Vec::new();
        for property in &PROPERTIES {
            let mut values = iptc_values(&data_sets, property);
            if values.is_empty() {
                values.extend(exif.as_ref().and_then(|exif| exif_value(exif, property)));
            }
            if !values.is_empty() {
                captions.push(Caption { property, values });
            }
        }
        let has_orientation =
            exif.is_some_and(|exif| exif.get_field(Tag::Orientation, In::PRIMARY).is_some());
        Self {
            captions,
            has_orientation,
        }
    }

    /// An `rdf:Description` with the captions that are not `present` yet, or nothing if all are.
    pub fn description(&self, present: &PropertySet) -> String {
        let mut elements = String::new();
        for caption in &self.captions {
            let Namespace { prefix, uri } = caption.property.namespace;
            let name = caption.property.name;
            if present.contains(uri, name) {
                continue;
            }
            let content = caption.content();
            elements += &format!(
                " <{prefix}:{name} xmlns:{prefix}=\"{uri}\">{content}</{prefix}:{name}>\n"
            );
        }
        if elements.is_empty() {
            return elements;
        }
        format!("<rdf:Description rdf:about=\"\">\n{elements}</rdf:Description>\n")
    }
}

impl Caption {
    /// The XML within the property's element.
    fn content(&self) -> String {
        let first = escaped(&self.values[0]);
        let item = |value: &String| format!("<rdf:li>{}</rdf:li>", escaped(value));
        let items: String = self.values.iter().map(item).collect();
        match self.property.shape {
            Shape::Text => first,
            Shape::Alt => {
                format!("<rdf:Alt><rdf:li xml:lang=\"x-default\">{first}</rdf:li></rdf:Alt>")
            }
            Shape::Bag => format!("<rdf:Bag>{items}</rdf:Bag>"),
            Shape::Seq => format!("<rdf:Seq>{items}</rdf:Seq>"),
        }
    }
}

fn application_record(mut iptc: &[u8]) -> Vec<DataSet<'_>> {
    let mut data_sets = Vec::new();
    while let &[IPTC_MARKER, record, number, high, low, ref rest @ ..] = iptc {
        let len = u16::from_be_bytes([high, low]);
        let Some((bytes, rest)) = rest.split_at_checked(len.into()) else {
            break;
        };
        if record == APPLICATION_RECORD {
            data_sets.push(DataSet { number, bytes });
        }
        iptc = rest;
    }
    data_sets
}

fn iptc_values(data_sets: &[DataSet<'_>], property: &Property) -> Vec<String> {
    data_sets
        .iter()
        .filter(|data_set| Some(data_set.number) == property.iptc_number)
        .filter_map(|data_set| without_padding(&decoded(data_set.bytes)))
        .collect()
}

fn parse_exif(block: &[u8]) -> Option<Exif> {
    // The parser wants a copy, and a TIFF's block is the whole file.
    let mut copy = Vec::new();
    copy.try_reserve_exact(block.len()).ok()?;
    copy.extend_from_slice(block);
    match exif::Reader::new().continue_on_error(true).read_raw(copy) {
        Ok(exif) => Some(exif),
        Err(error) => error.distill_partial_result(drop).ok(),
    }
}

fn exif_value(exif: &Exif, property: &Property) -> Option<String> {
    let field = exif.get_field(property.exif_tag?, In::PRIMARY)?;
    let text = match &field.value {
        // A copyright has two parts: the photographer's and the editor's.
        Value::Ascii(parts) => decoded(&parts.join(&b' ')),
        Value::Undefined(bytes, _) => comment_text(bytes, exif.little_endian())?,
        number => number.get_uint(0)?.to_string(),
    };
    without_padding(&text)
}

fn comment_text(bytes: &[u8], is_little_endian: bool) -> Option<String> {
    let (character_set, text) = bytes.split_at_checked(CHARACTER_SET_BYTES)?;
    match character_set {
        b"UNICODE\0" if is_little_endian => Some(UTF_16LE.decode(text).0.into()),
        b"UNICODE\0" => Some(UTF_16BE.decode(text).0.into()),
        b"ASCII\0\0\0" | b"\0\0\0\0\0\0\0\0" => Some(decoded(text)),
        _ => None,
    }
}

/// MWG's rule for text whose character set is not stated is to take it for UTF-8 if it is valid so.
fn decoded(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => WINDOWS_1252.decode(bytes).0.into(),
    }
}

/// Cameras fill the fields that are not set with spaces or zeros. Such a field gives `None`.
fn without_padding(text: &str) -> Option<String> {
    let text = text.split('\0').next()?.trim();
    if text.is_empty() {
        return None;
    }
    Some(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iptc_becomes_the_properties_that_are_not_there_yet() {
        let title = b"\x1c\x02\x05\0\x01T";
        let keywords = b"\x1c\x02\x19\0\x04caf\xe9\x1c\x02\x19\0\x03a&b";
        let blank_city = b"\x1c\x02\x5a\0\x02 \0";
        let cut_short = b"\x1c\x02\x78\0\x09abc";
        let iptc = [&title[..], keywords, blank_city, cut_short].concat();
        let mut present = PropertySet::default();
        present.insert(rdf::DC, "title");

        let description = Captions::read(None, Some(&iptc)).description(&present);
        let lines: Vec<&str> = description.lines().collect();
        assert_eq!(lines.len(), 3, "{description}");
        let items = "<rdf:li>café</rdf:li><rdf:li>a&#38;b</rdf:li></rdf:Bag></dc:subject>";
        assert!(lines[1].ends_with(items), "{description}");
    }
}
