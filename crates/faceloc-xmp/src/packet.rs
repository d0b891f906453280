//! Puts our regions into an XMP packet, and leaves all of its other text as it is.

use std::ops::Range;

use roxmltree::{Document, Node};

use super::error::Problem;
use super::rdf::{self, MWG, Name, RDF, escaped, field, field_count, field_holder, field_text};
use super::region::{OurRegion, Region, TheirRegion};

const DIMENSIONS: &str = "http://ns.adobe.com/xap/1.0/sType/Dimensions#";

const REGIONS: Name = (MWG, "Regions");
const REGION_LIST: Name = (MWG, "RegionList");
const APPLIED_TO_DIMENSIONS: Name = (MWG, "AppliedToDimensions");

/// A parsed packet, and the places in it where regions are.
pub struct Packet<'a> {
    text: &'a str,
    /// The element `rdf:RDF`.
    root: Node<'a, 'a>,
    /// The structure `mwg-rs:Regions`, which holds the list and the image's size.
    regions: Option<Node<'a, 'a>>,
    /// The `rdf:Bag` within the list.
    bag: Option<Node<'a, 'a>>,
    items: Vec<Item<'a>>,
}

/// One item of the bag.
struct Item<'a> {
    node: Node<'a, 'a>,
    region: Region,
}

/// A part of the packet's text, and what takes its place.
struct Edit {
    range: Range<usize>,
    text: String,
}

impl<'a> Packet<'a> {
    pub fn read(document: &'a Document<'a>) -> Result<Self, Problem> {
        let root = rdf::root(document)?;
        let regions = root.children().find_map(|child| field(child, REGIONS));
        let bag = regions.and_then(|regions| field(regions, REGION_LIST)?.first_element_child());
        let mut items = Vec::new();
        for node in bag.iter().flat_map(Node::children).filter(Node::is_element) {
            let region = Region::read(node);
            items.push(Item { node, region });
        }
        Ok(Self {
            text: document.input_text(),
            root,
            regions,
            bag,
            items,
        })
    }

    pub fn our_regions(&self) -> impl Iterator<Item = &OurRegion> {
        self.items.iter().filter_map(|item| match &item.region {
            Region::Ours(region) => Some(region),
            Region::Theirs(_) => None,
        })
    }

    pub fn their_regions(&self) -> impl Iterator<Item = &TheirRegion> {
        self.items.iter().filter_map(|item| match &item.region {
            Region::Ours(_) => None,
            Region::Theirs(region) => Some(region),
        })
    }

    /// The width and height of the image that the packet says its regions are for.
    pub fn stated_size(&self) -> Option<[u32; 2]> {
        let dimensions = field(self.regions?, APPLIED_TO_DIMENSIONS)?;
        let side = |name| {
            field_text(dimensions, (DIMENSIONS, name))?
                .trim()
                .parse()
                .ok()
        };
        Some([side("w")?, side("h")?])
    }

    /// Whether the packet holds regions of ours, their image's size, and nothing else.
    pub fn has_only_our_regions(&self) -> bool {
        let descriptions = self.root.children().filter(Node::is_element);
        let property_count: usize = descriptions.map(field_count).sum();
        let has_only_list_and_size = self.regions.map(field_count) == Some(2);
        let mut nodes = self.root.document().descendants();
        let has_comments = nodes.any(|node| node.is_comment());
        property_count == 1 && has_only_list_and_size && !has_comments && !self.has_their_regions()
    }

    /// The packet's text with `ours` in place of our regions, for a stored image of this `size`.
    ///
    /// All regions with names come first, since digiKam reads no further than the first without
    /// one.
    pub fn with_regions(&self, ours: &[OurRegion], size: [u32; 2]) -> Result<String, Problem> {
        let named = || ours.iter().filter(|region| region.name.is_some());
        let nameless = || ours.iter().filter(|region| region.name.is_none());
        let has_these_regions = self.our_regions().eq(named().chain(nameless()));
        let is_in_order = self.items.is_sorted_by_key(|item| !item.region.has_name());
        if has_these_regions && (is_in_order || ours.is_empty()) {
            return Ok(self.text.into());
        }

        let named_xml: String = named().map(OurRegion::to_xml).collect();
        let nameless_xml: String = nameless().map(OurRegion::to_xml).collect();
        let mut edits = match self.bag {
            Some(bag) => self.edit_bag(bag, named_xml, &nameless_xml),
            None => vec![self.add_bag(&(named_xml + &nameless_xml), size)?],
        };
        edits.extend(self.correct_size(size));
        Ok(self.edited(edits))
    }

    fn has_their_regions(&self) -> bool {
        self.their_regions().next().is_some()
    }

    /// Applies edits that do not overlap.
    fn edited(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let mut edited = String::new();
        let mut copied_to = 0;
        for edit in edits {
            edited += &self.text[copied_to..edit.range.start];
            edited += &edit.text;
            copied_to = edit.range.end;
        }
        edited + &self.text[copied_to..]
    }

    /// Removes our old items, and adds the new ones.
    fn edit_bag(&self, bag: Node<'a, 'a>, mut named_xml: String, nameless_xml: &str) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut theirs = Vec::new();
        for item in &self.items {
            match item.region {
                Region::Ours(_) => edits.push(self.removal(item.node)),
                Region::Theirs(_) => theirs.push(item),
            }
        }

        // Their items keep their text, and swap places until those with names come first. Our named
        // ones go before the first of theirs that has no name.
        let mut sorted = theirs.clone();
        sorted.sort_by_key(|item| !item.region.has_name());
        for (replaced, item) in theirs.into_iter().zip(sorted) {
            let mut text = String::new();
            if !item.region.has_name() {
                text = std::mem::take(&mut named_xml);
            }
            text += &self.text[item.node.range()];
            let range = replaced.node.range();
            edits.push(Edit { range, text });
        }
        edits.push(self.appending(bag, &(named_xml + nameless_xml)));
        edits
    }

    /// Adds a bag with these `items`, and whichever of the elements round it the packet lacks.
    fn add_bag(&self, items: &str, size: [u32; 2]) -> Result<Edit, Problem> {
        let bag = format!("<rdf:Bag xmlns:rdf=\"{RDF}\">\n{items}</rdf:Bag>");
        let list = format!(r#"<mwg-rs:RegionList xmlns:mwg-rs="{MWG}">{bag}</mwg-rs:RegionList>"#);
        let size_and_list = format!("{}\n{list}\n", dimensions_element(size));
        let Some(regions) = self.regions else {
            let start =
                format!(r#"<mwg-rs:Regions rdf:parseType="Resource" xmlns:mwg-rs="{MWG}">"#);
            let regions = format!("{start}\n{size_and_list}</mwg-rs:Regions>");
            return Ok(self.appending(self.root, &self.new_description(&regions)));
        };

        let holder = field_holder(regions);
        let can_hold_fields = holder != regions || regions.has_attribute((RDF, "parseType"));
        if let Some(empty_list) = field(regions, REGION_LIST) {
            self.appending_to_structure(empty_list, &bag)
        } else if field_count(regions) > 0 {
            self.appending_to_structure(holder, &list)
        } else if can_hold_fields {
            self.appending_to_structure(holder, &size_and_list)
        } else {
            let description =
                format!("<rdf:Description xmlns:rdf=\"{RDF}\">\n{size_and_list}</rdf:Description>");
            self.appending_to_structure(regions, &description)
        }
    }

    /// The photo may have been replaced by one of another size. But regions of theirs keep the size
    /// that they were made for.
    fn correct_size(&self, size: [u32; 2]) -> Option<Edit> {
        let stated = field(self.regions?, APPLIED_TO_DIMENSIONS)?;
        if self.stated_size() == Some(size) || self.has_their_regions() {
            return None;
        }
        Some(Edit {
            range: stated.range(),
            text: dimensions_element(size),
        })
    }

    /// Removes an item of ours, with the line break that we wrote after it.
    fn removal(&self, item: Node<'_, '_>) -> Edit {
        let mut range = item.range();
        if self.text[range.end..].starts_with('\n') {
            range.end += 1;
        }
        let text = String::new();
        Edit { range, text }
    }

    /// RDF allows no element beside plain text, so this fails if `parent` has any.
    fn appending_to_structure(&self, parent: Node<'_, '_>, content: &str) -> Result<Edit, Problem> {
        let text_nodes = parent.children().filter(Node::is_text);
        let mut texts = text_nodes.filter_map(|node| node.text());
        if texts.any(|text| !text.trim().is_empty()) {
            return Err(Problem::TextInPlaceOfRegions);
        }
        Ok(self.appending(parent, content))
    }

    /// Adds `content` at the end of an element, which may be an empty one such as `<a/>`.
    fn appending(&self, element: Node<'_, '_>, content: &str) -> Edit {
        let Range { start, end } = element.range();
        let own_text = &self.text[start..end];
        if own_text.ends_with("/>") {
            let ends_name = |letter: char| letter.is_whitespace() || letter == '/';
            let name = own_text[1..].split(ends_name).next().unwrap_or_default();
            return Edit {
                range: end - "/>".len()..end,
                text: format!(">\n{content}</{name}>"),
            };
        }
        let closing_tag = start + own_text.rfind("</").unwrap_or_default();
        Edit {
            range: closing_tag..closing_tag,
            text: content.into(),
        }
    }

    /// All descriptions in a packet have to be about the same thing, so this copies another's
    /// `about`.
    fn new_description(&self, content: &str) -> String {
        let mut others = self.root.children();
        let about = others.find_map(|other| other.attribute((RDF, "about")));
        let about = escaped(about.unwrap_or_default());
        let start = format!(r#"<rdf:Description rdf:about="{about}" xmlns:rdf="{RDF}">"#);
        format!("{start}\n{content}\n</rdf:Description>\n")
    }
}

fn dimensions_element([width, height]: [u32; 2]) -> String {
    let fields = format!(r#"stDim:w="{width}" stDim:h="{height}" stDim:unit="pixel""#);
    let namespaces = format!(r#"xmlns:mwg-rs="{MWG}" xmlns:stDim="{DIMENSIONS}""#);
    format!("<mwg-rs:AppliedToDimensions {fields} {namespaces}/>")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::area::Area;

    fn region(name: Option<&str>) -> OurRegion {
        let area = Area {
            middle_x: 0.5,
            middle_y: 0.25,
            width: 0.125,
            height: 0.25,
        };
        OurRegion {
            area,
            name: name.map(String::from),
            search: Some("cnn".into()),
            fingerprint: None,
        }
    }

    /// A packet with other prefixes than ours, and these properties.
    fn packet_of(properties: &str) -> String {
        let root = format!(r#"<r:RDF xmlns:r="{RDF}" xmlns:m="{MWG}">"#);
        format!("{root}<!-- kept --><r:Description>{properties}</r:Description></r:RDF>")
    }

    fn edit(text: &str, ours: &[OurRegion]) -> Result<String, Problem> {
        Packet::read(&rdf::parse(text)?)?.with_regions(ours, [40, 30])
    }

    #[test]
    fn regions_are_read_back_from_every_form_of_an_empty_list() {
        let ours = [region(Some("A & <B>")), region(None)];
        for properties in [
            "",
            "<m:Regions/>",
            r#"<m:Regions r:parseType="Resource"/>"#,
            "<m:Regions><r:Description/></m:Regions>",
            r#"<m:Regions r:parseType="Resource"><m:RegionList/></m:Regions>"#,
        ] {
            let text = edit(&packet_of(properties), &ours).unwrap();
            let document = rdf::parse(&text).unwrap();
            let packet = Packet::read(&document).unwrap();
            assert!(packet.our_regions().eq(&ours), "{text}");
            assert!(text.contains("<!-- kept -->"));
            assert_eq!(edit(&text, &ours).unwrap(), text);
        }
    }

    #[test]
    fn named_regions_come_first_and_theirs_keep_their_text() {
        let nameless = r#"<r:li m:Type="Pet"/>"#;
        let named = r#"<r:li m:Name="Theirs"/>"#;
        let list = format!("<m:RegionList><r:Bag>{nameless}{named}</r:Bag></m:RegionList>");
        let before = packet_of(&format!("<m:Regions>{list}</m:Regions>"));

        let text = edit(&before, &[region(Some("Ours"))]).unwrap();
        let place = |part: &str| text.find(part).unwrap();
        assert!(place(named) < place("Ours") && place("Ours") < place(nameless));
    }

    #[test]
    fn no_list_is_put_beside_plain_text() {
        let edited = edit(&packet_of("<m:Regions>none</m:Regions>"), &[region(None)]);
        assert!(matches!(edited, Err(Problem::TextInPlaceOfRegions)));
    }
}
