//! The kernels' parameters and tables, as `kernels/structures.cuh` declares them.
//!
//! Places are byte offsets into the slot's arena, unless they are called addresses. Pitches and steps count elements.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use faceloc_tensor::Size;

/// Declares structures, and for the test lists them as `$list`.
macro_rules! structures {
    ($list:ident: $($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Default, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }
        )*

        #[cfg(all(test, target_os = "linux"))]
        const $list: &[tests::Structure] = &[$((
            stringify!($name),
            size_of::<$name>(),
            &[$((stringify!($field), stringify!($type), std::mem::offset_of!($name, $field), size_of::<$type>()),)*],
        ),)*];
    };
}

structures! {
    PREFIX:
    /// The start of each kernel's parameter, which the slot puts in front of the kernel's own arguments.
    Prefix {
        /// An address.
        arena: u64,
        /// The place of the table.
        items: u64,
    }
}

structures! {
    ARGUMENTS:
    Items {
        /// Table entries that each block works through.
        count: i32,
        unused: i32,
    }
    MeanArgs {
        mean: [f32; 3],
        scale: f32,
    }
    RepackArgs {
        /// The address that sources are relative to, or 0 for the arena.
        foreign: u64,
    }
    ScanArgs {
        found: u64,
        threshold: f32,
        unused: i32,
    }
    UnitArgs {
        /// An address.
        weights: u64,
        /// Maps in the table.
        count: i32,
        inputs: i32,
        outputs: i32,
        /// 1 if the result is pooled, and otherwise 0.
        pooled: i32,
        /// Of the 1×1, then of the depthwise taps.
        floors: [f32; 2],
    }
    StripArgs {
        /// An address.
        weights: u64,
        /// Entries in the table.
        count: i32,
        /// Tasks in all maps. Each takes a warp for each chunk.
        units: i32,
        /// Rows in one task.
        rows: i32,
        /// Of 16 outputs.
        chunks: i32,
        /// A lane's words of weights for one chunk.
        words: i32,
        floor: f32,
        /// For a stem, the input's three means as the low bytes.
        means: u32,
        unused: i32,
    }
    SumArgs {
        channels: i32,
        /// 1 if the first map is doubled, and otherwise 0.
        doubled: i32,
        floor: f32,
        unused: i32,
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
    TABLES:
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
    /// The maps of a step over chips. Each has the size of one chip's.
    Operands {
        input: View,
        /// What is added to the result, or an empty map.
        other: View,
        output: View,
    }
    Scan {
        scores: View,
        /// The same cells, with any number of channels.
        details: View,
        /// The row of the whole score map at which `scores` starts.
        first_row: i32,
        job: i32,
        level: i32,
        head: i32,
    }
    /// A cell above the threshold. Its details follow it.
    Found {
        /// The job in the upper half.
        job_and_channel: u32,
        /// The level in the upper half.
        level_and_head: u32,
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
    Sum {
        map: Map,
        /// The second input, which has the shape of the output.
        other: u64,
    }
    Strips {
        map: Map,
        /// For a stem, the size of the packed pixels that are its input.
        image_width: i32,
        image_height: i32,
    }
    /// What a JPEG's value is multiplied by, and where in its block it goes.
    Factor {
        scale: u32,
        place: u32,
    }
    /// Coded bits of a JPEG. One thread reads the blocks that start in them.
    CodeSpan {
        start: u32,
        end: u32,
        /// The end of its restart interval. The next two are that interval's too.
        limit: u32,
        first_span: u32,
        end_block: u32,
    }
    /// The start of a block.
    Cursor {
        bit: u32,
        /// The block's number in its unit.
        phase: i32,
    }
    Tally {
        blocks: u32,
        /// Of each component's first values, which are coded as differences.
        sums: [u32; 3],
    }
    /// What a thread has read of a span.
    Walk {
        from: Cursor,
        to: Cursor,
        tally: Tally,
    }
    BlockStart {
        bit: u32,
        /// The first value of the component's block before it.
        sum: u32,
    }
    Jpeg {
        /// Two tables for brightness, then two for colour.
        codes: u64,
        /// 64 `Factor`s for each component.
        factors: u64,
        bits: u64,
        spans: u64,
        /// A `Walk` for each span.
        walks: u64,
        /// Two lists, each with room for the number of every span.
        wrong: u64,
        /// A `BlockStart` for each block.
        blocks: u64,
        planes: [u64; 3],
        pixels: u64,
        /// A byte that is set if the codes are irregular.
        refusal: u64,
        width: i32,
        height: i32,
        /// A unit's blocks across and down, here and for each colour.
        luma: [i32; 2],
        chroma: [i32; 2],
        units_across: i32,
        block_count: i32,
        span_count: i32,
        /// The bits that are read before a span, to fall into step.
        run_up: i32,
    }
}

impl View {
    /// Rows of red, green and blue with no gaps.
    pub fn packed(offset: u64, size: Size) -> Self {
        let width = size.width as i32;
        let height = size.height as i32;
        Self {
            offset,
            width,
            height,
            channels: 3,
            pixel_step: 3,
            row_step: 3 * width,
            channel_step: 1,
        }
    }

    /// These rows alone, of a map in f32.
    pub fn rows_of_floats(self, rows: Range<usize>) -> Self {
        let skipped = rows.start * self.row_step as usize * size_of::<f32>();
        Self {
            offset: self.offset + skipped as u64,
            height: rows.len() as i32,
            ..self
        }
    }

    /// These channels alone, of a map in f32.
    pub fn channels_of_floats(self, channels: Range<usize>) -> Self {
        let skipped = channels.start * self.channel_step as usize * size_of::<f32>();
        Self {
            offset: self.offset + skipped as u64,
            channels: channels.len() as i32,
            ..self
        }
    }

    pub fn area(&self) -> usize {
        self.width as usize * self.height as usize
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    /// Name, size and fields. Each field has its name, type, offset and size.
    pub type Structure = (
        &'static str,
        usize,
        &'static [(&'static str, &'static str, usize, usize)],
    );

    const HEADER: &str = include_str!("../../../../kernels/structures.cuh");
    const PRELUDE: &str = "#include <cstddef>\n#include <type_traits>\n\
                           using u8 = unsigned char; using u32 = unsigned; using u64 = unsigned long long;\n";

    /// What C++ has to find true of a structure that starts with the fields of `prefix`.
    fn assertions(&(name, size, fields): &Structure, prefix: Structure) -> String {
        let mut text = format!("static_assert(sizeof({name}) == {});\n", prefix.1 + size);
        let own = fields
            .iter()
            .map(|&(field, kind, offset, size)| (field, kind, prefix.1 + offset, size));
        for (field, kind, offset, size) in prefix.2.iter().copied().chain(own) {
            let element = format!("std::remove_extent_t<decltype({name}::{field})>");
            text += &format!("static_assert(offsetof({name}, {field}) == {offset});\n");
            text += &format!("static_assert(sizeof({name}::{field}) == {size});\n");
            text += &format!(
                "static_assert(std::is_same_v<{element}, float> == {});\n",
                kind.contains("f32")
            );
        }
        text
    }

    #[test]
    fn each_field_is_where_the_kernels_have_it() {
        assert_eq!(
            HEADER.matches("\nstruct ").count(),
            ARGUMENTS.len() + TABLES.len()
        );
        let mut source = format!("{PRELUDE}{HEADER}");
        source.extend(
            ARGUMENTS
                .iter()
                .map(|structure| assertions(structure, PREFIX[0])),
        );
        source.extend(
            TABLES
                .iter()
                .map(|structure| assertions(structure, ("", 0, &[]))),
        );

        let mut command = Command::new(std::env::var("CXX").unwrap_or("c++".into()));
        command
            .args(["-std=c++17", "-fsyntax-only", "-w", "-xc++", "-"])
            .stdin(Stdio::piped());
        let mut compiler = command.spawn().unwrap();
        compiler
            .stdin
            .take()
            .unwrap()
            .write_all(source.as_bytes())
            .unwrap();
        assert!(
            compiler.wait().unwrap().success(),
            "args.rs and structures.cuh disagree, as the compiler says above"
        );
    }
}
