//! Reads the values of a request's options from their text. Each error says what to give instead.

use std::str::FromStr;

use crate::refusal::Refusal;

pub const WHOLE_UPSAMPLE: &str = "upsample is a whole number from 0 up";

/// The value of an option, if it is given. `rule` says which values it takes.
pub fn parsed<T: FromStr>(text: &Option<String>, rule: &str) -> Result<Option<T>, Refusal> {
    let parse = |text: &String| text.trim().parse().map_err(|_| Refusal::bad_request(rule));
    text.as_ref().map(parse).transpose()
}

/// Yes or no, as any language or a form's checkbox writes it.
pub struct Switch(pub bool);

impl FromStr for Switch {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "on" => Ok(Self(true)),
            "false" | "0" | "off" => Ok(Self(false)),
            _ => Err(()),
        }
    }
}
