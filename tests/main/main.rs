//! The tests of the whole product, in one binary so that it is linked once.

mod docs;
mod files;
mod real_data;
mod scripts;
mod shell;
mod support;
