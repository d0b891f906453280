//! Translates every shader for Metal and for DirectX, where these tests do not run.

use std::collections::HashSet;

use faceloc_tensor::testing::{self, FACE, IRESNET_50, LAYOUTS};
use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Module, TypeInner};

use super::subject::{IN_F16, IN_F32, UNFUSED};
use crate::program::Network;
use crate::shaders::{Shader, TEMPLATES};

const MOST_WORKGROUP_BYTES: u32 = 16 << 10;
const MOST_THREADS: usize = 256;

/// The shaders of the published shapes, and of some graphs that have every other op.
fn shaders() -> HashSet<Shader> {
    let mut graphs = vec![
        testing::network(&FACE, 0),
        testing::separable_graph(64, 0),
        testing::scrfd_graph(0),
        testing::sface_graph(0),
        testing::mobilefacenet_graph(0),
        testing::iresnet_graph(IRESNET_50.map(|_| 2), 0),
        testing::residual_graph(150, &testing::ENCODER, 0),
    ];
    graphs.extend(
        (0..)
            .zip(LAYOUTS)
            .map(|(seed, layout)| testing::mixed_graph(layout, seed)),
    );
    let mut shaders = HashSet::new();
    for graph in &graphs {
        for target in [IN_F32, IN_F16, UNFUSED] {
            let network = Network::new(graph, target, |_| Ok(Vec::new())).unwrap();
            let kernels = network
                .kernels()
                .into_iter()
                .chain(network.cutting_kernels());
            shaders.extend(kernels.map(|kernel| kernel.shader.clone()));
        }
    }
    shaders
}

fn workgroup_bytes(module: &Module) -> u32 {
    let variables = module.global_variables.iter().map(|(_, variable)| variable);
    let shared = variables.filter(|variable| variable.space == AddressSpace::WorkGroup);
    shared
        .map(|variable| module.types[variable.ty].inner.size(module.to_ctx()))
        .sum()
}

/// Whether a variable chooses a component of a vector in memory. The compiler that comes with
/// Windows cannot write to such a place.
fn addresses_a_component(module: &Module, info: &ModuleInfo) -> bool {
    let named = module
        .functions
        .iter()
        .map(|(handle, function)| (function, &info[handle]));
    let main = (&module.entry_points[0].function, info.get_entry_point(0));
    named.chain([main]).any(|(function, types)| {
        function.expressions.iter().any(|(_, expression)| {
            let Expression::Access { base, .. } = *expression else {
                return false;
            };
            let pointee = types[base].ty.inner_with(&module.types).pointer_base_type();
            pointee.is_some_and(|pointee| {
                matches!(pointee.inner_with(&module.types), TypeInner::Vector { .. })
            })
        })
    })
}

fn translate(shader: &Shader) {
    let wgsl = shader.wgsl().unwrap();
    let module = naga::front::wgsl::parse_str(&wgsl)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&wgsl)));
    let has_f16 = wgsl.contains("enable f16;");
    let capabilities = if has_f16 {
        Capabilities::SHADER_FLOAT16
    } else {
        Capabilities::empty()
    };
    let checked = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let info = checked.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&wgsl)));
    assert!(
        workgroup_bytes(&module) <= MOST_WORKGROUP_BYTES && shader.threads <= MOST_THREADS,
        "{shader:?}"
    );

    assert!(!addresses_a_component(&module, &info), "{shader:?}");

    let for_metal = msl::Options {
        lang_version: (2, 0),
        ..Default::default()
    };
    let (metal, translated) =
        msl::write_string(&module, &info, &for_metal, &Default::default()).unwrap();
    assert!(metal.contains("kernel void") && translated.entry_point_names[0].is_ok());

    // The compiler that comes with Windows knows only shader model 5.1, which has no f16.
    let for_directx = hlsl::Options {
        shader_model: if has_f16 {
            hlsl::ShaderModel::V6_2
        } else {
            hlsl::ShaderModel::V5_1
        },
        ..Default::default()
    };
    let mut directx = String::new();
    let every_entry = hlsl::PipelineOptions::default();
    let translated =
        hlsl::Writer::new(&mut directx, &for_directx, &every_entry).write(&module, &info, None);
    assert!(translated.unwrap().entry_point_names[0].is_ok() && directx.contains("[numthreads("));
}

#[test]
fn every_shader_translates_and_keeps_to_the_least_limits() {
    let shaders = shaders();
    for (template, _) in TEMPLATES
        .iter()
        .filter(|(name, _)| !name.starts_with("common/"))
    {
        assert!(
            shaders.iter().any(|shader| shader.template == *template),
            "{template}"
        );
    }
    for shader in &shaders {
        translate(shader);
    }
}
