"""InsightFace's `FaceAnalysis`, on the user's own folder of models.

It finds the same faces and gives the same embeddings. It passes over age, sex, pose and dense
landmarks, and says so when one of them is asked for.
"""

from . import app, utils
from ._face import Face
from .app import FaceAnalysis

__all__ = ["Face", "FaceAnalysis", "app", "utils"]
