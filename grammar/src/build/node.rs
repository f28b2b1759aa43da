//! Finds the parts of a pest pair by their rule, whatever punctuation lies between them.

use pest::iterators::Pair;

use super::Result;
use crate::ast::Name;
use crate::rules::Rule;
use crate::{Span, SyntaxError};

pub(super) struct Node<'a>(pub Pair<'a, Rule>);

impl<'a> Node<'a> {
    pub fn rule(&self) -> Rule {
        self.0.as_rule()
    }

    /// Ends at the last token: pest's own span takes in the blanks before an absent optional part.
    pub fn span(&self) -> Span {
        let mut last = self.0.clone();
        while let Some(child) = last.clone().into_inner().next_back() {
            last = child;
        }
        Span { start: self.0.as_span().start(), end: last.as_span().end() }
    }

    /// The text of a token.
    pub fn text(&self) -> &'a str {
        self.0.as_str()
    }

    /// The text at any `span` of the statement.
    pub fn source(&self, span: Span) -> &'a str {
        &self.0.get_input()[span.start..span.end]
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a> {
        self.0.clone().into_inner().map(Node)
    }

    pub fn all(&self, rule: Rule) -> impl Iterator<Item = Self> + use<'a> {
        self.children().filter(move |child| child.rule() == rule)
    }

    pub fn find(&self, rule: Rule) -> Option<Self> {
        self.all(rule).next()
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.find(rule).is_some()
    }

    /// A child that the grammar guarantees.
    pub fn nth(&self, rule: Rule, n: usize) -> Result<Self> {
        self.all(rule).nth(n).ok_or_else(|| self.mismatch())
    }

    pub fn get(&self, rule: Rule) -> Result<Self> {
        self.nth(rule, 0)
    }

    pub fn first(&self) -> Result<Self> {
        self.children().next().ok_or_else(|| self.mismatch())
    }

    /// Builds each child of one rule.
    pub fn each<T>(&self, rule: Rule, build: impl Fn(&Self) -> Result<T>) -> Result<Vec<T>> {
        self.all(rule).map(|child| build(&child)).collect()
    }

    /// Builds the child of one rule, if it is there.
    pub fn maybe<T>(&self, rule: Rule, build: impl Fn(&Self) -> Result<T>) -> Result<Option<T>> {
        self.find(rule).map(|child| build(&child)).transpose()
    }

    /// This token as a name.
    pub fn to_name(&self) -> Name {
        Name { text: unquote(self.text()), span: self.span() }
    }

    /// The `n`th name among the children.
    pub fn name(&self, n: usize) -> Result<Name> {
        Ok(self.nth(Rule::name, n)?.to_name())
    }

    pub fn names(&self) -> Vec<Name> {
        self.all(Rule::name).map(|name| name.to_name()).collect()
    }

    /// The `n`th variable among the children.
    pub fn variable(&self, n: usize) -> Result<Name> {
        Ok(self.nth(Rule::variable, n)?.to_name())
    }

    /// The `n`th variable among the children, if there are so many.
    pub fn optional_variable(&self, n: usize) -> Option<Name> {
        self.all(Rule::variable).nth(n).map(|variable| variable.to_name())
    }

    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.span(), message)
    }

    pub fn mismatch(&self) -> SyntaxError {
        mismatch(self.span())
    }
}

/// The grammar gave something that the builder does not know: a fault of ours, but no panic.
pub(super) fn mismatch(span: Span) -> SyntaxError {
    SyntaxError::new(span, "internal error: the grammar and the syntax tree disagree here")
}

pub(super) fn unquote(name: &str) -> String {
    match name.strip_prefix('`').and_then(|name| name.strip_suffix('`')) {
        Some(inside) => inside.replace("``", "`"),
        None => name.to_owned(),
    }
}
