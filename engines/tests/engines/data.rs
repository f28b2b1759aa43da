//! Loads the real data sets in the folder that `BALLROOM_DATA` names.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use ballroom_engines::{Edges, Graph, Interval, Relation, SparseMatrix, metrics};
use csv::StringRecord;
use flate2::read::GzDecoder;
use serde_json::Value;

/// A graph, with times in seconds since 1970, and what is known of each of its nodes.
pub struct Dataset {
    pub graph: Graph,
    /// The ground truth, for nodes of the set's labelled type.
    pub labels: Vec<Option<u32>>,
    /// The `features` column, if any node has one. Other nodes have an empty row.
    pub features: Option<SparseMatrix>,
    pub titles: Vec<Option<String>>,
}

impl Dataset {
    /// The NMI between `found` and the ground truth, over the labelled nodes.
    pub fn nmi(&self, found: &[u32]) -> f64 {
        let labelled = self.labels.iter().zip(found);
        let (truth, found): (Vec<u32>, Vec<u32>) =
            labelled.filter_map(|(&truth, &found)| Some((truth?, found))).unzip();
        metrics::nmi(&truth, &found)
    }

    pub fn class_count(&self) -> usize {
        self.labels.iter().flatten().max().map_or(0, |&last| last as usize + 1)
    }
}

/// The named set, or `None`, with a line that says so, if there is no data folder.
pub fn load(name: &str) -> Option<Dataset> {
    let Some(root) = std::env::var_os("BALLROOM_DATA") else {
        // The test harness would swallow `eprintln!`.
        let _ = writeln!(std::io::stderr(), "skipped: set BALLROOM_DATA to test on {name}");
        return None;
    };
    let folder = PathBuf::from(root).join(name);
    let manifest = std::fs::read(folder.join("dataset.json")).expect("the set's manifest");
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();

    let (mut ids, mut classes) = (HashMap::new(), HashMap::new());
    let (mut type_names, mut type_offsets) = (Vec::new(), vec![0]);
    let (mut labels, mut titles, mut times) = (Vec::new(), Vec::new(), Vec::new());
    let mut features = SparseMatrix::new(0);
    for table in manifest["nodes"].as_array().unwrap() {
        let is_labelled = table["type"] == manifest["labelled_type"];
        for_each_row(&folder, table, |row| {
            ids.insert(row.get("id").unwrap().to_owned(), ids.len() as u32);
            labels.push(row.get("label").filter(|_| is_labelled).map(|label| {
                let next = classes.len() as u32;
                *classes.entry(label.to_owned()).or_insert(next)
            }));
            titles.push(row.get("title").map(str::to_owned));
            times.push(row.time());
            let vector: Vec<f32> =
                row.get("features").map_or(Vec::new(), |list| serde_json::from_str(list).unwrap());
            features.columns = features.columns.max(vector.len());
            features.push_row((0..).zip(vector).filter(|&(_, value)| value != 0.0));
        });
        type_names.push(table["type"].as_str().unwrap().to_owned());
        type_offsets.push(ids.len() as u32);
    }

    let read_edges = |table: &Value| {
        let type_of = |end: &str| type_names.iter().position(|name| table[end] == **name).unwrap();
        let relation = Relation {
            name: table["type"].as_str().unwrap().to_owned(),
            source_type: type_of("from"),
            target_type: type_of("to"),
        };
        let (mut sources, mut targets, mut times) = (Vec::new(), Vec::new(), Vec::new());
        for_each_row(&folder, table, |row| {
            sources.push(ids[row.get("source").unwrap()]);
            targets.push(ids[row.get("target").unwrap()]);
            times.push(row.time());
        });
        Edges { relation, sources, targets, weights: None, times: if_any(times) }
    };
    let edges = manifest["edges"].as_array().unwrap().iter().map(read_edges).collect();
    Some(Dataset {
        graph: Graph { type_names, type_offsets, node_times: if_any(times), edges },
        labels,
        features: (features.columns > 0).then_some(features),
        titles,
    })
}

fn if_any(times: Vec<Option<Interval>>) -> Option<Vec<Option<Interval>>> {
    times.iter().any(Option::is_some).then_some(times)
}

struct Row<'a> {
    header: &'a StringRecord,
    cells: StringRecord,
}

impl Row<'_> {
    fn get(&self, column: &str) -> Option<&str> {
        let position = self.header.iter().position(|name| name == column)?;
        Some(&self.cells[position]).filter(|cell| !cell.is_empty())
    }

    fn time(&self) -> Option<Interval> {
        let text = self.get("time")?;
        let instant = if text.contains('T') { text.into() } else { format!("{text}T00:00Z") };
        let second = instant.parse::<jiff::Timestamp>().unwrap().as_second();
        Some(Interval { start: second, end: second })
    }
}

fn for_each_row(folder: &Path, table: &Value, mut visit: impl FnMut(Row)) {
    let file = File::open(folder.join(table["file"].as_str().unwrap())).unwrap();
    let mut reader = csv::Reader::from_reader(GzDecoder::new(file));
    let header = reader.headers().unwrap().clone();
    for cells in reader.into_records() {
        visit(Row { header: &header, cells: cells.unwrap() });
    }
}

#[test]
fn a_typed_and_timed_set_loads_whole() {
    let Some(dblp) = load("dblp") else { return };
    assert_eq!(dblp.graph.type_offsets, [0, 28_262, 48_472, 48_494]);
    assert_eq!(dblp.graph.edge_count(), 90_320);
    assert_eq!((dblp.class_count(), dblp.titles.iter().flatten().count()), (22, 20_210));
    assert_eq!(dblp.graph.edges[0].times.as_ref().unwrap()[0].unwrap().start, 1_325_376_000);
}
