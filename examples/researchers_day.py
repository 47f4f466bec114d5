"""Write a prefetcher, check it, sweep it, see why it loses, and draw a figure. Each part suits a cell."""

# %% Write it.
import corewise
from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into
from corewise.machine.prefetcher import Access, Prefetcher


@component
class Echo(Prefetcher):
    """Expect each load to repeat its last step, without waiting for proof."""

    distance: int
    last_line: Ints

    def __init__(self, distance: int = 1) -> None:
        self.distance, self.last_line = distance, Ints(256, bits=42)

    def on_access(self, access: Access) -> None:
        slot = hash_into(access.ip, len(self.last_line))
        step = access.line - self.last_line[slot]
        if step != 0 and abs(step) < 64:
            access.prefetch(access.line + self.distance * step)
        self.last_line[slot] = access.line


print(*corewise.check(Echo), sep="\n")

# %% Sweep it beside a rival.
traces = corewise.demo_traces()
results = corewise.compare(traces, [corewise.grid(Echo, distance=[1, 4]), "ip-stride"], instructions="400k")
frame = results.to_frame()
print(frame.pivot_table("speedup", "trace", "prefetcher").round(3).to_string())

# %% See what holds it back on its worst trace.
worst = frame[frame.prefetcher == "Echo:distance=1"].nsmallest(1, "speedup").trace.item()
print(corewise.explain(worst, Echo, instructions="400k", top=3))

# %% Draw.
results.figure("speedups").savefig("speedups.pdf")
