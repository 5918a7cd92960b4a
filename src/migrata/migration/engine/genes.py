"""Each fish's genes, laid out so that a block loads one gene of all its fish at once."""

import numpy as np

from migrata.migration.engine.declarations import number_rows, working
from migrata.migration.engine.kernels import each_block, each_tile
from migrata.migration.engine.tile import Block, block, single
from migrata.migration.engine.vectors.access import address, gather, gather_quads, store, transposed
from migrata.migration.engine.vectors.lanes import LANES, Pointer, any_lane

number_rows(working("genome_in_lane", integer=True))  # it stays with the column when fish move
_FEW = LANES // 4


@each_tile
def load_genes(tile: Pointer, count: int, step: int, genomes: Pointer, gene_count: int, room: int) -> None:
    """Copy genomes only into lanes that hold another. The genes lie `room` floats after the tile's start."""
    for at in range(0, count, LANES):
        fish, genes = block(tile, at), address(tile, room + at * gene_count)
        if not any_lane((fish.genome < fish.genome_in_lane) | (fish.genome > fish.genome_in_lane)):
            continue
        changed, copied = 0, 0
        for column in range(at, at + LANES):
            changed += single(tile, column).genome != single(tile, column).genome_in_lane
        if changed > _FEW:
            starts, copied = fish.genome * gene_count, gene_count // 4 * 4
            for gene in range(0, copied, 4):
                four = transposed(gather_quads((address(genomes, gene),), starts)[0])
                for part in range(4):
                    store(genes, (gene + part) * LANES, four[part])
        for lane in range(LANES):
            one = single(tile, at + lane)
            for gene in range(copied, gene_count if one.genome != one.genome_in_lane else 0):
                genes[gene * LANES + lane] = genomes[one.genome * gene_count + gene]
        fish.genome_in_lane = fish.genome


@each_block
def inherit(fish: Block, step: int, genomes: Pointer, rows: np.ndarray) -> None:
    """Set some rows from `genomes` [genome, row]."""
    for gene in range(len(rows)):
        fish[rows[gene]] = gather(genomes, fish.genome * len(rows) + gene)
