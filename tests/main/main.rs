//! The tests of the whole product, in one binary so that it is linked once.

mod docs;
mod files;
mod patterns;
mod real_data;
mod robustness;
mod scripts;
mod shell;
mod support;
