// A QEMU plugin that prints how many loads and stores a program made, and how many of them were not
// aligned to their size. Each element of a vector counts by itself.
#include <inttypes.h>
#include <stdio.h>

// Debian has no header for QEMU's plugin interface.
typedef uint64_t Id;
size_t qemu_plugin_tb_n_insns(const void*);
void* qemu_plugin_tb_get_insn(const void*, size_t);
unsigned qemu_plugin_mem_size_shift(uint32_t);
void qemu_plugin_register_vcpu_tb_trans_cb(Id, void (*)(Id, void*));
void qemu_plugin_register_vcpu_mem_cb(void*, void (*)(unsigned, uint32_t, uint64_t, void*), int,
                                      int, void*);
void qemu_plugin_register_atexit_cb(Id, void (*)(Id, void*), void*);
enum { kNoRegisters = 0, kLoadsAndStores = 3 };
int qemu_plugin_version = 1;

static _Atomic uint64_t accesses, misaligned;

static void on_access(unsigned cpu, uint32_t access, uint64_t address, void* data) {
  ++accesses;
  if (address % (1U << qemu_plugin_mem_size_shift(access)) != 0) ++misaligned;
}

static void on_translation(Id id, void* block) {
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) {
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), on_access, kNoRegisters,
                                     kLoadsAndStores, NULL);
  }
}

static void on_end(Id id, void* data) {
  fprintf(stderr, "%" PRIu64 " accesses, %" PRIu64 " misaligned\n", accesses, misaligned);
}

int qemu_plugin_install(Id id, const void* info, int argc, char** argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_end, NULL);
  return 0;
}
