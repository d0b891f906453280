//! The packet that a new sidecar starts from: the photo's own metadata.
//!
//! A photo manager that finds a sidecar reads it in place of the photo's XMP, and of its captions in EXIF and IPTC. A sidecar
//! with regions alone would hide all of that.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use faceloc_formats::{Metadata, sidecar};
use roxmltree::Node;

use super::captions::Captions;
use super::file::SidecarFile;
use super::rdf::{self, MWG, RDF, escaped};
use super::seal;

const TIFF: &str = "http://ns.adobe.com/tiff/1.0/";
const EXIF: &str = "http://ns.adobe.com/exif/1.0/";
const CAMERA_RAW: &str = "http://ns.adobe.com/camera-raw-settings/1.0/";
const DARKTABLE: &str = "http://darktable.sf.net/";
const MEDIA_MANAGEMENT: &str = "http://ns.adobe.com/xap/1.0/mm/";
const NOTE: &str = "http://ns.adobe.com/xmp/note/";

/// A longer property is a picture or a sound, such as a phone's depth map, which no manager looks for in a sidecar.
const MOST_PROPERTY_BYTES: usize = 64 << 10;

/// The properties so far, by namespace and name.
pub type Properties = HashSet<(String, String)>;

pub fn from_photo(photo: &Path, metadata: &Metadata<'_>) -> Result<String> {
    let captions = Captions::read(metadata.exif.as_deref(), metadata.iptc.as_deref());
    let mut copied = Properties::new();
    // This one only says that the packet goes on in another part of the JPEG.
    copied.insert((NOTE.into(), "HasExtendedXMP".into()));
    // To a manager, a sidecar's orientation counts for more than EXIF's, also after the photo is turned or replaced.
    if captions.has_orientation {
        copied.insert((TIFF.into(), "Orientation".into()));
    }

    let mut descriptions = String::new();
    // A manager shows a RAW file's sidecar for the JPEG of the same shot too, until that has one of its own.
    if let Some(shared) = sidecar::of_raw_twin(photo) {
        let copy = SidecarFile::read(&shared)
            .and_then(|file| copy_packet(file.text.as_bytes(), &mut copied, is_descriptive));
        descriptions +=
            &copy.with_context(|| format!("a sidecar would hide {}", shared.display()))?;
    }
    for packet in [&metadata.xmp, &metadata.extended_xmp]
        .into_iter()
        .flatten()
    {
        let copy = copy_packet(packet, &mut copied, |_| true);
        descriptions +=
            &copy.context("a sidecar would hide the photo's own XMP, which cannot be copied")?;
    }
    descriptions += &captions.description(&copied);
    Ok(format!(
        "{}\n<rdf:RDF xmlns:rdf=\"{RDF}\">\n{descriptions}</rdf:RDF>\n</x:xmpmeta>\n",
        seal::START
    ))
}

/// Whether a namespace tells what a shot is of, and not how one file of it is developed or stored.
fn is_descriptive(namespace: &str) -> bool {
    ![CAMERA_RAW, DARKTABLE, TIFF, EXIF, MWG, MEDIA_MANAGEMENT].contains(&namespace)
}

/// `is_copied` picks among the namespaces.
fn copy_packet(
    packet: &[u8],
    copied: &mut Properties,
    is_copied: fn(&str) -> bool,
) -> Result<String> {
    // Programs pad their packets, and some leave control characters in them, which XML does not allow.
    let mut text = encoding_rs::UTF_8.decode(packet).0.into_owned();
    text.retain(|letter| letter >= ' ' || letter.is_ascii_whitespace());
    let (Some(first), Some(last)) = (text.find('<'), text.rfind('>')) else {
        return Ok(String::new());
    };
    let document = rdf::parse(text.get(first..=last).unwrap_or_default())?;
    let descriptions = rdf::root(&document)?.children().filter(Node::is_element);
    Ok(descriptions
        .map(|description| copy_description(description, copied, is_copied))
        .collect())
}

/// A description with the properties that are not yet `copied`, and with all the namespaces that they may use.
fn copy_description(
    description: Node<'_, '_>,
    copied: &mut Properties,
    is_copied: fn(&str) -> bool,
) -> String {
    let text = description.document().input_text();
    let mut is_wanted = |namespace: Option<&str>, name: &str, len: usize| {
        let Some(namespace) =
            namespace.filter(|&namespace| namespace != RDF && is_copied(namespace))
        else {
            return false;
        };
        (len <= MOST_PROPERTY_BYTES || namespace == MWG)
            && copied.insert((namespace.into(), name.into()))
    };
    let mut attributes = String::new();
    for attribute in description.attributes() {
        if is_wanted(
            attribute.namespace(),
            attribute.name(),
            attribute.range().len(),
        ) {
            attributes += &format!("\n {}", &text[attribute.range()]);
        }
    }
    let mut elements = String::new();
    for element in description.children().filter(Node::is_element) {
        if is_wanted(
            element.tag_name().namespace(),
            element.tag_name().name(),
            element.range().len(),
        ) {
            elements += &format!(" {}\n", &text[element.range()]);
        }
    }
    if attributes.is_empty() && elements.is_empty() {
        return String::new();
    }

    let mut namespaces = String::new();
    for namespace in description.namespaces() {
        let uri = escaped(namespace.uri());
        match namespace.name() {
            Some("rdf" | "xml") => {}
            Some(prefix) => namespaces += &format!("\n xmlns:{prefix}=\"{uri}\""),
            None => namespaces += &format!("\n xmlns=\"{uri}\""),
        }
    }
    format!(
        "<rdf:Description rdf:about=\"\"{namespaces}{attributes}>\n{elements}</rdf:Description>\n"
    )
}
