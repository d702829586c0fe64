"""The templates from which random programs are made, for each profile.

In a template, `$s`, `$v` and `$m` are expressions for a number, a vector of length `n` and a matrix of `n` columns.
`$S`, `$V` and `$M` are variables of those kinds, `$a`, `$b` and `$c` bounded expressions, `$i` an integer, `$j` an
index, `$t` a test, and `$x` a new name that is the same throughout the template. A line `$block` is a list of
statements, and a line `$loop` is one that may `break` and `continue`.
"""

LEAVES = {
    "S": ["a", "b", "c"],
    "V": ["u", "v", "w"],
    "M": ["A", "B"],
    "s": ["$S", "$S", "$S", "$S", "0.7", "-1.3", "2", "$V[$j]", "$V[$j]", "$M[-1, $j]", "$M[0][$j]", "k", "SCALE"],
    "v": ["$V", "$V", "$V", "$V", "$V", "$V[::-1]", "$M[0]", "$M[-1, :]", "TABLE"],
    "m": ["$M", "$M", "$M", "$M[::-1]", "$M[:, ::-1]"],
    "a": ["math.sin($s)", "np.tanh($s)", "np.cos($s)", "math.atan($s)"],
    "b": ["np.sin($v)", "np.tanh($v)", "np.cos($v)"],
    "c": ["np.sin($m)", "np.tanh($m)"],
    "i": ["0", "1", "2", "3", "k", "k", "n", "k % 3", "n - 1", "len($V) // 2", "$M.shape[0]", "min(k, 2)", "k - 2"],
    "j": ["0", "1", "-1", "-2", "k % n", "k % n", "-1 - k % n", "n - 1", "(k + 1) % n - 1"],
    "t": ["$s > 0.137", "$s < 0.411", "$S > 0.29", "k % 2 == 0", "k > 1", "k", "flag", "not flag", "n > 3"],
}

NUMERIC = {
    "s": [
        *["($s + $s)", "($s - $s)", "($s * $s)", "($s * $s)", "(-$s)", "($s / (1.5 + $a ** 2))", "($a ** 2)", "$a"],
        *["math.exp($a)", "np.sqrt(2.0 + $a)", "math.log(2.0 + $a)", "((2.0 + $a) ** $a)", "abs($s - 0.31)"],
        *["max($s, $s)", "min($s, 0.43)", "($s if $t else $s)", "float($s)", "(($i) * $s)", "math.hypot($s, 1.0)"],
        *["np.sum($v)", "$v.mean()", "($v @ $v)", "np.dot($v, $v)", "$m.sum()", "np.max($v)", "np.prod($b)"],
        *["np.linalg.norm($v + 0.11)", "$v[$j]", "$m[0, $j]", "$V[1:].sum()", "($V[:-1] @ $V[1:])", "$V[::2].sum()"],
        *["sum($x * $S for $x in $v)", "sum($v)", "$M.T[$j, -1]", "$M.ravel()[$j]", "np.var($v)", "$m.min()"],
        *["pair[0]", "pair[-1]", "p.mass", "p.energy($s)", "p.double", "descend($s, $i)", "fold($v, $s, $i)"],
        "spray($v, $s, k % 3)",
        *["($s, $s)[k % 2]", "(lambda $x: $x * $s)($s)", "($s % 0.77)", "($s * ($t))", "$V[:k].sum()"],
        *["Point($s, $s).y", "np.trace($m @ $m.T)", "$V[np.argmax($V + TABLE)]", "$v[TABLE > 0].sum()"],
    ],
    "v": [
        *["($v + $v)", "($v - $v)", "($v * $v)", "($s * $v)", "($v * $s)", "($v + $s)", "(-$v)", "$b", "($b ** 2)"],
        *["($v / (2.0 + $b))", "np.exp($b)", "$v.copy()", "$v[::-1]", "$m.sum(axis=0)", "np.mean($m, axis=0)"],
        *["($m.T @ ($m @ $b))", "($m[:, 0] @ $m)", "np.where($v > 0.21, $v, $s)", "np.maximum($v, 0.17)"],
        *["np.roll($v, $i)", "np.cumsum($v)", "np.concatenate(($v[1:], $v[:1]))", "np.full(n, $s * 1.0)"],
        *["np.zeros(n)", "np.ones_like($V)", "($v if $t else $v)", "$v[ORDER]", "p.position", "$m[k % 2]"],
        *["np.abs($v - 0.23)", "$m.max(axis=0)", "np.clip($v, -0.41, 0.53)", "np.asarray($v)", "np.array($v)"],
        *["(np.arange(n) * $a)", "$m.T[:, 0]", "$v.reshape(-1)", "($v[:1] * $v)", "same($v)"],
        *["$M.T.ravel()[:n]", "$V[::-1].ravel()", "np.ascontiguousarray($v)", "$V.astype(float, copy=False)"],
    ],
    "m": [
        *["($m + $m)", "($m * $m)", "($m * $v)", "($v - $m)", "($s * $m)", "$c", "$m.copy()", "($m * $m[:, :1])"],
        *["np.outer($m[:, -1], $v)", "($c @ ($m.T @ $c))", "($m[:, 0][:, None] * $v[None, :])", "$m.T.T"],
        *["np.zeros_like($M)", "($m - $m.mean(axis=1, keepdims=True))", "($m if $t else $m)", "$m.T.copy().T"],
        *["np.where($m > 0.19, $m, $v)", "$m.reshape(n, -1).T", "($m[:1] + $m)"],
    ],
    "t": ["($t and $t)", "($t or $t)", "(not $t)", "(-0.53 < $s < 0.61)", "np.any($v > 0.83)", "$i < $i"],
    "simple": [
        *["$S = $a", "$S = $a + $S", "$S += $a", "$S *= $a", "$S -= $a * $S", "$S = $s", "$S, $S = $S, $a", "$S = 0"],
        *["$S = $S", "$S = 0.5", "k += 1", "k = ($i) % 5", "flag = $t", "a, b, c = b, c, a"],
        *["$V = $b", "$V = $V + $b", "$V += $b", "$V *= $a", "$V -= 0.3 * $v", "$V = $V", "u, v = v, u", "v, w = w, v"],
        *["$V[$j] = $a", "$V[$j] += $a", "$V[$j] *= $a", "$V[:] = $v", "$V[1:] = $V[:-1]", "$V[:-1] += $b[1:]"],
        *["$V[::2] = $a", "$V[$j], $V[$j] = $V[$j], $V[$j]", "$V = $V[::-1]", "$V = $M[k % 2]", "$V[$j] = 0.0"],
        *["$V[ORDER] = $b", "$V[ORDER] += $b", "$V[$V > 0.33] = $a", "$V[:k] *= 0.5", "$V /= 2.0 + $b", "$V *= $V[0]"],
        *["np.multiply($b, $v, out=$V)", "np.sin($v, out=$V)", "$V.fill($a)", "$V = $V.copy()", "$V[...] = $b"],
        *["$V[1:-1] = 0.5 * ($V[2:] + $V[:-2])", "np.add.at($V, ORDER, $b)", "$V = np.zeros(n)", "$V += $V[::-1]"],
        *["$M = $c", "$M += $c", "$M *= $b", "A, B = B, A", "$M[0] = $v", "$M[k % 2, $j] = $a", "$M[:, $j] *= $a"],
        *["$M[-1][$j] += $a", "$M[1:, 1:] = $M[:-1, :-1]", "$M.T[$j] = $a", "$M = $M", "$M[:] = $v", "$M[0] += $M[1]"],
        *["pair = ($a, $S)", "$S, $S = pair", "pair = pair[::-1]", "p.mass = $a", "p.mass += $a", "p.push($a)"],
        *["p.position = $b", "p.position[$j] = $a", "p = Body($a, $b)", "p.position = $V", "relax($V, $v, $a)"],
        *["$x = $V[1:]\n$x[0] = $a\n$x *= $a", "$x = $V * 1.0\n$V[$j] = $a\n$S = np.sin($x @ $V)"],
        *["$M[...] = np.sin($M.ravel()[::-1]).reshape(-1, n)", "$M[0] = $M.T.ravel()[:n]", "$M.ravel()[$j] = $a"],
        "$x = $V.reshape(n, 1)\n$V[$j] = $a\n$x[::-1] *= np.cos($x)\n$S = np.sin($x[:, 0] @ $v)",
    ],
    "compound": [
        *["if $t:\n    $block", "if $t:\n    $block\nelse:\n    $block", "if $t:\n    $block\nelse:\n    $block"],
        "if $t:\n    $block\nelif $t:\n    $block\nelse:\n    $block",
        *["for _ in range($i):\n    $loop", "for k in range($i):\n    $loop", "for k in range(n):\n    $loop"],
        *["for k in range(n - 1, -1, -1):\n    $loop", "for k in range(1, $i + 3, 2):\n    $loop"],
        *["for k in range(3):\n    $loop\nelse:\n    $block", "for k in reversed(range($i)):\n    $loop"],
        *["for $S in $V:\n    $loop", "for k, $S in enumerate($v):\n    $loop", "for $V in $M:\n    $loop"],
        *["for a, b in zip($v, $v):\n    $loop", "for $S in ($s, $s):\n    $loop"],
        "for $x in range(1, n):\n    $V[$x] = np.sin($V[$x - 1] * $s) + 0.5 * $V[$x]",
        "for $x in range(n):\n    $S += $V[$x] * math.sin($M[k % 2, $x])\n    $loop",
        "for k in range(3):\n    if flag:\n        break\n    $loop\n    flag = $t",
        "$x = 0\nwhile $x < 3 and $t:\n    $x += 1\n    $loop",
        "$x = 0\nwhile $x < $i and $x < 4:\n    $x += 1\n    $loop\nelse:\n    $block",
        "$x = 0\nwhile True:\n    $x += 1\n    if $x > 2:\n        break\n    $loop",
    ],
}

CLOSURES = [
    "def $x(z):\n    nonlocal a\n    a = $a * z\n    return $s\n$block\n$S = np.sin($x($a) + $x(0.3))",
    "def $x(z, scale=$s):\n    $V[$j] = np.sin(z * scale)\n$block\n$x($s)",
]

# What is typed on a bet, or is left to Python by native code.
BETS = {
    "s": [
        *[
            "(crossing($v, $s) or 0.2)",
            "sum($x * $S for $x in SERIES)",
            "SERIES[k % 70]",
            "np.sinc($a)",
            "np.median($v)",
        ],
        *["np.linalg.slogdet($m.T @ $c + 9 * np.eye(n)).logabsdet", "{0: $s, 1: $s}[k % 2]", "np.cov($v, $b)[0, 1]"],
        *["np.random.default_rng(k % 3).random()", "sum($x[0] * math.sin($x[1] * $S) for $x in PAIRS)"],
    ],
    "v": [
        *["np.sort($v)", "(sum($x * $S for $x in $m) + $v)", "np.linalg.solve(np.outer($b, $b) + 9 * np.eye(n), $v)"],
        *["np.squeeze($v[None])", "$v[ORDER.astype(np.int32)]"],
    ],
    "simple": [
        *["_, *$x = $m\n$S = np.sin(sum($x)[0])", "if k == 1:\n    print(k, f'{$S + 0.0123:.3f}')"],
        "$M[1:, 1:-1] += 0.2 * np.sin($M[1:, 2:] + $M[1:, :-2] + $M[:-1, 1:-1])",
    ],
    "compound": [
        "$x = None\nfor $S in $v:\n    if $x is not None:\n        $S = np.sin($x * $S)\n    $x = $s\n    $block",
        "try:\n    $S = math.log($s + 0.9)\n    $block\nexcept ValueError:\n    $block",
        "with np.errstate(all='ignore'):\n    $block",
    ],
}

EVERYTHING = {
    "s": [
        *["items[-1]", "items[k % len(items)]", "sum(items)", "max(items)", "table['x']", "table.get(k, $s)"],
        *["sum(table.values())", "sum([$x * $S for $x in items if $x > 0.07])", "next(waves($s, 2))", "STATE.mass"],
        *["sum(waves($s, $i))", "sorted($v)[1]", "$v.tolist()[$j]", "sum(map(math.sin, items))", "total"],
        *["functools.reduce(lambda y, z: np.sin(y) * z, items, $s)", "checked($s)", "np.array(items).mean()"],
        *["(Body($s, $v) + p).mass", "{$x: $x * $s for $x in range(2)}[1]", "spread(*pair, **{'z': $s})"],
    ],
    "v": ["np.array([$x * $S for $x in $v])", "np.sort($v)", "rows[-1]", "rows[0]", "STATE.position"],
    "m": ["np.stack([$x * $S for $x in $m])"],
    "simple": [
        *["items.append($a)", "items[0] = $a", "items[-1] *= $a", "items = [$a, *items[:3]]", "items.reverse()"],
        *["items.insert(0, $a)\n$S = items.pop()", "items += [$a]", "items.sort()", "$S, *_ = items"],
        *["table[k] = $a", "table['x'] += $a", "table.update(y=$a)", "$S = table.pop(k, $S)", "rows.append($V)"],
        *["rows[0][$j] = $a", "rows[-1] = $b", "rows[0] *= $a", "print(k, f'{$S + 0.0123:.3f}')", "print('here')"],
        *["accumulate($a)", "STATE.push($a)", "STATE.mass = $a", "STATE.position[$j] = $a", "$S = $V[k]"],
        *["if $t and $t:\n    raise ValueError('stop')", "assert k < 6", "$S = $a / (k % 4)", "$S = ($x := $a) * $x"],
    ],
    "compound": [
        *CLOSURES,
        "try:\n    $block\n    checked($s)\n    $block\nexcept ValueError:\n    $block",
        "try:\n    $block\nexcept (IndexError, ValueError):\n    $block\nelse:\n    $block",
        "try:\n    for k in range(n + 1):\n        $S += np.sin($V[k] * $S)\nexcept IndexError:\n    $block",
        "try:\n    $block\nfinally:\n    $S = $a\n    $V[$j] *= $a",
        "try:\n    if $t:\n        raise Carrier($a)\n    $block\nexcept Carrier as $x:\n    $S = $x.args[0]",
        *["with Scaled(p, $a) as $S:\n    $block", "with contextlib.suppress(ValueError):\n    $block"],
        *["with shifted($V, $a):\n    $block", "for $S in waves($s, $i):\n    $loop"],
        *["for $S in items[:3]:\n    $loop", "for _, $S in list(table.items()):\n    $loop"],
        "match k % 3, $s:\n    case 0, $x:\n        $S = np.sin($x)\n    case _:\n        $block",
    ],
}

# Scalars and single elements, as in code that is written for a compiler.
LOOPS = {
    "s": [each for each in NUMERIC["s"][:20]] + ["descend($s, $i)", "pair[0]"],
    "v": ["($v * $s)", "($v + $v)", "($v * $v)", "$b"],
    "m": ["($m * $s)", "$c"],
    "t": NUMERIC["t"][:4],
    "simple": [each for each in NUMERIC["simple"] if not any(word in each for word in ("ORDER", "p.", "p =", "> 0"))],
    "compound": NUMERIC["compound"],
}

PROFILES = {
    "loops": LOOPS,
    "numeric": NUMERIC | {"compound": NUMERIC["compound"] + CLOSURES},
    "bets": {kind: options + 4 * BETS.get(kind, []) for kind, options in NUMERIC.items()},
    "everything": {kind: NUMERIC[kind] + 2 * EVERYTHING.get(kind, []) for kind in NUMERIC},
}

LIBRARY = """
import collections, contextlib, functools, math
import numpy as np
Point = collections.namedtuple("Point", "x y")
SERIES = [math.sin(k) / 9 for k in range(70)]
PAIRS = [(value, k) for k, value in enumerate(SERIES)]
def crossing(array, z):
    for value in array:
        if value > z:
            return value * z
class Carrier(Exception):
    pass
class Body:
    def __init__(self, mass, position):
        self.mass = mass
        self.position = position
    def energy(self, z):
        return self.mass * np.sin(self.position[0] * z)
    def push(self, z):
        self.position += 0.3 * z
        self.mass = np.cos(self.mass * z)
    @property
    def double(self):
        return 2 * self.mass
    def __add__(self, other):
        return Body(self.mass + other.mass, self.position + other.position)
class Scaled:
    def __init__(self, body, factor):
        self.body, self.factor = body, factor
    def __enter__(self):
        self.body.mass *= self.factor
        return self.body.mass
    def __exit__(self, kind, error, trace):
        self.body.mass += self.factor
        return kind is ValueError
@contextlib.contextmanager
def shifted(array, z):
    array += z
    try:
        yield
    finally:
        array -= z
def same(z):
    return z
def spread(x, y, *, z):
    return x * y + z
def descend(z, depth):
    if depth <= 0:
        return z
    return math.sin(z * descend(0.9 * z, depth - 1)) + (descend(z, depth - 3) if depth < 4 else 0.5)
def fold(array, z, depth):
    return z if depth <= 0 else np.sin(array[depth % len(array)] * fold(array, z * 0.9, depth - 1))
def spray(array, z, depth):
    if depth <= 0:
        return z * array[0]
    own = np.sin(array * z)
    own[-1] = own[0] * z
    for index in range(2):
        z = math.sin(z + spray(own, z, depth - 1) * np.cumsum(array)[index])
    return z + own[-1] ** 2
def relax(target, source, z):
    for index in range(len(target)):
        target[index] = np.sin(target[index] + z * source[index - 1])
def waves(z, count):
    for _ in range(count):
        z = math.sin(z + 0.4)
        yield z
def checked(z):
    if z > 0.93:
        raise ValueError("too large")
    return z
def accumulate(z):
    global total
    total = math.sin(total + z)
"""
