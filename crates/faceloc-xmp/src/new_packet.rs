//! The packet that a new sidecar starts from: a copy of the photo's own metadata.
//!
//! A photo manager that finds a sidecar reads it in place of the photo's XMP, and of its captions
//! in EXIF and IPTC. A sidecar with regions alone would hide all of that.

use std::ops::Range;
use std::path::Path;

use faceloc_formats::{Metadata, sidecar};
use roxmltree::Node;

use super::captions::Captions;
use super::error::Problem;
use super::file::SidecarFile;
use super::rdf::{self, EXIF, MWG, PropertySet, RDF, escaped};
use super::seal::UNSEALED_START;

const TIFF: &str = "http://ns.adobe.com/tiff/1.0/";
const CAMERA_RAW: &str = "http://ns.adobe.com/camera-raw-settings/1.0/";
const DARKTABLE: &str = "http://darktable.sf.net/";
const MEDIA_MANAGEMENT: &str = "http://ns.adobe.com/xap/1.0/mm/";
const NOTE: &str = "http://ns.adobe.com/xmp/note/";

/// These namespaces tell how one file of a shot is developed or stored, and not what the shot is
/// of.
const ABOUT_ONE_FILE: [&str; 6] = [CAMERA_RAW, DARKTABLE, TIFF, EXIF, MWG, MEDIA_MANAGEMENT];

/// A longer property is a picture or a sound, such as a phone's depth map. No manager looks for
/// those in a sidecar. A list of regions is copied at any length.
const MOST_PROPERTY_BYTES: usize = 64 << 10;

/// Gathers properties from several packets. The first to have a property gives its value.
#[derive(Default)]
struct PacketCopier {
    /// The properties that have been copied, or that are never to be.
    done: PropertySet,
    descriptions: String,
}

/// The text of an unsealed packet with all that a manager would otherwise read for this photo.
pub fn new_packet(photo: &Path, metadata: &Metadata<'_>) -> Result<String, Problem> {
    let captions = Captions::read(metadata.exif.as_deref(), metadata.iptc.as_deref());
    let mut copier = PacketCopier::default();
    // This property only says that the packet goes on in another part of the JPEG.
    copier.done.insert(NOTE, "HasExtendedXMP");
    // A manager prefers a sidecar's orientation to EXIF's, even after the photo is turned or
    // replaced.
    if captions.has_orientation {
        copier.done.insert(TIFF, "Orientation");
    }

    // A manager shows a RAW file's sidecar for the JPEG of the same shot too, until that has its
    // own.
    if let Some(raw_sidecar) = sidecar::of_raw_twin(photo)
        && let Err(problem) = copier.copy_raw_sidecar(&raw_sidecar)
    {
        return Err(Problem::WouldHideRawSidecar {
            raw_sidecar,
            source: Box::new(problem),
        });
    }
    for packet in metadata.xmp.iter().chain(&metadata.extended_xmp) {
        let copied = copier.copy_packet(packet, &[]);
        copied.map_err(|problem| Problem::WouldHideOwnXmp(Box::new(problem)))?;
    }

    let descriptions = copier.descriptions + &captions.description(&copier.done);
    let root = format!("<rdf:RDF xmlns:rdf=\"{RDF}\">\n{descriptions}</rdf:RDF>");
    Ok(format!("{UNSEALED_START}\n{root}\n</x:xmpmeta>\n"))
}

impl PacketCopier {
    fn copy_raw_sidecar(&mut self, path: &Path) -> Result<(), Problem> {
        let file = SidecarFile::read(path)?;
        self.copy_packet(file.text.as_bytes(), &ABOUT_ONE_FILE)
    }

    /// Copies a packet's properties, but for those in the namespaces that are `left_out`.
    fn copy_packet(&mut self, packet: &[u8], left_out: &[&str]) -> Result<(), Problem> {
        // Programs pad their packets, and some leave control characters in them, which XML forbids.
        let mut text = encoding_rs::UTF_8.decode(packet).0.into_owned();
        text.retain(|letter| letter >= ' ' || letter.is_ascii_whitespace());
        let (Some(first), Some(last)) = (text.find('<'), text.rfind('>')) else {
            return Ok(());
        };
        let document = rdf::parse(text.get(first..=last).unwrap_or_default())?;
        for description in rdf::root(&document)?.children().filter(Node::is_element) {
            self.copy_description(description, left_out);
        }
        Ok(())
    }

    fn copy_description(&mut self, description: Node<'_, '_>, left_out: &[&str]) {
        let text = description.document().input_text();
        let mut copy = |namespace: Option<&str>, name: &str, range: Range<usize>| {
            let namespace = namespace?;
            let is_wanted = namespace != RDF && !left_out.contains(&namespace);
            let fits = range.len() <= MOST_PROPERTY_BYTES || namespace == MWG;
            (is_wanted && fits && self.done.insert(namespace, name)).then(|| &text[range])
        };

        let mut attributes = String::new();
        for attribute in description.attributes() {
            if let Some(copied) = copy(attribute.namespace(), attribute.name(), attribute.range()) {
                attributes += &format!("\n {copied}");
            }
        }
        let mut elements = String::new();
        for element in description.children().filter(Node::is_element) {
            let tag = element.tag_name();
            if let Some(copied) = copy(tag.namespace(), tag.name(), element.range()) {
                elements += &format!(" {copied}\n");
            }
        }
        if attributes.is_empty() && elements.is_empty() {
            return;
        }
        let namespaces = namespace_declarations(description);
        let start = format!("<rdf:Description rdf:about=\"\"{namespaces}{attributes}>");
        self.descriptions += &format!("{start}\n{elements}</rdf:Description>\n");
    }
}

/// Declares every namespace that the text copied from an element may use.
fn namespace_declarations(element: Node<'_, '_>) -> String {
    let mut declarations = String::new();
    for namespace in element.namespaces() {
        let uri = escaped(namespace.uri());
        match namespace.name() {
            Some("rdf" | "xml") => {}
            Some(prefix) => declarations += &format!("\n xmlns:{prefix}=\"{uri}\""),
            None => declarations += &format!("\n xmlns=\"{uri}\""),
        }
    }
    declarations
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packet(fields: &str) -> String {
        let root = format!(r#"<rdf:RDF xmlns:rdf="{RDF}" xmlns:a="urn:a" xmlns:tiff="{TIFF}">"#);
        format!("\0{root}<rdf:Description {fields}/></rdf:RDF>\0\0")
    }

    #[test]
    fn a_property_is_copied_once_unless_it_is_huge_or_left_out() {
        let huge = "x".repeat(MOST_PROPERTY_BYTES);
        let first = packet(&format!(r#"a:one="1" a:huge="{huge}" tiff:Make="M""#));
        let second = packet(r#"a:one="again" a:two="2""#);
        let mut copier = PacketCopier::default();
        copier.copy_packet(first.as_bytes(), &[TIFF]).unwrap();
        copier.copy_packet(second.as_bytes(), &[]).unwrap();

        let lines = copier.descriptions.lines().map(str::trim);
        let is_field = |line: &&str| line.starts_with("a:") || line.starts_with("tiff:");
        let fields: Vec<&str> = lines.filter(is_field).collect();
        assert_eq!(fields, [r#"a:one="1">"#, r#"a:two="2">"#]);
    }
}
