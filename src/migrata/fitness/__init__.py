"""What is selection maximising? Fitness from rankings, and the best daily vertical migration."""

from migrata.fitness.competition.competing import Competition, compete
from migrata.fitness.inverse.inferring import InferredWeights, infer
from migrata.fitness.ranking.learning import LearnedFitness, learn
from migrata.fitness.vertical.habitat import Habitat
from migrata.fitness.vertical.optimising import BestPath, optimise
from migrata.fitness.vertical.stages import growth_rate

__all__ = [
    "BestPath",
    "Competition",
    "Habitat",
    "InferredWeights",
    "LearnedFitness",
    "compete",
    "growth_rate",
    "infer",
    "learn",
    "optimise",
]
