"""ray_store_job.py FOLDER: runs jobs on the S3 server that AWS_ENDPOINT_URL names, and prints their counts.

It uploads FOLDER/photos, and writes into FOLDER/STEP, or for the first step into the bucket.
"""

import datetime
import json
import os
import sys
from pathlib import Path

import faceloc.ray
import ray
from pyarrow.fs import S3FileSystem, copy_files

folder = Path(sys.argv[1])
photos = sorted((folder / "photos").iterdir())
store = S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], allow_bucket_creation=True)
store.create_dir("library")
for photo in photos:
    with store.open_output_stream(f"library/{photo.name}", compression=None) as file:
        file.write(photo.read_bytes())

ray.init(address="local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20)
assert ray.util.get_node_ip_address() == "127.0.0.1"
settings = {"encodings": True, "max_pixels": 1_000_000, "cores_per_detector": 1, "files_per_task": 2}
counts = {}

uris = [f"s3://library/{photo.name}" for photo in photos]
counts["uris"] = faceloc.ray.detect_files([*uris[1:], "s3://library/gone.jpg"], "s3://library/rows", **settings)
counts["resumed"] = faceloc.ray.detect_files(uris, "s3://library/rows", resume=True, **settings)
(folder / "uris").mkdir()
copy_files("library/rows", str(folder / "uris"), source_filesystem=store)

keys = ray.data.from_items([{"path": f"library/{photo.name}", "album": photo.stem, "n": 1} for photo in photos])
counts["keys"] = faceloc.ray.detect_files(keys, folder / "keys", filesystem=store, keep_columns=["album"], **settings)

others = {"width": "wide", "taken": datetime.date(2020, 2, 3), "rating": float("nan"), "tag": b"\x00\xff"}
items = [{"path": f"no file/{photo.name}", "bytes": photo.read_bytes(), **others} for photo in photos]
items.append({"path": None, "bytes": None, **others})
counts["bytes"] = faceloc.ray.detect_files(ray.data.from_items(items), folder / "bytes", format="jsonl", **settings)

sparse = [{"path": str(number)} for number in range(4)]
sparse += [{"path": "4", "bytes": photos[0].read_bytes(), "album": "late"}, {"path": "s3://key:secret@library/a.jpg"}]
for resume in (False, True):
    dataset = ray.data.from_items(sparse)
    counts["sparse"] = faceloc.ray.detect_files(dataset, folder / "sparse", resume=resume, **settings)
print("counts:", json.dumps(counts))
