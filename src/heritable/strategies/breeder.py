"""Running stages over a batch, block by block."""

import copy

import numpy as np

from heritable.native import Ints, Struct, compiled
from heritable.native.machine import address_of, array_at
from heritable.native.threads import Job, Team
from heritable.operators.stage import BLOCK_SIZE, Block, BreedingStage
from heritable.pool import Batch, Pool
from heritable.rng import Rng
from heritable.spaces.permutation import Permutation

_FEWEST_BLOCKS = 4  # per thread


class _Blocks(Job):
    stages: list[BreedingStage]
    blocks: list[Block]
    spare: Ints
    rows: int  # the address of the batch's rows
    count: int
    step: int

    transient = ("blocks", "rows", "count")

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        block = self.blocks[lane]
        rows = array_at(self.rows, self.count, np.int64)
        for index in range(start, stop):
            first = index * BLOCK_SIZE
            block.count = min(BLOCK_SIZE, len(rows) - first)
            for i in range(block.count):
                block.children[i] = rows[first + i]
            if block.count & 1:
                block.children[block.count] = self.spare[0]
            block.rng.jump(self.step, index)
            for stage in self.stages:
                stage.apply(block)


class Breeder(Struct):
    """Each block has its own random stream, so threads cannot change the children."""

    job: _Blocks
    team: Team

    transient = ("team",)

    def __init__(
        self, stages: list[BreedingStage], pool: Pool, rng: Rng, most: int, threads: int
    ) -> None:
        lanes = max(1, min(threads, most // (BLOCK_SIZE * _FEWEST_BLOCKS)))
        orders = [v.space.length for v in pool.space.variables if isinstance(v.space, Permutation)]
        self.job = job = _Blocks()
        job.stages = stages
        job.spare = pool.claim_rows(1)
        job.blocks = [Block(pool, copy.copy(rng), max(orders, default=0)) for _ in range(lanes)]
        self.team = Team(job, lanes, _FEWEST_BLOCKS)

    @compiled
    def fill(self, batch: Batch, count: int) -> None:
        job = self.job
        job.rows = address_of(batch.rows)
        job.count = count
        self.team.run(0, (count + BLOCK_SIZE - 1) // BLOCK_SIZE)
        job.step += 1
        batch.count = count
