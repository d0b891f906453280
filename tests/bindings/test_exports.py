"""The libraries share a process with a program's other libraries, and must not take their names."""

import re
from pathlib import Path

import pytest
from conftest import BUILT, FIXTURES, C, run

C_LIBRARY = BUILT / "libfaceloc_c.so"
PYTHON_LIBRARY = BUILT / "libfaceloc_python.so"


def defined_names(file: Path, *flags: str) -> set[str]:
    lines = run("nm", "--defined-only", *flags, file).stdout.splitlines()
    return {line.split()[-1] for line in lines}


def test_the_c_library_exports_the_headers_functions_alone() -> None:
    header = re.sub("//.*", "", (C / "include/faceloc.h").read_text())
    assert defined_names(C_LIBRARY, "--dynamic") == set(re.findall(r"\b(faceloc_\w+)\(", header))


def test_the_python_library_exports_its_module_alone() -> None:
    assert defined_names(PYTHON_LIBRARY, "--dynamic") == {"PyInit__native"}


def test_a_rust_program_defines_none_of_dav1ds_names() -> None:
    names = defined_names(BUILT / "faceloc")
    assert any("faceloc_av1" in name for name in names)
    assert not [name for name in names if name.startswith("dav1d_")]


def test_programs_ask_for_the_c_library_by_its_name() -> None:
    assert "soname: [libfaceloc_c.so]" in run("readelf", "--dynamic", C_LIBRARY, LC_ALL="C").stdout


def test_ffmpeg_decodes_av1_with_the_c_library_in_its_process() -> None:
    if "libdav1d" not in run("ffmpeg", "-decoders").stdout:
        pytest.skip("this ffmpeg has no dav1d")
    decode = ["ffmpeg", "-c:v", "libdav1d", "-i", FIXTURES / "formats/sequence.avif", "-f", "md5", "-"]
    assert run(*decode, LD_PRELOAD=C_LIBRARY).stdout == run(*decode).stdout
