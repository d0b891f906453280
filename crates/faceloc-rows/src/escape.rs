//! Keeps a terminal from obeying control characters in a file's name, or in other foreign text.

use std::ffi::OsStr;

use serde::Serialize;

/// Text in which control characters, and bytes that are not UTF-8, are written as escapes.
pub fn printable(text: impl AsRef<OsStr>) -> String {
    let mut shown = String::new();
    for chunk in text.as_ref().as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
        shown.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    shown
}

/// Whether text has any control character.
pub fn has_controls(text: &OsStr) -> bool {
    text.to_string_lossy().contains(char::is_control)
}

/// JSON on one line, with every control character escaped.
pub fn json(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value).map(escape_upper_controls)
}

/// Escapes the control characters from U+007F to U+009F, which JSON allows in its strings.
pub(crate) fn escape_upper_controls(json: String) -> String {
    let is_upper_control = |character: char| character.is_control() && character > ' ';
    if !json.contains(is_upper_control) {
        return json;
    }
    let mut escaped = String::new();
    for character in json.chars() {
        if is_upper_control(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_character_gets_through() {
        assert_eq!(printable("ä\n\u{1b}[2J"), "ä\\n\\u{1b}[2J");
        assert_eq!(json(&"ä\n\u{9b}").unwrap(), r#""ä\n\u009b""#);
    }
}
