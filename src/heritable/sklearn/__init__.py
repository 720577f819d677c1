"""Feature selection and parameter search as scikit-learn estimators."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'heritable.sklearn needs scikit-learn; in your clone, run: pip install ".[sklearn]"',
        name=error.name,
    ) from error

from heritable.sklearn.search import GeneticSearchCV
from heritable.sklearn.selector import GeneticSelector

__all__ = ["GeneticSearchCV", "GeneticSelector"]
