//! The crate's layers import only downward.

use std::path::{Path, PathBuf};

const LAYERS: [&str; 5] = ["driver", "memory", "kernels", "program", "queue"];

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| files(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn no_layer_imports_from_one_that_is_built_on_it() {
    for (index, layer) in LAYERS.iter().enumerate() {
        for file in files(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("src")
                .join(layer),
        ) {
            for path in std::fs::read_to_string(&file)
                .unwrap()
                .split("crate::")
                .skip(1)
            {
                let module = path
                    .split(|letter: char| !letter.is_alphanumeric())
                    .next()
                    .unwrap();
                assert!(
                    module == "problem" || LAYERS[..=index].contains(&module),
                    "{file:?} imports {module:?}"
                );
            }
        }
    }
}
