//! Values as text.

impl std::fmt::Display for crate::Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&crate::error::show(self))
    }
}
