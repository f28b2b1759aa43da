//! Named options of `CALL` and `COPY`, read with their types and ranges.
//!
//! Every error points at the option. Unknown names are refused before any is read, so a misspelt
//! option never acts as an absent one, and [`Options::finish`] refuses those that did not apply.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_storage::{Map, Value};

use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result, nearest_name};

/// One option as the user gave it.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    pub name: Arc<str>,
    pub name_span: Span,
    pub value: Value,
    pub value_span: Span,
}

/// The options of one call or load. A null value counts as absent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    given: Vec<Given>,
    read: Vec<bool>,
}

impl Options {
    /// Takes the options given to `owner` (such as "`embed`"), which accepts only `known`.
    pub fn new(owner: &str, known: &[&str], mut given: Vec<Given>) -> Result<Self> {
        for (position, option) in given.iter().enumerate() {
            let name = &*option.name;
            if !known.contains(&name) {
                let message = format!("{owner} has no option `{name}`");
                let hint = match nearest_name(name, known) {
                    Some(nearest) => format!("did you mean `{nearest}`?"),
                    None if known.is_empty() => "it takes none".into(),
                    None => format!("its options are {}", known.join(", ")),
                };
                return Err(argument_error(message, option.name_span).with_hint(hint));
            }
            if given[..position].iter().any(|earlier| earlier.name == option.name) {
                let message = format!("option `{name}` is given twice");
                return Err(argument_error(message, option.name_span));
            }
        }
        given.retain(|option| !option.value.is_null());
        Ok(Self { read: vec![false; given.len()], given })
    }

    /// Options that no statement spells out, whose errors all point at `span`.
    pub fn of_map(owner: &str, known: &[&str], options: &Map, span: Span) -> Result<Self> {
        let given = |(name, value): (&Arc<str>, &Value)| Given {
            name: name.clone(),
            name_span: span,
            value: value.clone(),
            value_span: span,
        };
        Self::new(owner, known, options.iter().map(given).collect())
    }

    /// Every option that was given.
    pub fn given(&self) -> &[Given] {
        &self.given
    }

    /// A place for errors that concern no one option.
    pub fn span(&self) -> Span {
        self.given.first().map(|option| option.name_span).unwrap_or_default()
    }

    /// Whether the option was given.
    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// Points `error` at the option's value, if it was given.
    pub fn blame(&self, name: &str, error: Error) -> Error {
        match self.position(name) {
            Some(position) => error.at(self.given[position].value_span),
            None => error,
        }
    }

    /// Points an engine's complaint about an option at that option.
    pub fn locate(&self, error: Error) -> Error {
        match error.option() {
            Some(name) => self.blame(name, error),
            None => error,
        }
    }

    /// An error about the option's value.
    pub fn refuse(&self, name: &str, message: impl Into<String>) -> Error {
        self.blame(name, Error::new(ErrorKind::Argument, message))
    }

    /// Reads an option with `convert`, which gives `None` unless the value is `expected`.
    pub fn read<T>(
        &mut self,
        name: &str,
        expected: impl Display,
        convert: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(position) = self.position(name) else { return Ok(None) };
        self.read[position] = true;
        let value = &self.given[position].value;
        let refusal =
            || self.refuse(name, format!("option `{name}` must be {expected}, not {value}"));
        convert(value).map(Some).ok_or_else(refusal)
    }

    pub fn boolean(&mut self, name: &str) -> Result<Option<bool>> {
        self.read(name, "true or false", bool::from_value)
    }

    pub fn string(&mut self, name: &str) -> Result<Option<Arc<str>>> {
        self.read(name, "a string", Arc::from_value)
    }

    /// A list of strings, or one string by itself.
    pub fn strings(&mut self, name: &str) -> Result<Option<Vec<Arc<str>>>> {
        self.read(name, "a list of strings", |value| match value {
            Value::List(items) => items.iter().map(Arc::from_value).collect(),
            single => Arc::from_value(single).map(|text| vec![text]),
        })
    }

    pub fn integer<T>(&mut self, name: &str, range: RangeInclusive<T>) -> Result<Option<T>>
    where
        T: TryFrom<i64> + PartialOrd + Display,
    {
        let expected = format!("an integer from {} to {}", range.start(), range.end());
        self.read(name, expected, |value| match value {
            Value::Int(number) => T::try_from(*number).ok().filter(|n| range.contains(n)),
            _ => None,
        })
    }

    /// An integer that is not negative. The engine that takes it checks its range.
    pub fn count(&mut self, name: &str) -> Result<Option<usize>> {
        self.read(name, "a whole number", usize::from_value)
    }

    /// Any number. The engine that takes it checks its range.
    pub fn number(&mut self, name: &str) -> Result<Option<f64>> {
        self.read(name, "a number", f64::from_value)
    }

    /// [`Options::number`] in 32 bits.
    pub fn float(&mut self, name: &str) -> Result<Option<f32>> {
        self.read(name, "a number", f32::from_value)
    }

    /// One of several named choices.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.string(name)?.map(|word| self.choose(name, &word, choices)).transpose()
    }

    /// The choice that `word`, found in the option's value, names.
    pub fn choose<T: Copy>(&self, name: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
        if let Some((_, choice)) = choices.iter().find(|(known, _)| *known == word) {
            return Ok(*choice);
        }
        let words = choices.iter().map(|(known, _)| *known);
        let listed: Vec<_> = words.clone().map(|known| format!("'{known}'")).collect();
        let message = format!("option `{name}` takes {}, not '{word}'", listed.join(" or "));
        Err(self.refuse(name, message).suggesting(word, words))
    }

    /// Refuses any option that was not read, because it means nothing `when` ("with method 'x'").
    pub fn finish(&self, when: impl Display) -> Result<()> {
        match self.given.iter().zip(&self.read).find(|(_, read)| !**read) {
            Some((option, _)) => {
                let message = format!("option `{}` does not apply {when}", option.name);
                Err(argument_error(message, option.name_span))
            }
            None => Ok(()),
        }
    }

    /// [`Options::finish`] for the options that mean nothing to the chosen one of `methods`.
    pub fn finish_method<T: PartialEq>(&self, methods: &[(&str, T)], chosen: T) -> Result<()> {
        let name = methods.iter().find(|(_, method)| *method == chosen).map(|(name, _)| *name);
        self.finish(format_args!("to the method '{}'", name.unwrap_or_default()))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.given.iter().position(|option| &*option.name == name)
    }
}

fn argument_error(message: String, span: Span) -> Error {
    Error::new(ErrorKind::Argument, message).at(span)
}
