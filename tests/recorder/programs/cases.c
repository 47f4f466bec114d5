// Each case prints a number that any slip of the recorder would change. Usage: cases NAME [ARG]...
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <immintrin.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define KEPT __attribute__((noipa))

static char **arguments;
static volatile long handled;
static __thread volatile long own = 5;

static char *mapped(long size, int protection) {
  return mmap(0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEPT long digest(const volatile void *bytes, long size) {
  unsigned long hash = 0;
  for (long i = 0; i < size; i++) hash = hash * 31 + ((const volatile unsigned char *)bytes)[i];
  return hash;
}

KEPT long churn(long steps) {
  unsigned long state = 1;
  for (long i = 0; i < steps; i++) state = state * 6364136223846793005UL + (state >> 7) + own++;
  return state;
}

static void handle(int number, void *handler, int flags) {
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, 0);
}

static void count(int number) { handled++; }

long strings(void) {
  static char from[1 << 15], to[1 << 15];
  unsigned long result = 0;
  memset(from, 1, sizeof from - 1);
  for (int i = 0; i < sizeof from - 1; i += 37) from[i] = 1 + i * 7 % 251;
  for (int size = 1; size < 9000; size += 1 + size / 2) {
    memset(to + 1, size, size);
    memcpy(to + 5, from + size % 13, size);
    memmove(to + 3, to, size);
    result = result * 31 + strlen(to + 4) + (memcmp(from, to, size) > 0) + digest(to + size, 40);
  }
  return result;
}

long repeats(void) {
  static char bytes[2048] __attribute__((aligned(64)));
  char *source, *destination;
  long left, result = 0, fill = 0x1122334455667788;
#define RUN(text, from, to, count)                                                            \
  source = bytes + from, destination = bytes + to, left = count;                              \
  asm volatile(text : "+S"(source), "+D"(destination), "+c"(left), "+a"(fill)::"cc", "memory"); \
  result = result * 31 + left + digest(bytes, sizeof bytes)
  RUN("rep stosq", 0, 0, 80);
  RUN("rep stosw", 0, 701, 100);
  RUN("rep movsb", 3, 1000, 333);
  RUN("rep movsb", 1000, 1003, 90);
  RUN("std; rep movsl; cld", 800, 1801, 50);
  RUN("std; rep movsb; cld", 1200, 1270, 150);
  RUN("rep movsb", 0, 9, 0);
  RUN("repe cmpsb", 0, 8, 900);
  RUN("repne scasb", 0, 640, 900);
  RUN("rep lodsb", 1, 0, 70);
  RUN("movsq", 1, 1900, 1);
  return result;
}

static int twice(int x) { return 2 * x; }

long oddities(void) {
  static volatile long double extended = 1.5;
  static unsigned char global[16] = {1, 2, 3};
  static int (*volatile function)(int) = twice;
  static _Alignas(16) char state[512];
  long result = 0, left = 3;
  extended = extended * 3;
  asm volatile("mov %1, %%ah; xchg %%ah, %2" : "+a"(result), "+m"(global[1]), "+m"(global[2]));
  asm volatile("1: add $7, %0; loop 1b; jrcxz 2f; inc %0; 2:" : "+r"(result), "+c"(left)::"cc");
  asm volatile("sub $256, %%rsp; pushq %0; popq %1; add $256, %%rsp" : "+m"(global), "=m"(global[8])::"cc", "memory");
  asm volatile("fxsave %0" : "=m"(state));
  __sync_fetch_and_add(&handled, 4);
  return result + function(extended) + digest(global, 16) + digest(state + 24, 4) + handled + churn(10);
}

__attribute__((target("avx2"))) long avx2(void) {
  static int squares[64], written[8];
  for (int i = 0; i < 64; i++) squares[i] = i * i;
  volatile __m256i indices = _mm256_setr_epi32(1, -9, 3, 7, 30, 2, 8, 4), mask = _mm256_setr_epi32(-1, -1, 0, -1, -1, 0, 0, -1);
  _mm256_maskstore_epi32(written, mask, _mm256_mask_i32gather_epi32(indices, squares + 10, indices, mask, 4));
  return digest(written, sizeof written);
}

__attribute__((target("avx512f,avx512bw"))) long avx512(void) {
  char *page = mapped(2 * PAGE, PROT_READ | PROT_WRITE);
  memset(page, 2, PAGE);
  mprotect(page + PAGE, PAGE, PROT_NONE);
  volatile __mmask64 inside = 0xb7;
  __m512i edge = _mm512_maskz_loadu_epi8(inside, page + PAGE - 8);
  _mm512_mask_storeu_epi8(page + PAGE - 9, inside, _mm512_add_epi8(edge, edge));
  _mm512_mask_store_epi32(page + 128, inside, edge);
  volatile __m512i indices = _mm512_setr_epi64(9, 1, 70, 3, 200, 5, 16, 7);
  _mm512_mask_i64scatter_epi64(page, inside, indices, indices, 8);
  return _mm512_reduce_add_epi64(_mm512_i64gather_epi64(indices, page, 8)) + digest(page, PAGE);
}

static void *work(void *result) {
  *(long *)result = churn(*(long *)result);
  return 0;
}

long threads(void) {
  pthread_t others[3];
  long results[4] = {1000, 2000, 3000, 400000};
  for (int i = 0; i < 3; i++) pthread_create(others + i, 0, work, results + i);
  work(results + 3);
  for (int i = 0; i < 3; i++) pthread_join(others[i], 0);
  return digest(results, sizeof results);
}

long pool(void) {
  pthread_t other;
  long result = 400000000;
  pthread_create(&other, 0, work, &result);
  pthread_join(other, 0);
  return result;
}

static void *scribble(void *page) { return usleep(20000), memset(page, 0x5a, PAGE); }

long handoff(void) {
  static char message[PAGE];
  pthread_t writer;
  pthread_create(&writer, 0, scribble, message);
  while (!((volatile char *)message)[PAGE - 1]) asm volatile("cpuid" ::: "rax", "rbx", "rcx", "rdx");  // A slow spin.
  return pthread_join(writer, 0) + digest(message, PAGE);
}

long unread(void) {
  char *page = mmap((void *)0x200000000, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  pthread_t writer, sleeper;
  *page = 1;
  pthread_create(&sleeper, 0, (void *)pause, 0);
  pthread_create(&writer, 0, scribble, page);
  pthread_join(writer, 0);
  return churn(200000);
}

long forks(void) {
  int status;
  if (!fork()) _exit(churn(1000) & 63);
  wait(&status);
  return WEXITSTATUS(status) * 1000 + WEXITSTATUS(system("exit 7"));
}

long execs(void) {
  execl("/no/such/program", "", NULL);
  return execl(arguments[0], arguments[0], "repeats", NULL);
}

long timer(void) {
  static char from[1 << 16], to[1 << 16];
  long first = 0;
  handle(SIGALRM, count, SA_RESTART);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, 0);
  while (handled < 60) {
    char *source = from, *destination = to;
    long size = sizeof from, result = (own = 0, churn(500)) + strtol("12345", 0, 10);
    from[size - 1]++;
    asm volatile("rep movsb" : "+S"(source), "+D"(destination), "+c"(size)::"memory");
    if ((first && result != first) || to[sizeof to - 1] != from[sizeof from - 1]) abort();
    first = result;
  }
  return first + pause() + errno;
}

static int ends[2];
static void feed(int number) { handled += write(ends[1], "x", 1); }

long restart(void) {
  char byte = 0;
  long result = pipe(ends);
  for (int flags = SA_RESTART; flags >= 0; flags -= SA_RESTART) {
    handle(SIGALRM, flags ? feed : count, flags);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, flags ? 0 : 50000}, {0, 50000}}, 0);
    result = result * 1000 + read(ends[0], &byte, 1) + byte;
  }
  signal(SIGALRM, SIG_IGN);
  return result + usleep(120000);
}

static sigjmp_buf escape;
static char *volatile guarded;
static void leave(int number) { siglongjmp(escape, 1); }
static void mend(int number, siginfo_t *info, void *context) {
  handled += (char *)info->si_addr - guarded;
  mprotect(guarded + PAGE, PAGE, PROT_READ | PROT_WRITE);
}
static void pass(int number, siginfo_t *info, ucontext_t *context) {
  handled += info->si_addr == (void *)context->uc_mcontext.gregs[REG_RIP];
  context->uc_mcontext.gregs[REG_RIP] += 2;
}

long faults(void) {
  static void (*volatile nowhere)(void) = (void *)8;
  volatile int zero = 0;
  handle(SIGSEGV, leave, 0), handle(SIGFPE, leave, 0);
  if (!sigsetjmp(escape, 1)) handled = *(volatile int *)nowhere;
  if (!sigsetjmp(escape, 1)) nowhere();
  if (!sigsetjmp(escape, 1)) handled = 77 / zero;
  handle(SIGSEGV, mend, SA_SIGINFO), handle(SIGILL, pass, SA_SIGINFO);
  guarded = mapped(2 * PAGE, PROT_READ | PROT_WRITE);
  mprotect(guarded + PAGE, PAGE, PROT_NONE);
  *(volatile char *)(guarded + 1) = 8, *(volatile char *)(guarded + PAGE + 3) = 9;
  mprotect(guarded + PAGE, PAGE, PROT_NONE);
  char *destination = guarded + PAGE - 256;
  long size = 300;
  asm volatile("rep stosb; ud2" : "+D"(destination), "+c"(size) : "a"(7) : "memory");
  return handled + digest(guarded, 2 * PAGE);
}

long traps(void) {
  handle(SIGTRAP, count, 0);
  asm volatile("int3; int3");
  raise(SIGTRAP);
  return handled;
}

long stops(void) {
  int parent = getpid();
  if (!fork()) {
    usleep(200000);
    for (;;) kill(parent, SIGCONT) ? _exit(0) : usleep(20000);
  }
  return raise(SIGSTOP) + 1;
}

long crash(void) { return *(volatile int *)8 = 1; }
long aborts(void) { abort(); }
long killed(void) { return raise(SIGKILL); }
long sleeps(void) { return puts("asleep") + fflush(stdout) + sleep(100); }

static long rewrite(char *writable, char *runnable, int protects, int first) {
  long result = 0;
  for (int value = first; value < first + 3; value++) {
    if (protects) mprotect(writable, PAGE, PROT_READ | PROT_WRITE);
    memcpy(writable, (char[]){0xb8, value, 0, 0, 0, 0xc3}, 6);  // mov eax, value; ret
    if (protects) mprotect(writable, PAGE, PROT_READ | PROT_EXEC);
    result = result * 10 + ((int (*)(void))runnable)();
  }
  return result;
}

long jit(void) {
  char *page = mapped(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
  int file = memfd_create("code", 0);
  long result = ftruncate(file, PAGE) + rewrite(page, page, 0, 1) * 1000 + rewrite(page, page, 1, 4);
  char *writable = mmap(0, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return result * 1000 + rewrite(writable, mmap(page, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, file, 0), 0, 7);
}

long plugins(void) {
  long result = 0;
#ifndef STATIC
  for (char **path = arguments + 2; *path; path++) {
    void *library = dlopen(*path, RTLD_LAZY);
    result = result * 10 + ((int (*)(void))dlsym(library, "answer"))();
    dlclose(library);
  }
#endif
  return result;
}

#ifndef STATIC
static void *library;

static void *replace(void *path) {
  if (library) dlclose(library);
  return dlsym(library = dlopen(path, RTLD_NOW), "answer");
}
#endif

long swaps(void) {
  long result = 0;
#ifndef STATIC
  int (*answer)(void) = replace(arguments[2]);
  for (int round = 1; round < 4; round++) {
    pthread_t loader;
    result = result * 10 + answer();
    pthread_create(&loader, 0, replace, arguments[2 + round % 2]);
    pthread_join(loader, (void **)&answer);
  }
#endif
  return result;
}

long input(void) {
  long result = 0;
  for (int byte; (byte = getchar()) != EOF;) result += byte;
  return result;
}

long inherited(void) {
  extern char **environ;
  struct sigaction action;
  long result = sigaction(SIGPIPE, 0, &action) + (long)action.sa_handler + 10 * dup(0);
  for (char **each = environ; *each; each++) result += digest(*each, strlen(*each)) % 1000;
  return result;
}

long kernel(void) {
  static char first[3 * PAGE], second[2 * PAGE];
  struct iovec parts[] = {{first + 9, 5000}, {second + 1, 6000}};
  struct stat about;
  int file = open(arguments[0], O_RDONLY);
  long result = read(file, first, sizeof first) + digest(first, sizeof first);
  result += preadv(file, parts, 2, 77) + digest(first, sizeof first) + digest(second, sizeof second);
  result += fstat(file, &about) + about.st_size + socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  result += write(ends[0], arguments[1], 6) + poll(&(struct pollfd){ends[1], POLLIN}, 1, 0);
  return result + recvmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) + digest(first, 20);
}

long mappings(void) {
  char *pages = mapped(8 * PAGE, PROT_READ | PROT_WRITE);
  memset(pages, 3, 8 * PAGE);
  madvise(pages, PAGE, MADV_DONTNEED);
  munmap(pages + PAGE, PAGE);
  mmap(pages + PAGE, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, open(arguments[0], O_RDONLY), PAGE);
  long result = digest(pages, 4 * PAGE);
  memset(pages + PAGE, 4, 100);
  pages = mremap(pages + 4 * PAGE, 2 * PAGE, 600 * PAGE, MREMAP_MAYMOVE);
  memset(sbrk(3 * PAGE), 5, 3 * PAGE);
  sbrk(-3 * PAGE);
  return result + digest(pages, 3 * PAGE) + digest(sbrk(3 * PAGE), 3 * PAGE);
}

struct node { long key, padding; struct node *next; };

KEPT long walk(struct node *node, long **objects) {
  long sum = 0;
  for (; node; node = node->next) sum += node->key;
  for (; *objects; objects++) sum += (*objects)[5];
  return sum;
}

long heap(void) {
  static long *objects[7];
  struct node *head = 0;
  for (int key = 1; key <= 1000; key++) {
    struct node *node = malloc(sizeof *node);
    *node = (struct node){key, 0, head};
    head = node;
  }
  objects[0] = calloc(6, 8), objects[1] = realloc(malloc(8), 5000), objects[2] = malloc(1 << 22);
  objects[3] = aligned_alloc(64, 64), objects[4] = memalign(256, 48);
  if (posix_memalign((void **)objects + 5, 32, 48)) abort();
  for (int i = 0; objects[i]; i++) objects[i][5] = -1 - i;
  return walk(head, objects);
}

#define CASE(name) if (!strcmp(argv[1], #name)) printf(#name " %ld\n", name());

int main(int argc, char **argv) {
  arguments = argv;
  CASE(strings) CASE(repeats) CASE(oddities) CASE(avx2) CASE(avx512) CASE(threads) CASE(pool) CASE(unread)
  CASE(forks) CASE(execs) CASE(timer) CASE(restart) CASE(faults) CASE(traps) CASE(stops) CASE(crash)
  CASE(aborts) CASE(killed) CASE(sleeps) CASE(jit) CASE(plugins) CASE(input) CASE(inherited) CASE(kernel)
  CASE(mappings) CASE(heap) CASE(handoff) CASE(swaps)
  return 5;
}
