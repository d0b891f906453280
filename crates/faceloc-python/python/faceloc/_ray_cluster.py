"""Starts Ray where the program has not, and shares a cluster out among detectors."""

import math
import os
from typing import NamedTuple
from unittest import mock

import ray

# Without GPUs, each group of up to this many cores gets a detector.
MOST_CORES_PER_DETECTOR = 8


class Node(NamedTuple):
    cpus: int
    gpus: int


def connect() -> None:
    """Joins the cluster that `ray.init()` would, or else starts one that contacts no other host.

    Ray's dashboard process reports usage, and asks three clouds' metadata servers where it is even
    when the dashboard and the reports are turned off. Ray has no setting against that, and a job
    does not need the process, so it is not started. A machine's TPUs would be looked up at such a
    server too.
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
    """The number of detectors, and the cores that each gets. `nodes` has each node's resources."""
    every_node = [Node(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    usable = [node for node in every_node if node.cpus and (node.gpus or not use_gpus)]
    if not usable:
        raise ValueError(f"the cluster has no node with {'a GPU' if use_gpus else 'a core'}")
    if cores is None:
        cores = max(1, min(equal_share(node, use_gpus) for node in usable))
    detectors = sum(room_for(node, cores, use_gpus) for node in usable)
    if cores < 1 or not detectors:
        raise ValueError(f"cores_per_detector is {cores}, which fits no node of the cluster")
    return detectors, cores


def equal_share(node: Node, use_gpus: bool) -> int:
    """The cores of each detector, if a node's are shared out equally."""
    detectors = node.gpus if use_gpus else math.ceil(node.cpus / MOST_CORES_PER_DETECTOR)
    return node.cpus // detectors


def room_for(node: Node, cores: int, use_gpus: bool) -> int:
    """How many detectors of this many cores fit on a node."""
    by_cores = node.cpus // max(cores, 1)
    return min(by_cores, node.gpus) if use_gpus else by_cores
