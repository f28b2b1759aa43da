//! Tests of the parser and the splitter through their public interface.

mod errors;
mod limits;
mod splitting;
mod tck;
mod trees;
