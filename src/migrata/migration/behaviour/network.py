"""A fish's network: its senses, their fixed ranges, and how its weights lie in a genome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import scipy

from migrata.core import geometry
from migrata.migration.behaviour.network_senses import depth_range, natural_ranges, senses_of
from migrata.migration.engine import (
    HEADING_OUTPUTS,
    REFLEX_SENSES,
    Catalogue,
    NetworkInput,
    Steering,
    by_network,
)
from migrata.migration.world import World

HIDDEN = 18
_STRONG = 2.0  # what a strong current or a steep gradient counts for in a reflex
_CUT = 2.0  # standard deviations at which the first weights are truncated


@dataclass(frozen=True)
class Network:
    """Each sense is scaled so that its `ranges` row (low, high) spans `input_span`.

    With the `heading` "reflex", the first two outputs aim to the right of the way to the ground and along it.
    The next nine are the strengths of reflexes that turn the fish from that aim, by the water round it.
    """

    senses: tuple[str, ...]
    ranges: np.ndarray
    input_span: tuple[float, float]
    hidden: int
    heading: Literal["continuous", "eight", "reflex"]
    chooses_speed: bool
    depths: tuple[float, float] | None = None  # m: the least and greatest that it may choose, if it does
    reflex_scales: tuple[float, float] | None = None  # a strong current (m/s), and a steep gradient (1/s)

    @classmethod
    def for_world(cls, world: World, for_other_dates: bool = False) -> Self:
        """The scenario's network, with ranges taken from its sea."""
        settings = world.scenario.network
        paper = world.scenario.evolution.preset == "paper"
        if settings.chooses_depth:
            Catalogue(world).check(["preferred_depth"], "network.chooses_depth")
        senses = senses_of(world, for_other_dates)
        scales = None
        if settings.heading == "reflex":
            Catalogue(world).check_senses(REFLEX_SENSES, 'network.heading = "reflex"')
            strong = natural_ranges(world, ["current_speed", "vorticity"])
            scales = float(strong["current_speed"][1]), float(strong["vorticity"][1])
        ranges = natural_ranges(world, set(senses) - set(settings.ranges)) | settings.ranges
        return cls(
            senses=senses,
            ranges=np.array([ranges[sense] for sense in senses], float),
            input_span=(0.0, 1.0) if paper else (-2.0, 2.0),
            hidden=settings.hidden or HIDDEN,
            heading=settings.heading or ("eight" if paper else "continuous"),
            chooses_speed=settings.chooses_speed,
            depths=depth_range(world) if settings.chooses_depth else None,
            reflex_scales=scales,
        )

    @property
    def all_senses(self) -> tuple[str, ...]:
        """Those of its hidden units, and those of any reflexes."""
        return tuple(dict.fromkeys(self.senses + REFLEX_SENSES)) if self.reflex_scales else self.senses

    @property
    def is_placeless(self) -> bool:
        """Whether it steers by reflexes, and cannot tell where it is."""
        return self.heading == "reflex" and not {"longitude", "latitude"} & set(self.senses)

    @property
    def chooses_depth(self) -> bool:
        return self.depths is not None

    @property
    def headings(self) -> int:
        return HEADING_OUTPUTS[self.heading]

    @property
    def outputs(self) -> int:
        return self.headings + self.chooses_speed + self.chooses_depth

    @property
    def gene_count(self) -> int:
        return self.outputs + self.hidden * (1 + len(self.senses) + self.outputs)

    def parts(self, genomes: np.ndarray) -> dict[str, np.ndarray]:
        """Views of the weights of each genome; the hidden unit is the second axis."""
        units = genomes[:, self.outputs :].reshape(len(genomes), self.hidden, -1)
        inputs = len(self.senses)
        return {
            "hidden_bias": units[..., 0],
            "input_weight": units[..., 1 : 1 + inputs],
            "output_weight": units[..., 1 + inputs :],
            "output_bias": genomes[:, : self.outputs],
        }

    def inputs(self, felt: Mapping[str, np.ndarray]) -> np.ndarray:
        """[fish, sense]: what is felt, scaled as the network takes it in."""
        offsets = np.column_stack([felt[sense] for sense in self.senses]) - self.ranges.mean(axis=1)
        offsets = np.where(np.equal(self.senses, "longitude"), geometry.wrap_longitude(offsets), offsets)
        return offsets * np.ptp(self.input_span) / np.ptp(self.ranges, axis=1) + np.mean(self.input_span)

    @property
    def votes(self) -> np.ndarray:
        """[east and north, output]: the heading's outputs that choose a unit step east, and one north."""
        angles = np.arange(1, 9) * np.pi / 4
        return (
            np.array([np.cos(angles), np.sin(angles)])
            if self.heading == "eight"
            else np.eye(2, self.headings)
        )

    def aims(self, felt: Mapping[str, np.ndarray], headings: np.ndarray) -> np.ndarray:
        """[fish, 2]: headings east and north, in the frame in which this network chooses them."""
        if self.heading != "reflex":
            return headings
        way = np.column_stack([felt["ground_east"], felt["ground_north"]])
        right = headings[:, 0] * way[:, 1] - headings[:, 1] * way[:, 0]
        return np.column_stack([right, np.sum(headings * way, axis=1)])

    def with_genes(self, count: int) -> Self:
        """With as many hidden units as make up so many genes."""
        return replace(self, hidden=(count - self.outputs) // (1 + len(self.senses) + self.outputs))

    def genes_of(self, smaller: "Network") -> np.ndarray:
        """Where the genes of a network with the same senses, but fewer units or outputs, lie in ours."""
        places = np.empty((1, smaller.gene_count), int)
        own = self.parts(np.arange(self.gene_count)[None])
        for name, part in smaller.parts(places).items():
            part[...] = own[name][tuple(map(slice, part.shape))]
        return places[0]

    def first_genomes(self, uniform: np.ndarray) -> np.ndarray:
        """The paper's first weights, from uniform variates: truncated normal, with Glorot's spread."""
        low, high = scipy.special.ndtr([-_CUT, _CUT])
        genomes = scipy.special.ndtri(low + uniform * (high - low)).astype(np.float32)
        for name, part in self.parts(genomes).items():
            part *= np.sqrt(2 / (self.hidden + (self.outputs if "output" in name else len(self.senses))))
        return genomes

    def steering(self, world: World, scrambled: tuple[str, np.ndarray] | None = None) -> Steering:
        """`scrambled` names a sense, and values from which to draw it at random instead."""
        inputs = [
            NetworkInput(
                sense, (low + high) / 2, np.ptp(self.input_span) / (high - low), sum(self.input_span) / 2
            )
            for sense, (low, high) in zip(self.senses, self.ranges, strict=True)
        ]
        if self.reflex_scales:
            current, gradient = _STRONG / np.array(self.reflex_scales)
            gains = 1, 1, current, current, gradient, gradient, gradient
            inputs += [NetworkInput(sense, 0, gain) for sense, gain in zip(REFLEX_SENSES, gains, strict=True)]
        return by_network(
            Catalogue(world), inputs, self.hidden, self.heading, self.chooses_speed, self.depths, scrambled
        )
