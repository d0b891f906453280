//! Reads the fields of XMP, which is RDF in XML, and escapes text for it.
//!
//! RDF can write one structure in several ways. A field is an attribute or a child element, and it
//! is on the structure's own element or on an `rdf:Description` within that.

use std::collections::HashSet;

use roxmltree::{Document, Node};

use super::error::Problem;

/// A namespace, and a name in it.
pub type Name = (&'static str, &'static str);

pub const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
pub const MWG: &str = "http://www.metadataworkinggroup.com/schemas/regions/";
pub const XMP: &str = "http://ns.adobe.com/xap/1.0/";
pub const DC: &str = "http://purl.org/dc/elements/1.1/";
pub const EXIF: &str = "http://ns.adobe.com/exif/1.0/";

/// The parser's time grows with the square of an element's attributes. Lightroom writes a few
/// hundred.
const MOST_ATTRIBUTES: usize = 5000;

/// A set of properties, each known by its namespace and its name.
#[derive(Default)]
pub struct PropertySet(HashSet<(String, String)>);

impl PropertySet {
    /// Returns whether the property is new.
    pub fn insert(&mut self, namespace: &str, name: &str) -> bool {
        self.0.insert((namespace.into(), name.into()))
    }

    pub fn contains(&self, namespace: &str, name: &str) -> bool {
        self.0.contains(&(namespace.into(), name.into()))
    }
}

pub fn parse(text: &str) -> Result<Document<'_>, Problem> {
    let mut tags = text.split('<');
    if tags.any(|tag| attribute_count(tag) > MOST_ATTRIBUTES) {
        return Err(Problem::TooManyAttributes(MOST_ATTRIBUTES));
    }
    Document::parse(text).map_err(|error| Problem::NotXml(error.to_string()))
}

/// Counts each `=` that a quote follows, which is never fewer than the attributes.
fn attribute_count(tag: &str) -> usize {
    let starts_with_quote = |text: &&str| text.trim_start().starts_with(['"', '\'']);
    tag.split('=').filter(starts_with_quote).count()
}

/// The element that holds a packet's descriptions.
pub fn root<'a>(document: &'a Document<'a>) -> Result<Node<'a, 'a>, Problem> {
    document
        .descendants()
        .find(|node| node.has_tag_name((RDF, "RDF")))
        .ok_or(Problem::NotXmp)
}

/// The element that holds a structure's fields: a description within it, or else its own.
pub fn field_holder<'a>(structure: Node<'a, 'a>) -> Node<'a, 'a> {
    structure
        .children()
        .find(|child| child.has_tag_name((RDF, "Description")))
        .unwrap_or(structure)
}

/// A field that is written as an element.
pub fn field<'a>(structure: Node<'a, 'a>, name: Name) -> Option<Node<'a, 'a>> {
    let mut children = field_holder(structure).children();
    children.find(|child| child.has_tag_name(name))
}

/// The text of a simple field, unless that is missing or empty.
pub fn field_text<'a>(structure: Node<'a, 'a>, name: Name) -> Option<&'a str> {
    let text = match field_holder(structure).attribute(name) {
        Some(text) => text,
        None => field(structure, name)?.text()?,
    };
    (!text.is_empty()).then_some(text)
}

/// The number of a structure's fields. RDF's own attributes, such as `rdf:about`, are none.
pub fn field_count<'a>(structure: Node<'a, 'a>) -> usize {
    let holder = field_holder(structure);
    let attributes = holder.attributes().filter(|it| it.namespace() != Some(RDF));
    let elements = holder.children().filter(Node::is_element);
    attributes.count() + elements.count()
}

/// Escapes text for an element or an attribute. XML has no way to write most control characters, so
/// those are replaced.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' | '<' | '>' | '"' | '\t' | '\n' | '\r' => {
                escaped += &format!("&#{};", u32::from(letter));
            }
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}
