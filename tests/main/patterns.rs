//! Random patterns, filters and windows on random multigraphs, against a search by brute force.

use ballroom::{Database, Map, Value};
use rand::prelude::*;

const LABELS: [&str; 3] = ["Event", "Plain", "Open"];
const TYPES: [&str; 2] = ["Timed", "Untimed"];

struct Node {
    label: usize,
    x: Option<i64>,
    time: Option<i64>,
}

struct Edge {
    kind: usize,
    ends: [usize; 2],
    time: Option<i64>,
}

struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

struct Hop {
    ends: [usize; 2],
    kind: Option<usize>,
    is_directed: bool,
    lengths: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
enum Filter {
    Id(usize, usize),
    Above(usize, i64),
    SameX(usize, usize),
}

struct Pattern {
    labels: Vec<Option<usize>>,
    hops: Vec<Hop>,
    filters: Vec<Filter>,
    during: Option<(i64, i64)>,
}

fn perhaps<T>(random: &mut StdRng, odds: f64, make: impl FnOnce(&mut StdRng) -> T) -> Option<T> {
    random.random_bool(odds).then(|| make(random))
}

fn literal(number: Option<i64>) -> Value {
    number.into()
}

impl Graph {
    fn random(random: &mut StdRng) -> Self {
        let nodes = (0..7).map(|_| {
            let (label, x) =
                (random.random_range(0..3), perhaps(random, 0.8, |r| r.random_range(0..3)));
            Node {
                label,
                x,
                time: perhaps(random, 0.8, |r| r.random_range(0..6)).filter(|_| label == 0),
            }
        });
        let nodes = nodes.collect();
        let edges = (0..12).map(|_| {
            let (kind, ends) =
                (random.random_range(0..2), [(); 2].map(|()| random.random_range(0..7)));
            Edge {
                kind,
                ends,
                time: perhaps(random, 0.8, |r| r.random_range(0..6)).filter(|_| kind == 0),
            }
        });
        Self { nodes, edges: edges.collect() }
    }

    /// Half of the edges end up in a segment and half in memory, beside some deleted ones.
    fn store(&self) -> Database {
        let db = Database::temporary().unwrap();
        let run = |text: &str| drop(db.query(text, Map::new()).unwrap());
        run("CREATE NODE TABLE Event (id INT64 PRIMARY KEY, x INT64, time INT64) VALID AT time");
        run("CREATE NODE TABLE Plain (id INT64 PRIMARY KEY, x INT64, time INT64)");
        run(
            "CREATE REL TABLE Timed (FROM Event TO Event, FROM Event TO Plain, FROM Plain TO Event,
             FROM Plain TO Plain, time INT64, gone BOOL) VALID AT time",
        );
        for (id, Node { label, x, time }) in self.nodes.iter().enumerate() {
            let (label, x, time) = (LABELS[*label], literal(*x), literal(*time));
            run(&format!("CREATE (:{label} {{id: {id}, x: {x}, time: {time}}})"));
        }
        for (position, Edge { kind, ends: [a, b], time }) in self.edges.iter().enumerate() {
            let (kind, time) = (TYPES[*kind], literal(*time));
            run(&format!(
                "MATCH (a {{id: {a}}}), (b {{id: {b}}})
                 CREATE (a)-[:{kind} {{time: {time}}}]->(b), (b)-[:{kind} {{gone: true}}]->(a)"
            ));
            if position == self.edges.len() / 2 {
                run("CHECKPOINT");
            }
        }
        run("MATCH ()-[e {gone: true}]->() DELETE e");
        db
    }

    fn sees_node(&self, node: usize, (from, to): (i64, i64)) -> bool {
        self.nodes[node].time.is_none_or(|time| (from..to).contains(&time))
    }

    fn sees_edge(&self, edge: &Edge, (from, to): (i64, i64)) -> bool {
        let for_ends = (if edge.time.is_some() { i64::MIN } else { from }, to);
        edge.time.is_none_or(|time| (from..to).contains(&time))
            && edge.ends.iter().all(|end| self.sees_node(*end, for_ends))
    }
}

impl Pattern {
    fn random(random: &mut StdRng) -> Self {
        let count = random.random_range(1..4);
        let node = |random: &mut StdRng| random.random_range(0..count);
        let labels = (0..count).map(|_| perhaps(random, 0.3, |r| r.random_range(0..3))).collect();
        let hops = (0..random.random_range(0..4)).map(|_| Hop {
            ends: [node(random), node(random)],
            kind: perhaps(random, 0.4, |r| r.random_range(0..2)),
            is_directed: random.random_bool(0.6),
            lengths: perhaps(random, 0.2, |r| (r.random_range(0..2), 2)),
        });
        let hops = hops.collect();
        let filters = (0..random.random_range(0..3)).map(|_| match random.random_range(0..3) {
            0 => Filter::Id(node(random), random.random_range(0..7)),
            1 => Filter::Above(node(random), random.random_range(-1..2)),
            _ => Filter::SameX(node(random), node(random)),
        });
        let filters = filters.collect();
        let during = perhaps(random, 0.4, |r| (r.random_range(0..3), r.random_range(3..7)));
        Self { labels, hops, filters, during }
    }

    fn text(&self) -> String {
        let named = |names: &[&str], name: Option<usize>| {
            name.map_or(String::new(), |n| format!(":{}", names[n]))
        };
        let nodes = self
            .labels
            .iter()
            .enumerate()
            .map(|(n, label)| format!("(n{n}{})", named(&LABELS, *label)));
        let hops = self.hops.iter().map(|Hop { ends: [a, b], kind, is_directed, lengths }| {
            let lengths = lengths.map_or(String::new(), |(min, max)| format!("*{min}..{max}"));
            let arrow = if *is_directed { ">" } else { "" };
            format!("(n{a})-[{}{lengths}]-{arrow}(n{b})", named(&TYPES, *kind))
        });
        let filters = self.filters.iter().map(|filter| match filter {
            Filter::Id(n, id) => format!(" AND n{n}.id = {id}"),
            Filter::Above(n, least) => format!(" AND n{n}.x > {least}"),
            Filter::SameX(a, b) => format!(" AND n{a}.x = n{b}.x"),
        });
        let paths = nodes.chain(hops).collect::<Vec<_>>().join(", ");
        let during =
            self.during.map_or(String::new(), |(from, to)| format!("DURING {from} TO {to}"));
        format!("MATCH {paths} {during} WHERE true{}", filters.collect::<String>())
    }

    /// The nodes of each match, once for each way to choose its edges.
    fn matches(&self, graph: &Graph) -> Vec<Vec<i64>> {
        let (count, mut rows) = (self.labels.len() as u32, Vec::new());
        for number in 0..7usize.pow(count) {
            let nodes: Vec<_> = (0..count).map(|place| number / 7usize.pow(place) % 7).collect();
            let x = |n: usize| graph.nodes[nodes[n]].x;
            let passes = |filter: &Filter| match *filter {
                Filter::Id(n, id) => nodes[n] == id,
                Filter::Above(n, least) => x(n) > Some(least),
                Filter::SameX(a, b) => x(a).is_some() && x(a) == x(b),
            };
            let mut labels = self.labels.iter().zip(&nodes);
            if labels
                .all(|(label, node)| label.is_none_or(|label| label == graph.nodes[*node].label))
                && self.filters.iter().all(passes)
            {
                let ways = self.ways(graph, &nodes, &mut Vec::new());
                rows.extend(vec![nodes.iter().map(|node| *node as i64).collect(); ways]);
            }
        }
        rows.sort();
        rows
    }

    /// The ways to choose edges for the hops after those in `chosen`.
    fn ways(&self, graph: &Graph, nodes: &[usize], chosen: &mut Vec<Vec<usize>>) -> usize {
        let Some(hop) = self.hops.get(chosen.len()) else {
            let has_edge = |n| {
                self.hops.iter().zip(&*chosen).any(|(h, c)| h.ends.contains(&n) && !c.is_empty())
            };
            let is_seen =
                |n| has_edge(n) || self.during.is_none_or(|w| graph.sees_node(nodes[n], w));
            return usize::from((0..nodes.len()).all(is_seen));
        };
        let (min, max) = hop.lengths.unwrap_or((1, 1));
        let (mut walks, mut ways) = (vec![(nodes[hop.ends[0]], Vec::new())], 0);
        while let Some((at, walk)) = walks.pop() {
            if walk.len() >= min && at == nodes[hop.ends[1]] {
                chosen.push(walk.clone());
                ways += self.ways(graph, nodes, chosen);
                chosen.pop();
            }
            for (id, edge) in graph.edges.iter().enumerate().filter(|_| walk.len() < max) {
                let next = match edge.ends {
                    [source, target] if source == at => target,
                    [source, target] if target == at && !hop.is_directed => source,
                    _ => continue,
                };
                if hop.kind.is_none_or(|kind| kind == edge.kind)
                    && self.during.is_none_or(|window| graph.sees_edge(edge, window))
                    && !chosen.iter().flatten().chain(&walk).any(|used| *used == id)
                {
                    walks.push((next, [&walk[..], &[id]].concat()));
                }
            }
        }
        ways
    }
}

#[test]
fn patterns_match_as_brute_force_does() {
    let mut nonempty = 0;
    for seed in 0..40 {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut graph = Graph::random(random);
        // The declared type cannot reach the open table.
        for edge in &mut graph.edges {
            if edge.ends.iter().any(|end| graph.nodes[*end].label == 2) {
                (edge.kind, edge.time) = (1, None);
            }
        }
        let mut db = graph.store().session();
        for round in 0..100 {
            db.set_optimizer(round % 5 != 0);
            let pattern = Pattern::random(random);
            let (text, expected) = (pattern.text(), pattern.matches(&graph));
            let ids: Vec<_> = (0..pattern.labels.len()).map(|n| format!("n{n}.id")).collect();
            let rows = match db.query(&format!("{text} RETURN {}", ids.join(", ")), &Map::new()) {
                Err(error) if error.message().contains("has a validity time") => continue,
                rows => rows.unwrap_or_else(|error| panic!("{text}: {error}")),
            };
            let read = |row: ballroom::Row| (0..ids.len()).map(|n| row.get(n).unwrap()).collect();
            let mut found: Vec<Vec<i64>> = rows.map(read).collect();
            found.sort();
            assert_eq!(found, expected, "seed {seed}: {text}");
            // Counting reads no column, and so takes other paths.
            let count = db.query(&format!("{text} RETURN count(*)"), &Map::new()).unwrap().next();
            assert_eq!(
                count.unwrap().get::<i64>(0).unwrap(),
                expected.len() as i64,
                "seed {seed}: {text}"
            );
            nonempty += usize::from(!expected.is_empty());
        }
    }
    assert!(nonempty > 1000, "only {nonempty} patterns had a match");
}

/// Each operator on typed arrays against the same on one value at a time, which `reduce` forces.
#[test]
fn typed_operators_agree_with_those_on_values() {
    let db = Database::temporary().unwrap();
    let run =
        |text: &str| db.query(text, Map::new()).unwrap_or_else(|error| panic!("{text}: {error}"));
    run("CREATE NODE TABLE T (id INT64 PRIMARY KEY, i INT64, f DOUBLE, s STRING, d DATE)");
    run("UNWIND range(0, 119) AS id CREATE (:T {id: id, i: [-3, 1, 2, 9007199254740993, null][id % 5],
         f: [-0.0, 2.0, 9007199254740992.0, 0.0 / 0.0, 1.0 / 0.0, null][id % 6],
         s: ['', 'a', 'ab', 'é', null, 'b', 'B'][id % 7], d: [date('2020-01-01'), null][id % 2]})");
    let comparisons = ["=", "<>", "<", "<=", ">", ">="];
    let families: [(&[&str], &[&str]); 6] = [
        (&["t.i", "t.f", "2", "2.0", "null"], &[&comparisons[..], &["+", "-", "/", "%"]].concat()),
        (
            &["t.s", "'a'", "null"],
            &[&comparisons[..], &["STARTS WITH", "ENDS WITH", "CONTAINS"]].concat(),
        ),
        (&["t.d", "date('2020-01-01')", "date('2020-01-02')"], &comparisons),
        (&["(t.i > 1)", "(t.s > 'a')", "null"], &["AND", "OR"]),
        (&["t.i"], &["IN [1, 2] OR 0 =", "IN [1, null] OR 0 =", "IN [2.0] OR 0 =", "IN [] OR 0 ="]),
        (&["t.s"], &["IN ['a', 'é'] OR 'x' =", "IN ['a', null] OR 'x' ="]),
    ];
    for (operands, operators) in families {
        for (left, right) in operands.iter().flat_map(|a| operands.iter().map(move |b| (a, b))) {
            for operator in operators {
                let expr = format!("{left} {operator} {right}");
                for row in
                    run(&format!("MATCH (t:T) RETURN {expr}, reduce(x = 0, _ IN [1] | {expr})"))
                {
                    assert_eq!(row.values()[0].to_string(), row.values()[1].to_string(), "{expr}");
                }
            }
        }
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let text =
            "UNWIND range(1, 200000) AS i RETURN i * i % 1009 AS key, sum(1.0 / i), collect(i)";
        let rows = pool.install(|| Database::temporary().unwrap().query(text, Map::new()).unwrap());
        rows.map(|row| row.values().to_vec()).collect::<Vec<_>>()
    };
    assert!(run(1) == run(5));
}
