"""What programs import from InsightFace's package of this name."""

from . import face_align

__all__ = ["face_align"]
