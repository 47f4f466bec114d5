"""An explanation for the terminal: the whole run, and then its costliest loads from three sides."""

from collections.abc import Iterable

from corewise.errors import printable
from corewise.machine.measurement import Result
from corewise.report.table import print_table

_REFERENCES = {
    "none": "no prefetcher",
    "perfect_cache": "perfect cache",
    "perfect_cache_and_tlb": "perfect cache and TLB",
}
_SOURCES = {
    "l1d": "L1D",
    "l2": "L2",
    "llc": "LLC",
    "dram": "DRAM",
    "in_flight": "in\nflight",
    "queue": "queue",
}
_OUTCOMES = {
    "hit_prefetched": "hit\nprefetched",
    "shorter_wait": "shorter\nwait",
    "non_timely": "non-\ntimely",
    "miss_not_prefetched": "miss, not\nprefetched",
    "hit_older_demand": "older\ndemand",
}


def print_explanation(explanation: Result) -> None:
    _print_runs(explanation)
    loads = {str(rank): load for rank, load in enumerate(explanation["loads"], 1)}
    print_table(["", "load"], [[(rank, _place(load)) for rank, load in loads.items()]], numbers=False)
    loads |= {"others": explanation["other_loads"], "all": explanation["all_loads"]}
    cycles = max(explanation["run"]["cycles"], 1)
    print_table(
        ["stall\ncycles", "", "of the\nrun", "with no\nprefetcher", *_SOURCES.values()],
        [[[name, *_stalls(load, cycles)] for name, load in loads.items()]],
    )
    print_table(
        ["served", "loads", *_SOURCES.values(), "DTLB\nmisses", "STLB\nmisses"],
        [
            [
                [
                    name,
                    *_counts([load["executions"], *load["served_by"].values(), *load["tlb_misses"].values()]),
                ]
                for name, load in loads.items()
            ]
        ],
    )
    if explanation["run"]["prefetchers"]:
        outcomes = [
            [name, *_counts(load["outcomes"][key] for key in _OUTCOMES)] for name, load in loads.items()
        ]
        print_table(["its own\nlines", *_OUTCOMES.values()], [outcomes])
        fates = {name: load["triggered"] for name, load in loads.items()}
        fates["no load"] = explanation["triggered_otherwise"]
        print_table(
            ["prefetches\nit triggered", *(fate.replace("_", "\n") for fate in fates["all"])],
            [[[name, *_counts(each.values())] for name, each in fates.items()]],
        )


def _print_runs(explanation: Result) -> None:
    run, references = explanation["run"], explanation["references"]
    runs = [(title, references[key]) for key, title in _REFERENCES.items()]
    if run["prefetchers"]:
        runs.insert(1, (explanation["prefetcher"], run))
    none = references["none"]
    room = none["cycles"] - references["perfect_cache_and_tlb"]["cycles"]
    rows = [
        [
            *(title, f"{each['cycles']:,}", f"{each['ipc']:.3f}", f"{each['ipc'] / none['ipc']:.3f}"),
            f"{(none['cycles'] - each['cycles']) / room:.0%}" if room > 0 else "-",
        ]
        for title, each in runs
    ]
    window = f"{run['instructions']:,} instructions after a warm-up of {explanation['warmup']:,}"
    print(f"{printable(explanation['trace'])}: {window}\n")
    print_table(["", "cycles", "IPC", "speed-up", "gap closed"], [rows])


def _place(load: Result) -> str:
    words = [f"{load['ip']:#x}"]
    if load["object"] is not None:
        words.append(f"{load['object']}+{load['object_address']:#x}")
    if load["function"] is not None:
        words.append(f"{load['function']}+{load['function_offset']:#x}")
    return "  ".join(words)


def _stalls(load: Result, cycles: int) -> list[str]:
    total, *rest = _counts(
        [load["stall_cycles"], load["stall_cycles_with_none"], *load["stall_cycles_by"].values()]
    )
    return [total, f"{load['stall_cycles'] / cycles:.1%}", *rest]


def _counts(counts: Iterable[float]) -> list[str]:
    return [f"{count:,.0f}" for count in counts]
