//! Puts our regions into an XMP packet, and leaves all of its other text as it is.

use std::ops::Range;

use anyhow::{Result, ensure};
use roxmltree::{Document, Node};

use super::rdf::{self, MWG, RDF, child, escaped, field_count, fields, value};
use super::region::{OurRegion, Region, TheirRegion};

const DIMENSIONS: &str = "http://ns.adobe.com/xap/1.0/sType/Dimensions#";

/// A part of the text, and what takes its place.
type Edit = (Range<usize>, String);

pub struct Packet<'a> {
    text: &'a str,
    root: Node<'a, 'a>,
    /// The structure that has the list and the image's size.
    regions: Option<Node<'a, 'a>>,
    /// The bag of items.
    list: Option<Node<'a, 'a>>,
    items: Vec<(Node<'a, 'a>, Region)>,
}

impl<'a> Packet<'a> {
    pub fn read(document: &'a Document<'a>) -> Result<Self> {
        let root = rdf::root(document)?;
        let regions = root
            .children()
            .find_map(|description| child(description, (MWG, "Regions")));
        let list =
            regions.and_then(|regions| child(regions, (MWG, "RegionList"))?.first_element_child());
        let nodes = list
            .iter()
            .flat_map(Node::children)
            .filter(Node::is_element);
        let items = nodes.map(|node| (node, Region::read(node))).collect();
        Ok(Self {
            text: document.input_text(),
            root,
            regions,
            list,
            items,
        })
    }

    pub fn ours(&self) -> Vec<OurRegion> {
        let ours = self.items.iter().filter_map(|(_, region)| match region {
            Region::Ours(region) => Some(region.clone()),
            Region::Theirs(_) => None,
        });
        ours.collect()
    }

    pub fn theirs(&self) -> Vec<TheirRegion> {
        self.their_items()
            .map(|(_, region)| region.clone())
            .collect()
    }

    fn their_items(&self) -> impl Iterator<Item = (Node<'a, 'a>, &TheirRegion)> {
        self.items.iter().filter_map(|(node, region)| match region {
            Region::Ours(_) => None,
            Region::Theirs(region) => Some((*node, region)),
        })
    }

    /// The width and height of the image that the regions are for.
    pub fn stated_size(&self) -> Option<[u32; 2]> {
        let dimensions = child(self.regions?, (MWG, "AppliedToDimensions"))?;
        let side = |name: &'static str| value(dimensions, (DIMENSIONS, name))?.trim().parse().ok();
        Some([side("w")?, side("h")?])
    }

    /// Whether it holds regions of ours, their image's size, and nothing else.
    pub fn has_only_ours(&self) -> bool {
        let properties: usize = self
            .root
            .children()
            .filter(Node::is_element)
            .map(field_count)
            .sum();
        let has_comments = self
            .root
            .document()
            .descendants()
            .any(|node| node.is_comment());
        let has_only_the_list = self
            .regions
            .is_some_and(|regions| field_count(regions) == 2);
        properties == 1 && has_only_the_list && !has_comments && self.their_items().next().is_none()
    }

    /// The packet's text with `ours` as our regions, for an image of this stored `size`.
    ///
    /// All regions with names come first, since digiKam reads no further than the first without one.
    pub fn with_regions(&self, ours: &[OurRegion], size: [u32; 2]) -> Result<String> {
        let (named, nameless): (Vec<_>, Vec<_>) =
            ours.iter().partition(|region| region.name.is_some());
        let is_in_order = self
            .items
            .is_sorted_by_key(|(_, region)| !region.has_name());
        if self
            .ours()
            .iter()
            .eq(named.iter().chain(&nameless).copied())
            && (is_in_order || ours.is_empty())
        {
            return Ok(self.text.into());
        }
        let [named, nameless] =
            [named, nameless].map(|regions| regions.into_iter().map(OurRegion::to_xml).collect());
        let mut edits = match self.list {
            Some(list) => self.edit_list(list, named, nameless),
            None => vec![self.add_list(&(named + &nameless), size)?],
        };
        edits.extend(self.correct_size(size));
        edits.sort_by_key(|(range, _)| (range.start, range.end));

        let mut edited = String::new();
        let mut done = 0;
        for (range, replacement) in edits {
            edited += &self.text[done..range.start];
            edited += &replacement;
            done = range.end;
        }
        Ok(edited + &self.text[done..])
    }

    /// `named` and `nameless` are the text of our new items.
    fn edit_list(&self, list: Node<'a, 'a>, mut named: String, nameless: String) -> Vec<Edit> {
        let our_nodes = self
            .items
            .iter()
            .filter(|(_, region)| matches!(region, Region::Ours(_)));
        let mut edits: Vec<Edit> = our_nodes
            .map(|(node, _)| (self.with_line_break(*node), String::new()))
            .collect();

        // Their items keep their text, and swap places until those with names come first.
        let mut sorted: Vec<_> = self.their_items().collect();
        sorted.sort_by_key(|(_, region)| region.name.is_none());
        for ((place, _), (node, region)) in self.their_items().zip(sorted) {
            let before = if region.name.is_none() {
                std::mem::take(&mut named)
            } else {
                String::new()
            };
            edits.push((place.range(), before + &self.text[node.range()]));
        }
        edits.push(self.append(list, &(named + &nameless)));
        edits
    }

    /// For a packet without a list of regions. It may have the elements that lead to one, with nothing in them.
    fn add_list(&self, items: &str, size: [u32; 2]) -> Result<Edit> {
        let bag = format!("<rdf:Bag xmlns:rdf=\"{RDF}\">\n{items}</rdf:Bag>");
        let list = format!(r#"<mwg-rs:RegionList xmlns:mwg-rs="{MWG}">{bag}</mwg-rs:RegionList>"#);
        let size_and_list = format!("{}\n{list}\n", dimensions_element(size));
        let Some(regions) = self.regions else {
            let start =
                format!(r#"<mwg-rs:Regions rdf:parseType="Resource" xmlns:mwg-rs="{MWG}">"#);
            return Ok(self.append(
                self.root,
                &self.description(&format!("{start}\n{size_and_list}</mwg-rs:Regions>")),
            ));
        };
        let (parent, content) = match child(regions, (MWG, "RegionList")) {
            Some(empty_list) => (empty_list, bag),
            None if field_count(regions) > 0 => (fields(regions), list),
            None if regions.has_attribute((RDF, "parseType")) || fields(regions) != regions => {
                (fields(regions), size_and_list)
            }
            None => (
                regions,
                format!("<rdf:Description xmlns:rdf=\"{RDF}\">\n{size_and_list}</rdf:Description>"),
            ),
        };
        let mut texts = parent
            .children()
            .filter(Node::is_text)
            .filter_map(|node| node.text());
        ensure!(
            texts.all(|text| text.trim().is_empty()),
            "it has plain text where the list of regions belongs"
        );
        Ok(self.append(parent, &content))
    }

    /// The photo may have been replaced by one of another size. Regions of theirs keep the size that they were made for.
    fn correct_size(&self, size: [u32; 2]) -> Option<Edit> {
        let stated = child(self.regions?, (MWG, "AppliedToDimensions"))?;
        let is_outdated = self.stated_size() != Some(size) && self.their_items().next().is_none();
        is_outdated.then(|| (stated.range(), dimensions_element(size)))
    }

    /// An item's text, with the line break that follows each of ours.
    fn with_line_break(&self, item: Node<'_, '_>) -> Range<usize> {
        let range = item.range();
        range.start..range.end + usize::from(self.text[range.end..].starts_with('\n'))
    }

    /// Adds `content` at the end of an element, which may be an empty one.
    fn append(&self, element: Node<'_, '_>, content: &str) -> Edit {
        let Range { start, end } = element.range();
        let own = &self.text[start..end];
        if own.ends_with("/>") {
            let name = own[1..]
                .split(|letter: char| letter.is_whitespace() || letter == '/')
                .next()
                .unwrap_or_default();
            return (end - 2..end, format!(">\n{content}</{name}>"));
        }
        let closing = start + own.rfind("</").unwrap_or_default();
        (closing..closing, content.into())
    }

    /// All descriptions in a packet have to be about the same thing.
    fn description(&self, content: &str) -> String {
        let about = escaped(
            self.root
                .children()
                .find_map(|other| other.attribute((RDF, "about")))
                .unwrap_or_default(),
        );
        format!(
            "<rdf:Description rdf:about=\"{about}\" xmlns:rdf=\"{RDF}\">\n{content}\n</rdf:Description>\n"
        )
    }
}

fn dimensions_element([width, height]: [u32; 2]) -> String {
    let fields = format!(r#"stDim:w="{width}" stDim:h="{height}" stDim:unit="pixel""#);
    format!(
        r#"<mwg-rs:AppliedToDimensions {fields} xmlns:mwg-rs="{MWG}" xmlns:stDim="{DIMENSIONS}"/>"#
    )
}
