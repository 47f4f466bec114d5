// Probes a hash table with an array of keys, of which half are absent.
#include "kernel.h"

enum { KEYS = 400000, QUERIES = 1 << 20 };

static uint64_t hash(uint64_t key, int bits) { return (key ^ key << 17) * 0x9e3779b97f4a7c15u >> (64 - bits); }

#ifdef LINKED
enum { BITS = 19 };
static struct entry { long key, value; struct entry *next; } *buckets[1 << BITS];

static void build_table(void) {
  age_heap(KEYS, sizeof **buckets);
  for (long key = 2; key <= 2 * KEYS; key += 2) {
    struct entry *entry = malloc(sizeof *entry), **bucket = &buckets[hash(key, BITS)];
    *entry = (struct entry){key, key / 2, *bucket};
    *bucket = entry;
  }
}

static long find(long key) {
  struct entry *entry = buckets[hash(key, BITS)];
  while (entry && entry->key != key) entry = entry->next;
  return entry ? entry->value : 0;
}
#else
enum { BITS = 20 };
static struct entry { long key, value; } slots[1 << BITS];

static struct entry *slot_of(long key) {
  uint64_t slot = hash(key, BITS);
  while (slots[slot].key && slots[slot].key != key) slot = (slot + 1) % (1 << BITS);
  return &slots[slot];
}

static void build_table(void) {
  for (long key = 2; key <= 2 * KEYS; key += 2) *slot_of(key) = (struct entry){key, key / 2};
}

static long find(long key) { return slot_of(key)->value; }
#endif

static uint32_t queries[QUERIES];

static void build(void) {
  build_table();
  for (long i = 0; i < QUERIES; i++) queries[i] = 1 + random_below(2 * KEYS);
}

static long work(void) {
  long total = 0;
  for (long i = 0; i < QUERIES; i++) total = digest(total, find(queries[i]));
  return total;
}
