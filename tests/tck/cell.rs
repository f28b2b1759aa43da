//! Values as the scenarios write them. They are read here, so that no fault of Ballroom's parser
//! can hide on both sides of a comparison.

use std::collections::BTreeMap;

use ballroom::{Elements, Map, Value};

use crate::Outcome;

#[derive(Clone)]
pub enum Cell {
    Scalar(Value),
    List(Vec<Cell>),
    Map(BTreeMap<String, Cell>),
    /// Labels and a map.
    Node(Vec<String>, Box<Cell>),
    Edge(Vec<String>, Box<Cell>),
    /// A node, then for each step whether it goes forward, its edge and its node.
    Path(Box<Cell>, Vec<(bool, Cell, Cell)>),
}

impl Cell {
    pub fn parse(text: &str) -> Outcome<Self> {
        let mut reader = Reader(text);
        let cell = reader.cell().filter(|_| reader.0.trim().is_empty());
        Ok(cell.ok_or_else(|| format!("cannot read the value {text}"))?)
    }

    /// The scenarios write times and durations as strings.
    pub fn of(value: &Value, graph: &Elements) -> Outcome<Self> {
        let of = |value: &Value| Self::of(value, graph);
        let map = |map: &Map| -> Outcome<Self> {
            let entries = map.iter().map(|(key, value)| Ok((key.to_string(), of(value)?)));
            entries.collect::<Outcome<_>>().map(Self::Map)
        };
        Ok(match value {
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => {
                Self::Scalar(value.clone())
            }
            Value::List(items) => Self::List(items.iter().map(of).collect::<Outcome<_>>()?),
            Value::Vector(items) => {
                Self::List(items.iter().map(|&x| Self::Scalar(f64::from(x).into())).collect())
            }
            Value::Map(entries) => map(entries)?,
            Value::Node(id) => {
                let node = graph.node(*id)?;
                let labels = node.labels.iter().map(ToString::to_string).collect();
                Self::Node(labels, map(&node.properties)?.into())
            }
            Value::Edge(id) => {
                let edge = graph.edge(*id)?;
                Self::Edge(vec![edge.kind.to_string()], map(&edge.properties)?.into())
            }
            Value::Path(path) => {
                let steps = path.edges.iter().zip(path.nodes.windows(2)).map(|(&edge, ends)| {
                    let is_forward = graph.edge(edge)?.source == ends[0];
                    Ok((is_forward, of(&edge.into())?, of(&ends[1].into())?))
                });
                Self::Path(of(&path.nodes[0].into())?.into(), steps.collect::<Outcome<_>>()?)
            }
            time => Self::Scalar(time.to_string().into()),
        })
    }

    pub fn to_value(&self) -> Outcome<Value> {
        Ok(match self {
            Self::Scalar(value) => value.clone(),
            Self::List(items) => {
                items.iter().map(Self::to_value).collect::<Outcome<Vec<_>>>()?.into()
            }
            Self::Map(map) => {
                let entries = map.iter().map(|(key, cell)| Ok(((**key).into(), cell.to_value()?)));
                entries.collect::<Outcome<Map>>()?.into()
            }
            _ => return Err("a node, an edge or a path cannot be passed in".into()),
        })
    }

    /// A text that two cells share only if they are equal. An integer never equals a float.
    pub fn canonical(&self, sorts_lists: bool) -> String {
        let text = |cell: &Self| cell.canonical(sorts_lists);
        let element = |labels: &[String], map: &Self| {
            let mut labels: Vec<_> = labels.iter().map(|label| format!(":{label:?}")).collect();
            labels.sort();
            labels.concat() + &text(map)
        };
        match self {
            // Adding zero turns -0.0 into 0.0, which it equals.
            Self::Scalar(Value::Float(number)) => format!("{:?}", number + 0.0),
            Self::Scalar(Value::String(string)) => format!("{string:?}"),
            Self::Scalar(value) => value.to_string(),
            Self::List(items) => {
                let mut items: Vec<_> = items.iter().map(text).collect();
                if sorts_lists {
                    items.sort();
                }
                format!("[{}]", items.join(", "))
            }
            Self::Map(map) => {
                let entries = map.iter().map(|(key, cell)| format!("{key:?}: {}", text(cell)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            Self::Node(labels, map) => format!("({})", element(labels, map)),
            Self::Edge(labels, map) => format!("[{}]", element(labels, map)),
            Self::Path(start, steps) => {
                let steps = steps.iter().map(|(is_forward, edge, node)| {
                    let (tail, head) = if *is_forward { ("-", "->") } else { ("<-", "-") };
                    format!("{tail}{}{head}{}", text(edge), text(node))
                });
                format!("<{}{}>", text(start), steps.collect::<String>())
            }
        }
    }
}

/// The text that is still to be read.
struct Reader<'t>(&'t str);

impl<'t> Reader<'t> {
    fn sees(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.starts_with(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.sees(token) && {
            self.0 = &self.0[token.len()..];
            true
        }
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'t str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(|c| !test(c)).unwrap_or(self.0.len()));
        taken
    }

    fn cell(&mut self) -> Option<Cell> {
        Some(if self.eat("'") {
            Cell::Scalar(self.string()?.into())
        } else if self.sees("{") {
            self.map()?
        } else if self.eat("(") {
            let (labels, map) = self.element(")")?;
            Cell::Node(labels, map)
        } else if self.eat("[") {
            if !self.sees(":") {
                return self.separated("]", Self::cell).map(Cell::List);
            }
            let (labels, map) = self.element("]")?;
            Cell::Edge(labels, map)
        } else if self.eat("<") {
            self.path()?
        } else {
            Cell::Scalar(match self.take_while(|c| c.is_alphanumeric() || "+-.".contains(c)) {
                "null" => Value::Null,
                "true" => true.into(),
                "false" => false.into(),
                word => word.parse().map(Value::Int).or(word.parse().map(Value::Float)).ok()?,
            })
        })
    }

    fn string(&mut self) -> Option<String> {
        let (mut string, mut chars) = (String::new(), self.0.chars());
        loop {
            match chars.next()? {
                '\'' => break,
                '\\' => match chars.next()? {
                    c @ ('\'' | '\\') => string.push(c),
                    other => string.extend(['\\', other]),
                },
                c => string.push(c),
            }
        }
        self.0 = chars.as_str();
        Some(string)
    }

    fn name(&mut self) -> Option<String> {
        if !self.eat("`") {
            return Some(self.take_while(|c| c.is_alphanumeric() || c == '_').into());
        }
        let name = self.take_while(|c| c != '`');
        self.expect("`").map(|()| name.into())
    }

    fn separated<T>(&mut self, end: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn map(&mut self) -> Option<Cell> {
        let entry = |reader: &mut Self| {
            let key = reader.name()?;
            reader.expect(":")?;
            Some((key, reader.cell()?))
        };
        let entries = if self.eat("{") { self.separated("}", entry)? } else { Vec::new() };
        Some(Cell::Map(entries.into_iter().collect()))
    }

    fn element(&mut self, end: &str) -> Option<(Vec<String>, Box<Cell>)> {
        let mut labels = Vec::new();
        while self.eat(":") {
            labels.push(self.name()?);
        }
        let map = self.map()?;
        self.expect(end).map(|()| (labels, map.into()))
    }

    fn path(&mut self) -> Option<Cell> {
        let (start, mut steps) = (self.cell()?, Vec::new());
        while !self.eat(">") {
            let is_forward = !self.eat("<");
            self.expect("-")?;
            let edge = self.cell()?;
            self.expect(if is_forward { "->" } else { "-" })?;
            steps.push((is_forward, edge, self.cell()?));
        }
        Some(Cell::Path(start.into(), steps))
    }
}
