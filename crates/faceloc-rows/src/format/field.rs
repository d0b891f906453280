//! Keeps a spreadsheet from running a file's name, or a person's, as a formula.

/// With this in front, a relative path still names its file.
pub const PATH_GUARD: &str = "./";

/// Spreadsheets take a field that starts with this for text.
pub const TEXT_GUARD: &str = "'";

/// Whether a spreadsheet would take a field for a formula.
pub fn is_formula(field: &[u8]) -> bool {
    matches!(field.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
        || matches!(field, [b'\t' | b'\r', ..])
}
