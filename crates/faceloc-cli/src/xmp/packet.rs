//! Puts regions into an XMP packet, and leaves all of its other text as it is.
//!
//! Each of our regions carries a mark, and the name that we gave it. One that has another name has become the user's.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use roxmltree::{Document, Node};

use super::region::{Area, Region};

type Name = (&'static str, &'static str);

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
const MWG: &str = "http://www.metadataworkinggroup.com/schemas/regions/";
const AREA: &str = "http://ns.adobe.com/xmp/sType/Area#";
const DIMENSIONS: &str = "http://ns.adobe.com/xap/1.0/sType/Dimensions#";
const XMP: &str = "http://ns.adobe.com/xap/1.0/";

const MARK: &str = "faceloc";

/// The parser goes into elements by recursion. Real packets are a dozen deep.
const MOST_DEPTH: usize = 200;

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
    ensure!(depth(text) <= MOST_DEPTH, "its elements are nested too deeply");
    let document = Document::parse(text).context("it is not well-formed XML")?;
    let root = document.descendants().find(|node| node.has_tag_name((RDF, "RDF"))).context("it is not XMP")?;
    let regions = root.children().find_map(|description| child(description, (MWG, "Regions")));
    let list = regions.and_then(|regions| child(regions, (MWG, "RegionList"))?.first_element_child());
    let existing: Vec<_> = list.iter().flat_map(Node::children).filter(Node::is_element).map(Existing::of).collect();

    let items = new_items(faces, &existing, keeps_names);
    let (ours, others): (Vec<_>, Vec<_>) = existing.iter().partition(|region| region.is_ours);
    if items.is_empty() && ours.is_empty() {
        return Ok(None);
    }
    let edits = match (regions, list) {
        (_, Some(list)) if !others.is_empty() => ours
            .iter()
            .map(|region| (with_line_break(text, region.node), String::new()))
            .chain([append(text, list, &items)])
            .collect(),
        (Some(regions), _) => vec![(regions.range(), regions_element(&items, size))],
        (None, _) => vec![append(text, root, &description(root, &regions_element(&items, size)))],
    };
    let mut merged = text.to_owned();
    for (range, replacement) in edits.into_iter().rev() {
        merged.replace_range(range, &replacement);
    }
    Ok(Some(merged).filter(|merged| merged != text))
}

/// At least the depth of the deepest element.
fn depth(text: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for tag in text.split('<').skip(1).filter(|tag| !tag.starts_with(['?', '!'])) {
        let is_empty = tag.rsplit_once('>').is_some_and(|(inside, _)| inside.ends_with('/'));
        depth = if tag.starts_with('/') { depth.saturating_sub(1) } else { depth + usize::from(!is_empty) };
        deepest = deepest.max(depth);
    }
    deepest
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
        let is_ours = notes.is_some_and(|notes| {
            value(notes, (XMP, "CreatorTool")) == Some(MARK) && value(notes, (XMP, "Label")) == name
        });
        Self { node, area: area().filter(|_| is_face), name, is_ours }
    }
}

/// A face that another's region covers is left to that, unless we know a name that it lacks.
fn new_items(mut faces: Vec<Region>, existing: &[Existing<'_>], keeps_names: bool) -> String {
    let named = existing.iter().filter(|region| keeps_names && region.is_ours && region.name.is_some());
    let mut regions: Vec<_> =
        named.filter_map(|region| Some(Region { area: region.area?, name: region.name.map(Into::into) })).collect();
    faces.retain(|face| !regions.iter().any(|named| named.area.is_same_face(face.area)));
    regions.extend(faces);
    let is_covered = |face: &Region| {
        let says_as_much = |region: &&Existing<'_>| !region.is_ours && (region.name.is_some() || face.name.is_none());
        existing.iter().filter(says_as_much).filter_map(|region| region.area).any(|area| area.is_same_face(face.area))
    };
    regions.iter().filter(|face| !is_covered(face)).map(|face| item(face.area, face.name.as_deref())).collect()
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

fn regions_element(items: &str, [width, height]: [u32; 2]) -> String {
    format!(
        r#"<mwg-rs:Regions rdf:parseType="Resource" xmlns:rdf="{RDF}" xmlns:mwg-rs="{MWG}" xmlns:stDim="{DIMENSIONS}">
<mwg-rs:AppliedToDimensions stDim:w="{width}" stDim:h="{height}" stDim:unit="pixel"/>
<mwg-rs:RegionList><rdf:Bag>
{items}</rdf:Bag></mwg-rs:RegionList>
</mwg-rs:Regions>"#
    )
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
