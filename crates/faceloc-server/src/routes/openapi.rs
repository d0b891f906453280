//! Adds to the OpenAPI description what all endpoints share: the key, and the errors.

use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::access::KEY_HEADER;
use crate::refusal::ErrorBody;

/// Each status of an error, and when it is given.
const ERRORS: [(&str, &str); 9] = [
    ("400", "The image, the form or an option is wrong."),
    ("401", "The API key is missing or wrong."),
    (
        "403",
        "The request is from another site's page, or is for another host.",
    ),
    ("408", "The body has not arrived in time."),
    ("413", "The body or the image is past a limit."),
    ("415", "The body is JSON."),
    ("500", "The server has failed."),
    (
        "503",
        "The server is full, and then sends Retry-After, or it lacks what this endpoint needs.",
    ),
    ("504", "The search has not ended in time."),
];

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "faceloc", description = "Finds, names and hides faces."),
    components(schemas(ErrorBody)),
    security((), ("bearer" = []), ("header" = [])),
    tags(
        (name = "faceloc", description = "faceloc's own API."),
        (name = "DeepStack", description = "DeepStack's face API. Its forms may have the key as `api_key`."),
    ),
)]
struct Frame;

/// The whole description, from that of the endpoints' `paths`.
pub fn completed(paths: OpenApi) -> OpenApi {
    let mut api = <Frame as utoipa::OpenApi>::openapi().merge_from(paths);
    let components = api.components.get_or_insert_default();
    let bearer = Http::new(HttpAuthScheme::Bearer);
    components.add_security_scheme("bearer", SecurityScheme::Http(bearer));
    let header = ApiKey::Header(ApiKeyValue::new(KEY_HEADER));
    components.add_security_scheme("header", SecurityScheme::ApiKey(header));

    for operation in api.paths.paths.values_mut().flat_map(|path| &mut path.post) {
        for (status, description) in ERRORS {
            let body = Content::new(Some(Ref::from_schema_name("Error")));
            let response = ResponseBuilder::new()
                .description(description)
                .content("application/json", body);
            let responses = &mut operation.responses.responses;
            responses.insert(status.into(), response.build().into());
        }
    }
    api
}
