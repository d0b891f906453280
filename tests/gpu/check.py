#!/usr/bin/env python3
"""Checks faceloc on a real NVIDIA card: every tier's boxes, the sanitizer, and fallback.

    tests/gpu/check.py target/release/faceloc [--kernel-tests BINARY] [--conformance DIR] [--encoder FILE]... [STEP...]

Run it alone on the card: one step takes nearly all of its memory. It needs compute-sanitizer, the Vulkan loader
and Pillow. It takes its weights from FACELOC_MODEL_DIR.
"""

import argparse
import ctypes
import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
GROUP = ROOT / "tests/fixtures/group.jpg"
FACE = ROOT / "tests/fixtures/face.png"
MEGABYTE = 1 << 20
ORIENTATION = 0x0112
NO_VULKAN = {"VK_DRIVER_FILES": os.devnull}

Boxes = list[list[tuple[int, ...]]]


def require(condition: bool, otherwise: object) -> None:
    if not condition:
        raise RuntimeError(otherwise)


def run(command: Sequence[object], **environment: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(list(map(str, command)), env=os.environ | environment, capture_output=True, text=True)
    require("panicked" not in done.stderr, done.stderr)
    return done


def succeed(command: Sequence[object], **environment: str) -> subprocess.CompletedProcess[str]:
    done = run(command, **environment)
    require(done.returncode == 0, f"{command} exited with {done.returncode}\n{done.stdout[-3000:]}{done.stderr}")
    return done


def boxes(done: subprocess.CompletedProcess[str]) -> Boxes:
    rows = map(json.loads, done.stdout.splitlines())
    return [sorted((f["top"], f["right"], f["bottom"], f["left"]) for f in row["faces"]) for row in rows]


def encodings(done: subprocess.CompletedProcess[str]) -> list[list[float]]:
    return [face["encoding"] for row in map(json.loads, done.stdout.splitlines()) for face in row["faces"]]


def embeddings(done: subprocess.CompletedProcess[str]) -> list[list[float]]:
    return [face["embedding"] for row in map(json.loads, done.stdout.splitlines()) for face in row["faces"]]


def are_close(found: Boxes, expected: Boxes) -> bool:
    """Tells whether both have the same faces, with each edge within a pixel."""

    def is_in(box: tuple[int, ...], others: list[tuple[int, ...]]) -> bool:
        return any(all(abs(a - b) <= 1 for a, b in zip(box, other, strict=True)) for other in others)

    if list(map(len, found)) != list(map(len, expected)):
        return False
    return all(is_in(box, others) for row, others in zip(found, expected, strict=True) for box in row)


def save_in_many_ways(photo: Path, folder: Path) -> None:
    image = Image.open(photo).convert("RGB")
    exif = Image.Exif()
    for number, (quality, subsampling) in enumerate(itertools.product([30, 75, 92, 100], range(3))):
        exif[ORIENTATION] = 1 + number % 8
        image.save(
            folder / f"{photo.name}.{number}.jpg",
            quality=quality,
            subsampling=subsampling,
            optimize=number % 2 == 0,
            restart_marker_rows=number % 5 // 4,
            exif=exif,
        )
    image.convert("L").save(folder / f"{photo.name}.gray.jpg")


def sanitize(tool: str, command: Sequence[object]) -> None:
    start = time.monotonic()
    report = succeed(["compute-sanitizer", f"--tool={tool}", "--error-exitcode=9", *command]).stdout.splitlines()[-1]
    require(" 0 errors" in report or " 0 hazards" in report, report)
    print(f"  {tool}, {time.monotonic() - start:.0f} s:", *(word for word in command if str(word).startswith("--")))


class Card:
    """This process's own context on the first card."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        status = self.driver.cuInit(0) or self.driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        require((status or self.driver.cuCtxSetCurrent(context)) == 0, f"the driver gave error {status}")

    def free(self) -> int:
        free = ctypes.c_size_t()
        total = ctypes.c_size_t()
        self.driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        return free.value

    @contextmanager
    def leaving(self, megabytes: int) -> Iterator[None]:
        """Takes all the free memory but for so many megabytes."""
        address = ctypes.c_uint64()
        size = ctypes.c_size_t(self.free() - megabytes * MEGABYTE)
        require(self.driver.cuMemAlloc_v2(ctypes.byref(address), size) == 0, "the memory could not be taken")
        try:
            yield
        finally:
            self.driver.cuMemFree_v2(address)

    def peak_megabytes(self, command: Sequence[object]) -> int:
        before = least = self.free()
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                least = min(least, self.free())
                time.sleep(0.001)
        return (before - least) // MEGABYTE


class Checks:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args = args
        self.large = folder / "12mp.png"
        self.detect = [args.faceloc, "detect", "--format=jsonl"]
        Image.open(GROUP).resize((4000, 3000)).save(self.large, compress_level=1)
        cards = json.loads(succeed([args.faceloc, "doctor", "--json"]).stdout)["cards"]
        require(bool(cards), "there is no card")
        self.tiers = [(tier["kernels"], tier["precision"]) for tier in cards[0]["tiers"] if tier["ok"]]
        if ("cudnn", "f16") in self.tiers:
            self.tiers.append(("cudnn", "f32"))
        if ("wgpu", "f32") in self.tiers:
            self.tiers.append(("wgpu", "f16"))
        self.tiers = [tier for tier in self.tiers if not args.kernels or tier[0] in args.kernels]
        print(f"{cards[0]['name']}: {', '.join(map(' '.join, self.tiers))}")

    def on_each_tier(self, check: Callable[[str, list[str]], str], own_only: bool = False) -> None:
        """Calls `check` with each tier's precision and flags. `own_only` leaves out cuDNN."""

        def on(tier: tuple[str, str]) -> str:
            try:
                verdict = check(tier[1], [f"--kernels={tier[0]}", f"--precision={tier[1]}"])
            except RuntimeError as error:
                verdict = f"FAILED: {error}"
            return f"  {' '.join(tier)}: {verdict}"

        with ThreadPoolExecutor() as pool:
            report = "\n".join(pool.map(on, [tier for tier in self.tiers if not own_only or tier[0] != "cudnn"]))
        print(report)
        require("FAILED" not in report, "on the tiers above")

    def kernels(self) -> None:
        """Compares every score with the reference."""
        cargo = ["cargo", "test", "--release", "-p", "faceloc-cuda", "--test", "hardware", "--"]
        command = [self.args.kernel_tests] if self.args.kernel_tests else cargo
        print(" ", succeed([*command, "--ignored"]).stdout.strip().splitlines()[-1])

    def boxes(self) -> None:
        """Expects the boxes of a conformance set, or else those of the CPU on the fixtures."""
        images = ["--upsample=1", ROOT / "samples", GROUP]
        expected = boxes(succeed([*self.detect, "--device=cpu", *images]))

        def check(precision: str, flags: list[str]) -> str:
            if not self.args.conformance:
                require(boxes(succeed([*self.detect, *flags, *images])) == expected, f"{flags} differs from the CPU")
                return "the CPU's boxes"
            half = ["--half"] if precision == "f16" else []
            command = [sys.executable, self.args.conformance / "check", *half, self.args.faceloc, *flags]
            return succeed(command).stdout.splitlines()[-1]

        self.on_each_tier(check)

    def sanitizer(self) -> None:
        """Runs each model under the sanitizer, on several sizes at once and on an image in bands."""
        small = [GROUP.with_name(name) for name in ["face.png", "strip.jpg", "edge.jpg"]]
        runs: list[tuple[str, list[object]]] = [
            ("memcheck", ["--upsample=1", "--gpu-memory=40", GROUP, *small]),
            ("racecheck", [*small]),
            ("memcheck", ["--model=yunet", "--encodings", "--upsample=1", "--gpu-memory=100", GROUP, FACE]),
            ("racecheck", ["--model=yunet", "--encodings", FACE]),
            ("memcheck", ["--model=scrfd", "--encoder=sface", GROUP, FACE]),
            ("racecheck", ["--model=scrfd", "--det-size=160x128", "--encoder=sface", FACE]),
        ]
        for encoder in self.args.encoder:
            runs += [(tool, [f"--encoder={encoder}", FACE]) for tool in ["memcheck", "racecheck"]]

        def check(_: str, flags: list[str]) -> str:
            if "--kernels=wgpu" in flags:
                return "left out, since the sanitizer sees only CUDA"
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda each: sanitize(each[0], [*self.detect, *flags, *each[1]]), runs))
            return "memcheck and racecheck are clean"

        self.on_each_tier(check, own_only=True)

    def within_512_megabytes(self, flags: Sequence[object]) -> str:
        card = Card()
        on_card = [*self.detect, "--device=cuda"]
        peak = card.peak_megabytes([*on_card, *flags, "--gpu-memory=512", ROOT / "samples", GROUP, self.large])
        peak -= card.peak_megabytes([*on_card, FACE])
        require(peak <= 512, f"{flags} took {peak} MB")
        return f"  {' '.join(map(str, flags))}: {peak} MB under a cap of 512"

    def yunet(self) -> None:
        """Expects the CPU's faces of YuNet, also for 12 megapixels in bands and within a cap."""
        detect = [*self.detect, "--model=yunet"]
        searches: list[list[object]] = [[ROOT / "samples", GROUP, self.large], ["--upsample=1", GROUP]]
        expected = [boxes(succeed([*detect, "--device=cpu", *images])) for images in searches]
        require(all(map(any, expected)), "the CPU finds no faces")

        def check(_: str, flags: list[str]) -> str:
            on_card = [*detect, *flags]
            for images, on_cpu in zip(searches, expected, strict=True):
                require(are_close(boxes(succeed([*on_card, *images])), on_cpu), "not the CPU's faces")
            whole = succeed([*on_card, self.large]).stdout
            banded = succeed([*on_card, "--gpu-memory=200", self.large]).stdout
            require(whole == banded, "bands change the faces")
            return "the CPU's faces"

        self.on_each_tier(check, own_only=True)
        print(self.within_512_megabytes(["--model=yunet", "--encodings"]))

    def encoder(self) -> None:
        """Expects the CPU's encodings, and that encoder and detector together keep to a cap."""
        detect = [*self.detect, "--encodings", "--upsample=1"]
        images = [ROOT / "samples", GROUP]
        expected = encodings(succeed([*detect, "--device=cpu", *images]))

        def check(_precision: str, flags: list[str]) -> str:
            found = encodings(succeed([*detect, *flags, *images]))
            furthest = max(math.dist(*pair) for pair in zip(expected, found, strict=True))
            require(furthest < 0.001, f"an encoding is {furthest} from the CPU's")
            return f"within {furthest:.1e} of the CPU's"

        self.on_each_tier(check, own_only=True)
        for precision in ["auto", "f32"]:
            print(self.within_512_megabytes(["--encodings", "--upsample=1", f"--precision={precision}"]))

    def scrfd(self) -> None:
        """Expects the CPU's faces of SCRFD, also on a large canvas in bands."""
        detect = [*self.detect, "--model=scrfd"]
        images = [ROOT / "samples", GROUP]
        expected = boxes(succeed([*detect, "--device=cpu", *images]))
        require(any(expected), "the CPU finds no faces")

        def check(precision: str, flags: list[str]) -> str:
            require(are_close(boxes(succeed([*detect, *flags, *images])), expected), "not the CPU's faces")
            if "--kernels=cudnn" not in flags:
                large = [*detect, *flags, "--det-size=3200x2400", self.large]
                banded = succeed([*large, "--verbose", f"--gpu-memory={120 if precision == 'f16' else 240}"])
                require(" bands" in banded.stderr, "the canvas is not in bands")
                require(succeed(large).stdout == banded.stdout, "bands change the faces")
            return "the CPU's faces"

        self.on_each_tier(check)

    def embeddings(self) -> None:
        """Expects the CPU's embeddings, from SFace and from each file that `--encoder` names."""
        for encoder in ["sface", *self.args.encoder]:
            print(f"  {encoder}")
            self.check_embeddings([*self.detect, f"--encoder={encoder}", ROOT / "samples", GROUP])

    def check_embeddings(self, detect: Sequence[object]) -> None:
        expected = embeddings(succeed([*detect, "--device=cpu"]))

        def check(_precision: str, flags: list[str]) -> str:
            found = embeddings(succeed([*detect, *flags]))
            require(len(found) == len(expected), "not the CPU's faces")
            # In f16 two faces with like scores may change places. Both vectors have a length of 1.
            furthest = max(min(math.dist(want, got) for got in found) for want in expected)
            cosine = 1 - furthest**2 / 2
            require(cosine > 0.999, f"an embedding has a cosine of {cosine} with the CPU's")
            return f"a cosine of at least {cosine:.6f} with the CPU's"

        self.on_each_tier(check)

    def jpegs(self) -> None:
        """The card's own decoding gives the rows of the CPU's decoder, for many ways to save each photo."""
        photos = [GROUP, *(ROOT / "samples").glob("*.jpg")]
        photos += sorted(self.args.conformance.glob("images/*")) if self.args.conformance else []
        folder = self.large.with_name("jpegs")
        folder.mkdir()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda photo: save_in_many_ways(photo, folder), [*photos, self.large]))
        detect = [*self.detect, "--device=cuda", "--threshold=-0.9", "--verbose", *photos, folder]
        own = succeed(detect)
        on_cpu = succeed([*detect, "--decoder=cpu"])
        require(own.stdout == on_cpu.stdout, "the rows differ")
        require("decoding on the CPU" not in own.stderr, own.stderr)
        left = [line for line in own.stderr.splitlines() if "decoded on the CPU" in line]
        rows = boxes(own)
        print(f"  {len(rows)} files give the same {sum(map(len, rows))} boxes and scores", *left, sep="\n  ")
        require(len(left) < len(rows) / 20, "too many files are left to the CPU")

    def hidden(self) -> None:
        """With the card hidden from CUDA and Vulkan, auto says why it runs on the CPU, and cuda refuses."""
        done = succeed([*self.detect, GROUP], CUDA_VISIBLE_DEVICES="", **NO_VULKAN)
        require(boxes(done) == boxes(succeed([*self.detect, "--device=cpu", GROUP])), "the boxes differ")
        require(done.stderr.count("running on the CPU") == 1, done.stderr)
        require(run([*self.detect, "--device=cuda", GROUP], CUDA_VISIBLE_DEVICES="").returncode == 2, "not strict")
        print(" ", done.stderr.strip())

    def memory(self) -> None:
        """Upsamples 12 megapixels within a cap, in what another program leaves, and with nothing left."""
        card = Card()
        large = [*self.detect, "--upsample=1", self.large]
        context = card.peak_megabytes([*self.detect, "--device=cuda", FACE])
        for flags in [["--device=cuda"], ["--kernels=sm30"]]:
            capped = [*large, *flags, "--gpu-memory=512"]
            require(succeed(capped).stdout == succeed([*large, *flags]).stdout, f"{flags}: bands differ from the whole")
            peak = card.peak_megabytes(capped) - context
            require(peak <= 512, f"{flags} took {peak} MB")
            print(f"  {flags[0]} with a cap of 512 MB: {peak} MB beside the context's {context}")
        expected = boxes(succeed([*large, "--device=cpu"]))
        for left, warning in [(context + 512, ""), (context + 60, "run on the CPU"), (64, "running on the CPU")]:
            with card.leaving(left):
                done = succeed([*large, "--precision=f32"], **NO_VULKAN)
            require(boxes(done) == expected, f"the boxes differ with {left} MB left")
            require(warning in done.stderr and bool(warning) == bool(done.stderr), f"{left} MB left: {done.stderr}")
            print(f"  {left} MB left: {done.stderr.strip() or 'on the GPU'}")

    def vulkan(self) -> None:
        """With CUDA hidden, auto takes the card through Vulkan, also within a cap and in what is left of it."""
        large = [*self.detect, "--upsample=1", self.large, ROOT / "samples"]
        expected = boxes(succeed([*large, "--device=cpu"]))
        done = succeed(large, CUDA_VISIBLE_DEVICES="")
        require(boxes(done) == expected and "(gpu:0, wgpu, f32)" in done.stderr, done.stderr)
        card = Card()
        context = card.peak_megabytes([*self.detect, "--kernels=wgpu", FACE])
        capped = [*large, "--kernels=wgpu", "--gpu-memory=512"]
        require(succeed(capped).stdout == done.stdout, "bands differ from the whole")
        peak = card.peak_megabytes(capped) - context
        require(peak <= 512, f"it took {peak} MB")
        print(f"  with a cap of 512 MB: {peak} MB beside the device's {context}")
        for left in [context + 1024, context + 100, 32]:
            with card.leaving(left):
                done = succeed([*large, "--verbose"], CUDA_VISIBLE_DEVICES="")
            require(boxes(done) == expected, f"the boxes differ with {left} MB left")
            warnings = [line for line in done.stderr.splitlines() if "on the CPU" in line]
            print(f"  {left} MB left: {warnings[0] if warnings else 'on the GPU'}")


def main() -> int:
    steps = ["kernels", "boxes", "sanitizer", "yunet", "encoder", "scrfd", "embeddings", "jpegs", "hidden", "memory"]
    steps.append("vulkan")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("faceloc", type=Path)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"of {', '.join(steps)} (default: all)")
    parser.add_argument("--kernels", action="append", help="a tier to check (default: all)")
    parser.add_argument("--kernel-tests", type=Path, help="faceloc-cuda's `hardware` test, where there is no cargo")
    parser.add_argument("--conformance", type=Path, help="a folder with dlib's results and their `check` script")
    parser.add_argument("--encoder", type=Path, action="append", default=[], help="a further ONNX encoder to check")
    args = parser.parse_intermixed_args()
    args.faceloc = args.faceloc.resolve()
    failed = []
    if unknown := set(args.steps) - set(steps):
        parser.error(f"no such step: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(args, Path(folder))
        for step in args.steps or steps:
            print(step, flush=True)
            try:
                getattr(checks, step)()
            except RuntimeError as error:
                print(f"  FAILED: {error}")
                failed.append(step)
    print(f"failed: {', '.join(failed)}" if failed else "all passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
