"""The experiments of Stephens et al. (1997), run through the public interface."""

from heritable.experiments.runner import EXTRAS, FIGURES, reproduce

__all__ = ["EXTRAS", "FIGURES", "reproduce"]
