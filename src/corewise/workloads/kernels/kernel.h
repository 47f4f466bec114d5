// Each kernel builds its structure in `build`, and then runs `work` until it is stopped.
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static void build(void);
static long work(void);

static uint32_t random_below(uint32_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 32) * limit >> 32;
}

static uint32_t *permutation(uint32_t count) {
  uint32_t *order = malloc(count * sizeof *order);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t other = random_below(i + 1);
    order[i] = order[other];
    order[other] = i;
  }
  return order;
}

// Leaves that many holes for objects of that size, between survivors of other sizes and in random order,
// as a long-running program does. Objects that are allocated in turn are then not neighbours.
static inline void age_heap(uint32_t count, size_t size) {
  void **holes = malloc(count * sizeof *holes);
  uint32_t *order = permutation(count);
  for (uint32_t i = 0; i < count; i++) {
    holes[i] = malloc(size);
    *(volatile char *)malloc(8 + random_below(48)) = 0;
  }
  for (uint32_t i = 0; i < count; i++) free(holes[order[i]]);
}

// A hash's worth of work on each item, as a program does something with what it finds.
static inline long digest(long total, long item) {
  // Fused with the xor, the item's load would wait for `total` in a trace, as it does not in hardware.
  __asm__("" : "+r"(item));
  uint64_t mixed = total ^ item;
  for (int round = 0; round < 3; round++) mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9u;
  return mixed;
}

volatile long result;

int main(void) {
  build();
  getpgrp();
  for (;;) result = work();
}
