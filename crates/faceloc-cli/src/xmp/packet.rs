//! Puts regions into an XMP packet, and leaves all of its other text as it is.
//!
//! Each of our regions carries a mark, and the name that we gave it. One that has another name, or more fields, has become the
//! user's.

use std::ops::Range;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use super::region::{Area, Region};

type Name = (&'static str, &'static str);

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
const MWG: &str = "http://www.metadataworkinggroup.com/schemas/regions/";
const AREA: &str = "http://ns.adobe.com/xmp/sType/Area#";
const DIMENSIONS: &str = "http://ns.adobe.com/xap/1.0/sType/Dimensions#";
const XMP: &str = "http://ns.adobe.com/xap/1.0/";

const MARK: &str = "faceloc";

/// A part of the text, and what takes its place.
type Edit = (Range<usize>, String);

/// A region that is there already.
struct Existing<'a> {
    node: Node<'a, 'a>,
    area: Option<Area>,
    name: Option<&'a str>,
    is_ours: bool,
}

/// The packet with these `faces`, or `None` if that is no change. With `keeps_names`, our regions that have names stay.
pub fn merge(original: &str, faces: Vec<Region>, keeps_names: bool, size: [u32; 2]) -> Result<Option<String>> {
    let blank =
        format!("<x:xmpmeta xmlns:x=\"adobe:ns:meta/\">\n<rdf:RDF xmlns:rdf=\"{RDF}\">\n</rdf:RDF>\n</x:xmpmeta>\n");
    // Some programs pad with zeros.
    let text = if original.trim().is_empty() { &blank } else { original.trim_end_matches('\0') };
    let document = Document::parse(text).context("it is not well-formed XML")?;
    let root = document.descendants().find(|node| node.has_tag_name((RDF, "RDF"))).context("it is not XMP")?;
    let regions = root.children().find_map(|description| child(description, (MWG, "Regions")));
    let list = regions.and_then(|regions| child(regions, (MWG, "RegionList"))?.first_element_child());
    let existing: Vec<_> = list.iter().flat_map(Node::children).filter(Node::is_element).map(Existing::of).collect();

    let is_outdated = |region: &Existing<'_>| region.is_ours && !(keeps_names && region.name.is_some());
    let (outdated, kept): (Vec<_>, Vec<_>) = existing.into_iter().partition(is_outdated);
    let new = faces.iter().filter(|face| !kept.iter().any(|region| region.stands_for(face)));
    let items: String = new.map(|face| item(face.area, face.name.as_deref())).collect();
    if items.is_empty() && outdated.is_empty() {
        return Ok(None);
    }

    let mut edits: Vec<Edit> =
        outdated.iter().map(|region| (with_line_break(text, region.node), String::new())).collect();
    edits.push(match (regions, list) {
        (_, Some(list)) => append(text, list, &items),
        (Some(regions), None) => add_list(text, regions, &items, size),
        (None, None) => append(text, root, &description(root, &regions_element(&items, size))),
    });
    // The photo may have been replaced by one of another size.
    let stated = regions
        .and_then(|regions| child(regions, (MWG, "AppliedToDimensions")))
        .filter(|_| kept.is_empty() && !outdated.is_empty());
    edits.extend(stated.map(|stated| (stated.range(), dimensions_element(size))));
    edits.sort_by_key(|(range, _)| range.start);
    let mut merged = text.to_owned();
    for (range, replacement) in edits.into_iter().rev() {
        merged.replace_range(range, &replacement);
    }
    Ok(Some(merged).filter(|merged| merged != text))
}

/// The element that holds a structure's fields: its own, or a description within it.
fn fields<'a>(node: Node<'a, 'a>) -> Node<'a, 'a> {
    node.children().find(|child| child.has_tag_name((RDF, "Description"))).unwrap_or(node)
}

fn child<'a>(node: Node<'a, 'a>, name: Name) -> Option<Node<'a, 'a>> {
    fields(node).children().find(|child| child.has_tag_name(name))
}

/// A simple field is an attribute or an element.
fn value<'a>(node: Node<'a, 'a>, name: Name) -> Option<&'a str> {
    fields(node).attribute(name).or_else(|| child(node, name)?.text()).filter(|value| !value.is_empty())
}

impl<'a> Existing<'a> {
    fn of(node: Node<'a, 'a>) -> Self {
        let number = |name: &'static str| value(child(node, (MWG, "Area"))?, (AREA, name))?.trim().parse().ok();
        let area = || Some(Area { middle: [number("x")?, number("y")?], size: [number("w")?, number("h")?] });
        let is_face = value(node, (MWG, "Type")).is_none_or(|kind| kind == "Face");
        let (name, notes) = (value(node, (MWG, "Name")), child(node, (MWG, "Extensions")));
        let has_only = |node: Node<'a, 'a>, most: usize| field_count(node) <= most + usize::from(name.is_some());
        let is_ours = notes.is_some_and(|notes| {
            let is_marked = value(notes, (XMP, "CreatorTool")) == Some(MARK) && value(notes, (XMP, "Label")) == name;
            is_marked && has_only(notes, 1) && has_only(node, 3)
        });
        Self { node, area: area().filter(|_| is_face), name, is_ours }
    }

    /// Whether it is at the face, and has a name if that has one.
    fn stands_for(&self, face: &Region) -> bool {
        self.area.is_some_and(|area| area.is_same_face(face.area)) && (self.name.is_some() || face.name.is_none())
    }
}

fn field_count<'a>(node: Node<'a, 'a>) -> usize {
    let attributes = fields(node).attributes().filter(|attribute| attribute.namespace() != Some(RDF));
    attributes.count() + fields(node).children().filter(Node::is_element).count()
}

/// Gives a list to regions that have none, or whose list's element is empty.
fn add_list<'a>(text: &str, regions: Node<'a, 'a>, items: &str, size: [u32; 2]) -> Edit {
    match child(regions, (MWG, "RegionList")) {
        Some(empty) => (empty.range(), list_element(items)),
        None if field_count(regions) > 0 => append(text, fields(regions), &list_element(items)),
        None => (regions.range(), regions_element(items, size)),
    }
}

/// An element's text, with the line break that [`item`] puts after it.
fn with_line_break(text: &str, node: Node<'_, '_>) -> Range<usize> {
    let range = node.range();
    range.start..range.end + usize::from(text[range.end..].starts_with('\n'))
}

/// Adds `content` at the end of an element, which may be an empty one.
fn append(text: &str, node: Node<'_, '_>, content: &str) -> Edit {
    let (Range { start, end }, own) = (node.range(), &text[node.range()]);
    if own.ends_with("/>") {
        let name = own[1..].split(|letter: char| letter.is_whitespace() || letter == '/').next().unwrap_or_default();
        return (end - 2..end, format!(">\n{content}</{name}>"));
    }
    let closing = start + own.rfind("</").unwrap_or_default();
    (closing..closing, content.into())
}

/// All descriptions in a packet have to be about the same thing.
fn description(root: Node<'_, '_>, content: &str) -> String {
    let about = escaped(root.children().find_map(|other| other.attribute((RDF, "about"))).unwrap_or_default());
    format!("<rdf:Description rdf:about=\"{about}\" xmlns:rdf=\"{RDF}\">\n{content}\n</rdf:Description>\n")
}

// Each piece declares its namespaces, since the packet may have other prefixes for them.

fn regions_element(items: &str, size: [u32; 2]) -> String {
    let start = format!(r#"<mwg-rs:Regions rdf:parseType="Resource" xmlns:rdf="{RDF}" xmlns:mwg-rs="{MWG}">"#);
    [start, dimensions_element(size), list_element(items), "</mwg-rs:Regions>".into()].join("\n")
}

fn dimensions_element([width, height]: [u32; 2]) -> String {
    let fields = format!(r#"stDim:w="{width}" stDim:h="{height}" stDim:unit="pixel""#);
    format!(r#"<mwg-rs:AppliedToDimensions {fields} xmlns:mwg-rs="{MWG}" xmlns:stDim="{DIMENSIONS}"/>"#)
}

fn list_element(items: &str) -> String {
    let start = format!(r#"<mwg-rs:RegionList xmlns:rdf="{RDF}" xmlns:mwg-rs="{MWG}">"#);
    format!("{start}<rdf:Bag>\n{items}</rdf:Bag></mwg-rs:RegionList>")
}

fn item(Area { middle: [x, y], size: [w, h] }: Area, name: Option<&str>) -> String {
    let element = |tag: &str| name.map(|name| format!("<{tag}>{}</{tag}>", escaped(name))).unwrap_or_default();
    let (name, label) = (element("mwg-rs:Name"), element("xmp:Label"));
    format!(
        r#"<rdf:li rdf:parseType="Resource" xmlns:rdf="{RDF}" xmlns:mwg-rs="{MWG}" xmlns:stArea="{AREA}" xmlns:xmp="{XMP}">
 <mwg-rs:Type>Face</mwg-rs:Type>{name}
 <mwg-rs:Area stArea:x="{x:.6}" stArea:y="{y:.6}" stArea:w="{w:.6}" stArea:h="{h:.6}" stArea:unit="normalized"/>
 <mwg-rs:Extensions rdf:parseType="Resource"><xmp:CreatorTool>{MARK}</xmp:CreatorTool>{label}</mwg-rs:Extensions>
</rdf:li>
"#
    )
}

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\t' | '\n' | '\r' => format!("&#{};", letter as u32),
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}
