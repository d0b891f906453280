# Builds every package, tries each on its own system, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: cargo xtask dist linux-x86_64 linux-aarch64
      - uses: actions/upload-artifact@v7
        with:
          name: part-linux
          path: target/dist/faceloc-*
          if-no-files-found: error

  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: macos-15
          - os: macos-15-intel
          # With the C runtime inside, users need no Visual C++ redistributable.
          - os: windows-2025
            rustflags: -C target-feature=+crt-static
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: cargo build --release --locked -p faceloc-cli -p faceloc-c -p faceloc-python
        env:
          RUSTFLAGS: ${{ matrix.rustflags }}
      - name: The libraries export our names alone
        working-directory: target/release
        run: |
          if [ "$RUNNER_OS" = macOS ]; then
            otool -D libfaceloc_c.dylib | grep -Fx @rpath/libfaceloc_c.dylib
            for name in c python; do nm -gUj "libfaceloc_$name.dylib"; done | sed 's/^_//' >exports
          else
            llvm-readobj --coff-exports faceloc_c.dll faceloc_python.dll | tr -d '\r' | sed -n 's/^ *Name: //p' >exports
          fi
          grep -x faceloc_detector_new exports
          if grep -Ev '^(faceloc_|PyInit__native$)' exports; then exit 1; fi
      - run: cargo xtask pack target/release target/dist
      - uses: actions/upload-artifact@v7
        with:
          name: part-${{ matrix.os }}
          path: target/dist/faceloc-*
          if-no-files-found: error

  gather:
    needs: [linux, native]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/download-artifact@v8
        with:
          pattern: part-*
          merge-multiple: true
          path: dist
      - run: cargo xtask nuget dist
      - run: cd dist && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: dist

  try:
    needs: gather
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v8
        with:
          name: packages
          path: dist
      - run: pip install numpy && pip install --no-index --find-links dist faceloc
      - name: The command gives dlib's box
        run: faceloc detect samples/astronaut.jpg | grep -F ",69,263,164,168"
      - name: So does the library
        shell: python
        run: |
          import faceloc
          image = faceloc.load_image_file("samples/astronaut.jpg")
          assert faceloc.face_locations(image, 0) == [(69, 263, 164, 168)]
          assert len(faceloc.face_encodings(image)[0]) == 128
