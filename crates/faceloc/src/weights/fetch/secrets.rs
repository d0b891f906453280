//! Keeps the passwords and tokens in URLs out of messages.

const AFTER_SCHEME: &str = "://";

/// Puts `***` in the place of the user and password, and of the query, of each URL in a message.
pub fn without_secrets(message: &str) -> String {
    let words: Vec<String> = message.split(' ').map(word_without_secrets).collect();
    words.join(" ")
}

fn word_without_secrets(word: &str) -> String {
    let scheme_len = word
        .find(AFTER_SCHEME)
        .map_or(0, |at| at + AFTER_SCHEME.len());
    let (scheme, rest) = word.split_at(scheme_len);
    let (before_query, hidden_query) = match rest.split_once('?') {
        Some((before, query)) if query.contains(char::is_alphanumeric) => (before, "?***"),
        // A question mark with nothing after it may just end a sentence.
        _ => (rest, ""),
    };

    // The last at sign counts, since people write passwords with a bare slash or at sign in them.
    match rest.rfind('@') {
        Some(at) if at < before_query.len() => {
            format!("{scheme}***{}{hidden_query}", &before_query[at..])
        }
        // Either the password has a question mark, or the query has an at sign.
        Some(_) => format!("{scheme}***"),
        None => format!("{scheme}{before_query}{hidden_query}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_wherever_a_url_has_them() {
        for (message, shown) in [
            (
                "at https://me:secret@host/a.dat now",
                "at https://***@host/a.dat now",
            ),
            (
                "https://secret@host:8/a?token=secret",
                "https://***@host:8/a?***",
            ),
            ("(http://me:12/se@cret@host/a)", "(http://***@host/a)"),
            ("http://me:se?cret@host/a", "http://***"),
            ("http://host:8/a?mail=me@host&key=secret", "http://***"),
            (
                "exceeded with url: /a.tar.gz?secret (Caused by",
                "exceeded with url: /a.tar.gz?*** (Caused by",
            ),
            (
                "is https://host/a.dat there?",
                "is https://host/a.dat there?",
            ),
        ] {
            assert_eq!(without_secrets(message), shown);
        }
    }
}
