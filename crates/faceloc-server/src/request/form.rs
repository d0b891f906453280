//! Takes a body apart into its files and its fields of text.

use std::convert::Infallible;

use axum::http::StatusCode;
use faceloc_formats::starts_like_an_image;
use futures_util::stream;
use multer::Multipart;

use crate::refusal::Refusal;

/// What a row calls an image that has no name, as it does one from standard input.
const NAMELESS: &str = "-";

const MOST_PARTS: usize = 64;
const MOST_TEXT_BYTES: usize = 16 << 10;

/// A part of such a name is a file even if it has no file name.
const NAMES_OF_FILES: [&str; 4] = ["image", "image1", "image2", "file"];

pub struct SentFile {
    /// The client's name for it, which is only ever shown.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// What a body holds.
#[derive(Default)]
pub struct Parts {
    pub files: Vec<SentFile>,
    pub fields: Vec<(String, String)>,
}

impl Parts {
    /// A body that is one image, unless it is empty.
    pub fn of_image(bytes: Vec<u8>) -> Result<Self, Refusal> {
        refuse_json(&bytes)?;
        let mut parts = Self::default();
        if !bytes.is_empty() {
            let name = NAMELESS.into();
            parts.files.push(SentFile { name, bytes });
        }
        Ok(parts)
    }

    /// A body of the type `application/x-www-form-urlencoded`.
    pub fn of_urlencoded(text: &[u8]) -> Result<Self, Refusal> {
        refuse_json(text)?;
        let mut parts = Self::default();
        parts.add_urlencoded(text)?;
        Ok(parts)
    }

    /// A body of the type `multipart/form-data`.
    pub async fn of_multipart(bytes: Vec<u8>, content_type: &str) -> Result<Self, Refusal> {
        let damaged = |error| Refusal::bad_request("the form is damaged").with_detail(error);
        let boundary = multer::parse_boundary(content_type).map_err(damaged)?;
        let mut form = Multipart::new(stream::iter([Ok::<_, Infallible>(bytes)]), boundary);
        let mut parts = Self::default();
        while let Some(part) = form.next_field().await.map_err(damaged)? {
            if part.index() == MOST_PARTS {
                let cause = format!("the form is past the limit of {MOST_PARTS} parts");
                return Err(Refusal::too_large(cause));
            }
            let name = part.name().unwrap_or_default().to_owned();
            let file_name = part.file_name().map(String::from);
            let contents = part.bytes().await.map_err(damaged)?;
            parts.add(name, file_name, contents.into())?;
        }
        Ok(parts)
    }

    /// Adds the fields of a text such as `a=1&b=2`.
    pub fn add_urlencoded(&mut self, text: &[u8]) -> Result<(), Refusal> {
        check_text_size(text.len())?;
        self.fields
            .extend(form_urlencoded::parse(text).into_owned());
        Ok(())
    }

    fn add(
        &mut self,
        name: String,
        file_name: Option<String>,
        bytes: Vec<u8>,
    ) -> Result<(), Refusal> {
        check_text_size(name.len() + file_name.as_ref().map_or(0, String::len))?;
        if let Some(name) = file_name {
            // A browser sends such a part for an input in which no file was chosen.
            if !(name.is_empty() && bytes.is_empty()) {
                self.files.push(SentFile { name, bytes });
            }
            return Ok(());
        }
        if NAMES_OF_FILES.contains(&&*name) {
            if !starts_like_an_image(&bytes) && str::from_utf8(&bytes).is_ok() {
                return Err(Refusal::bad_request(format!(
                    "the field {name} holds text, and the server opens no path and fetches no URL; \
                     send the file, as curl does with -F {name}=@FILE"
                )));
            }
            self.files.push(SentFile { name, bytes });
            return Ok(());
        }
        check_text_size(bytes.len())?;
        let not_text =
            |_| Refusal::bad_request("a field of the form is not UTF-8").with_detail(&name);
        let text = String::from_utf8(bytes).map_err(not_text)?;
        self.fields.push((name, text));
        Ok(())
    }

    /// Removes the fields of this name, and returns the value of the first.
    pub fn take_field(&mut self, name: &str) -> Option<String> {
        let taken: Vec<_> = self
            .fields
            .extract_if(.., |field| field.0 == name)
            .collect();
        taken.into_iter().next().map(|(_, value)| value)
    }
}

fn refuse_json(bytes: &[u8]) -> Result<(), Refusal> {
    if let [b'{' | b'[', ..] = bytes.trim_ascii_start() {
        let cause = "the server takes no JSON and fetches no URL; send a form or an image";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause));
    }
    Ok(())
}

fn check_text_size(bytes: usize) -> Result<(), Refusal> {
    if bytes <= MOST_TEXT_BYTES {
        return Ok(());
    }
    Err(Refusal::too_large(format!(
        "a name or a field is past the limit of {} KB",
        MOST_TEXT_BYTES >> 10
    )))
}
