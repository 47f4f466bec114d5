// Walks a list in an order that has nothing to do with where its items lie.
#include "kernel.h"

enum { ITEMS = 300000 };

#ifdef LINKED
static struct item { long key, payload[2]; struct item *next; } *head;

static void build(void) {
  age_heap(ITEMS, sizeof *head);
  for (long key = 0; key < ITEMS; key++) {
    struct item *item = malloc(sizeof *item);
    *item = (struct item){.key = key, .next = head};
    head = item;
  }
}

static long work(void) {
  long total = 0;
  for (struct item *item = head; item; item = item->next) total = digest(total, item->key);
  return total;
}
#else
static struct item { long key, payload[7]; } *items;
static uint32_t *order;

static void build(void) {
  items = malloc(ITEMS * sizeof *items);
  order = permutation(ITEMS);
  for (long key = 0; key < ITEMS; key++) items[order[key]].key = key;
}

static long work(void) {
  long total = 0;
  for (long place = 0; place < ITEMS; place++) total = digest(total, items[order[place]].key);
  return total;
}
#endif
