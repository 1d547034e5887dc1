// A QEMU plugin that counts what a Thumb program executes during its last call of one function.
//
//   -plugin count_blocks.so,function=ADDRESS,out=FILE
//
// FILE gets a line for each block of instructions that ran: its first address and its end, how
// often it ran, how often it ended in a jump, and how many more bus cycles its loads and stores
// took for being unaligned.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Debian has no header for QEMU's plugin interface.
typedef uint64_t Id;
size_t qemu_plugin_tb_n_insns(const void*);
uint64_t qemu_plugin_tb_vaddr(const void*);
void* qemu_plugin_tb_get_insn(const void*, size_t);
size_t qemu_plugin_insn_size(const void*);
unsigned qemu_plugin_mem_size_shift(uint32_t);
void qemu_plugin_register_vcpu_tb_trans_cb(Id, void (*)(Id, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_mem_cb(void*, void (*)(unsigned, uint32_t, uint64_t, void*), int,
                                      int, void*);
void qemu_plugin_register_atexit_cb(Id, void (*)(Id, void*), void*);
enum { kNoRegisters = 0, kLoadsAndStores = 3 };
int qemu_plugin_version = 1;

typedef struct Block {
  struct Block* next;
  uint64_t begin, end;
  uint64_t runs, jumps, unaligned;
} Block;

static Block *blocks, *previous;
static uint64_t function;
/// Zero outside the function.
static uint64_t return_address;
static char* out;

static void on_block(unsigned cpu, void* data) {
  Block* block = data;
  if (return_address != 0) {
    previous->jumps += block->begin != previous->end;
    if (block->begin == return_address) return_address = 0;
  } else if (block->begin == function) {
    return_address = previous->end;
    for (Block* each = blocks; each; each = each->next) {
      each->runs = each->jumps = each->unaligned = 0;
    }
  }
  block->runs += return_address != 0;
  previous = block;
}

/// The bus takes an unaligned access as aligned bytes and halfwords.
static void on_access(unsigned cpu, uint32_t access, uint64_t address, void* data) {
  if (address % 4 == 0 || return_address == 0) return;
  const unsigned bytes = 1U << qemu_plugin_mem_size_shift(access);
  if (address % bytes != 0) ((Block*)data)->unaligned += bytes == 4 && address % 2 != 0 ? 2 : 1;
}

static void on_translation(Id id, void* translated) {
  Block* block = calloc(1, sizeof(Block));
  block->begin = block->end = qemu_plugin_tb_vaddr(translated);
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(translated); ++i) {
    void* instruction = qemu_plugin_tb_get_insn(translated, i);
    block->end += qemu_plugin_insn_size(instruction);
    qemu_plugin_register_vcpu_mem_cb(instruction, on_access, kNoRegisters, kLoadsAndStores, block);
  }
  block->next = blocks;
  blocks = block;
  qemu_plugin_register_vcpu_tb_exec_cb(translated, on_block, kNoRegisters, block);
}

static void on_end(Id id, void* data) {
  FILE* file = fopen(out, "w");
  if (!file) return;
  for (const Block* block = blocks; block; block = block->next) {
    if (block->runs == 0) continue;
    fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", block->begin,
            block->end, block->runs, block->jumps, block->unaligned);
  }
  fclose(file);
}

int qemu_plugin_install(Id id, const void* info, int argc, char** argv) {
  for (int i = 0; i < argc; ++i) {
    if (!strncmp(argv[i], "out=", 4)) out = strdup(argv[i] + 4);
    if (!strncmp(argv[i], "function=", 9)) function = strtoull(argv[i] + 9, NULL, 0);
  }
  if (!out || !function) return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_end, NULL);
  return 0;
}
