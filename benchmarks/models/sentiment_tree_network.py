"""Loss of a recursive neural tensor network that scores every phrase of a parsed sentence."""

from types import SimpleNamespace

import numpy as np

TREEBANK = [
    (0, (1, "the", "soup"), (0, "was", (0, "not", (2, "very", "good")))),
    (2, (2, "good", "bread"), (2, "was", (2, "not", "stale"))),
    (0, (0, "stale", "crumpets"), (1, "was", "served")),
]
WORDS = ["<unk>", "the", "soup", "was", "not", "very", "good", "bread", "stale"]


def tree_loss(net, trees):
    loss, phrases = 0.0, 0

    def encode(node):
        nonlocal loss, phrases
        if isinstance(node, str):
            try:
                return net.lexicon[node]
            except KeyError:
                return net.lexicon["<unk>"]
        label, *children = node
        both = np.concatenate([encode(child) for child in children])
        h = np.tanh(np.tensordot(net.V, np.outer(both, both), axes=2) + net.W @ np.append(both, 1.0))
        scores = net.U @ h
        loss += np.logaddexp.reduce(scores) - scores[label]
        phrases += 1
        return h

    for tree in trees:
        encode(tree)
    return loss / phrases + 1e-3 * sum(np.linalg.norm(v) ** 2 for v in net.lexicon.values())


def arguments():
    rng, d = np.random.default_rng(15), 4
    net = SimpleNamespace(
        lexicon={word: rng.normal(0, 0.6, d) for word in WORDS},
        V=rng.normal(0, 0.2, (d, 2 * d, 2 * d)),
        W=rng.normal(0, 0.4, (d, 2 * d + 1)),
        U=rng.normal(0, 0.7, (3, d)),
    )
    return net, TREEBANK * 10


MODEL, WRT = tree_loss, (0,)
