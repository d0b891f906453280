//! One item of a list of regions, as faceloc writes it and as any program may have.
//!
//! Each of our regions carries a mark, and the name that we gave it. One that has another name, or more fields, has become
//! the user's.

use roxmltree::Node;

use super::area::Area;
use super::fingerprint::Fingerprint;
use super::rdf::{DC, MWG, Name, RDF, XMP, child, escaped, field_count, value};

const AREA: &str = "http://ns.adobe.com/xmp/sType/Area#";

const MARK: &str = "faceloc";

/// The fields of our extensions. The mark is in the first.
const TOOL: Name = (XMP, "CreatorTool");
const GIVEN_NAME: Name = (XMP, "Label");
const FINDER: Name = (DC, "source");
const FINGERPRINT: Name = (DC, "identifier");

/// A face that faceloc has found.
#[derive(Clone, Debug, PartialEq)]
pub struct OurRegion {
    pub area: Area,
    pub name: Option<String>,
    /// The model and the scale that found it. Format 2 has none.
    pub finder: Option<String>,
    /// Format 2 has none.
    pub fingerprint: Option<Fingerprint>,
}

/// A region of the user's or of another program's.
#[derive(Clone, Debug)]
pub struct TheirRegion {
    /// A region that is no face, such as a camera's point of focus, has none.
    pub face: Option<Area>,
    pub name: Option<String>,
    /// It was ours, and the user has taken our name off it.
    pub is_rejected: bool,
}

pub enum Region {
    Ours(OurRegion),
    Theirs(TheirRegion),
}

impl Region {
    pub fn read<'a>(item: Node<'a, 'a>) -> Self {
        let is_face = value(item, (MWG, "Type")).is_none_or(|kind| kind == "Face");
        let face = if is_face { read_area(item) } else { None };
        let name = value(item, (MWG, "Name")).map(String::from);
        match (face, our_extensions(item)) {
            (Some(area), Some(extensions)) => Self::Ours(OurRegion {
                area,
                name,
                finder: value(extensions, FINDER).map(String::from),
                fingerprint: value(extensions, FINGERPRINT).and_then(Fingerprint::from_hex),
            }),
            _ => {
                let extensions = child(item, (MWG, "Extensions"))
                    .filter(|&fields| value(fields, TOOL) == Some(MARK));
                let had_our_name =
                    extensions.is_some_and(|fields| value(fields, GIVEN_NAME).is_some());
                Self::Theirs(TheirRegion {
                    face,
                    is_rejected: had_our_name && name.is_none(),
                    name,
                })
            }
        }
    }

    pub fn has_name(&self) -> bool {
        match self {
            Self::Ours(region) => region.name.is_some(),
            Self::Theirs(region) => region.name.is_some(),
        }
    }
}

fn read_area<'a>(item: Node<'a, 'a>) -> Option<Area> {
    let area = child(item, (MWG, "Area"))?;
    let number = |name: &'static str| value(area, (AREA, name))?.trim().parse().ok();
    Some(Area {
        middle: [number("x")?, number("y")?],
        size: [number("w")?, number("h")?],
    })
}

/// A region's extensions, if faceloc wrote it and nobody has renamed it or added to it.
fn our_extensions<'a>(item: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    let extensions = child(item, (MWG, "Extensions"))?;
    let name = value(item, (MWG, "Name"));
    let is_marked = value(extensions, TOOL) == Some(MARK) && value(extensions, GIVEN_NAME) == name;
    let our_fields = [TOOL, GIVEN_NAME, FINDER, FINGERPRINT]
        .into_iter()
        .filter_map(|field| value(extensions, field));
    // A region has a type, an area, its extensions, and maybe a name.
    let has_more = field_count(item) > 3 + usize::from(name.is_some())
        || field_count(extensions) > our_fields.count();
    (is_marked && !has_more).then_some(extensions)
}

impl OurRegion {
    /// The item declares its namespaces, since the packet may have other prefixes for them.
    pub fn to_xml(&self) -> String {
        let element = |tag: &str, text: Option<&str>| match text {
            Some(text) => format!("<{tag}>{}</{tag}>", escaped(text)),
            None => String::new(),
        };
        let name = element("mwg-rs:Name", self.name.as_deref());
        let extensions = [
            element("xmp:CreatorTool", Some(MARK)),
            element("xmp:Label", self.name.as_deref()),
            element("dc:source", self.finder.as_deref()),
            element(
                "dc:identifier",
                self.fingerprint.map(Fingerprint::to_hex).as_deref(),
            ),
        ]
        .concat();
        let Area {
            middle: [x, y],
            size: [w, h],
        } = self.area;
        format!(
            r#"<rdf:li rdf:parseType="Resource" xmlns:rdf="{RDF}" xmlns:mwg-rs="{MWG}" xmlns:stArea="{AREA}" xmlns:xmp="{XMP}" xmlns:dc="{DC}">
 <mwg-rs:Type>Face</mwg-rs:Type>{name}
 <mwg-rs:Area stArea:x="{x:.6}" stArea:y="{y:.6}" stArea:w="{w:.6}" stArea:h="{h:.6}" stArea:unit="normalized"/>
 <mwg-rs:Extensions rdf:parseType="Resource">{extensions}</mwg-rs:Extensions>
</rdf:li>
"#
        )
    }
}
