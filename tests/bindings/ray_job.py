"""ray_job.py PHOTOS OUTPUT STEP...: runs jobs on a cluster of its own, each into OUTPUT/FORMAT.

stop: is killed whole, in mid-run. resume: goes on from there, and has a detector killed.
parquet: runs on some photos, of which one is missing, then tries that again with all, then has nothing left.
gpu: insists on a card.
"""

import sys
import threading
import time
from pathlib import Path

import faceloc.ray
import ray

# Ray brings this with it.
import psutil  # isort: skip


def after_a_file(then):
    before = len(list(output.glob("jsonl/v1-*")))

    def watch():
        while len(list(output.glob("jsonl/v1-*"))) == before:
            time.sleep(0.01)
        then(psutil.Process().children(recursive=True))

    threading.Thread(target=watch, daemon=True).start()


def kill_all(processes):
    for process in [*processes, psutil.Process()]:
        process.kill()


def kill_a_detector(processes):
    next(process for process in processes if "(Worker)" in " ".join(process.cmdline())).kill()
    print(len(list(output.glob("jsonl/v1-*"))), "files were written when a worker was killed")


photos, output = map(Path, sys.argv[1:3])
steps, paths = sys.argv[3:], sorted(photos.iterdir())
gpus = int("gpu" in steps)
ray.init(address="local", num_cpus=2, num_gpus=gpus, include_dashboard=False, object_store_memory=100 << 20)
assert ray.util.get_node_ip_address() == "127.0.0.1"
for step in steps:
    if step == "gpu":
        faceloc.ray.detect_files(paths, output / "gpu", format="jsonl", device="cuda", precision="f32")
    elif step == "parquet":
        hidden = paths[0].rename(output / "hidden")
        faceloc.ray.detect_files(paths[::2], output / "parquet", upsample=1, resume=True)
        hidden.rename(paths[0])
        faceloc.ray.detect_files(paths, output / "parquet", upsample=1, retry_failed=True)
        faceloc.ray.detect_files(paths, output / "parquet", upsample=1, resume=True)
    else:
        after_a_file(kill_all if step == "stop" else kill_a_detector)
        shape = {"cores_per_detector": 1, "files_per_task": 2, "use_gpus": False}
        faceloc.ray.detect_files(paths, output / "jsonl", format="jsonl", upsample=1, resume=True, **shape)
