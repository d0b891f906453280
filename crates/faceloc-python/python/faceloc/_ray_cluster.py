"""Starts Ray where the program has not, and shares a cluster out among detectors."""

import os
from unittest import mock

import ray


def connect() -> None:
    """Joins the cluster that `ray.init()` would, or else starts one that asks nothing of any other host.

    Ray's dashboard process reports usage, and asks three clouds' metadata servers where it is even when the dashboard
    and the reports are turned off. Ray has no setting against that, and a job does not need the process, so it is not
    started. A machine's TPUs would be looked up at such a server too.
    """
    if ray.is_initialized():
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with (
        mock.patch("ray._private.node.Node.start_api_server"),
        mock.patch("ray._private.accelerators.TPUAcceleratorManager.get_current_node_num_accelerators", return_value=0),
    ):
        ray.init()


def share_out(nodes: list[dict[str, float]], use_gpus: bool, cores: int | None) -> tuple[int, int]:
    """The number of detectors, and the cores of each."""
    usable = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    usable = [(cpus, gpus) for cpus, gpus in usable if cpus and (gpus or not use_gpus)]
    if not usable:
        raise ValueError(f"the cluster has no node with {'a GPU' if use_gpus else 'a core'}")
    if cores is None:
        cores = max(1, min(cpus // (gpus if use_gpus else -(-cpus // 8)) for cpus, gpus in usable))
    detectors = sum(min(cpus // max(cores, 1), gpus if use_gpus else cpus) for cpus, gpus in usable)
    if cores < 1 or not detectors:
        raise ValueError(f"cores_per_detector is {cores}, which fits no node of the cluster")
    return detectors, cores
