//! Reads the fields of XMP, which is RDF in XML, and writes text for it.

use anyhow::{Context, Result, ensure};
use roxmltree::{Document, Node};

/// A namespace, and a name in it.
pub type Name = (&'static str, &'static str);

pub const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
pub const MWG: &str = "http://www.metadataworkinggroup.com/schemas/regions/";
pub const XMP: &str = "http://ns.adobe.com/xap/1.0/";
pub const DC: &str = "http://purl.org/dc/elements/1.1/";

/// The parser's time grows with the square of an element's attributes. Lightroom writes a few hundred.
const MOST_ATTRIBUTES: usize = 5000;

pub fn parse(text: &str) -> Result<Document<'_>> {
    let attributes = |tag: &str| {
        tag.split('=')
            .filter(|rest| rest.trim_start().starts_with(['"', '\'']))
            .count()
    };
    let is_within_limit = text
        .split('<')
        .all(|tag| attributes(tag) <= MOST_ATTRIBUTES);
    ensure!(
        is_within_limit,
        "one of its elements is past the limit of {MOST_ATTRIBUTES} attributes"
    );
    Document::parse(text).context("it is not well-formed XML")
}

/// The element that holds a packet's descriptions.
pub fn root<'a>(document: &'a Document<'a>) -> Result<Node<'a, 'a>> {
    document
        .descendants()
        .find(|node| node.has_tag_name((RDF, "RDF")))
        .context("it is not XMP")
}

/// The element that holds a structure's fields: its own, or a description within it.
pub fn fields<'a>(node: Node<'a, 'a>) -> Node<'a, 'a> {
    node.children()
        .find(|child| child.has_tag_name((RDF, "Description")))
        .unwrap_or(node)
}

pub fn child<'a>(node: Node<'a, 'a>, name: Name) -> Option<Node<'a, 'a>> {
    fields(node)
        .children()
        .find(|child| child.has_tag_name(name))
}

/// A simple field, which is an attribute or an element.
pub fn value<'a>(node: Node<'a, 'a>, name: Name) -> Option<&'a str> {
    let text = fields(node)
        .attribute(name)
        .or_else(|| child(node, name)?.text())?;
    (!text.is_empty()).then_some(text)
}

pub fn field_count<'a>(node: Node<'a, 'a>) -> usize {
    let attributes = fields(node)
        .attributes()
        .filter(|attribute| attribute.namespace() != Some(RDF));
    attributes.count() + fields(node).children().filter(Node::is_element).count()
}

/// Text for an element or an attribute. XML has no way to write most control characters.
pub fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\t' | '\n' | '\r' => format!("&#{};", letter as u32),
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}
