"""The parts that a `GA` is built from."""

from heritable.operators.crossover import Blend, Flat, Midpoint, OnePoint, TwoPoint, Uniform
from heritable.operators.custom import CustomCrossover, CustomMutation, CustomSelection
from heritable.operators.fronts.survival import NSGA2, Hypervolume, ShiftedDensity
from heritable.operators.mutation import BitFlip, Gaussian, Reset
from heritable.operators.permutation import Inversion, Order, Swap
from heritable.operators.polynomial import Polynomial, SimulatedBinary
from heritable.operators.selection import LinearRank, Roulette, Tournament
from heritable.operators.subset import Deal, Exchange
from heritable.operators.survival import Comma, Generational, Plus, SteadyState

__all__ = [
    "NSGA2",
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
    "Hypervolume",
    "Inversion",
    "LinearRank",
    "Midpoint",
    "OnePoint",
    "Order",
    "Plus",
    "Polynomial",
    "Reset",
    "Roulette",
    "ShiftedDensity",
    "SimulatedBinary",
    "SteadyState",
    "Swap",
    "Tournament",
    "TwoPoint",
    "Uniform",
]
