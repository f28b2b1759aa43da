//! Times the store alone, on 500,000 nodes and 5.1 million random timestamped edges.
//!
//! Run it with `cargo bench -p ballroom-storage`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use ballroom_storage::*;
use rand::prelude::*;

const NODES: u32 = 500_000;
const EDGES: u32 = 5_100_000;
const CHUNK: u32 = 100_000;
const BATCH: usize = 2048;
const SECONDS: i64 = 5 * 365 * 86_400;
const PEOPLE: NodeTableId = NodeTableId(1);
const KNOWS: EdgeSetId = EdgeSetId(0);

fn time<T>(what: &str, items: u32, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let outcome = black_box(work()?);
    let elapsed = start.elapsed();
    let each = elapsed.as_nanos() as f64 / f64::from(items);
    let each = if items > 1 { format!("{each:>10.1} ns each") } else { String::new() };
    println!("{what:<34}{elapsed:>10.2?}{each}");
    Ok(outcome)
}

fn load(store: &Store, random: &mut StdRng) -> Result<()> {
    let column = |name: &str, column_type| (name.to_owned(), column_type);
    let mut transaction = store.begin()?;
    transaction.create_node_table(&TableDefinition {
        name: "P".into(),
        columns: vec![
            column("id", ColumnType::Int),
            column("age", ColumnType::Int),
            column("city", ColumnType::String),
        ],
        key: Some("id".into()),
        ..TableDefinition::default()
    })?;
    let knows = TableDefinition {
        name: "K".into(),
        columns: vec![column("at", ColumnType::Timestamp)],
        validity: Some(Validity::At("at".into())),
        ..TableDefinition::default()
    };
    transaction.create_edge_table(&knows, &[(PEOPLE, PEOPLE)])?;

    let mut ids: Vec<i64> = (0..NODES.into()).collect();
    ids.shuffle(random);
    let ages = (0..NODES).map(|_| random.random_range(18..80)).collect();
    let cities = (0..NODES).map(|_| format!("city {}", random.random_range(0..200))).collect();
    let columns = [Data::Int(ids), Data::Int(ages), Data::String(cities)].map(Array::from).to_vec();
    let nodes = vec![NodeChunk { len: NODES as usize, columns }];
    let mut chunk = |_| {
        let [sources, targets] =
            [0, 1].map(|_| (0..CHUNK).map(|_| random.random_range(0..NODES)).collect());
        let times = (0..CHUNK).map(|_| random.random_range(0..SECONDS) * 1_000_000).collect();
        EdgeChunk { sources, targets, columns: vec![Data::Timestamp(times).into()] }
    };
    let edges = (0..EDGES / CHUNK).map(&mut chunk).collect();
    time("append nodes", NODES, || {
        transaction.append_nodes(PEOPLE, &["id", "age", "city"], nodes)
    })?;
    time("append edges", EDGES, || transaction.append_edges(KNOWS, &["at"], edges))?;
    time("commit them", 1, || transaction.commit())
}

fn read(snapshot: &Snapshot, random: &mut StdRng) -> Result<()> {
    let (nodes, edges) = (snapshot.nodes(PEOPLE)?, snapshot.edges(KNOWS)?);
    let column = |name| nodes.schema().column(name).and_then(|info| nodes.column(info.id));
    let rows: Vec<u32> = (0..NODES).map(|_| random.random_range(0..NODES)).collect();
    let keys = Data::Int(rows.iter().map(|&row| row.into()).collect()).into();
    time("find keys", NODES, || nodes.find_all(&keys))?;
    for (name, column) in ["age", "city"].into_iter().filter_map(|name| Some((name, column(name)?)))
    {
        time(&format!("gather {name}"), NODES, || {
            rows.chunks(BATCH)
                .try_for_each(|rows| column.gather(rows).map(|all| _ = black_box(all)))
        })?;
    }
    let (mut near, mut far) = (Vec::new(), Vec::new());
    for direction in [Direction::Out, Direction::In] {
        time(&format!("all neighbours, {direction:?}"), EDGES, || {
            (0..NODES).try_for_each(|node| {
                far.clear();
                edges.neighbours(node, direction, &mut far)
            })
        })?;
    }
    time("scan ends", EDGES, || {
        (0..EDGES).step_by(BATCH).try_for_each(|start| {
            near.clear();
            far.clear();
            edges.scan_ends(start..start + BATCH as u32, &mut near, &mut far)
        })
    })?;
    let month = Window::During(400 * MICROS_PER_DAY, 430 * MICROS_PER_DAY);
    time("count a 30-day window", 1, || edges.count_visible(month))?;
    time("its rows", 1, || edges.visible(month)).map(drop)
}

fn add_edges(store: &Store, count: u32, random: &mut StdRng) -> Result<Duration> {
    let start = Instant::now();
    let mut transaction = store.begin()?;
    for _ in 0..count {
        let [from, to] =
            [0, 1].map(|_| NodeId { table: PEOPLE, row: random.random_range(0..NODES) });
        let at = micros_to_timestamp(random.random_range(0..SECONDS) * 1_000_000);
        transaction.create_edge("K", from, to, &[("at", at)])?;
    }
    transaction.commit().map(|()| start.elapsed())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, random) = (tempfile::tempdir()?, &mut StdRng::seed_from_u64(0));
    load(&Store::open(&folder)?, random)?;
    let sizes = std::fs::read_dir(&folder)?.map(|entry| Ok(entry?.metadata()?.len()));
    let bytes = sizes.sum::<std::io::Result<u64>>()?;
    println!("{:.1} bytes an edge, nodes included", bytes as f64 / f64::from(EDGES));
    let store = time("open and find a key", 1, || {
        let store = Store::open(&folder)?;
        store.snapshot().nodes(PEOPLE)?.find(&Value::Int(7)).map(|_| store)
    })?;
    read(&store.snapshot(), random)?;
    for (commits, size) in [(110, 1000), (1000, 1)] {
        let times = (0..commits).map(|_| add_edges(&store, size, random));
        let mut times = times.collect::<Result<Vec<_>>>()?;
        times.sort();
        let (median, worst) = (times[commits / 2], times[commits - 1]);
        println!("commit {size} edges: median {median:.2?}, worst {worst:.2?}");
    }
    let mut transaction = store.begin()?;
    transaction.delete_edge(EdgeId { set: KNOWS, row: 7 })?;
    transaction.set_node_property(NodeId { table: PEOPLE, row: 7 }, "age", Value::Int(7))?;
    println!("after those writes, a deletion and an update:");
    Ok(read(transaction.current(), random)?)
}
