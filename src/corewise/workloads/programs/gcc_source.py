"""Prints a C function that is long enough for the optimiser's data to leave the caches."""

import random

VARIABLES, BLOCKS = 60, 2500

random.seed(1)
print("long simulate(long *memory, long steps) {")
print(*(f"long v{number} = memory[{number}];" for number in range(VARIABLES)))
print("while (steps--) {")
for _ in range(BLOCKS):
    a, b, c, d = (f"v{number}" for number in random.sample(range(VARIABLES), 4))
    first, second = random.choices("+-*^&|", k=2)
    print(
        f"if ({a} > {b}) {c} = {c} {first} memory[{d} & 255]; else {d} = {a} {second} {random.randrange(99)};"
    )
print("}", "return", " + ".join(f"v{number}" for number in range(VARIABLES)), "; }")
