use super::*;
use crate::{Error, Graph};

fn graph(sizes: &[u32]) -> Graph {
    let mut graph = Graph::from_pairs(0, []);
    graph.type_names = (0..sizes.len()).map(|index| index.to_string()).collect();
    graph.type_offsets = (0..=sizes.len()).map(|count| sizes[..count].iter().sum()).collect();
    graph
}

fn column(name: &str, node_type: usize, values: Values) -> Column {
    Column { name: name.into(), node_type, values }
}

fn strings(values: &[&str]) -> Values {
    Values::Strings(values.iter().map(|&value| Some(value.into())).collect())
}

fn vectors(values: &[&[f32]]) -> Values {
    Values::Vectors(values.iter().map(|value| Some(value.to_vec())).collect())
}

fn encode(sizes: &[u32], columns: &[Column]) -> crate::Result<Features> {
    Encoder::fit(&graph(sizes), columns)?.encode(&graph(sizes), columns)
}

fn encode_one(values: Values) -> Features {
    encode(&[values.len() as u32], &[column("x", 0, values)]).unwrap()
}

fn dot(features: &Features, a: usize, b: usize) -> f32 {
    let ((columns, values), (others, other_values)) =
        (features.values.row(a), features.values.row(b));
    let product = |(at, value)| Some(value * other_values[others.binary_search(at).ok()?]);
    columns.iter().zip(values).filter_map(product).sum()
}

#[test]
fn text_is_tf_idf() {
    // scikit-learn's TfidfVectorizer(sublinear_tf=True) has the same formula.
    let features = encode_one(strings(&["Graph graph, walks!", "graph cuts", "ÜBER walks"]));
    let (common, rare) = (1.0 + (4.0f32 / 3.0).ln(), 1.0 + 2.0f32.ln());
    let twice = 1.0 + 2.0f32.ln();
    let expected = twice / twice.hypot(1.0) * common / common.hypot(rare);
    assert_eq!(features.values.columns, 4);
    assert!((dot(&features, 0, 1) - expected).abs() < 1e-6);
}

#[test]
fn text_without_spaces_is_compared_by_characters_and_their_order() {
    let features = encode_one(strings(&["图数据库", "数据挖掘", "据说有数", "天气很好"]));
    assert!(dot(&features, 0, 1) > dot(&features, 0, 2));
    assert_eq!(dot(&features, 0, 3), 0.0);
    let features = encode_one(strings(&["ฐานข้อมูลกราฟ", "ฐานข้อมูล", "Базы данных", "базы знаний"]));
    assert!(dot(&features, 0, 1) > 0.5 && dot(&features, 2, 3) > 0.2);
}

#[test]
fn short_strings_that_repeat_are_categories() {
    let features = encode_one(strings(&["New York", "New Delhi", "New York", "New Delhi"]));
    assert_eq!((dot(&features, 0, 1), dot(&features, 0, 2)), (0.0, 1.0));
    assert_eq!(encode_one(strings(&["C", "C++", "C#"])).values.columns, 3);
}

#[test]
fn a_name_and_kind_share_columns_across_types_and_no_property_dominates() {
    let tags = |tags: &[&str]| Some(tags.iter().map(|&tag| tag.into()).collect());
    let columns = [
        column("tags", 0, Values::StringLists(vec![tags(&["a b", "c"]), None])),
        column("tags", 1, Values::StringLists(vec![tags(&["a b", "c"]), tags(&[])])),
        column("salary", 1, Values::Numbers(vec![Some(1e300), Some(-3e300)])),
    ];
    let features = encode(&[2, 2], &columns).unwrap();
    assert_eq!(features.values.columns, 3);
    assert_eq!(features.present, [true, false, true, true]);
    assert!((dot(&features, 0, 2) - 0.5f32.sqrt()).abs() < 1e-6);
    assert!((dot(&features, 2, 2) - 1.0).abs() < 1e-6);
    let named_twice = encode(&[2, 2], &[columns.clone(), columns].concat()).unwrap();
    assert_eq!(named_twice.values.indices, features.values.indices);
}

#[test]
fn numbers_are_standardised_and_constants_vanish() {
    let numbers = |values: &[f64]| Values::Numbers(values.iter().copied().map(Some).collect());
    assert_eq!(encode_one(numbers(&[1e9, 1e9 + 2.0])).values.values, [-1.0, 1.0]);
    for constant in [numbers(&[0.1; 7]), numbers(&[0.0]), vectors(&[&[0.3, 0.7][..]; 9])] {
        let features = encode_one(constant);
        assert!(features.values.values.is_empty() && features.present[0]);
    }
}

#[test]
fn sparse_and_dense_vectors_give_the_same_features() {
    let counts: [&[f32]; 2] = [&[0.0, 2.0, 0.0, 0.0, 0.0], &[0.0, 0.0, 0.0, 0.0, 1.0]];
    let signed: [&[f32]; 2] = [&[0.0, -2.0, 0.0, 0.0, 0.0], &[0.0, 0.0, 0.0, 0.0, 1.0]];
    let full: [&[f32]; 2] = [&[1.0, 2.0, 0.0, 4.0, 0.0], &[0.0, 3.0, 0.0, 1.0, 1.0]];
    for dense in [counts, signed, full] {
        let mut rows = SparseMatrix::new(5);
        for row in dense {
            rows.push_row((0..).zip(row.iter().copied()).filter(|entry| entry.1 != 0.0));
        }
        let features = encode_one(Values::SparseVectors { rows, present: vec![true; 2] });
        assert_eq!(features, encode_one(vectors(&dense)));
        assert!((dot(&features, 0, 0) + dot(&features, 1, 1) - 2.0).abs() < 1e-5);
    }
}

#[test]
fn a_bad_value_is_refused_by_node() {
    let cases = [
        (vectors(&[&[1.0], &[1.0, 2.0], &[3.0, 4.0]]), 5, "length 1, but elsewhere"),
        (vectors(&[&[1.0], &[f32::NAN], &[3.0]]), 6, "NaN"),
        (Values::Numbers(vec![None, None, Some(f64::INFINITY)]), 7, "inf"),
    ];
    for (values, culprit, words) in cases {
        let error = encode(&[5, 3], &[column("x", 1, values)]).unwrap_err();
        assert!(matches!(error, Error::Node { node, .. } if node == culprit), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_stored_encoder_encodes_new_nodes() {
    let columns = [column("title", 0, strings(&["graph walks", "graph cuts"]))];
    let encoder = Encoder::fit(&graph(&[2]), &columns).unwrap();
    let old = encoder.encode(&graph(&[2]), &columns).unwrap();
    let encoder = Encoder::from_bytes(&encoder.to_bytes()).unwrap();

    let columns = [column("title", 1, strings(&["unheard of", "Cuts of a graph"]))];
    let new = encoder.encode(&graph(&[1, 2]), &columns).unwrap();
    assert_eq!(new.present, [false, false, true]);
    assert_eq!(new.values.row(2), old.values.row(1));
    let number = [column("title", 0, Values::Numbers(vec![Some(1.0)]))];
    assert!(matches!(encoder.encode(&graph(&[1]), &number), Err(Error::Node { node: 0, .. })));
    assert!(Encoder::from_bytes(b"not an encoder").is_err());
}

#[test]
fn an_encoder_covers_a_later_one_until_the_terms_or_properties_change() {
    let fit = |name, values: Values| {
        Encoder::fit(&graph(&[values.len() as u32]), &[column(name, 0, values)]).unwrap()
    };
    let titles = ["graph walks", "graph cuts", "random walks", "random graph cuts"];
    let old = fit("title", strings(&titles));
    assert!(old.covers(&fit("title", strings(&titles[..2]))));
    assert!(!old.covers(&fit("title", strings(&["graph walks", "protein folding"]))));
    assert!(!old.covers(&fit("name", strings(&titles))) && !Encoder::default().covers(&old));
}

#[test]
fn text_is_told_from_categories_unless_there_is_no_other() {
    let city = || column("city", 0, strings(&["New York"; 3]));
    let title = column("title", 0, strings(&["graph walks", "graph cuts", "cuts"]));
    assert_eq!(text_properties(&[city(), title]), ["title"]);
    assert_eq!(text_properties(&[city()]), ["city"]);
}
