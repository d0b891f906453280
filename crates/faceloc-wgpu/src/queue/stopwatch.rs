//! Times dispatches, by the card's own clock if it has one.

use std::time::{Duration, Instant};

use faceloc_gpu::Part;
use wgpu::{BufferUsages, Features, MapMode};

use super::submissions::{Bound, Dispatch, Prepared};
use crate::Result;
use crate::driver::{Connection, Memory};

/// The clock is read before the dispatches and after them.
const READINGS: u32 = 2;
const READINGS_BYTES: usize = READINGS as usize * size_of::<u64>();

/// Runs the planned dispatches one part at a time, and tells what each took.
pub fn time_parts(
    connection: &Connection,
    planned: &[Vec<Dispatch<'_>>],
    bound: &Bound<'_>,
) -> Result<Vec<(Part, Duration)>> {
    let is_same_part =
        |first: &Dispatch<'_>, second: &Dispatch<'_>| first.launch().part == second.launch().part;
    let mut times = Vec::new();
    for dispatches in planned.iter().flat_map(|all| all.chunk_by(is_same_part)) {
        let prepared = Prepared::new(connection, dispatches, bound)?;
        times.push((dispatches[0].launch().part, time(connection, &prepared)?));
    }
    Ok(times)
}

fn time(connection: &Connection, dispatches: &Prepared<'_>) -> Result<Duration> {
    if connection
        .device
        .features()
        .contains(Features::TIMESTAMP_QUERY)
    {
        return by_the_cards_clock(connection, dispatches);
    }
    let start = Instant::now();
    connection.wait(&dispatches.submit(connection)?)?;
    Ok(start.elapsed())
}

fn by_the_cards_clock(connection: &Connection, dispatches: &Prepared<'_>) -> Result<Duration> {
    let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
    let resolved = Memory::new(connection, READINGS_BYTES, usage)?;
    let copy = Memory::for_reading(connection, READINGS_BYTES)?;
    connection.submit(|encoder| {
        let readings = connection
            .device
            .create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: READINGS,
            });
        dispatches.record(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set: &readings,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
        }));
        encoder.resolve_query_set(&readings, 0..READINGS, &resolved.buffer, 0);
        encoder.copy_buffer_to_buffer(&resolved.buffer, 0, &copy.buffer, 0, None);
    })?;
    let mapped = copy.map(connection, MapMode::Read)?;
    let [start, end]: [u64; 2] = copy.read(connection, &mapped, bytemuck::pod_read_unaligned)?;
    let tick = f64::from(connection.queue.get_timestamp_period());
    Ok(Duration::from_nanos(
        (end.saturating_sub(start) as f64 * tick) as u64,
    ))
}
