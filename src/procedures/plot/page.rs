//! A map as JSON, inside the HTML, CSS and JavaScript that show it.

use std::sync::Arc;

use ballroom_engines::Adjacency;
use serde_json::{Value as Json, json};

use super::places::Places;
use super::sources::Sources;
use crate::error::Result;
use crate::procedures::describe::{Captions, Description, Groups, type_name};
use crate::procedures::projection::Projection;

const TEMPLATE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
/// They share one scope, and each uses only those before it.
const SCRIPTS: [&str; 8] = [
    include_str!("page/text.js"),
    include_str!("page/model.js"),
    include_str!("page/dots.js"),
    include_str!("page/labels.js"),
    include_str!("page/map.js"),
    include_str!("page/panel.js"),
    include_str!("page/timeline.js"),
    include_str!("page/main.js"),
];

/// Links beyond this many are thinned, to keep the file small.
const MOST_LINKS: usize = 250_000;
/// Places are whole numbers, and the nearest two are about this far apart.
const SPACING: f32 = 20.0;

pub(super) struct Page<'a> {
    pub subgraph: Option<&'a str>,
    pub sources: &'a Sources,
    pub projection: &'a Projection,
    pub adjacency: &'a Adjacency,
    pub groups: &'a Groups,
    pub descriptions: &'a [Description],
    pub captions: &'a Captions<'a>,
    pub places: &'a Places,
    pub timeline: Option<Json>,
}

impl Page<'_> {
    pub fn to_html(&self) -> Result<String> {
        // With no `<` in it, the data cannot end its element or open a comment.
        let data = self.to_json()?.to_string().replace('<', "\\u003c");
        let page =
            TEMPLATE.replace("/* style */", STYLE).replace("/* script */", &SCRIPTS.join("\n"));
        Ok(page.replace("/* data */", &data))
    }

    fn to_json(&self) -> Result<Json> {
        let Places { nodes, points, notes } = self.places;
        let (mut notes, graph) = (notes.clone(), &self.projection.graph);
        let links = self.links(&mut notes);

        let group_of = |node: &u32| self.groups.of_node[*node as usize];
        let mut shown: Vec<u32> = nodes.iter().filter_map(group_of).collect();
        shown.sort_unstable();
        shown.dedup();
        let group =
            |node| group_of(node).map_or(-1, |it| shown.partition_point(|&x| x < it) as i64);

        let (mut names, mut keys) = (Vec::<Json>::new(), Vec::<Json>::new());
        for &node in nodes {
            let name = self.captions.of(node)?;
            keys.push(self.captions.key(node)?.filter(|key| *key != name).as_deref().into());
            names.push((*name).into());
        }
        let axis = |at: usize| points.iter().map(move |point| (point[at] * SPACING).round() as i32);
        let types = self.projection.nodes.types().iter().map(|it| type_name(&it.name).to_string());
        let descriptions = shown.iter().map(|&it| describe(&self.descriptions[it as usize]));
        Ok(json!({
            "subgraph": self.subgraph,
            "color": self.sources.color.as_deref(),
            "areCommunities": self.groups.are_communities,
            "embedding": self.sources.embedding.as_deref(),
            "totals": {
                "nodes": graph.node_count(),
                "edges": graph.edge_count(),
                "groups": self.descriptions.len(),
            },
            "notes": notes,
            "spacing": SPACING,
            "types": types.collect::<Json>(),
            "nodes": {
                "x": axis(0).collect::<Json>(),
                "y": axis(1).collect::<Json>(),
                "group": nodes.iter().map(group).collect::<Json>(),
                "type": nodes.iter().map(|&node| graph.type_of(node)).collect::<Json>(),
                "degree": nodes.iter().map(|&node| self.adjacency.degree(node)).collect::<Json>(),
                "name": names,
                "key": keys,
            },
            "links": links,
            "groups": descriptions.collect::<Json>(),
            "timeline": self.timeline,
        }))
    }

    /// The ends of each linked pair among the nodes on the map, by their positions there.
    fn links(&self, notes: &mut Vec<String>) -> Vec<u32> {
        let mut positions = vec![None; self.adjacency.node_count()];
        self.places
            .nodes
            .iter()
            .zip(0..)
            .for_each(|(&node, at)| positions[node as usize] = Some(at));
        let pairs = self.places.nodes.iter().zip(0..).flat_map(|(&node, at)| {
            let others =
                self.adjacency.neighbours(node).iter().filter_map(|&it| positions[it as usize]);
            others.filter(move |&other| at < other).map(move |other| [at, other])
        });
        let step = pairs.clone().count().div_ceil(MOST_LINKS).max(1);
        if step > 1 {
            notes.push(format!("the map draws a sample of one link in {step}"));
        }
        pairs.step_by(step).flatten().collect()
    }
}

fn describe(description: &Description) -> Json {
    let Description { community, size, types, terms, members, first, last } = description;
    let texts = |texts: &[Arc<str>]| texts.iter().map(|text| &**text).collect::<Json>();
    json!({
        "id": Captions::text(community).as_deref().unwrap_or_default(),
        "size": size,
        "types": types.iter().map(|(name, count)| json!([**name, count])).collect::<Json>(),
        "terms": texts(terms),
        "members": texts(members),
        "first": Captions::text(first).as_deref(),
        "last": Captions::text(last).as_deref(),
    })
}
