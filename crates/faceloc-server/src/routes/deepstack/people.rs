//! Registers, lists and deletes people, in the folder of known people.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use faceloc::DescribedFace;
use faceloc_people::{LiveFolder, NewFace, NewName, own_faces};
use faceloc_rows::Found;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::app::App;
use crate::image::Image;
use crate::queue::Ticket;
use crate::refusal::Refusal;
use crate::request::Form;
use crate::routes::schemas::RegisterForm;

#[derive(Deserialize, ToSchema)]
pub struct Person {
    /// The person's name.
    userid: String,
}

#[derive(Serialize, ToSchema)]
pub struct Done {
    success: bool,
    message: String,
}

#[derive(Serialize, ToSchema)]
pub struct Names {
    success: bool,
    /// The names of the known people.
    faces: Vec<String>,
}

impl Done {
    fn saying(message: String) -> Json<Self> {
        Json(Self {
            success: true,
            message,
        })
    }
}

/// Adds the face in each image to a person's. They are on the disk before the answer is sent.
#[utoipa::path(
    post, path = "/v1/vision/face/register", tag = "DeepStack",
    request_body(content = RegisterForm, content_type = "multipart/form-data"),
    responses((status = OK, description = "At least one face is stored.", body = Done)),
)]
pub async fn register(
    State(app): State<Arc<App>>,
    Form(mut upload): Form,
) -> Result<Json<Done>, Refusal> {
    let folder = app.engines.people.get()?.clone();
    let name = NewName::new(&upload.options::<Person>()?.userid)?;
    let images = upload.images(app.settings.loader()).await?;
    let ticket = &upload.ticket;

    let mut faces = Vec::new();
    let mut left_out = Vec::new();
    let picks = pick_faces(&app, ticket, &images, &name, folder.clone()).await?;
    for (image, pick) in images.iter().zip(picks) {
        match pick {
            Ok(face) => faces.push(cut(&app, ticket, image, face).await?),
            Err(cause) => left_out.push((&image.name, cause)),
        }
    }
    if faces.is_empty() {
        let (path, cause) = left_out.remove(0);
        return Err(Refusal::bad_request(cause).for_file(path));
    }
    let save = move || {
        let was_known = folder.register(&name, &faces)?;
        log::info!("a client has registered {}", name.as_str());
        Ok(was_known)
    };
    let was_known = ticket.run_blocking(save).await?;

    let mut message = String::from(if was_known {
        "face updated"
    } else {
        "face added"
    });
    for image in &images {
        if let Some(warning) = image.file.warning() {
            message += &format!("; {}: {warning}", image.name);
        }
    }
    for (path, cause) in left_out {
        message += &format!("; {path} is left out: {cause}");
    }
    Ok(Done::saying(message))
}

/// The person's own face in an image, or why none is taken.
type Pick = Result<DescribedFace, String>;

async fn pick_faces(
    app: &App,
    ticket: &Ticket,
    images: &[Image],
    name: &NewName,
    folder: Arc<LiveFolder>,
) -> Result<Vec<Pick>, Refusal> {
    let scanner = app.engines.recognizer()?;
    let mut photos = Vec::new();
    for image in images {
        let search = image.usual_search(scanner);
        photos.push(ticket.search(scanner, image, search, Ok).await?);
    }
    let name = name.clone();
    let pick_all = move || {
        let picked = own_faces(&name, &photos, &folder.people());
        Ok(photos.iter().zip(picked).map(as_pick).collect())
    };
    ticket.run_blocking(pick_all).await
}

fn as_pick((photo, picked): (&Found, Option<&DescribedFace>)) -> Pick {
    match (picked, photo.faces.len()) {
        (Some(face), _) => Ok(face.clone()),
        (None, 0) => Err("no face detected".into()),
        (None, count) => Err(format!(
            "it has {count} faces, and nothing tells which is meant; crop it to that face"
        )),
    }
}

async fn cut(
    app: &App,
    ticket: &Ticket,
    image: &Image,
    face: DescribedFace,
) -> Result<NewFace, Refusal> {
    let encoder = app.engines.recognition.get()?.encoder.clone();
    let file = image.file.clone();
    let crop = ticket.compute(move |budget| {
        NewFace::cut(&file, &face, encoder, budget).map_err(|error| Refusal::of(&*error))
    });
    crop.await.map_err(|refusal| refusal.for_file(&image.name))
}

/// Lists the known people.
#[utoipa::path(
    post, path = "/v1/vision/face/list", tag = "DeepStack",
    responses((status = OK, description = "Their names, in order.", body = Names)),
)]
pub async fn list(State(app): State<Arc<App>>, _: Form) -> Result<Json<Names>, Refusal> {
    let people = app.engines.people.get()?.people();
    let names = people.known().roster.names();
    Ok(Json(Names {
        success: true,
        faces: names.map(|name| name.to_string_lossy().into()).collect(),
    }))
}

/// Forgets a person. Their registered faces are removed, and all their other pictures stay.
#[utoipa::path(
    post, path = "/v1/vision/face/delete", tag = "DeepStack",
    request_body(content((Person = "application/x-www-form-urlencoded"), (Person = "multipart/form-data"))),
    responses((status = OK, description = "Nobody of that name is known now.", body = Done)),
)]
pub async fn delete(
    State(app): State<Arc<App>>,
    Form(upload): Form,
) -> Result<Json<Done>, Refusal> {
    let folder = app.engines.people.get()?.clone();
    let Person { userid } = upload.options()?;
    let forget = move || {
        let message = match folder.delete(&userid)? {
            None => return Ok("nobody has that name"),
            Some(0) => "face deleted",
            Some(_) => "face deleted; the pictures that were not registered stay in the folder",
        };
        log::info!("a client has deleted {}", userid.trim());
        Ok(message)
    };
    Ok(Done::saying(
        upload.ticket.run_blocking(forget).await?.into(),
    ))
}
