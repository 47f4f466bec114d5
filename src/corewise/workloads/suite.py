"""What the suite consists of."""

from dataclasses import dataclass, field

from corewise.workloads.programs import MARKER

# Stored traces go by this, so it changes with any recipe.
VERSION = 1
WINDOW = 200_000_000


@dataclass(frozen=True)
class Workload:
    """Commands run in an empty folder. `{python}` runs a module of `programs`, and `{here}` is this package.

    `debian` maps each package to a program or file that it brings. What `prepare` prints is the file `input`.
    """

    name: str
    about: str
    command: str
    prepare: str = ""
    pypi: tuple[str, ...] = ()
    debian: dict[str, str] = field(default_factory=dict)
    start_at: str = MARKER
    skip: int = 20_000_000
    is_indirect: bool = False


def _hosted(name: str, about: str, *pypi: str, skip: int = 20_000_000, is_indirect: bool = False) -> Workload:
    command = "{python}" + name.replace("-", "_")
    return Workload(name, about, command, pypi=pypi, skip=skip, is_indirect=is_indirect)


def _kernel(structure: str, layout: str, about: str) -> Workload:
    prepare = f"cc -O2 -D{layout.upper()} {{here}}/kernels/{structure}.c -o kernel"
    return Workload(f"{structure}-{layout}", about, "./kernel", prepare, debian={"gcc": "cc"})


_CLIP = "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav"

PROGRAMS = [
    _hosted("cpython-objects", "An interpreter: look-ups in a dictionary of objects"),
    _hosted("duckdb-join", "A vectorised hash join", "duckdb", skip=200_000_000, is_indirect=True),
    Workload(
        "gcc-optimise",
        "A compiler: -O2 on one long function",
        "sh -c 'exec $(gcc -print-prog-name=cc1) -quiet -O2 input -o /dev/null'",
        prepare="{python}gcc_source",
        debian={"gcc": "gcc"},
        start_at="main",
        skip=3_000_000_000,
    ),
    _hosted("igraph-bfs", "Breadth-first searches", "igraph", skip=700_000_000, is_indirect=True),
    Workload(
        "lemon-simplex",
        "For mcf: minimum-cost flow by the network simplex",
        "dimacs-solver -long input",
        prepare="{python}lemon_network 60000",
        debian={"liblemon-utils": "dimacs-solver"},
        start_at="__libc_start_main",
        skip=6_000_000_000,
    ),
    _hosted("lightgbm-train", "Growing boosted trees", "lightgbm", is_indirect=True),
    _hosted("networkit-astar", "For astar: path finding on a weighted grid", "networkit"),
    _hosted("networkit-pagerank", "PageRank", "networkit", skip=300_000_000, is_indirect=True),
    Workload(
        "ns2-tcp",
        "For omnetpp: a discrete-event network simulation",
        "ns {here}/programs/ns2_network.tcl",
        debian={"ns2": "ns"},
        start_at="mkdir",
    ),
    Workload(
        "palabos-lbm",
        "For lbm: a lattice Boltzmann flow",
        "./flow",
        prepare="c++ -O2 -w -I/usr/include/palabos -I/usr/include/eigen3 "
        "{here}/programs/palabos_flow.cc -o flow -lplb",
        debian={"g++": "c++", "libplb-dev": "/usr/include/palabos/palabos3D.h"},
    ),
    Workload(
        "pocketsphinx-decode",
        "For sphinx3: speech recognition",
        "{python}pocketsphinx_decode " + _CLIP,
        pypi=("pocketsphinx",),
        debian={"pocketsphinx-testdata": _CLIP},
        skip=1_500_000_000,
    ),
    _hosted("pyamg-solve", "Algebraic multigrid on an unstructured mesh", "pyamg", is_indirect=True),
    _hosted("scipy-cg", "Conjugate gradients on an unstructured mesh", "scipy", is_indirect=True),
    _hosted("sklearn-forest", "Predictions of a forest of deep trees", "scikit-learn", is_indirect=True),
    _hosted("sqlite-join", "A database: a join through a B-tree"),
    _hosted("xz-compress", "A compressor: LZMA on text"),
]

KERNELS = [
    _kernel("graph", "array", "Breadth-first search, in compressed rows"),
    _kernel("graph", "linked", "Breadth-first search, in lists of edges"),
    _kernel("hash", "array", "A hash table with linear probing"),
    _kernel("hash", "linked", "A hash table with chains"),
    _kernel("list", "array", "A list as an array of indices"),
    _kernel("list", "linked", "A linked list"),
    _kernel("sparse", "array", "A matrix times a vector, in compressed rows"),
    _kernel("sparse", "linked", "A matrix times a vector, in linked rows"),
    _kernel("tree", "array", "A search tree, in breadth-first order"),
    _kernel("tree", "linked", "A search tree of nodes"),
]

WORKLOADS = {workload.name: workload for workload in PROGRAMS + KERNELS}
# Every third program and every third kernel, in alphabetical order. Nothing is tuned on them.
HELD_OUT = frozenset(
    {"gcc-optimise", "lightgbm-train", "ns2-tcp", "pyamg-solve", "sqlite-join"}
    | {"hash-array", "list-linked", "tree-array"}
)
GROUPS = {
    "programs": [each.name for each in PROGRAMS],
    "kernels": [each.name for each in KERNELS],
    "indirect": [each.name for each in PROGRAMS if each.is_indirect],
    "paper": ["networkit-astar", "palabos-lbm", "lemon-simplex", "ns2-tcp", "pocketsphinx-decode"],
    "held-out": [name for name in WORKLOADS if name in HELD_OUT],
    "tuning": [name for name in WORKLOADS if name not in HELD_OUT],
}


def groups_of(workload: Workload) -> list[str]:
    """The means that it counts in. Kernels are ours, so they never mix with real programs."""
    kind = "kernels" if workload in KERNELS else "programs"
    return [kind, f"held-out {kind}"] if workload.name in HELD_OUT else [kind]
