//! A shader that is compiled when it is first needed.

use std::sync::OnceLock;

use wgpu::ComputePipeline;

use super::connection::Connection;
use crate::Result;
use crate::shaders::Shader;

pub struct Kernel {
    pub shader: Shader,
    pipeline: OnceLock<ComputePipeline>,
}

impl Kernel {
    pub fn new(shader: Shader) -> Self {
        Self {
            shader,
            pipeline: OnceLock::new(),
        }
    }

    /// A kernel is only ever used on one connection.
    pub fn pipeline(&self, connection: &Connection) -> Result<&ComputePipeline> {
        if let Some(pipeline) = self.pipeline.get() {
            return Ok(pipeline);
        }
        let pipeline = connection.pipeline(&self.shader)?;
        Ok(self.pipeline.get_or_init(|| pipeline))
    }
}
