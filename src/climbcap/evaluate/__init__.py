"""Scoring a motion against the truth."""

from climbcap.evaluate.scores import Scores, evaluate

__all__ = ["Scores", "evaluate"]
