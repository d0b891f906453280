//! What every shader binds. `shaders/common/basics.wgsl` describes it.

use std::num::NonZeroU64;

use wgpu::{BindGroupLayout, BindGroupLayoutEntry, BindingType, BufferBindingType, Device};

/// The arguments of one dispatch take this much, which is a multiple of what any adapter aligns to.
pub const ARGS_BYTES: usize = 512;

pub struct Layouts {
    /// Group 0 has the arena three times, and the arguments.
    pub arena: BindGroupLayout,
    /// Group 1 has one buffer that is only read.
    pub read_only: BindGroupLayout,
    pub pipeline: wgpu::PipelineLayout,
}

impl Layouts {
    pub fn new(device: &Device) -> Self {
        let group = |entries: &[BindGroupLayoutEntry]| {
            let label = None;
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries })
        };
        let written = BufferBindingType::Storage { read_only: false };
        let arena = group(&[
            entry(0, written),
            entry(1, written),
            entry(2, written),
            entry(3, BufferBindingType::Uniform),
        ]);
        let read_only = group(&[entry(0, BufferBindingType::Storage { read_only: true })]);
        let pipeline = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&arena), Some(&read_only)],
            immediate_size: 0,
        });
        Self {
            arena,
            read_only,
            pipeline,
        }
    }
}

fn entry(binding: u32, kind: BufferBindingType) -> BindGroupLayoutEntry {
    let is_args = kind == BufferBindingType::Uniform;
    let least_bytes = if is_args { ARGS_BYTES } else { 16 };
    BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: BindingType::Buffer {
            ty: kind,
            has_dynamic_offset: is_args,
            min_binding_size: NonZeroU64::new(least_bytes as u64),
        },
        count: None,
    }
}
