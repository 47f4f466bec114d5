// Multiplies a vector by a sparse matrix with 1 to 7 random columns in each row.
#include "kernel.h"

enum { ROWS = 150000, COLUMNS = 1 << 20, MOST_IN_ROW = 7 };
static double input[COLUMNS], output[ROWS];

#ifdef LINKED
static struct element { double value; long column; struct element *next; } *rows[ROWS];

static void build_matrix(void) {
  age_heap(ROWS * (MOST_IN_ROW + 1) / 2, sizeof **rows);
  for (long row = 0; row < ROWS; row++)
    for (long left = 1 + random_below(MOST_IN_ROW); left; left--) {
      struct element *element = malloc(sizeof *element);
      *element = (struct element){1.0 / left, random_below(COLUMNS), rows[row]};
      rows[row] = element;
    }
}

static double product(long row) {
  double sum = 0;
  for (struct element *each = rows[row]; each; each = each->next) sum += each->value * input[each->column];
  return sum;
}
#else
static uint32_t starts[ROWS + 1], columns[ROWS * MOST_IN_ROW];
static double values[ROWS * MOST_IN_ROW];

static void build_matrix(void) {
  for (long row = 0, at = 0; row < ROWS; starts[++row] = at)
    for (long left = 1 + random_below(MOST_IN_ROW); left; left--, at++)
      values[at] = 1.0 / left, columns[at] = random_below(COLUMNS);
}

static double product(long row) {
  double sum = 0;
  for (long at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * input[columns[at]];
  return sum;
}
#endif

static void build(void) {
  build_matrix();
  for (long column = 0; column < COLUMNS; column++) input[column] = column;
}

static long work(void) {
  long total = 0;
  for (long row = 0; row < ROWS; row++) total = digest(total, output[row] = product(row));
  return total + output[random_below(ROWS)];
}
