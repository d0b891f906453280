//! Makes a shader's WGSL from its template.

use std::sync::LazyLock;

use faceloc_tensor::BackendError;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use crate::Result;

/// The threads in a workgroup of a shader that has no reason for another number. Every adapter
/// allows these, and they are a whole number of subgroups on all.
pub const PLAIN_THREADS: usize = 128;

macro_rules! templates {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../shaders/", $name)))),*]
    };
}

/// The name and the text of each file.
pub const TEMPLATES: &[(&str, &str)] = templates![
    "common/basics.wgsl",
    "common/double.wgsl",
    "common/layer.wgsl",
    "common/depthwise_strip.wgsl",
    "common/picture.wgsl",
    "common/pixel_maker.wgsl",
    "common/stack.wgsl",
    "common/wide.wgsl",
    "images/first_map.wgsl",
    "images/halve.wgsl",
    "images/quarter.wgsl",
    "images/resize.wgsl",
    "images/sample.wgsl",
    "images/shrink.wgsl",
    "images/upsample.wgsl",
    "images/warp.wgsl",
    "layers/dense.wgsl",
    "layers/depthwise.wgsl",
    "layers/pool.wgsl",
    "layers/scan.wgsl",
    "layers/separable.wgsl",
    "layers/sum.wgsl",
    "layers/whole_map.wgsl",
];

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_keep_trailing_newline(true);
    for (name, text) in TEMPLATES {
        let added = environment.add_template(name, text);
        added.expect("the tests fill in every template");
    }
    environment
});

/// The type of a map's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F32,
    F16,
}

impl Element {
    /// What WGSL calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
        }
    }

    /// The bytes of a vector, which holds four channels of a cell.
    pub fn vector_bytes(self) -> usize {
        match self {
            Self::F32 => 16,
            Self::F16 => 8,
        }
    }
}

/// A template, and all that it is filled in with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shader {
    pub template: &'static str,
    /// The threads in a workgroup.
    pub threads: usize,
    /// An object with the template's variables.
    settings: Value,
}

impl Shader {
    /// A shader that has no setting yet.
    pub fn new(template: &'static str) -> Self {
        Self {
            template,
            threads: PLAIN_THREADS,
            settings: json!({ "half": false, "may_share": false }),
        }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.settings[name] = value.into();
        self
    }

    /// Gives a variable the name of a type.
    pub fn with_element(self, name: &str, element: Element) -> Self {
        let named = self.with(name, element.name());
        match element {
            Element::F32 => named,
            Element::F16 => named.with("half", true),
        }
    }

    /// Lets several launches of the shader be in one dispatch.
    pub fn sharing_if(self, may_share: bool) -> Self {
        self.with("may_share", may_share)
    }

    pub fn may_share(&self) -> bool {
        self.settings["may_share"] == true
    }

    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub fn wgsl(&self) -> Result<String> {
        let settings = self.clone().with("threads", self.threads).settings;
        let template = ENVIRONMENT.get_template(self.template);
        let text = template.and_then(|template| template.render(settings));
        text.map_err(|error| BackendError::new(format!("a shader cannot be written: {error}")))
    }
}
