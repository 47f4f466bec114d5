#include <cstdio>
#include <new>
#include <stdexcept>

extern "C" __attribute__((noipa)) long look(long *one, long *other) { return *one + *other; }

int main(int count, char **) {
  int caught = 0;
  for (int round = 0; round < 20; round++) {
    try {
      if (round % 2) throw std::runtime_error("odd");
      std::printf("%p\n", new char[size_t(count) << 60]);
    } catch (const std::exception &) {
      caught++;
    }
  }
  std::printf("%d %ld\n", caught, look(new long(1), new long[2]{2}));
  return 3;
}
