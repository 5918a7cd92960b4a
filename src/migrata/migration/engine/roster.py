"""Fish joining and leaving a tile. Those still swimming stay packed in its first columns."""

import math

from migrata.migration.engine.access import address, gather, gather_quads, store, transposed
from migrata.migration.engine.lanes import LANES, Pointer, any_lane, inline, subroutine
from migrata.migration.engine.layout import OUT_OF_TIME, SWIMMING, School, Trail
from migrata.migration.engine.tile import FIRST_KEPT_ROW, TILE, block, single


@inline
def _genes_of(genes: Pointer, column: int, gene_count: int) -> Pointer:
    """A fish's first gene. The rest follow, LANES floats apart."""
    return address(genes, column // LANES * gene_count * LANES + column % LANES)


@inline
def release(
    school: School, index: int, tile: Pointer, genes: Pointer, step: int, step_seconds: float
) -> None:
    """Add the tile's fish whose release falls in this step."""
    counts, present = school.counts, school.counts[index, 1]
    while counts[index, 0] < min(TILE, len(school.order) - index * TILE):
        number = school.order[index * TILE + counts[index, 0]]
        given = school.fish[number]
        if given.release / step_seconds >= step + 1:
            break
        fish = single(tile, counts[index, 1])
        for row in range(FIRST_KEPT_ROW, len(school.blank)):
            fish[row] = school.blank[row]
        fish.genome = given.genome
        fish.cell_x, fish.cell_y = int(given.x), int(given.y)
        fish.offset_x, fish.offset_y = given.x - int(given.x), given.y - int(given.y)
        fish.number, fish.key_low, fish.key_high = number, given.key, given.key >> 32
        fish.first_step, fish.late = step, max(given.release - step * step_seconds, 0.0)
        # A fish takes a step only if it lives to the end of it, so survival at each step is exact.
        fish.last_step = int(min((given.release + given.lifetime) / step_seconds + 1e-6, 2e9))
        fish.length = fish.first_length = given.length
        fish.speed = fish.first_speed = given.speed
        counts[index, 0] += 1
        counts[index, 1] += 1
    if counts[index, 1] > present:
        for at in range(present // LANES * LANES, counts[index, 1], LANES):
            _inherit(tile, genes, at, address(school.genomes, 0), school.genomes.shape[1])


@subroutine
def _inherit(tile: Pointer, genes: Pointer, at: int, genomes: Pointer, gene_count: int) -> None:
    """Copy the genomes of a block of fish into its lanes."""
    own, starts, in_fours = (
        address(genes, at * gene_count),
        block(tile, at).genome * gene_count,
        gene_count // 4 * 4,
    )
    for gene in range(0, in_fours, 4):
        four = transposed(gather_quads((address(genomes, gene),), starts)[0])
        for part in range(4):
            store(own, (gene + part) * LANES, four[part])
    for gene in range(in_fours, gene_count):
        store(own, gene * LANES, gather(address(genomes, gene), starts))


@inline
def retire(school: School, index: int, tile: Pointer, genes: Pointer, step: int, trail: Trail) -> None:
    """Take out the fish that have met their fate, and fill each gap with the last fish."""
    count, gene_count = school.counts[index, 1], school.genomes.shape[1]
    for at in range((count - 1) // LANES * LANES, -1, -LANES):
        if not any_lane((block(tile, at).fate > SWIMMING) | (block(tile, at).last_step <= step)):
            continue
        for column in range(min(at + LANES, count) - 1, at - 1, -1):
            fish = single(tile, column)
            if fish.fate == SWIMMING and fish.last_step > step:
                continue
            fish.fate = fish.fate or OUT_OF_TIME
            write_outcome(school, tile, column, step)
            if trail.every:
                _write_position(tile, column, step, trail)
            count -= 1
            last = single(tile, count)
            for row in range(FIRST_KEPT_ROW, len(school.blank)):
                fish[row] = last[row]
            own, moved = _genes_of(genes, column, gene_count), _genes_of(genes, count, gene_count)
            for gene in range(gene_count):
                own[gene * LANES] = moved[gene * LANES]
            last.fate, last.last_step = SWIMMING, 2**31 - 1
    school.counts[index, 1] = count


@inline
def write_outcome(school: School, tile: Pointer, column: int, step: int) -> None:
    fish = single(tile, column)
    outcome = school.outcomes[fish.number]
    outcome.x, outcome.y = fish.cell_x * 1.0 + fish.offset_x, fish.cell_y * 1.0 + fish.offset_y
    outcome.age, outcome.steps = fish.age * 1.0 + fish.age_error, step - fish.first_step
    outcome.warmth, outcome.extremity, outcome.remoteness = fish.warmth, fish.extremity, fish.remoteness
    outcome.work, outcome.travelled, outcome.length = fish.work, fish.travelled, fish.length
    outcome.south, outcome.north = fish.south, fish.north
    outcome.fate, outcome.ground = fish.fate, fish.ground


@inline
def _write_position(tile: Pointer, column: int, step: int, trail: Trail) -> int:
    """Into the first record at or after this step, whose place in the buffer it gives."""
    fish, slot = single(tile, column), math.ceil(step / trail.every) - trail.first
    trail.values[slot, 0, fish.number] = fish.cell_x * 1.0 + fish.offset_x
    trail.values[slot, 1, fish.number] = fish.cell_y * 1.0 + fish.offset_y
    return slot


@inline
def record(tile: Pointer, count: int, step: int, trail: Trail) -> None:
    for column in range(count):
        fish = single(tile, column)
        if fish.first_step < step or fish.late == 0:
            slot = _write_position(tile, column, step, trail)
            for index in range(len(trail.rows)):
                trail.values[slot, 2 + index, fish.number] = fish[trail.rows[index]]
