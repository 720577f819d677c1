"""The parts that a `GA` is built from."""

from heritable.operators.crossover import Blend, Flat, Midpoint, OnePoint, TwoPoint, Uniform
from heritable.operators.custom import CustomCrossover, CustomMutation, CustomSelection
from heritable.operators.mutation import BitFlip, Gaussian, Reset
from heritable.operators.permutation import Inversion, Order, Swap
from heritable.operators.selection import LinearRank, Roulette, Tournament
from heritable.operators.subset import Deal, Exchange
from heritable.operators.survival import Comma, Generational, Plus, SteadyState

__all__ = [
    "BitFlip",
    "Blend",
    "Comma",
    "CustomCrossover",
    "CustomMutation",
    "CustomSelection",
    "Deal",
    "Exchange",
    "Flat",
    "Gaussian",
    "Generational",
    "Inversion",
    "LinearRank",
    "Midpoint",
    "OnePoint",
    "Order",
    "Plus",
    "Reset",
    "Roulette",
    "SteadyState",
    "Swap",
    "Tournament",
    "TwoPoint",
    "Uniform",
]
