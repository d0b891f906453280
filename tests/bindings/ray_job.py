"""ray_job.py PHOTOS OUTPUT: writes OUTPUT/jsonl with a worker killed on the way, then OUTPUT/parquet."""

import sys
import threading
import time
from pathlib import Path

import faceloc.ray
import ray

# Ray brings this with it.
import psutil  # isort: skip


def kill_a_worker(written):
    while not list(written.glob("*.jsonl")):
        time.sleep(0.01)
    own = psutil.Process().children(recursive=True)
    next(process for process in own if "(_Worker)" in " ".join(process.cmdline())).kill()
    print(len(list(written.glob("*.jsonl"))), "files were written when a worker was killed")


photos, output = map(Path, sys.argv[1:])
ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=100 << 20)
assert ray.util.get_node_ip_address() == "127.0.0.1"
threading.Thread(target=kill_a_worker, args=[output / "jsonl"], daemon=True).start()
paths = sorted(photos.iterdir())
faceloc.ray.detect_files(paths, output / "jsonl", format="jsonl", upsample=1, cores_per_detector=1, files_per_task=2)
faceloc.ray.detect_files(paths, output / "parquet", upsample=1)
