//! Random writes, rollbacks, bulk loads, checkpoints and reopens against a plain graph.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use ballroom_storage::ColumnType::{Date, Float, Int, String as Text, Vector};
use ballroom_storage::*;
use rand::prelude::*;

use crate::{commit, copy_folder, definition};

const PERSON: NodeTableId = NodeTableId(1);
const CITY: NodeTableId = NodeTableId(2);
const TABLES: [NodeTableId; 3] = [NodeTableId::OPEN, PERSON, CITY];
const KNOWS: EdgeSetId = EdgeSetId(0);
const LABELS: [&str; 3] = ["Big", "Old", "Red"];

fn create_tables(transaction: &mut Transaction) {
    let columns = [
        ("id", Int),
        ("name", Text),
        ("score", Float),
        ("since", Int),
        ("until", Int),
        ("vector", Vector(6)),
    ];
    let mut person = definition("Person", &columns, Some("id"));
    person.validity = Some(Validity::From("since".into(), Some("until".into())));
    let mut city = definition("City", &[("code", Text), ("day", Date)], Some("code"));
    (city.kind, city.validity) = (TableKind::Inferred, Some(Validity::At("day".into())));
    let mut knows = definition("KNOWS", &[("at", Int), ("name", Text)], None);
    knows.validity = Some(Validity::At("at".into()));
    transaction.create_node_table(&person).unwrap();
    transaction.create_node_table(&city).unwrap();
    transaction.create_edge_table(&knows, &[(PERSON, PERSON)]).unwrap();
    transaction.create_index("names", "Person", "name").unwrap();
    transaction.create_result("rank", Vec::new(), Int).unwrap();
}

#[derive(Clone, Default)]
struct Model {
    nodes: BTreeMap<NodeId, Map>,
    labels: BTreeSet<(NodeId, &'static str)>,
    ranks: BTreeMap<NodeId, Value>,
    edges: BTreeMap<EdgeId, (NodeId, NodeId, Map)>,
    history: Option<Vec<u8>>,
}

struct Writer {
    random: StdRng,
    keys: i64,
    deletes_much: bool,
}

fn to_map(properties: &[(&str, Value)]) -> Map {
    let present = properties.iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| (Arc::from(*name), value.clone())).collect()
}

fn put(map: &mut Map, name: &str, value: Value) -> Value {
    let old = if value.is_null() { map.remove(name) } else { map.insert(name.into(), value) };
    old.unwrap_or_default()
}

fn columns_of(rows: &[Vec<(&str, Value)>]) -> Vec<Array> {
    let column = |at: usize| Array::from_values(rows.iter().map(|row| row[at].1.clone()).collect());
    (0..rows[0].len()).map(column).collect()
}

fn node_columns(table: NodeTableId) -> &'static [&'static str] {
    match table {
        PERSON => &["id", "name", "score", "since", "until", "vector"],
        CITY => &["code", "day", "mixed"],
        _ => &["name", "mixed"],
    }
}

impl Writer {
    fn value(&mut self, column: &str) -> Value {
        let small = self.random.random_range(0..20i64);
        self.keys += 1;
        match column {
            // Every other stretch of keys is too sparse to be addressed directly.
            "id" => Value::Int(if self.keys / 900 % 2 == 0 { self.keys } else { self.keys * -977 }),
            "code" => format!("city number {}", self.keys).into(),
            _ if self.random.random_bool(0.15) => Value::Null,
            "name" => format!("né{small}").into(),
            "score" => Value::Float(small as f64 / 2.0 - 4.0),
            "since" | "at" => Value::Int(small),
            "until" => Value::Int(19 + small),
            "day" => Value::Date(micros_to_date(small * MICROS_PER_DAY)),
            "vector" => Vec::from_iter((0..6).map(|at| f32::from(at * 4 < small))).into(),
            _ => {
                let column =
                    *["name", "score", "at", "day", "vector"].choose(&mut self.random).unwrap();
                self.value(column)
            }
        }
    }

    fn values(&mut self, columns: &[&'static str]) -> Vec<(&'static str, Value)> {
        columns.iter().map(|&column| (column, self.value(column))).collect()
    }

    fn node(&mut self, model: &Model, table: Option<NodeTableId>) -> Option<NodeId> {
        let nodes = model.nodes.keys().filter(|node| table.is_none_or(|table| node.table == table));
        nodes.copied().choose(&mut self.random)
    }

    fn write(&mut self, transaction: &mut Transaction, model: &mut Model) -> Option<()> {
        let table = *TABLES.choose(&mut self.random).unwrap();
        let edge = model.edges.keys().copied().choose(&mut self.random);
        match self.random.random_range(if self.deletes_much { 68..84 } else { 0..100 }) {
            0..15 => {
                let values = self.values(node_columns(table));
                let labels = [["Old"; 2], ["Old", "Person"], ["City", "Old"]][table.0 as usize];
                let node = transaction.create_node(&labels, &values).unwrap();
                assert!(node.table == table && model.nodes.insert(node, to_map(&values)).is_none());
                model.labels.insert((node, "Old"));
            }
            15..45 => {
                let (kind, ends, columns) = match table {
                    NodeTableId::OPEN => ("LINK", None, &["mixed"][..]),
                    _ => ("KNOWS", Some(PERSON), &["at", "name"][..]),
                };
                let (source, target) = (self.node(model, ends)?, self.node(model, ends)?);
                let values = self.values(columns);
                let edge = transaction.create_edge(kind, source, target, &values).unwrap();
                assert!(model.edges.insert(edge, (source, target, to_map(&values))).is_none());
            }
            45..60 => {
                let node = self.node(model, None)?;
                let name = node_columns(node.table)[1..].choose(&mut self.random)?;
                let value = self.value(name);
                let old = transaction.set_node_property(node, name, value.clone()).unwrap();
                assert_eq!(old, put(model.nodes.get_mut(&node)?, name, value));
            }
            60..68 => {
                let name = if edge?.set == KNOWS { "at" } else { "mixed" };
                let value = self.value(name);
                let old = transaction.set_edge_property(edge?, name, value.clone()).unwrap();
                assert_eq!(old, put(&mut model.edges.get_mut(&edge?)?.2, name, value));
            }
            68..76 => {
                assert!(transaction.delete_edge(edge?).unwrap());
                model.edges.remove(&edge?);
            }
            76..84 => {
                let (node, before) = (self.node(model, None)?, model.edges.len());
                model.edges.retain(|_, (source, target, _)| *source != node && *target != node);
                model.labels.retain(|(other, _)| *other != node);
                model.nodes.remove(&node);
                assert!(transaction.delete_node(node).unwrap());
                assert_eq!(transaction.detach_node(node).unwrap(), before - model.edges.len());
            }
            84..90 => {
                let (node, label) = (self.node(model, None)?, *LABELS.choose(&mut self.random)?);
                let changed = match model.labels.remove(&(node, label)) {
                    true => transaction.remove_label(node, label).unwrap(),
                    false => {
                        model.labels.insert((node, label))
                            && transaction.add_label(node, label).unwrap()
                    }
                };
                assert!(changed);
            }
            90..96 => {
                let (node, value) = (self.node(model, None)?, self.value("at"));
                transaction.set_result_value("rank", node, value.clone()).unwrap();
                model.ranks.insert(node, value);
            }
            _ => {
                let bytes = vec![self.random.random(); self.random.random_range(0..300)];
                if self.random.random_bool(0.2) {
                    transaction.set_result_blob("rank", "history", &bytes).unwrap();
                    model.history = Some(bytes);
                } else {
                    transaction.append_result_blob("rank", "history", &bytes).unwrap();
                    model.history.get_or_insert_default().extend(bytes);
                }
            }
        }
        Some(())
    }

    fn write_in_bulk(&mut self, transaction: &mut Transaction, model: &mut Model) -> Option<()> {
        let table = *TABLES.choose(&mut self.random).unwrap();
        let len = *[3, 40, 700].choose(&mut self.random)?;
        match self.random.random_range(0..8) {
            0..3 => {
                let names = node_columns(table);
                let values: Vec<_> = (0..len).map(|_| self.values(names)).collect();
                let chunk = |rows: &[_]| NodeChunk { len: rows.len(), columns: columns_of(rows) };
                let chunks = values.chunks(33).map(chunk).collect();
                let rows = transaction.append_nodes(table, names, chunks).unwrap();
                let nodes = rows.map(|row| NodeId { table, row });
                model.nodes.extend(nodes.zip(values.iter().map(|values| to_map(values))));
            }
            3..6 => self.append_edges(transaction, model, 3 * len)?,
            6 => {
                let in_table = model.nodes.keys().filter(|node| node.table == table);
                let mut rows = in_table.map(|node| node.row).sample(&mut self.random, len);
                rows.shuffle(&mut self.random);
                let values: Vec<_> = rows.iter().map(|_| self.value("at")).collect();
                model.ranks.retain(|node, _| node.table != table);
                model
                    .ranks
                    .extend(rows.iter().map(|&row| NodeId { table, row }).zip(values.clone()));
                let values = Array::from_values(values);
                transaction.set_result_values("rank", table, &rows, values).unwrap();
            }
            _ => {
                if transaction.drop_index("scores").is_err() {
                    transaction.create_index("scores", "Person", "score").unwrap();
                }
            }
        }
        Some(())
    }

    fn append_edges(&mut self, to: &mut Transaction, model: &mut Model, len: usize) -> Option<()> {
        let people: Vec<_> = model.nodes.keys().filter(|node| node.table == PERSON).collect();
        let (mut edges, mut chunks) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            let mut end = || people.choose(&mut self.random).map(|node| **node);
            let ends = (0..len / 3).map(|_| end().zip(end())).collect::<Option<Vec<_>>>()?;
            let values: Vec<_> = ends.iter().map(|_| self.values(&["at", "name"])).collect();
            let (sources, targets) = ends.iter().map(|(from, to)| (from.row, to.row)).unzip();
            chunks.push(EdgeChunk { sources, targets, columns: columns_of(&values) });
            edges.extend(ends.iter().zip(values).map(|(ends, all)| (ends.0, ends.1, to_map(&all))));
        }
        let rows = to.append_edges(KNOWS, &["at", "name"], chunks).unwrap();
        edges.sort_by_key(|(source, target, _)| (*source, *target));
        model.edges.extend(rows.map(|row| EdgeId { set: KNOWS, row }).zip(edges));
        Some(())
    }
}

fn compare(snapshot: &Snapshot, model: &Model, random: &mut StdRng) {
    snapshot.check().unwrap();
    assert_eq!(snapshot.result_blob("rank", "history").unwrap(), model.history);
    for table in TABLES {
        let nodes = snapshot.nodes(table).unwrap();
        let expected = model.nodes.iter().filter(|(node, _)| node.table == table);
        let expected: BTreeMap<_, _> = expected.map(|(node, values)| (node.row, values)).collect();
        compare_records(nodes, &expected, random);
        for (&row, values) in &expected {
            let node = NodeId { table, row };
            let rank = model.ranks.get(&node).cloned().unwrap_or_default();
            assert_eq!(snapshot.node_property(node, "rank").unwrap(), rank);
            if let Some(key) = nodes.schema().key_column() {
                assert_eq!(nodes.find(&values[&key.name]).unwrap(), Some(row));
            }
        }
        for label in LABELS {
            let rows = model.labels.iter().filter(|at| at.0.table == table && at.1 == label);
            assert!(nodes.with_label(label).iter().eq(rows.map(|(node, _)| node.row)));
        }
    }
    for (_, set) in snapshot.catalog().edge_sets() {
        let expected = model.edges.iter().filter(|(edge, _)| edge.set == set.id);
        let values = expected.clone().map(|(edge, (.., values))| (edge.row, values)).collect();
        let ends = expected.map(|(edge, (from, to, _))| (edge.row, (from.row, to.row))).collect();
        compare_records(snapshot.edges(set.id).unwrap(), &values, random);
        compare_adjacency(snapshot, snapshot.edges(set.id).unwrap(), &ends, random);
    }
}

fn compare_records(records: &Records, expected: &BTreeMap<u32, &Map>, random: &mut StdRng) {
    assert!(records.live().iter().eq(expected.keys().copied()));
    assert_eq!(records.count() as usize, expected.len());
    for (&row, &values) in expected {
        assert_eq!(&records.properties(row).unwrap(), values);
    }
    for info in &records.schema().columns {
        let column = records.column(info.id).unwrap();
        let value = |row: &u32| expected[row].get(&info.name).cloned().unwrap_or_default();
        let len = random.random_range(0..90);
        let mut rows = expected.keys().copied().sample(random, len);
        rows.shuffle(random);
        let gathered = column.gather(&rows).unwrap();
        assert!(gathered.iter().eq(rows.iter().map(value)));
        assert!(info.column_type == ColumnType::Any || gathered.column_type() == info.column_type);
        let start = random.random_range(0..=records.bound());
        let end = random.random_range(start..=records.bound());
        let scanned = column.scan(start..end).unwrap();
        assert_eq!(scanned.len(), (start..end).len());
        for (row, _) in expected.range(start..end) {
            assert_eq!(scanned.get((row - start) as usize), value(row));
        }
        if records.schema().is_indexed(info.id) && info.column_type != Date {
            let as_text = |value: &Value| match value {
                Value::String(text) => Some(text.to_string()),
                Value::Int(int) => Some(format!("{:06.1}", *int as f64 + 100.0)),
                Value::Float(float) => Some(format!("{:06.1}", float + 100.0)),
                _ => None,
            };
            let mut bound = || {
                let small = random.random_range(-5..20);
                let value = match random.random() {
                    _ if info.column_type == Text => format!("né{small}").into(),
                    true => Value::Int(small),
                    false => Value::Float(small as f64 / 2.0),
                };
                let bounds =
                    [Bound::Included(value.clone()), Bound::Excluded(value), Bound::Unbounded];
                bounds.into_iter().choose(random).unwrap()
            };
            let (low, high) = (bound(), bound());
            let found = records.lookup(info.id, low.as_ref(), high.as_ref()).unwrap().unwrap();
            let range =
                (low.map(|low| as_text(&low).unwrap()), high.map(|high| as_text(&high).unwrap()));
            let in_range =
                |row: &u32| as_text(&value(row)).is_some_and(|text| range.contains(&text));
            assert!(found.iter().eq(expected.keys().copied().filter(in_range)));
        }
    }
    compare_time(records, expected, random);
}

fn compare_time(records: &Records, expected: &BTreeMap<u32, &Map>, random: &mut StdRng) {
    let lifetime = |values: &Map| {
        let time = |name: &str| values.get(name).and_then(Value::as_time);
        let found = match &*records.schema().name {
            "Person" => time("since").map(|start| Lifetime::From(start, time("until"))),
            "City" => time("day").map(Lifetime::At),
            "KNOWS" => time("at").map(Lifetime::At),
            _ => None,
        };
        found.unwrap_or(Lifetime::Always)
    };
    let latest = expected.values().filter_map(|values| lifetime(values).start()).max();
    assert_eq!(records.latest_start().unwrap(), latest);
    let unit = if records.schema().time_type() == Some(&Date) { MICROS_PER_DAY } else { 1 };
    let [from, to] = [-2..30, 0..42].map(|times| random.random_range(times) * unit);
    for window in [Window::AsOf(from), Window::During(from, to)] {
        let seen = expected.iter().filter(|(_, values)| window.sees(lifetime(values)));
        let found = records.visible(window).unwrap();
        assert!(found.iter().eq(seen.map(|(row, _)| *row)), "{window:?}");
        assert_eq!(records.count_visible(window).unwrap(), found.len());
        let row = random.random_range(0..=records.bound());
        let is_seen = records.is_live(row) && window.sees(records.lifetime(row).unwrap());
        assert_eq!(is_seen, found.contains(row));
    }
}

fn compare_adjacency(
    snapshot: &Snapshot,
    edges: &Edges,
    expected: &BTreeMap<u32, (u32, u32)>,
    random: &mut StdRng,
) {
    let start = random.random_range(0..=edges.bound());
    let rows = start..random.random_range(start..=edges.bound());
    let (mut sources, mut targets) = (vec![7], vec![7]);
    edges.scan_ends(rows.clone(), &mut sources, &mut targets).unwrap();
    let sample = expected.keys().copied().sample(random, 20);
    edges.gather_ends(&sample, &mut sources, &mut targets).unwrap();
    let wanted = expected.range(rows).map(|(row, _)| row).chain(&sample).map(|row| expected[row]);
    assert!(sources.into_iter().zip(targets).skip(1).eq(wanted));

    for (direction, table) in [(Direction::Out, edges.set().from), (Direction::In, edges.set().to)]
    {
        let mut lists: BTreeMap<u32, BTreeSet<(u32, u32)>> = BTreeMap::new();
        for (&row, &(from, to)) in expected {
            let (node, other) = if direction == Direction::Out { (from, to) } else { (to, from) };
            lists.entry(node).or_default().insert((other, row));
        }
        let bound = snapshot.nodes(table).unwrap().bound();
        let from = (0..bound).sample(random, 200);
        let list_of = |node| lists.get(node).into_iter().flatten().copied();
        let [mut counts, mut degrees, mut alone, mut nodes, mut rows] = [const { Vec::new() }; 5];
        edges.expand(&from, direction, &mut Vec::new(), &mut alone, None).unwrap();
        edges.expand(&from, direction, &mut counts, &mut nodes, Some(&mut rows)).unwrap();
        edges.degrees(&from, direction, &mut degrees).unwrap();
        assert_eq!((&alone, &degrees), (&nodes, &counts));
        assert!(counts.into_iter().eq(from.iter().map(|node| list_of(node).count() as u32)));
        assert!(nodes.into_iter().zip(rows).eq(from.iter().flat_map(list_of)));
        for node in 0..bound {
            let list = lists.remove(&node).unwrap_or_default();
            let (mut alone, mut nodes, mut rows) = (vec![u32::MAX], vec![u32::MAX], Vec::new());
            edges.neighbours(node, direction, &mut alone).unwrap();
            edges.incident(node, direction, &mut nodes, &mut rows).unwrap();
            assert_eq!(alone, nodes);
            assert_eq!(edges.degree(node, direction).unwrap() as usize, list.len());
            assert!(nodes.into_iter().skip(1).zip(rows).eq(list));
        }
    }
}

fn run(seed: u64) {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::open(folder.path()).unwrap();
    let follower = Store::open_read_only(folder.path()).unwrap();
    commit(&store, create_tables);
    let mut writer = Writer { random: StdRng::seed_from_u64(seed), keys: 0, deletes_much: false };
    let (mut model, random) = (Model::default(), &mut StdRng::seed_from_u64(!seed));
    let mut earlier = (store.snapshot(), model.clone());
    for round in 0..60 {
        writer.deletes_much = round % 30 > 23;
        let (mut transaction, mut draft) = (store.begin().unwrap(), model.clone());
        for _ in 0..random.random_range(1..5) {
            let (savepoint, saved) = (transaction.savepoint(), draft.clone());
            if !writer.deletes_much && random.random_bool(0.12) {
                writer.write_in_bulk(&mut transaction, &mut draft);
            }
            for _ in 0..random.random_range(0..if writer.deletes_much { 150 } else { 30 }) {
                writer.write(&mut transaction, &mut draft);
            }
            if random.random_bool(0.2) {
                transaction.rollback_to(savepoint);
                draft = saved;
            }
        }
        compare(transaction.current(), &draft, random);
        if random.random_bool(0.85) {
            transaction.commit().unwrap();
            model = draft;
        } else {
            drop(transaction);
        }
        let snapshot = match random.random_range(0..9) {
            0..3 => store.checkpoint().map(|()| store.snapshot()),
            3 => {
                drop(store);
                store = Store::open(folder.path()).unwrap();
                Ok(store.snapshot())
            }
            4 | 5 => Store::open(copy_folder(folder.path())).map(|copy| copy.snapshot()),
            _ => follower.refresh().map(|()| follower.snapshot()),
        };
        compare(&snapshot.unwrap(), &model, random);
        if round % 12 == 11 {
            compare(&earlier.0, &earlier.1, random);
            earlier = (store.snapshot(), model.clone());
        }
    }
    let backup = tempfile::tempdir().unwrap();
    store.snapshot().backup(backup.path()).unwrap();
    compare(&Store::open(backup.path()).unwrap().snapshot(), &model, random);
}

#[test]
fn the_store_agrees_with_a_plain_graph() {
    let seeds = std::env::var("BALLROOM_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        run(seed);
    }
}
