//! Carries out the steps of a scenario on a fresh database.

use std::fs;
use std::path::Path;

use ballroom::{Database, ErrorKind, Map, Rows};

use crate::cell::Cell;
use crate::effects::{Contents, Effects};
use crate::gherkin::{Scenario, Step, Table};
use crate::{Outcome, procedures};

struct World<'a> {
    feature: &'a Path,
    database: Database,
    parameters: Map,
    /// What the last query gave, until a step has checked it.
    result: Option<ballroom::Result<Rows>>,
    effects: Effects,
    checks: usize,
}

pub fn run(feature: &Path, scenario: &Scenario) -> Outcome {
    let mut world = World {
        feature,
        database: Database::temporary()?,
        parameters: Map::new(),
        result: None,
        effects: Effects::new(),
        checks: 0,
    };
    scenario.steps.iter().try_for_each(|step| world.step(step))?;
    world.result.transpose()?;
    if world.checks == 0 { Err("it checks nothing".into()) } else { Ok(()) }
}

fn compare<T: PartialEq + std::fmt::Debug>(what: &str, expected: T, found: T) -> Outcome {
    if expected == found {
        return Ok(());
    }
    let text = format!("{what}\n  expected {expected:?}\n  found    {found:?}");
    Err(text.replace("\\\"", "'").into())
}

impl World<'_> {
    fn step(&mut self, Step { text, block, table }: &Step) -> Outcome {
        let text = text.trim_end_matches(':');
        let between = |start: &str, end: &str| text.strip_prefix(start)?.strip_suffix(end);
        if let Some((verb, inline)) = text.split_once(':').or(Some((text, ""))) {
            let query = if block.is_empty() { inline } else { block };
            match verb {
                "having executed" | "after having executed" => return self.prepare(query),
                "executing query" => return self.execute(query),
                "executing control query" => {
                    self.result = Some(self.database.query(query, self.parameters.clone()));
                    return Ok(());
                }
                _ => {}
            }
        }
        match text {
            "an empty graph" | "any graph" => Ok(()),
            "parameters are" | "parameter values are" => self.set_parameters(table),
            "no side effects" => self.check_effects(&Table::new()),
            "the side effects should be" => self.check_effects(table),
            "the result should be empty" => compare("rows", 0, self.take_result()??.len()),
            _ => {
                if let Some(manner) = between("the result should be", "") {
                    self.check_rows(manner, table)
                } else if let Some(name) = between("the ", " graph") {
                    self.load_graph(name)
                } else if let Some(signature) = between("there exists a procedure ", "") {
                    Ok(self.database.register(procedures::define(signature, table)?)?)
                } else if let Some((error, _)) = text.split_once(" should be raised at ") {
                    self.check_error(error.split(' ').next_back().unwrap_or_default())
                } else {
                    Err(format!("unknown step: {text}").into())
                }
            }
        }
    }

    fn prepare(&self, script: &str) -> Outcome {
        for statement in ballroom::split(script) {
            let done = self.database.query(&statement.text, self.parameters.clone());
            done.map_err(|error| format!("setting up: {error}"))?;
        }
        Ok(())
    }

    /// Graphs are in a folder `graphs` beside the feature file or one of the folders above it.
    fn load_graph(&self, name: &str) -> Outcome {
        let folders = self.feature.ancestors().map(|above| above.join("graphs").join(name));
        let folder = folders.into_iter().find(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| format!("there is no graph {name}"))?;
        let about = fs::read_to_string(folder.join(format!("{name}.json")))?;
        let about: serde_json::Value = serde_json::from_str(&about)?;
        for script in about["scripts"].as_array().ok_or("the graph lists no scripts")? {
            let script = script.as_str().ok_or("a script's name must be a string")?;
            self.prepare(&fs::read_to_string(folder.join(format!("{script}.cypher")))?)?;
        }
        Ok(())
    }

    fn set_parameters(&mut self, table: &Table) -> Outcome {
        for row in table {
            let [name, value] = &row[..] else { return Err("a parameter has two cells".into()) };
            self.parameters.insert(name.as_str().into(), Cell::parse(value)?.to_value()?);
        }
        Ok(())
    }

    fn execute(&mut self, query: &str) -> Outcome {
        let before = Contents::of(&self.database)?;
        self.result = Some(self.database.query(query, self.parameters.clone()));
        self.effects = Contents::of(&self.database)?.since(&before);
        Ok(())
    }

    fn take_result(&mut self) -> Outcome<ballroom::Result<Rows>> {
        self.checks += 1;
        Ok(self.result.take().ok_or("no query has run")?)
    }

    fn check_rows(&mut self, manner: &str, table: &Table) -> Outcome {
        let order = manner.replace(" (ignoring element order for lists)", "");
        let sorts_lists = order != manner;
        let is_ordered = match &*order {
            ", in order" => true,
            ", in any order" | "" => false,
            _ => return Err(format!("unknown step: the result should be{manner}").into()),
        };
        let rows = self.take_result()?.map_err(|error| format!("{:?}: {error}", error.kind()))?;
        let (header, expected) = table.split_first().ok_or("the table has no header")?;
        compare("columns", header, &rows.columns().iter().map(ToString::to_string).collect())?;

        let line = |cells: Outcome<Vec<Cell>>| {
            let cells: Vec<_> = cells?.iter().map(|cell| cell.canonical(sorts_lists)).collect();
            Ok(cells.join(" | "))
        };
        let graph = rows.graph().clone();
        let expected = expected.iter().map(|row| row.iter().map(|it| Cell::parse(it)).collect());
        let found = rows.map(|row| row.values().iter().map(|it| Cell::of(it, &graph)).collect());
        let mut expected: Vec<String> = expected.map(line).collect::<Outcome<_>>()?;
        let mut found: Vec<String> = found.map(line).collect::<Outcome<_>>()?;
        if !is_ordered {
            expected.sort();
            found.sort();
        }
        compare("rows", expected, found)
    }

    fn check_effects(&mut self, table: &Table) -> Outcome {
        self.checks += 1;
        let mut expected = Effects::new();
        for row in table {
            let [metric, count] = &row[..] else { return Err("an effect has two cells".into()) };
            expected.insert(metric.clone(), count.parse()?);
        }
        expected.retain(|_, count| *count > 0);
        compare("side effects", &expected, &self.effects)
    }

    fn check_error(&mut self, name: &str) -> Outcome {
        let expected = match name {
            "SyntaxError" => ErrorKind::Syntax,
            "SemanticError" => ErrorKind::Semantic,
            "ParameterMissing" => ErrorKind::ParameterMissing,
            "ConstraintVerificationFailed" | "ConstraintValidationFailed" => ErrorKind::Constraint,
            "EntityNotFound" => ErrorKind::EntityNotFound,
            "TypeError" => ErrorKind::Type,
            "ArgumentError" => ErrorKind::Argument,
            "ArithmeticError" => ErrorKind::Arithmetic,
            "ProcedureError" => ErrorKind::Name,
            _ => return Err(format!("unknown kind of error: {name}").into()),
        };
        let error = self.take_result()?.err().ok_or_else(|| format!("no {name} was raised"))?;
        compare(&format!("error: {error}"), expected, error.kind())?;
        self.check_effects(&Table::new())
    }
}
