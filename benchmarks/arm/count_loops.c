// A QEMU plugin that counts the loops of an AArch64 program's main thread.
//
// llvm-mca simulates a loop in its steady state, so the executed code must be cut into loops. The
// plugin keeps the path of basic blocks that led to the present one. When a block is already on the
// path, the path from there on was one iteration of a loop, and is counted and removed. An outer
// loop thus holds its inner loop's last iteration, and every instruction is counted exactly once.
//
// Each system call of the number `marker=N` starts a new count, and writes the last to `out=FILE`:
//   map LINE                     a line of /proc/self/maps
//   block ID ADDRESS WORD...     a block and its instructions, in hexadecimal
//   loop ITERATIONS ID...        a loop and its blocks
//   elsewhere INSTRUCTIONS       what the other threads executed
#include <inttypes.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Version 1 of QEMU's plugin interface, for which Debian has no header.
typedef uint64_t PluginId;
struct qemu_plugin_tb;
struct qemu_plugin_insn;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb* tb);
struct qemu_plugin_insn* qemu_plugin_tb_get_insn(const struct qemu_plugin_tb* tb, size_t index);
void* qemu_plugin_insn_haddr(const struct qemu_plugin_insn* instruction);
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId id, void (*)(PluginId, struct qemu_plugin_tb*));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb* tb, void (*)(unsigned, void*),
                                          int flags, void* data);
void qemu_plugin_register_vcpu_syscall_ret_cb(PluginId id,
                                              void (*)(PluginId, unsigned, int64_t, int64_t));
int qemu_plugin_version = 1;

typedef struct Block Block;
typedef struct Loop Loop;

struct Block {
  const uint32_t* code;
  size_t instructions;
  Block* next_executed;
  bool executed;
  // Its place on the path, from 1, or else 0.
  size_t place;
  // The loops that start with it, the most recent first.
  Loop* loops;
};

struct Loop {
  Loop* next;
  uint64_t iterations;
  size_t length;
  Block* blocks[];
};

enum { kMainThread = 0, kLongestPath = 1 << 16 };

static const char* out;
static int64_t marker = -1;
static atomic_bool counting;
static _Atomic uint64_t elsewhere;
static Block* executed;
static Block* path[kLongestPath];
static size_t path_length;

static void* allocate(size_t bytes) {
  void* memory = calloc(1, bytes);
  if (!memory) abort();
  return memory;
}

// Takes the loop of these blocks off its list, or makes it.
static Loop* take_loop(Block* const* blocks, size_t length) {
  const size_t bytes = length * sizeof *blocks;
  for (Loop** link = &blocks[0]->loops; *link; link = &(*link)->next) {
    Loop* loop = *link;
    if (loop->length == length && memcmp(loop->blocks, blocks, bytes) == 0) {
      *link = loop->next;
      return loop;
    }
  }
  Loop* loop = allocate(sizeof *loop + bytes);
  loop->length = length;
  memcpy(loop->blocks, blocks, bytes);
  return loop;
}

// Counts the path from `first` on as one iteration, and removes it.
static void close_loop(Block* first) {
  const size_t start = first->place - 1;
  Loop* loop = take_loop(path + start, path_length - start);
  ++loop->iterations;
  loop->next = first->loops;
  first->loops = loop;
  while (path_length > start) path[--path_length]->place = 0;
}

static void on_execution(unsigned thread, void* data) {
  Block* block = data;
  if (!counting) return;
  if (thread != kMainThread) {
    elsewhere += block->instructions;
    return;
  }
  if (!block->executed) {
    block->executed = true;
    block->next_executed = executed;
    executed = block;
  }
  if (block->place != 0) close_loop(block);
  if (path_length == kLongestPath) close_loop(path[0]);
  path[path_length++] = block;
  block->place = path_length;
}

static void on_translation(PluginId id, struct qemu_plugin_tb* tb) {
  Block* block = allocate(sizeof *block);
  block->code = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(tb, 0));
  block->instructions = qemu_plugin_tb_n_insns(tb);
  qemu_plugin_register_vcpu_tb_exec_cb(tb, on_execution, 0, block);
}

static void write_maps(FILE* file) {
  FILE* maps = fopen("/proc/self/maps", "r");
  if (!maps) return;
  char line[8192];
  while (fgets(line, sizeof line, maps)) fprintf(file, "map %s", line);
  fclose(maps);
}

// Writes a block and the loops that start with it, and forgets their counts.
static void drain(Block* block, FILE* file) {
  fprintf(file, "block %p %p", (void*)block, (const void*)block->code);
  for (size_t i = 0; i < block->instructions; ++i) fprintf(file, " %" PRIx32, block->code[i]);
  fprintf(file, "\n");
  while (block->loops) {
    Loop* loop = block->loops;
    fprintf(file, "loop %" PRIu64, loop->iterations);
    for (size_t i = 0; i < loop->length; ++i) fprintf(file, " %p", (void*)loop->blocks[i]);
    fprintf(file, "\n");
    block->loops = loop->next;
    free(loop);
  }
  block->executed = false;
}

static void on_system_call(PluginId id, unsigned thread, int64_t number, int64_t result) {
  if (thread != kMainThread || number != marker) return;
  FILE* file = fopen(out, "w");
  if (!file) {
    perror(out);
    abort();
  }
  if (path_length != 0) close_loop(path[0]);
  write_maps(file);
  for (; executed; executed = executed->next_executed) drain(executed, file);
  fprintf(file, "elsewhere %" PRIu64 "\n", atomic_exchange(&elsewhere, 0));
  fclose(file);
  counting = true;
}

int qemu_plugin_install(PluginId id, const void* info, int argc, char** argv) {
  for (int i = 0; i < argc; ++i) {
    if (strncmp(argv[i], "out=", 4) == 0) out = strdup(argv[i] + 4);
    sscanf(argv[i], "marker=%" SCNd64, &marker);
  }
  if (!out || marker < 0) {
    fprintf(stderr, "count_loops needs out=FILE and marker=NUMBER\n");
    return 1;
  }
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_ret_cb(id, on_system_call);
  return 0;
}
