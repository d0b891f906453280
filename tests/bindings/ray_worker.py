"""Runs the actor of a Ray job in this process, with no cluster."""

import pyarrow as pa
from faceloc._ray_inputs import Columns
from faceloc._ray_output import as_json
from faceloc._ray_worker import Wanted, Work, Worker


def workers_rows(paths, settings, upsample=0, **wanted):
    work = Work(upsample, Wanted(**wanted), settings, Columns(None, None), filesystem=None, drivers_folder="")
    return as_json(Worker(1, work)(pa.table({"path": list(map(str, paths))})).to_pylist())
