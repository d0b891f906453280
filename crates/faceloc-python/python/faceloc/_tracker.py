"""Follows faces from frame to frame."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import _native
from ._boxes import native_boxes
from ._face import Face


@dataclass(frozen=True)
class TrackedFace(Face):
    """A face with the number that it keeps from frame to frame, counted from 0."""

    track: int = field(kw_only=True)


class Tracker:
    """Numbers the faces of one video by their place, size and speed.

    A track outlasts a second without its face.

    With `smooth`, the box and keypoints of a still face hardly move, and those of a moving face lag
    by up to a tenth of its width.
    """

    def __init__(self, *, smooth: bool = False) -> None:
        self._native = _native.Tracker(bool(smooth))

    def cut(self) -> None:
        """Ends all tracks.

        Call it before the first frame of a new shot, whose faces then get new numbers.
        """
        self._native.cut()

    def follow(self, faces: Iterable[Face], seconds: float) -> list[TrackedFace]:
        """Takes the faces of the next frame, which is at `seconds`, and gives each its track.

        The faces keep their order. Call this for the frames without faces too.
        """
        faces = list(faces)
        if not all(isinstance(face, Face) for face in faces):
            raise TypeError("a tracker follows the faces that Detector.detect gives, and not their locations")
        if not math.isfinite(seconds):
            raise ValueError(f"seconds is {seconds}, and has to be the frame's time")
        followed = self._native.follow(native_boxes(faces), seconds)
        tracked = []
        for face, (track, edges, keypoints) in zip(faces, followed, strict=True):
            top, right, bottom, left = edges
            facts = face.score, face.label, keypoints, face.quarter_turns, face.embedding
            tracked.append(TrackedFace(top, right, bottom, left, *facts, track=track))
        return tracked
