//! The kernels' parameters and tables, as `kernels/common/structures.cuh` declares them.
//!
//! Places are byte offsets into the slot's arena, unless they are called addresses. Pitches and
//! steps count values.

use bytemuck::{Pod, Zeroable};
use faceloc_tensor::Input;

/// Declares structures, and lists them as `$list` for the test that compares them with the
/// kernels'.
macro_rules! structures {
    ($list:ident: $(
        $(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Default, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }
        )*

        #[cfg(all(test, target_os = "linux"))]
        const $list: &[tests::Structure] = &[$(tests::Structure {
            name: stringify!($name),
            size: size_of::<$name>(),
            fields: &[$(tests::Field {
                name: stringify!($field),
                kind: stringify!($type),
                offset: std::mem::offset_of!($name, $field),
                size: size_of::<$type>(),
            },)*],
        },)*];
    };
}

structures! {
    PREFIX:
    /// The start of each kernel's parameter. The slot puts it before the kernel's own arguments.
    Prefix {
        /// The arena's address.
        arena: u64,
        /// The place of the table.
        table: u64,
    }
}

structures! {
    ARGUMENTS:
    /// The arguments of a kernel that needs little but its table.
    TableArgs {
        /// The table entries that each block works through, where that is more than one.
        count: i32,
        unused: i32,
    }
    /// The arguments of a kernel that normalizes 8-bit pixels.
    MeanArgs {
        mean: [f32; 3],
        scale: f32,
    }
    CascadeArgs {
        mean: [f32; 3],
        scale: f32,
        /// The rows of a tile in the last level.
        tile_rows: i32,
        /// The launch draws that level from this row up to `end_row`, and what those rows read.
        first_row: i32,
        end_row: i32,
        unused: i32,
    }
    ConvertArgs {
        /// The first frame. The table has the others.
        first: Redraw,
    }
    RepackArgs {
        /// The address that the places of sources count from, or 0 for the arena's.
        foreign: u64,
    }
    ScanArgs {
        /// The place of the list.
        found: u64,
        threshold: f32,
        unused: i32,
    }
    /// The arguments of a unit in f32.
    UnitArgs {
        /// The address of the weights.
        weights: u64,
        /// The entries in the table.
        count: i32,
        inputs: i32,
        outputs: i32,
        /// This is 1 if the result is pooled, and otherwise 0.
        pooled: i32,
        /// The least value of the depthwise layer.
        floor: f32,
        unused: i32,
    }
    /// The arguments of a unit in f16.
    HalfUnitArgs {
        /// The address of the weights.
        weights: u64,
        /// The entries in the table.
        count: i32,
        /// The tasks in all entries. Each takes a warp for each chunk of outputs.
        tasks: i32,
        /// The rows in one task, or for a chain the tasks that one block takes.
        rows: i32,
        /// The chunks of outputs.
        chunks: i32,
        /// A lane's words of weights for one chunk.
        words: i32,
        /// For a stem, the low bytes are the input's three means.
        means: u32,
    }
    /// The arguments of a pool or a sum between units.
    SumArgs {
        /// The channels of planes, or the chunks of pairs.
        channels: i32,
        /// The least value of the result.
        floor: f32,
    }
    /// The arguments of a strip kernel or a row convolution.
    ConvArgs {
        /// The address of the weights.
        weights: u64,
        /// The address of the biases.
        bias: u64,
        /// The entries in the table.
        count: i32,
        /// The warps' tasks in all entries.
        tasks: i32,
        /// The output rows in one task.
        rows: i32,
        inputs: i32,
        outputs: i32,
        /// The least value of the result.
        floor: f32,
    }
    /// The arguments of a kernel on maps that are stored as pixels. It reads only those that its
    /// operation has.
    GeneralArgs {
        /// The address of the weights.
        weights: u64,
        /// The address of the biases.
        bias: u64,
        /// The address of a PReLU's slopes, or 0 for any other activation.
        slopes: u64,
        /// The address of the filters of a depthwise 3×3 layer that is computed in patches.
        filters: u64,
        /// The values that are stored for a pixel of the input.
        input_depth: i32,
        output_blocks: i32,
        /// The low bits of a block's row in the grid that choose its outputs.
        block_bits: i32,
        /// This is 1 if the result is stored in f32, and otherwise 0.
        writes_f32: i32,
        /// The least value of the result.
        floor: f32,
        /// The window's side down and then across. The next two are in the same order.
        kernel: [i32; 2],
        stride: [i32; 2],
        pad: [i32; 2],
        /// If the biases depend on which edges of the map a pixel touches, the floats from one set
        /// of them to the next. Otherwise it is 0.
        edge_step: i32,
        /// The patches that a block of a separable pair makes.
        block_patches: i32,
        /// The halves from one of their pixels to the next in shared memory.
        shared_depth: i32,
        /// How a layer that reads 8-bit pixels normalizes them.
        mean: [f32; 3],
        scale: f32,
    }
}

structures! {
    TABLES:
    /// A bilinear sample. The next cell is read only if its weight, `fraction`, is not zero.
    Tap {
        near: i32,
        fraction: f32,
    }
    /// Where a level lies on its canvas.
    LevelBox {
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
        /// For level 0 this is the first row to read. For the others it is where row 0 of the
        /// level before is, or would be.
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
    /// An image to upsample.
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
        /// The columns from this one on are blended in `f64`.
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
    /// A map to copy.
    Repack {
        source: View,
        dest: View,
    }
    /// An image in any format, or a window of one. Its three components are red, green and blue, or
    /// Y, U and V.
    Frame {
        /// Where each component has the sample of the whole image's top left pixel.
        starts: [u64; 3],
        /// The bytes from one row of each component to the row below it.
        row_steps: [i64; 3],
        /// The bytes from one sample of each component to the next.
        steps: [i32; 3],
        /// What a column and a row are shifted right by, for the second and third components.
        chroma_shifts: [i32; 2],
        /// This is 1 if `starts` are places, and 0 if they are addresses.
        is_in_arena: i32,
        left: i32,
        top: i32,
        width: i32,
        height: i32,
        /// These six are the weights of a `Yuv`, or all 0 for red, green and blue.
        black: i32,
        brightness: i32,
        red_from_v: i32,
        green_from_u: i32,
        green_from_v: i32,
        blue_from_u: i32,
    }
    /// A frame, and the place and size of the packed image that is made from it.
    Redraw {
        source: Frame,
        dest: u64,
        width: i32,
        height: i32,
    }
    /// A chip with the numbers of a `Warp`.
    WarpCut {
        image: Redraw,
        origin: [i64; 2],
        across: [i64; 2],
        down: [i64; 2],
    }
    /// A chip with the numbers of a `Halved`. Its source is the last of the halves.
    HalvedCut {
        image: Redraw,
        origin: [f64; 2],
        across: [f64; 2],
        down: [f64; 2],
    }
    /// Two rows or two columns, and their weights.
    Blend {
        sources: [u32; 2],
        weights: [u32; 2],
    }
    /// A canvas with a resized frame on it.
    ResizedCut {
        image: Redraw,
        /// A `Blend` for each of the columns, and then for each of the rows.
        blends: u64,
        columns: i32,
        rows: i32,
    }
    /// The stacks that a general kernel reads and writes. Each view shows the first of its maps.
    Operands {
        input: View,
        /// What is added to the result, or an empty map.
        other: View,
        output: View,
        /// The maps in each stack.
        count: i32,
        unused: i32,
    }
    /// The cells of one head that are to be listed.
    Scan {
        scores: View,
        /// The details of those cells, in any number of channels.
        details: View,
        /// The row of the whole score map at which `scores` starts.
        first_row: i32,
        job: i32,
        level: i32,
        head: i32,
    }
    /// A cell above the threshold. Its details follow it.
    Found {
        /// The job is in the upper half.
        job_and_channel: u32,
        /// The level is in the upper half.
        level_and_head: u32,
        x: u32,
        y: u32,
        score: f32,
    }
    /// One image's input and output of a fused kernel.
    LayerMaps {
        input: u64,
        output: u64,
        input_width: i32,
        input_height: i32,
        /// The pixels that are stored for a row. The strip kernels count in vectors instead.
        input_plane: i32,
        width: i32,
        height: i32,
        plane: i32,
        /// The launch computes from this row up to `end_row`. A unit counts those before its pool.
        first_row: i32,
        end_row: i32,
        /// The number of the entry's first task.
        first_task: i32,
        /// How many tasks lie side by side.
        strips: i32,
    }
    SumMaps {
        maps: LayerMaps,
        /// The second input, which has the shape of the output.
        other: u64,
    }
    UnitMaps {
        maps: LayerMaps,
        /// For a stem, the size of the packed pixels that are its input.
        image_width: i32,
        image_height: i32,
    }
    ChainMaps {
        maps: LayerMaps,
        /// The map that is doubled and added to the input, if any, and the pixels in a row of it.
        small: u64,
        small_plane: i32,
        unused: i32,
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
        /// The bit at which the span's restart interval ends.
        limit: u32,
        /// The number of that interval's first span.
        first_span: u32,
        /// The number of the first block after that interval.
        end_block: u32,
    }
    /// The start of a block.
    Cursor {
        bit: u32,
        /// The block's number in its unit.
        phase: i32,
    }
    /// What some blocks add up to.
    Tally {
        blocks: u32,
        /// The sum of each component's first values, which are coded as differences.
        sums: [u32; 3],
    }
    /// What a thread has read of a span.
    Walk {
        from: Cursor,
        to: Cursor,
        tally: Tally,
    }
    /// All that is needed to read one block alone.
    BlockStart {
        bit: u32,
        /// The first value of the component's block before it.
        sum: u32,
    }
    /// A JPEG to decode.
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

impl TableArgs {
    /// The arguments for blocks that each work through so many entries.
    pub fn each_block_taking(entries: usize) -> Self {
        Self {
            count: entries as i32,
            unused: 0,
        }
    }
}

impl MeanArgs {
    pub fn of(input: Input) -> Self {
        Self {
            mean: input.mean,
            scale: input.scale,
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    use crate::kernels::constants;

    pub struct Structure {
        pub name: &'static str,
        pub size: usize,
        pub fields: &'static [Field],
    }

    pub struct Field {
        pub name: &'static str,
        /// The field's type in Rust.
        pub kind: &'static str,
        pub offset: usize,
        pub size: usize,
    }

    const STRUCTURES: &str = include_str!("../../../../kernels/common/structures.cuh");
    const CONSTANTS: &str = include_str!("../../../../kernels/common/constants.cuh");
    const PRELUDE: &str = "
        #include <cstddef>
        #include <type_traits>
        using u8 = unsigned char;
        using u32 = unsigned;
        using u64 = unsigned long long;
    ";

    /// What C++ has to find true of these fields, which start at `start` in the structure `name`.
    fn facts_of_fields(name: &str, fields: &[Field], start: usize) -> Vec<String> {
        let mut facts = Vec::new();
        for Field {
            name: field,
            kind,
            offset,
            size,
        } in fields
        {
            let element = format!("std::remove_extent_t<decltype({name}::{field})>");
            facts.push(format!("offsetof({name}, {field}) == {}", start + offset));
            facts.push(format!("sizeof({name}::{field}) == {size}"));
            facts.push(format!(
                "std::is_same_v<{element}, float> == {}",
                kind.contains("f32")
            ));
        }
        facts
    }

    /// Fails, with the compiler's messages above, unless C++ finds all `facts` true of a header.
    fn assert_in_cpp(header: &str, facts: &[String]) {
        let mut compiler = Command::new(std::env::var("CXX").unwrap_or("c++".into()))
            .args(["-std=c++17", "-fsyntax-only", "-w", "-xc++", "-"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut source = compiler.stdin.take().unwrap();
        writeln!(source, "{PRELUDE}\n{header}").unwrap();
        for fact in facts {
            writeln!(source, "static_assert({fact});").unwrap();
        }
        drop(source);
        assert!(compiler.wait().unwrap().success());
    }

    #[test]
    fn each_field_is_where_the_kernels_have_it() {
        assert_eq!(
            STRUCTURES.matches("\nstruct ").count(),
            ARGUMENTS.len() + TABLES.len()
        );
        let prefix = &PREFIX[0];
        let mut facts = Vec::new();
        for Structure { name, size, fields } in ARGUMENTS {
            facts.push(format!("sizeof({name}) == {}", prefix.size + size));
            facts.extend(facts_of_fields(name, prefix.fields, 0));
            facts.extend(facts_of_fields(name, fields, prefix.size));
        }
        for Structure { name, size, fields } in TABLES {
            facts.push(format!("sizeof({name}) == {size}"));
            facts.extend(facts_of_fields(name, fields, 0));
        }
        assert_in_cpp(STRUCTURES, &facts);
    }

    #[test]
    fn each_constant_has_the_value_that_the_kernels_have() {
        let all = [constants::ALL, constants::OF_PIXEL_RULES].concat();
        assert_eq!(CONSTANTS.matches("\nconstexpr ").count(), all.len());
        let facts = all.iter().map(|(name, value)| format!("{name} == {value}"));
        assert_in_cpp(CONSTANTS, &facts.collect::<Vec<_>>());
    }
}
