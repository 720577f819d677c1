"""What a run found of a model's parameters."""

from dataclasses import dataclass

from heritable.details import Detail, Linearisation
from heritable.native import Floats
from heritable.results.result import Result
from heritable.spaces.normal_form import NormalForm


@dataclass(kw_only=True, eq=False, repr=False)
class Fit(Result):
    """The `Result` of a run on residuals. `fun` is their sum of squares, or their robust loss."""

    detail: Detail | None  # of the answer
    linearisation: Linearisation | None
    form: NormalForm

    @property
    def residuals(self) -> Floats | None:
        """At `x`, as the function returned them."""
        return self.detail.residuals if self.detail else None
