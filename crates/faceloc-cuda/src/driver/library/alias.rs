//! Gives a loaded library a second name, on Linux.
//!
//! Before `dlopen` searches any folder, it looks for a loaded library whose soname is the name that
//! it was given. And `dlsym` searches a library's dependencies as well as the library itself. So an
//! empty library with the soname `libcuda.so`, which depends on `libcuda.so.1`, leads whoever opens
//! the first name to the functions of the second.
//!
//! Such a library holds no code, only the few hundred bytes of headers that this module writes.

use std::fs::File;
use std::io::{self, Write};
use std::mem::{forget, offset_of};
use std::os::fd::{AsRawFd, FromRawFd};

use libc::{Elf64_Ehdr, Elf64_Phdr};
use libloading::Library;

/// From now on, opening `alias` in this process gives the functions of the loaded library `target`.
pub fn load_alias(alias: &str, target: &str) -> io::Result<()> {
    let mut file = file_in_memory()?;
    file.write_all(&empty_library(alias, target))?;
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    // SAFETY: the library has no code, and its one dependency is loaded already.
    let library = unsafe { Library::new(path) }.map_err(io::Error::other)?;
    // The loader also knows the library by its path, so no other file may ever get this number.
    forget(file);
    forget(library);
    Ok(())
}

/// A file that needs no writable folder.
fn file_in_memory() -> io::Result<File> {
    let label = c"faceloc-alias".as_ptr();
    // SAFETY: the label ends in a zero byte. glibc has a function for this call only from 2.27 on.
    let descriptor = unsafe { libc::syscall(libc::SYS_memfd_create, label, libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { File::from_raw_fd(descriptor as i32) })
}

/// The start of the ELF file. A table of strings follows it.
#[repr(C)]
struct Headers {
    file: Elf64_Ehdr,
    segments: [Elf64_Phdr; SEGMENTS],
    dynamic: DynamicSection,
    /// The loader requires a table of symbols. Its first entry is always zero.
    symbols: [u8; size_of::<libc::Elf64_Sym>()],
}

const SEGMENTS: usize = 3;

/// Pairs of a tag and its value.
type DynamicSection = [[usize; 2]; 6];

// The tags, with their names in elf.h.
const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_STRSZ: usize = 10;
const DT_SONAME: usize = 14;

/// Segments are aligned to whole pages, and ARM servers have pages of up to this size.
const LARGEST_PAGE: u64 = 64 << 10;

/// An ELF shared library that has only a soname and one dependency.
fn empty_library(soname: &str, dependency: &str) -> Vec<u8> {
    let strings = format!("\0{soname}\0{dependency}\0");
    let soname_start = 1;
    let dependency_start = soname_start + soname.len() + 1;
    let file_bytes = size_of::<Headers>() + strings.len();
    let dynamic_start = offset_of!(Headers, dynamic);
    let headers = Headers {
        file: file_header(),
        segments: [
            segment(libc::PT_LOAD, 0, file_bytes),
            segment(libc::PT_DYNAMIC, dynamic_start, size_of::<DynamicSection>()),
            // Without this one, the loader would make every thread's stack executable.
            segment(libc::PT_GNU_STACK, 0, 0),
        ],
        dynamic: [
            [DT_SONAME, soname_start],
            [DT_NEEDED, dependency_start],
            [DT_STRTAB, size_of::<Headers>()],
            [DT_STRSZ, strings.len()],
            [DT_SYMTAB, offset_of!(Headers, symbols)],
            [DT_NULL, 0],
        ],
        symbols: [0; _],
    };
    // SAFETY: ELF's structures are made of integers, with no padding within or between them.
    let headers: [u8; size_of::<Headers>()] = unsafe { std::mem::transmute(headers) };
    [&headers, strings.as_bytes()].concat()
}

/// The header of a library for x86-64 or ARM64. On any other processor the loader refuses it.
fn file_header() -> Elf64_Ehdr {
    let mut identity = [0; libc::EI_NIDENT];
    identity[..4].copy_from_slice(b"\x7fELF");
    identity[libc::EI_CLASS] = libc::ELFCLASS64;
    identity[libc::EI_DATA] = libc::ELFDATA2LSB;
    identity[libc::EI_VERSION] = libc::EV_CURRENT as u8;
    let machine = if cfg!(target_arch = "aarch64") {
        libc::EM_AARCH64
    } else {
        libc::EM_X86_64
    };
    Elf64_Ehdr {
        e_ident: identity,
        e_type: libc::ET_DYN,
        e_machine: machine,
        e_version: libc::EV_CURRENT,
        e_ehsize: size_of::<Elf64_Ehdr>() as u16,
        e_phoff: offset_of!(Headers, segments) as u64,
        e_phentsize: size_of::<Elf64_Phdr>() as u16,
        e_phnum: SEGMENTS as u16,
        // There is no entry point, and there are no sections.
        e_entry: 0,
        e_flags: 0,
        e_shoff: 0,
        e_shentsize: 0,
        e_shnum: 0,
        e_shstrndx: 0,
    }
}

/// A segment of data that lies in memory where it lies in the file.
fn segment(kind: u32, start: usize, bytes: usize) -> Elf64_Phdr {
    Elf64_Phdr {
        p_type: kind,
        p_flags: libc::PF_R | libc::PF_W,
        p_offset: start as u64,
        p_vaddr: start as u64,
        p_paddr: start as u64,
        p_filesz: bytes as u64,
        p_memsz: bytes as u64,
        p_align: LARGEST_PAGE,
    }
}

#[cfg(all(test, target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn an_alias_leads_to_its_targets_functions() {
        let alias = "libfaceloc-test-alias.so";
        // SAFETY: the alias has no code, and the signature is that of unistd.h.
        unsafe {
            assert!(Library::new(alias).is_err());
            load_alias(alias, "libc.so.6").unwrap();
            let library = Library::new(alias).unwrap();
            let getpid = library.get::<extern "C" fn() -> u32>("getpid").unwrap();
            assert_eq!(getpid(), std::process::id());
        }
    }
}
