//! Buffers on a card, and those through which the host reaches it.

use faceloc_tensor::BackendError;
use wgpu::{BindGroup, BindGroupEntry, Buffer, BufferUsages, MapMode};

use super::connection::{Connection, MORE_MEMORY};
use super::fork;
use super::layouts::ARGS_BYTES;
use super::signal::Signal;
use crate::Result;

/// A buffer, and the group of bindings by which shaders see it if they do.
pub struct Memory {
    pub buffer: Buffer,
    bindings: Option<BindGroup>,
}

/// A buffer that shaders only read: a layer's weights, or a kept image.
pub struct ReadOnly(pub Memory);

impl Memory {
    /// Every buffer has a multiple of these bytes, which are a vector in f32.
    pub const GRAIN: usize = 16;

    pub fn new(connection: &Connection, bytes: usize, usage: BufferUsages) -> Result<Self> {
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: bytes.max(1).next_multiple_of(Self::GRAIN) as u64,
            usage,
            mapped_at_creation: false,
        };
        let buffer = connection.guarded(|| connection.device.create_buffer(&descriptor));
        let buffer = buffer.map_err(|error| refused(error, bytes))?;
        Ok(Self {
            buffer,
            bindings: None,
        })
    }

    /// A buffer that the host reads, once the card has copied something into it.
    pub fn for_reading(connection: &Connection, bytes: usize) -> Result<Self> {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        Self::new(connection, bytes, usage)
    }

    pub fn len(&self) -> usize {
        self.buffer.size() as usize
    }

    /// Makes this the arena of shaders whose arguments are in `args`.
    ///
    /// WebGPU's standard forbids binding one buffer several times for writing, but wgpu and the
    /// drivers allow it. It is safe because no dispatch reads a place that it also writes through
    /// another binding.
    pub fn bind_as_arena(&mut self, connection: &Connection, args: &Self) -> Result<()> {
        let one_dispatch = wgpu::BufferBinding {
            size: wgpu::BufferSize::new(ARGS_BYTES as u64),
            ..args.buffer.as_entire_buffer_binding()
        };
        let mut entries = Vec::from([0, 1, 2].map(|binding| self.entry(binding)));
        entries.push(BindGroupEntry {
            binding: 3,
            resource: wgpu::BindingResource::Buffer(one_dispatch),
        });
        self.bindings = Some(bind(connection, &connection.layouts.arena, &entries)?);
        Ok(())
    }

    pub fn bindings(&self) -> Option<&BindGroup> {
        self.bindings.as_ref()
    }

    /// Asks for the buffer to be given to the host, once all that was submitted is done with it.
    pub fn map(&self, connection: &Connection, mode: MapMode) -> Result<Signal> {
        let mapped = Signal::default();
        let signal = mapped.clone();
        let on_done = move |outcome: std::result::Result<(), _>| signal.give(outcome.is_ok());
        connection.guarded(|| self.buffer.map_async(mode, .., on_done))?;
        Ok(mapped)
    }

    /// Waits until the buffer is `mapped`, has `visit` read it, and gives it back to the card.
    pub fn read<T>(
        &self,
        connection: &Connection,
        mapped: &Signal,
        visit: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        connection.wait(mapped)?;
        let view = connection.guarded(|| self.buffer.get_mapped_range(..))?;
        let result = visit(&view.map_err(unmapped)?);
        connection.guarded(|| self.buffer.unmap())?;
        Ok(result)
    }

    /// Waits until the buffer is `mapped`, has `fill` write it, and gives it back to the card.
    pub fn write(
        &self,
        connection: &Connection,
        mapped: &Signal,
        fill: impl FnOnce(wgpu::WriteOnly<'_, [u8]>),
    ) -> Result<()> {
        connection.wait(mapped)?;
        let view = connection.guarded(|| self.buffer.get_mapped_range_mut(..))?;
        fill(view.map_err(unmapped)?.slice(..));
        connection.guarded(|| self.buffer.unmap())
    }

    fn entry(&self, binding: u32) -> BindGroupEntry<'_> {
        let resource = self.buffer.as_entire_binding();
        BindGroupEntry { binding, resource }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // In a forked child, the driver would free what the parent is still using.
        if fork::check().is_err() {
            std::mem::forget(self.buffer.clone());
            std::mem::forget(self.bindings.take());
        }
    }
}

impl ReadOnly {
    pub fn new(connection: &Connection, bytes: usize) -> Result<Self> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        let mut memory = Memory::new(connection, bytes, usage)?;
        let layout = &connection.layouts.read_only;
        memory.bindings = Some(bind(connection, layout, &[memory.entry(0)])?);
        Ok(Self(memory))
    }
}

fn bind(
    connection: &Connection,
    layout: &wgpu::BindGroupLayout,
    entries: &[BindGroupEntry<'_>],
) -> Result<BindGroup> {
    let descriptor = wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries,
    };
    connection.guarded(|| connection.device.create_bind_group(&descriptor))
}

fn refused(error: BackendError, bytes: usize) -> BackendError {
    if !error.is_out_of_memory() {
        return error;
    }
    let reason = format!("the GPU has no {} MB left", bytes.div_ceil(1 << 20));
    BackendError::out_of_memory(reason).fix(MORE_MEMORY)
}

fn unmapped(error: wgpu::MapRangeError) -> BackendError {
    BackendError::new(format!("the GPU's memory cannot be reached: {error}"))
}
