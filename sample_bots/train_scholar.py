"""Trains the house bot `scholar` by self-play at two seats, on the public API and with NumPy alone.

    python sample_bots/train_scholar.py [--seed N] [--batches N] [--out FILE]

The method is an actor-critic. One network gives the odds of bidding each card, and an estimate of the lead still
to be gained. A bid that turns out better than that estimate becomes more likely.
"""

import argparse
import json
import os
from itertools import pairwise
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # more are slower at this size, and add up in another order

import numpy as np
from scholar.main import GRADES, WEIGHTS, Deck, best_meal, features

from referee.games import Deal, load

HIDDEN = (64, 48)
GAMES_A_BATCH = 64
STEPS_A_BATCH = 3
LEARNING_RATE = 0.003
CURIOSITY = 0.04  # the reward for keeping its odds spread, which falls to a quarter of this
TRUST_IN_LUCK = 0.6  # how far a bid is judged by the rounds that follow, and not by the estimate of them
POINTS = 3  # the unit of the estimate


def forward(layers, inputs):
    """The inputs of each layer, and then the outputs: a liking for each card, and the estimate."""
    values = [inputs]
    for layer in layers:
        total = values[-1] @ layer[:-1] + layer[-1]
        values.append(total if layer is layers[-1] else np.maximum(total, 0))
    return values


def odds(inputs, outputs):
    liking = np.where(inputs[:, :GRADES] > 0, outputs[:, :GRADES], -1e9)
    weights = np.exp(liking - liking.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def self_play(game, layers, rng):
    """Plays a batch side by side. For each bid: the inputs, the grade bid, its advantage, and the lead gained."""
    deck = Deck(game.rules["food"])
    card_of = {grade: card for card, grade in deck.grade.items()}
    states = [game.start(Deal.from_seed(int(seed))) for seed in rng.integers(1 << 62, size=GAMES_A_BATCH)]
    seen, bid, estimated, leads = [], [], [], [np.zeros(2 * GAMES_A_BATCH)]
    while states[0].to_act():
        rows = [features(deck, state.view(seat), seat) for state in states for seat in (0, 1)]
        inputs = np.array(rows, np.float32)
        outputs = forward(layers, inputs)[-1]
        bounds = odds(inputs, outputs).cumsum(1)
        grades = (bounds > bounds[:, -1:] * rng.random((len(rows), 1))).argmax(1)
        for state, pair in zip(states, grades.reshape(-1, 2).tolist(), strict=True):
            state.play(0, f"bid {card_of[pair[0]]}")
            state.play(1, f"bid {card_of[pair[1]]}")
            if len(due := state.to_act()) == 1:
                state.play(due[0], best_meal(state.view(due[0]), state.legal(due[0])))
        scores = np.array([state.scores() for state in states])
        seen.append(inputs)
        bid.append(grades)
        estimated.append(outputs[:, GRADES])
        leads.append((scores - scores[:, ::-1]).ravel() / POINTS)
    estimates = np.array([*estimated, leads[0]])
    advantages = np.diff(leads, axis=0) + np.diff(estimates, axis=0)
    for turn in reversed(range(len(advantages) - 1)):
        advantages[turn] += TRUST_IN_LUCK * advantages[turn + 1]
    return (
        np.concatenate(seen),
        np.concatenate(bid),
        advantages.ravel(),
        (advantages + estimates[:-1]).ravel(),
    )


def gradients(layers, inputs, grades, advantages, gains, curiosity):
    values = forward(layers, inputs)
    chances = odds(inputs, values[-1])
    surprise = -np.log(chances + 1e-12)
    spread = chances * (surprise - (chances * surprise).sum(1, keepdims=True))
    pull = (np.eye(GRADES)[grades] - chances) * advantages[:, None] + curiosity * spread
    error = np.column_stack([pull, 0.5 * (gains - values[-1][:, GRADES])]).astype(np.float32) / len(inputs)
    found = []
    for layer, below in zip(layers[::-1], values[-2::-1], strict=True):
        found.append(np.vstack([below.T @ error, error.sum(0)]))
        error = (error @ layer[:-1].T) * (below > 0)
    return found[::-1]


def train(seed, batches):
    rng, game = np.random.default_rng(seed), load("savanna")
    first = features(Deck(game.rules["food"]), game.start(Deal.from_seed(0)).view(0), 0)
    layers = [
        rng.normal(0, below**-0.5, (below + 1, above)).astype(np.float32)
        for below, above in pairwise((len(first), *HIDDEN, GRADES + 1))
    ]
    layers[-1] *= 0.1
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for number in range(batches):
        left, batch = 1 - number / batches, self_play(game, layers, rng)
        for part in np.array_split(rng.permutation(len(batch[0])), STEPS_A_BATCH):
            found = gradients(layers, *(column[part] for column in batch), CURIOSITY * (0.25 + 0.75 * left))
            for layer, mean, square, gradient in zip(layers, means, squares, found, strict=True):  # Adam
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                layer += LEARNING_RATE * left * mean / (np.sqrt(square) + 1e-8)
    layers[-1] = layers[-1][:, :GRADES]  # a player has no use for the estimate
    return [layer.T.astype(float).round(3).tolist() for layer in layers]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Trains scholar by self-play.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batches", type=int, default=1500, help=f"of {GAMES_A_BATCH} games each")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    options.out.write_text(json.dumps(train(options.seed, options.batches), separators=(",", ":")) + "\n")
