"""What the value and gradient of each whole model cost together, in plain calls."""

import importlib
import pkgutil
import timeit
from pathlib import Path

import ssagrad
from benchmarks.timing import Table, first_call, parser_for, require_agreement

SECONDS = 0.3  # of calls for each figure


def best_seconds(function, arguments):
    """Many models write to their arguments, so each call gets new ones."""
    times, end = [], timeit.default_timer() + SECONDS
    while len(times) < 3 or timeit.default_timer() < end:
        args = arguments()
        times.append(first_call(lambda: function(*args))[1])
    return min(times)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="time the models whose name contains one of these")
    options = parser.parse_args()
    table = Table(f"Models, {options.backend} backend", "model", "first call s", "plain ms", "plain calls")
    for _, name, _ in pkgutil.iter_modules([Path(__file__).parent]):
        if name != "__main__" and any(part in name for part in options.only):
            model = importlib.import_module(f"benchmarks.models.{name}")
            derived = ssagrad.value_and_grad(model.MODEL, model.WRT, backend=options.backend)
            (value, _), first = first_call(lambda: derived(*model.arguments()))
            require_agreement(value, model.MODEL(*model.arguments()))
            plain, both = (best_seconds(function, model.arguments) for function in (model.MODEL, derived))
            table.add(name, first, 1e3 * plain, both / plain)
    table.summarise("plain calls")
    below = [sum(row["plain calls"] < limit for row in table.rows) for limit in (3, 1)]
    print(f"Of {len(table.rows)}, {below[0]} cost less than three plain calls, and {below[1]} less than one.")


if __name__ == "__main__":
    main()
