"""A face that a detector found."""

from dataclasses import dataclass, field

from ._embedding import Embedding

Location = tuple[int, int, int, int]


@dataclass(frozen=True)
class Face:
    """A box in pixels, clipped to the image. A clear face scores about 1, or 0.9 with YuNet.

    `right` and `bottom` lie just outside the box, so `image[top:bottom, left:right]` is the face.

    Only some models have labels. The five keypoints of YuNet and SCRFD are (x, y): the person's
    right eye, left eye, nose, and the right and left corners of the mouth. `quarter_turns` is how
    often the image has to be turned clockwise for the face to be upright, which is 0 without
    `rotations`. A face has an `embedding` if its detector has an `encoder` other than "dlib".
    """

    top: int
    right: int
    bottom: int
    left: int
    score: float
    label: str | None = None
    keypoints: tuple[tuple[float, float], ...] | None = None
    quarter_turns: int = field(default=0, repr=False, compare=False)
    embedding: Embedding | None = field(default=None, repr=False, compare=False)

    @property
    def location(self) -> Location:
        """The box as face_recognition gives it: (top, right, bottom, left)."""
        edges = self.top, self.right, self.bottom, self.left
        if self.keypoints is None and not self.quarter_turns:
            return edges
        location = FaceLocation(edges)
        location.face = self
        return location


class FaceLocation(tuple[int, int, int, int]):
    """A location that remembers its face.

    A face that has keypoints, or is not upright, gets better landmarks from those facts than from
    its four edges alone.
    """

    face: Face
