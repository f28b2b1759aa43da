//! Ballroom's Python binding.
