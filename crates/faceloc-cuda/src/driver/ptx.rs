//! Takes some kernels out of a file of PTX, so that the driver compiles only those.
//!
//! Kernels whose names start with the same word, such as `jpeg` or `unit`, are a *family*. They are
//! needed together, and each call to compile costs a look into the driver's cache.

use std::ffi::CString;
use std::ops::Range;

use memchr::memmem;

const KERNEL_START: &str = "\n.visible .entry ";
const KERNEL_END: &str = "\n}";

/// A file in which no kernel calls another function.
pub struct Ptx {
    text: &'static str,
    /// The name and the text of each kernel. What lies between them is needed by all.
    kernels: Vec<(&'static str, Range<usize>)>,
}

/// The first word of a kernel's name.
pub fn family_of(kernel: &str) -> &str {
    kernel.split('_').next().unwrap_or(kernel)
}

impl Ptx {
    pub fn new(text: &'static str) -> Self {
        let mut kernels = Vec::new();
        for start in memmem::find_iter(text.as_bytes(), KERNEL_START) {
            let from_name = &text[start + KERNEL_START.len()..];
            let name = from_name.split('(').next().unwrap_or_default();
            let len =
                memmem::find(from_name.as_bytes(), KERNEL_END.as_bytes()).expect("a kernel ends");
            kernels.push((
                name,
                start..start + KERNEL_START.len() + len + KERNEL_END.len(),
            ));
        }
        Self { text, kernels }
    }

    /// Whether the file has this kernel, with one parameter of so many bytes.
    pub fn declares(&self, name: &str, parameter_bytes: usize) -> bool {
        let declaration = format!(" {name}_param_0[{parameter_bytes}]");
        let mut named = self.kernels.iter().filter(|kernel| kernel.0 == name);
        named.any(|(_, text)| self.text[text.clone()].contains(&declaration))
    }

    /// The file without the kernels of any other family.
    pub fn with_only(&self, family: &str) -> CString {
        let mut kept = String::new();
        let mut done = 0;
        for (_, text) in self
            .kernels
            .iter()
            .filter(|kernel| family_of(kernel.0) != family)
        {
            kept.push_str(&self.text[done..text.start]);
            done = text.end;
        }
        kept.push_str(&self.text[done..]);
        CString::new(kept).expect("PTX has no zero byte")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_keeps_the_declarations_and_its_own_kernels_whole() {
        let ptx = Ptx::new(include_str!("../../ptx/sm90.ptx"));
        let jpeg = ptx.with_only("jpeg").into_string().unwrap();
        assert!(jpeg.contains(".target sm_90a") && jpeg.contains(".extern .shared"));
        assert_eq!(jpeg.matches(KERNEL_START).count(), 5);
        assert_eq!(jpeg.matches('{').count(), jpeg.matches('}').count());
        assert!(!jpeg.contains("wgmma") && !ptx.text.contains(".func"));
        assert!(ptx.declares("jpeg_join", 24) && !ptx.declares("jpeg_join", 32));
    }
}
