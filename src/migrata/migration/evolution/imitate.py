"""Fit a network's weights to examples of what was sensed and which way to head."""

import numpy as np
import scipy

from migrata.core.threads import serial_algebra
from migrata.migration.behaviour.network import Network

ITERATIONS = 250
DECAY = 2e-6
"""The price of a squared weight. Small weights make a smooth map, which mutations then change gently."""
_SOFTNESS = np.float32(0.5)  # added to an output's squared length, so that a short one has a direction
_LEAST_VARIANCE = 0.01


def imitate(network: Network, genome: np.ndarray, inputs: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """The genome refitted so that `inputs` [example, sense] give `headings` [example, east and north].

    Only the direction of the outputs counts, as in the fish. Hidden units run from -0.5 to 0.5, as they do in
    the search.
    """
    genome = genome.copy()
    parts = {name: part[0] for name, part in network.parts(genome[None]).items()}
    votes = network.votes
    with serial_algebra():
        # Senses move together along a route. Unmixing them lets the fit converge many times sooner.
        given = np.column_stack([np.ones(len(inputs)), inputs]).T
        variances, axes = np.linalg.eigh(given @ given.T / len(inputs))
        unmix = (axes / np.sqrt(variances + _LEAST_VARIANCE)) @ axes.T
        into = np.column_stack([parts["hidden_bias"], parts["input_weight"]]) @ np.linalg.inv(unmix)
        out = np.vstack([parts["output_weight"], parts["output_bias"]])
        examples = [np.ascontiguousarray(rows, np.float32) for rows in (unmix @ given, headings.T)]
        first = np.r_[into.ravel(), (out @ np.linalg.pinv(votes)).ravel()]
        options = {"maxiter": ITERATIONS, "maxcor": 20}
        found = scipy.optimize.minimize(
            _loss, first, tuple(examples), "L-BFGS-B", jac=True, options=options
        ).x
        into, out = _split(found, len(given))
        into, out = into @ unmix, out @ votes
    parts["hidden_bias"][:], parts["input_weight"][:] = into[:, 0], into[:, 1:]
    parts["output_weight"][:], parts["output_bias"][:] = out[:-1], out[-1]
    return genome


def _split(weights: np.ndarray, inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Those into the hidden units [unit, input], and those out of them and of a constant [unit, 2]."""
    units = (len(weights) - 2) // (inputs + 2)
    return weights[: units * inputs].reshape(units, inputs), weights[units * inputs :].reshape(-1, 2)


def _loss(weights: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean squared miss of the heading, and its gradient."""
    into, out = _split(weights.astype(np.float32), len(given))
    units = np.tanh((into / 2) @ given)  # twice the activity
    outputs = (out[:-1].T / 2) @ units + out[-1][:, None]
    shrink = 1 / np.sqrt(np.sum(outputs**2, axis=0) + _SOFTNESS)
    chosen = outputs * shrink
    misses = chosen - wanted
    by_output = (misses - chosen * np.sum(chosen * misses, axis=0)) * shrink
    out_slope = np.vstack([units @ by_output.T / 2, by_output.sum(axis=1)])
    # In place, as these arrays take most of the time.
    by_unit = np.subtract(1, np.square(units, out=units), out=units)
    by_unit *= (out[:-1] / 4) @ by_output
    slope = np.r_[(by_unit @ given.T).ravel(), out_slope.ravel()] / given.shape[1]
    error = float(np.vdot(misses, misses)) / given.shape[1]
    return error + DECAY * weights @ weights, 2 * (slope + DECAY * weights)
