"""What is selection maximising? Fitness from rankings, and the best daily vertical migration."""

from migrata.fitness import report as report
from migrata.fitness.competition.compete import compete
from migrata.fitness.competition.result import Competition
from migrata.fitness.inference.infer import infer
from migrata.fitness.inference.result import InferredWeights
from migrata.fitness.ranking.learn import learn
from migrata.fitness.ranking.result import Abilities, LearnedFitness
from migrata.fitness.vertical.habitat import Habitat
from migrata.fitness.vertical.optimise import optimise
from migrata.fitness.vertical.result import BestPath
from migrata.fitness.vertical.stages import growth_rate

__all__ = [
    "Abilities",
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
