"""A face as InsightFace gives it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# What InsightFace's other models put on a face.
PASSED_OVER = ("age", "gender", "sex", "pose", "landmark_2d_106", "landmark_3d_68", "liveness")


class Face(dict[str, Any]):
    """A dict whose items are also its attributes: `bbox`, `kps`, `det_score` and `embedding`.

    An attribute that is missing is None, as in InsightFace. But asking for one that faceloc never
    computes, such as `age`, raises `NotImplementedError`.
    """

    def __init__(self, d: Mapping[str, Any] | None = None, **items: Any) -> None:
        super().__init__(d or {}, **items)

    def __getattr__(self, name: str) -> Any:
        # pickle, copy and NumPy look for their hooks under such names, and would call a None.
        if name.startswith("_") and name not in self:
            raise AttributeError(name)
        # A program may fill in the gender from a model of its own.
        if name == "sex" and name not in self and "gender" in self:
            return "M" if self["gender"] == 1 else "F"
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        if name not in self:
            raise AttributeError(name)
        del self[name]

    def __missing__(self, name: str) -> Any:
        refuse_if_passed_over(name)
        raise KeyError(name)

    def get(self, name: str, default: Any = None, /) -> Any:
        if name not in self:
            refuse_if_passed_over(name)
        return super().get(name, default)

    @property
    def embedding_norm(self) -> Any:
        """The length of the embedding."""
        return None if self.embedding is None else np.linalg.norm(self.embedding)

    @property
    def normed_embedding(self) -> Any:
        """The embedding with length 1, so that the product of two is their cosine."""
        return None if self.embedding is None else self.embedding / self.embedding_norm


def refuse_if_passed_over(name: str) -> None:
    # This is no AttributeError, since `getattr(face, "age", None)` would hide that.
    if name in PASSED_OVER:
        raise NotImplementedError(
            f"this face has no {name}: faceloc runs InsightFace's detection and recognition, and passes over its "
            "models for age, sex, pose, dense landmarks and liveness"
        )
