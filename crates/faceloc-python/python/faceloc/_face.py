"""A face that a detector found."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from ._embedding import Embedding

Location = tuple[int, int, int, int]
AnyFace = TypeVar("AnyFace", bound="Face")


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

    def to_dict(self) -> dict[str, Any]:
        """The face as plain values that `json.dumps` takes, under the names that a row has for them.

        What the face lacks is left out. An embedding comes with its `encoder`.
        """
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values = {name: value for name, value in values.items() if value is not None}
        if not self.quarter_turns:
            del values["quarter_turns"]
        if self.keypoints is not None:
            values["keypoints"] = [list(point) for point in self.keypoints]
        if self.embedding is not None:
            values["embedding"] = self.embedding.tolist()
            values["encoder"] = self.embedding.encoder
        return values

    @classmethod
    def from_dict(cls: type[AnyFace], values: Mapping[str, Any], encoder: str | None = None) -> AnyFace:
        """Reads back what `to_dict` gave, or a face in a row. A row has one `encoder` for all its faces."""
        known = {each.name: values[each.name] for each in fields(cls) if values.get(each.name) is not None}
        if "keypoints" in known:
            known["keypoints"] = tuple((x, y) for x, y in known["keypoints"])
        if "embedding" in known:
            encoder = values.get("encoder", encoder)
            if encoder is None:
                raise ValueError('the face has an embedding, so give its row\'s "encoder" too')
            known["embedding"] = Embedding(known["embedding"], encoder)
        return cls(**known)


class FaceLocation(tuple[int, int, int, int]):
    """A location that remembers its face.

    A face that has keypoints, or is not upright, gets better landmarks from those facts than from
    its four edges alone.
    """

    face: Face
