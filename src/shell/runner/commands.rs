//! Carries out the shell's own commands.

use clap::ValueEnum;

use super::{Runner, Script};
use crate::shell::arguments::{self, Format};
use crate::shell::commands::{self, Action};
use crate::shell::output::show;
use crate::shell::report::{Stop, say};
use crate::shell::terminal::{glossary, printable};
use crate::shell::{help, schema};

/// Runs `line`, which has lost its colon. In a script it has a `place`: a name and a line.
pub fn run(runner: &mut Runner, line: &str, place: Option<(&str, usize)>) -> Result<(), Stop> {
    let line = line.trim_end_matches(';');
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let argument = argument.trim();
    let outcome = commands::find(name).and_then(|action| match action {
        Action::Help => show(&help::about(argument, &runner.catalog()?)?),
        Action::Schema => show(&schema::describe(argument, &runner.catalog()?)?),
        Action::Format => format(runner, argument),
        Action::Timing => timing(runner, argument),
        Action::Parameter => parameter(runner, argument),
        Action::Read => read(runner, argument),
        Action::Quit => {
            runner.has_quit = true;
            Ok(())
        }
    });
    outcome.map_err(|Stop(message)| match place {
        Some((source, line)) => Stop(format!("{message}\n --> {}:{line}", printable(source))),
        None => Stop(message),
    })
}

fn format(runner: &mut Runner, name: &str) -> Result<(), Stop> {
    if name.is_empty() {
        return show(&format!("{}\n", runner.format.name()));
    }
    runner.format = Format::from_str(name, true).map_err(|_| {
        Stop::new(&format!("there is no format `{name}`"))
            .with_hint(Some(&format!("the formats are {}", Format::names().join(", "))))
    })?;
    Ok(())
}

fn timing(runner: &mut Runner, setting: &str) -> Result<(), Stop> {
    runner.timing = match &*setting.to_lowercase() {
        "on" => true,
        "off" => false,
        "" => {
            say(if runner.timing { "Timing is off." } else { "Timing is on." });
            !runner.timing
        }
        _ => return Err(Stop::new(&format!("`:timing` takes on or off, not `{setting}`"))),
    };
    Ok(())
}

fn parameter(runner: &mut Runner, assignment: &str) -> Result<(), Stop> {
    if assignment.is_empty() {
        let entries = runner.parameters.iter();
        let entries = entries.map(|(name, value)| (format!("${name}"), value.to_string()));
        let entries = entries.map(|(name, value)| (printable(&name), printable(&value)));
        return show(&glossary(&entries.collect::<Vec<_>>()));
    }
    let assignment = assignment.trim_start_matches('$');
    let length = assignment.find(|c: char| !c.is_alphanumeric() && c != '_');
    let (name, rest) = assignment.split_at(length.unwrap_or(assignment.len()));
    let rest = rest.trim_start();
    let text = rest.strip_prefix("=>").or(rest.strip_prefix('=')).unwrap_or(rest).trim();
    let usage = |stop: Stop| stop.with_hint(Some("write :param top = 10, or :param city = 'Oslo'"));
    if name.is_empty() || text.is_empty() {
        return Err(usage(Stop::new("`:param` takes a name and a value")));
    }
    let value = match serde_json::from_str(text) {
        Ok(json) => arguments::value(json).map_err(|cause| Stop::new(&cause))?,
        Err(_) => {
            let rows = runner.session.query(&format!("RETURN {text}"), &runner.parameters);
            let rows: Vec<_> = rows.map_err(|error| usage(Stop::new(error.message())))?.collect();
            match &rows[..] {
                [row] if row.values().len() == 1 => row.values()[0].clone(),
                _ => return Err(usage(Stop::new("`:param` takes one value"))),
            }
        }
    };
    runner.parameters.insert(name.into(), value);
    Ok(())
}

fn read(runner: &mut Runner, path: &str) -> Result<(), Stop> {
    let unquoted = |quote| path.strip_prefix(quote)?.strip_suffix(quote);
    let path = unquoted('\'').or(unquoted('"')).unwrap_or(path);
    if path.is_empty() {
        return Err(Stop::new("`:read` takes the name of a file"));
    }
    runner.run_script(Script::open(runner.folder.join(path))?)
}
