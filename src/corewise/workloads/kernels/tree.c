// Looks up a batch of random keys in a binary search tree.
#include "kernel.h"

enum { KEYS = 400000, QUERIES = 1 << 20 };

#ifdef LINKED
static struct node { long key, value; struct node *children[2]; } *root;

static void build_tree(void) {
  uint32_t *keys = permutation(KEYS);
  age_heap(KEYS, sizeof *root);
  for (long i = 0; i < KEYS; i++) {
    struct node **link = &root;
    while (*link) link = &(*link)->children[keys[i] > (*link)->key];
    *(*link = malloc(sizeof *root)) = (struct node){keys[i], i};
  }
}

static long find(long key) {
  struct node *node = root;
  while (node->key != key) node = node->children[key > node->key];
  return node->value;
}
#else
// The children of node n are 2n and 2n + 1.
static struct node { long key, value, payload[2]; } *nodes;

static long fill(long node, long key) {
  if (node > KEYS) return key;
  key = fill(2 * node, key);
  nodes[node] = (struct node){key, node};
  return fill(2 * node + 1, key + 1);
}

static void build_tree(void) {
  nodes = malloc((KEYS + 1) * sizeof *nodes);
  fill(1, 0);
}

static long find(long key) {
  long node = 1;
  while (nodes[node].key != key) node = 2 * node + (key > nodes[node].key);
  return nodes[node].value;
}
#endif

static uint32_t queries[QUERIES];

static void build(void) {
  build_tree();
  for (long i = 0; i < QUERIES; i++) queries[i] = random_below(KEYS);
}

static long work(void) {
  long total = 0;
  for (long i = 0; i < QUERIES; i++) total = digest(total, find(queries[i]));
  return total;
}
