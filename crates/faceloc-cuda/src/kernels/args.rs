//! The kernels' parameters and tables, as `kernels/args.cuh` declares them.
//!
//! Places are byte offsets into the slot's arena, unless they are called addresses. Pitches and steps count elements.

use bytemuck::{Pod, Zeroable};

macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }
    )*};
}

// Each kernel's parameter starts with the arena's address and the place of its table, which the slot puts in front of
// one of these.
structures! {
    Items {
        /// Table entries that each block works through.
        count: i32,
        unused: i32,
    }
    MeanArgs {
        mean: [f32; 3],
        unused: i32,
    }
    RepackArgs {
        /// The address that sources are relative to, or 0 for the arena.
        foreign: u64,
    }
    ScanArgs {
        found: u64,
        threshold: f32,
        channels: i32,
    }
    ConvArgs {
        /// An address.
        weights: u64,
        /// An address.
        bias: u64,
        /// Maps in the table.
        count: i32,
        /// Warps' tasks in all maps.
        units: i32,
        /// Output rows in one task.
        rows: i32,
        inputs: i32,
        outputs: i32,
        floor: f32,
        /// Vertical, then horizontal, as are the next two.
        kernel: [i32; 2],
        stride: [i32; 2],
        pad: [i32; 2],
    }
}

structures! {
    /// A bilinear sample. The next cell is read only if its weight, `fraction`, is not zero.
    Tap {
        near: i32,
        fraction: f32,
    }
    Level {
        x: i32,
        y: i32,
        width: i32,
        height: i32,
    }
    /// A band of a canvas, and its levels.
    Clear {
        canvas: u64,
        levels: u64,
        count: i32,
        first_row: i32,
        rows: i32,
        pitch: i32,
    }
    /// Rows of a level to draw.
    Draw {
        /// For level 0, the first row to read. For the others, where row 0 of the source is or would be.
        source: u64,
        dest: u64,
        /// A `Tap` for each column.
        columns: u64,
        /// A `Tap` for each row to draw.
        rows: u64,
        source_pitch: i32,
        dest_pitch: i32,
        width: i32,
        height: i32,
    }
    Upsample {
        source: u64,
        dest: u64,
        /// An `f64` position for each column.
        columns: u64,
        /// An `f64` position for each row.
        rows: u64,
        source_width: i32,
        source_height: i32,
        width: i32,
        height: i32,
        first_precise: i32,
        unused: i32,
    }
    /// A map in any layout.
    View {
        offset: u64,
        width: i32,
        height: i32,
        channels: i32,
        pixel_step: i32,
        row_step: i32,
        channel_step: i32,
    }
    Repack {
        source: View,
        dest: View,
    }
    Scan {
        scores: View,
        /// The row of the whole score map at which `scores` starts.
        first_row: i32,
        job: i32,
    }
    Found {
        /// The job in the upper half. In entry 0, the number of entries after it.
        job_and_channel: u32,
        x: u32,
        y: u32,
        score: f32,
    }
    /// One image's input and output of a layer.
    Map {
        input: u64,
        output: u64,
        input_width: i32,
        input_height: i32,
        /// The length of one row of one channel, or of one chunk of channels.
        input_plane: i32,
        width: i32,
        height: i32,
        plane: i32,
        /// The number of its first task.
        first_unit: i32,
        /// Tasks side by side.
        strips: i32,
    }
}
