// Searches a random graph breadth first, from one random vertex after another.
#include "kernel.h"

enum { VERTICES = 200000, MOST_EDGES = 7 };
static long search;  // A vertex is visited if it carries this number.

#ifdef LINKED
struct edge { struct vertex *to; struct edge *next; };
static struct vertex { long visited, key; struct edge *edges; } *vertices[VERTICES], *queue[VERTICES];

static void build(void) {
  age_heap(VERTICES * (MOST_EDGES + 3) / 2, sizeof **vertices);
  for (long key = 0; key < VERTICES; key++) *(vertices[key] = malloc(sizeof **vertices)) = (struct vertex){0, key};
  for (long from = 0; from < VERTICES; from++)
    for (long left = 1 + random_below(MOST_EDGES); left; left--) {
      struct edge *edge = malloc(sizeof *edge);
      *edge = (struct edge){vertices[random_below(VERTICES)], vertices[from]->edges};
      vertices[from]->edges = edge;
    }
}

static long work(void) {
  long total = 0, queued = 1;
  (queue[0] = vertices[random_below(VERTICES)])->visited = ++search;
  for (long next = 0; next < queued; next++) {
    total = digest(total, queue[next]->key);
    for (struct edge *edge = queue[next]->edges; edge; edge = edge->next)
      if (edge->to->visited != search) (queue[queued++] = edge->to)->visited = search;
  }
  return total;
}
#else
static struct vertex { long visited, key, payload[6]; } vertices[VERTICES];
static uint32_t starts[VERTICES + 1], targets[VERTICES * MOST_EDGES], queue[VERTICES];

static void build(void) {
  for (long from = 0, at = 0; from < VERTICES; starts[++from] = at) {
    vertices[from].key = from;
    for (long left = 1 + random_below(MOST_EDGES); left; left--) targets[at++] = random_below(VERTICES);
  }
}

static long work(void) {
  long total = 0, queued = 1;
  vertices[queue[0] = random_below(VERTICES)].visited = ++search;
  for (long next = 0; next < queued; next++) {
    total = digest(total, vertices[queue[next]].key);
    for (long at = starts[queue[next]]; at < starts[queue[next] + 1]; at++)
      if (vertices[targets[at]].visited != search) vertices[queue[queued++] = targets[at]].visited = search;
  }
  return total;
}
#endif
