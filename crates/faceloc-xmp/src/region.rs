//! One item of a list of regions, as faceloc writes it and as any other program may have.
//!
//! Each of our regions carries a mark, and a copy of the name that we gave it. A region that has
//! got another name, or more fields, has become the user's.

use roxmltree::Node;

use super::area::Area;
use super::fingerprint::Fingerprint;
use super::rdf::{DC, MWG, Name, RDF, XMP, escaped, field, field_count, field_text};

const AREA_NAMESPACE: &str = "http://ns.adobe.com/xmp/sType/Area#";

// The fields of a region.
const TYPE: Name = (MWG, "Type");
const NAME: Name = (MWG, "Name");
const AREA: Name = (MWG, "Area");
const EXTENSIONS: Name = (MWG, "Extensions");

/// The fields that each of our regions has. It may have a name too.
const FIELDS_BESIDE_NAME: [Name; 3] = [TYPE, AREA, EXTENSIONS];

// The fields of our extensions.
const TOOL: Name = (XMP, "CreatorTool");
const GIVEN_NAME: Name = (XMP, "Label");
const SEARCH: Name = (DC, "source");
const FINGERPRINT: Name = (DC, "identifier");
const EXTENSION_FIELDS: [Name; 4] = [TOOL, GIVEN_NAME, SEARCH, FINGERPRINT];

/// The mark of our regions, which is the value of [`TOOL`].
const MARK: &str = "faceloc";

pub enum Region {
    Ours(OurRegion),
    Theirs(TheirRegion),
}

/// A face that faceloc has found.
#[derive(Clone, Debug, PartialEq)]
pub struct OurRegion {
    pub area: Area,
    pub name: Option<String>,
    /// The model and the scale that found the face. faceloc's first sidecars lack this.
    pub search: Option<String>,
    /// What the area showed. faceloc's first sidecars lack this too.
    pub fingerprint: Option<Fingerprint>,
}

/// A region of the user's or of another program's.
#[derive(Clone, Debug)]
pub struct TheirRegion {
    /// The area, unless the region is no face but something like a camera's point of focus.
    pub face: Option<Area>,
    pub name: Option<String>,
    /// The region was ours, and the user has taken our name off it.
    pub is_rejected: bool,
}

impl Region {
    pub fn read<'a>(item: Node<'a, 'a>) -> Self {
        let is_face = field_text(item, TYPE).is_none_or(|kind| kind == "Face");
        let face = if is_face { read_area(item) } else { None };
        let name = field_text(item, NAME).map(String::from);
        let extensions = marked_extensions(item);
        if let Some(area) = face
            && let Some(extensions) = extensions
            && is_as_we_wrote_it(item, extensions)
        {
            return Self::Ours(OurRegion {
                area,
                name,
                search: field_text(extensions, SEARCH).map(String::from),
                fingerprint: field_text(extensions, FINGERPRINT).and_then(Fingerprint::from_hex),
            });
        }
        let given_name = extensions.and_then(|extensions| field_text(extensions, GIVEN_NAME));
        Self::Theirs(TheirRegion {
            face,
            is_rejected: given_name.is_some() && name.is_none(),
            name,
        })
    }

    pub fn has_name(&self) -> bool {
        match self {
            Self::Ours(region) => region.name.is_some(),
            Self::Theirs(region) => region.name.is_some(),
        }
    }
}

impl TheirRegion {
    /// Whether this region is drawn round the face in that area.
    pub fn marks(&self, face: Area) -> bool {
        self.face.is_some_and(|own| own.is_drawn_round(face))
    }
}

impl OurRegion {
    /// The item declares its own namespaces, since the packet may have other prefixes for them.
    pub fn to_xml(&self) -> String {
        let namespaces = format!(
            "xmlns:rdf=\"{RDF}\" xmlns:mwg-rs=\"{MWG}\" xmlns:stArea=\"{AREA_NAMESPACE}\" \
             xmlns:xmp=\"{XMP}\" xmlns:dc=\"{DC}\""
        );
        let name = optional_element("mwg-rs:Name", self.name.as_deref());
        let area = format!(
            r#"stArea:x="{:.6}" stArea:y="{:.6}" stArea:w="{:.6}" stArea:h="{:.6}""#,
            self.area.middle_x, self.area.middle_y, self.area.width, self.area.height
        );
        let fingerprint = self.fingerprint.map(Fingerprint::to_hex);
        let extensions = [
            optional_element("xmp:CreatorTool", Some(MARK)),
            optional_element("xmp:Label", self.name.as_deref()),
            optional_element("dc:source", self.search.as_deref()),
            optional_element("dc:identifier", fingerprint.as_deref()),
        ]
        .concat();
        format!(
            r#"<rdf:li rdf:parseType="Resource" {namespaces}>
 <mwg-rs:Type>Face</mwg-rs:Type>{name}
 <mwg-rs:Area {area} stArea:unit="normalized"/>
 <mwg-rs:Extensions rdf:parseType="Resource">{extensions}</mwg-rs:Extensions>
</rdf:li>
"#
        )
    }
}

fn optional_element(tag: &str, text: Option<&str>) -> String {
    match text {
        Some(text) => format!("<{tag}>{}</{tag}>", escaped(text)),
        None => String::new(),
    }
}

fn read_area<'a>(item: Node<'a, 'a>) -> Option<Area> {
    let area = field(item, AREA)?;
    let number = |name| {
        field_text(area, (AREA_NAMESPACE, name))?
            .trim()
            .parse()
            .ok()
    };
    Some(Area {
        middle_x: number("x")?,
        middle_y: number("y")?,
        width: number("w")?,
        height: number("h")?,
    })
}

/// A region's extensions, if they carry our mark.
fn marked_extensions<'a>(item: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    let extensions = field(item, EXTENSIONS)?;
    (field_text(extensions, TOOL) == Some(MARK)).then_some(extensions)
}

/// A region is ours only while it has the name that we gave it, and no field beyond those that we
/// wrote. This decides whether a run may delete it.
fn is_as_we_wrote_it<'a>(item: Node<'a, 'a>, extensions: Node<'a, 'a>) -> bool {
    let name = field_text(item, NAME);
    let our_field_count = FIELDS_BESIDE_NAME.len() + usize::from(name.is_some());
    let our_extensions = EXTENSION_FIELDS.map(|name| field_text(extensions, name));
    let our_extension_count = our_extensions.iter().flatten().count();

    field_text(extensions, GIVEN_NAME) == name
        && field_count(item) <= our_field_count
        && field_count(extensions) <= our_extension_count
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rdf::parse;

    const OUR_NAME: &str = "<mwg-rs:Name>A</mwg-rs:Name>";

    /// Reads a region that we named A, after somebody has replaced a part of its text.
    fn after_edit(part: &str, replacement: &str) -> Region {
        let area = Area {
            middle_x: 0.5,
            middle_y: 0.5,
            width: 0.25,
            height: 0.25,
        };
        let region = OurRegion {
            area,
            name: Some("A".into()),
            search: None,
            fingerprint: None,
        };
        let text = region.to_xml().replace(part, replacement);
        Region::read(parse(&text).unwrap().root_element())
    }

    #[test]
    fn any_edit_makes_a_region_the_users() {
        assert!(matches!(after_edit("", ""), Region::Ours(_)));
        for (part, replacement) in [
            (OUR_NAME, "<mwg-rs:Name>B</mwg-rs:Name>"),
            ("</rdf:li>", "<mwg-rs:Rotation>1</mwg-rs:Rotation></rdf:li>"),
            ("</xmp:Label>", "</xmp:Label><xmp:Rating>5</xmp:Rating>"),
            (">Face<", ">Pet<"),
        ] {
            let Region::Theirs(region) = after_edit(part, replacement) else {
                panic!("it is still ours with {replacement}");
            };
            assert!(!region.is_rejected);
        }
    }

    #[test]
    fn a_name_that_was_taken_off_is_a_rejection() {
        let region = after_edit(OUR_NAME, "");
        assert!(matches!(region, Region::Theirs(region) if region.is_rejected));
    }
}
