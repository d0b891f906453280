//! From the settings to an ONNX encoder: which file they mean, and the id of that file.

use std::path::Path;

use faceloc_tensor::Graph;

use crate::encoder_id::EncoderId;
use crate::encoders::ONNX;
use crate::error::Error;
use crate::runtime::{Devices, PackedGraph, Request};
use crate::settings::{DLIB_ENCODER, Settings};
use crate::weight_files;
use crate::weights::{self, Role, WeightFile, WeightSet, dat};

/// The encoder that gives embeddings where the settings name none.
pub const DEFAULT_ENCODER: &str = "sface";

/// The file of an ONNX encoder.
pub struct EncoderFile<'a> {
    file: WeightFile<'a>,
    /// What the encoder is called, unless it is a published one.
    own_name: String,
}

/// An encoder that has been read, and packed for the CPU.
pub struct PreparedEncoder {
    pub id: EncoderId,
    pub graph: PackedGraph,
}

impl<'a> EncoderFile<'a> {
    /// Opens the encoder that the settings mean, downloading a published one if need be.
    pub fn open(settings: &'a Settings) -> Result<Self, Error> {
        if let Some(bytes) = settings.onnx_encoder_bytes() {
            return Ok(Self {
                file: WeightFile::in_memory(bytes),
                own_name: String::new(),
            });
        }
        if settings.names_dlib_encoder() {
            return Err(Error::InvalidInput(format!(
                "dlib's encoder gives encodings, not embeddings; name another, such as \
                 {DEFAULT_ENCODER}"
            )));
        }
        let named = settings.encoder.as_deref();
        let file = open(named.unwrap_or(DEFAULT_ENCODER.as_ref()), settings)?;
        let own_name = file
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into();
        Ok(Self { file, own_name })
    }

    /// The network, and the id of the file.
    pub fn read(&self) -> Result<(Graph, EncoderId), Error> {
        let (graph, sha256) = self.file.hash_beside(|| ONNX.graph(&self.file));
        let set = published().find(|set| set.sha256 == sha256);
        let name = set.map_or(&*self.own_name, |set| &set.name);
        Ok((graph?, EncoderId::new(name, &sha256)))
    }
}

impl PreparedEncoder {
    pub fn new(file: &EncoderFile<'_>, request: Request, devices: &Devices) -> Result<Self, Error> {
        let (graph, id) = file.read()?;
        let graph = PackedGraph::new(graph, request, devices)?;
        Ok(Self { id, graph })
    }
}

/// The published encoders that give embeddings.
pub fn published() -> impl Iterator<Item = &'static WeightSet> {
    weights::sets().iter().filter(|set| set.gives_embeddings())
}

fn open(name_or_path: &Path, settings: &Settings) -> Result<WeightFile<'static>, Error> {
    if let Some(set) = weights::named(name_or_path) {
        if set.role != Role::Encoder {
            let cause = format!("these weights are for the {}, not for an encoder", set.role);
            return Err(Error::weights(name_or_path, cause));
        }
        return weight_files::of_set(set, settings);
    }
    if weight_files::is_unknown_name(name_or_path) {
        let names: Vec<&str> = published().map(|set| &*set.name).collect();
        let cause = format!(
            "there is no such file, and the named encoders are {DLIB_ENCODER}, {}",
            names.join(", ")
        );
        return Err(Error::weights(name_or_path, cause));
    }
    let file = WeightFile::read(name_or_path)?.unpacked()?;
    if dat::metric::is_metric(&file.bytes) {
        return Err(file.error(format!(
            "this is an encoder of dlib's, and not an ONNX file; the published one is called \
             {DLIB_ENCODER}"
        )));
    }
    Ok(file)
}
