// C++ exceptions on WebAssembly's exception handling. The host unwinds the stack, and enters every
// landing pad on the way. A pad that has catch clauses asks _Unwind_CallPersonality() which of them
// matches, and throws the exception on if none does. The names and tables are those of the Itanium
// C++ ABI, as WebAssembly's tool conventions adapt it (EHScheme.md). There is one thread, and
// std::exception_ptr is not supported.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <typeinfo>

// The tag that marks an exception as one of C++. It carries a pointer.
asm(".globl __cpp_exception\n.tagtype __cpp_exception i32\n__cpp_exception:");

// NOLINTBEGIN(readability-identifier-naming)

namespace __cxxabiv1 {

/// The base of every type_info in libc++abi, which has no public header for it.
class __shim_type_info : public std::type_info {
 public:
  ~__shim_type_info() override;
  virtual void noop1() const;
  virtual void noop2() const;
  /// On success, `object` is what a handler of this type receives.
  virtual bool can_catch(const __shim_type_info* thrown, void*& object) const = 0;
};

}  // namespace __cxxabiv1

namespace {

using Type = __cxxabiv1::__shim_type_info;

/// The thrown object lies directly behind it.
struct alignas(std::max_align_t) Exception {
  void* object() { return this + 1; }

  const Type* type = nullptr;
  void* (*destroy)(void*) = nullptr;
  /// The object as the matching handler sees it.
  void* adjusted = nullptr;
  /// The one that was being handled when this one was caught.
  Exception* outer = nullptr;
  int handlers = 0;
  bool in_flight = false;
};

Exception* handled = nullptr;

/// Lets std::bad_alloc be thrown when the heap is full.
alignas(Exception) std::byte reserve[2 * sizeof(Exception)];
bool reserve_taken = false;

Exception* exception_of(void* object) { return static_cast<Exception*>(object) - 1; }

[[noreturn]] void launch(Exception* exception) {
  exception->in_flight = true;
  exception->adjusted = exception->object();
  __builtin_wasm_throw(0, exception);
}

/// Reads one LEB128 number, and moves `at` past it.
int32_t read_number(const uint8_t*& at, bool is_signed = false) {
  uint64_t value = 0;
  int bits = 0;
  uint8_t byte = 0;
  do {
    byte = *at++;
    value |= uint64_t{byte & 0x7FU} << bits;
    bits += 7;
  } while ((byte & 0x80) != 0);
  if (is_signed && (byte & 0x40) != 0) value |= ~uint64_t{0} << bits;
  return static_cast<int32_t>(value);
}

/// The number of the first clause of a landing pad that catches the exception, or 0.
int32_t find_clause(const uint8_t* table, uint32_t pad, Exception& exception) {
  constexpr uint8_t kOmitted = 0xFF;
  const uint8_t* at = table + 1;  // The base of the landing pads is always omitted.
  if (*at++ == kOmitted) return 0;
  const int32_t types_offset = read_number(at);
  const uint8_t* types_end = at + types_offset;
  ++at;  // The call sites are always LEB128.
  const int32_t sites_bytes = read_number(at);
  const uint8_t* actions = at + sites_bytes;
  int32_t first_action = 0;
  for (uint32_t site = 0; site <= pad; ++site) {
    read_number(at);
    first_action = read_number(at);
  }
  if (first_action == 0) return 0;

  for (at = actions + first_action - 1;;) {
    if (const int32_t clause = read_number(at, true); clause > 0) {
      const Type* type = nullptr;
      std::memcpy(static_cast<void*>(&type), types_end - clause * sizeof(void*), sizeof(void*));
      void* object = exception.object();
      if (type == nullptr || type->can_catch(exception.type, object)) {
        exception.adjusted = object;
        return clause;
      }
    }
    const uint8_t* link = at;
    const int32_t next = read_number(at, true);
    if (next == 0) return 0;
    at = link + next;
  }
}

}  // namespace

extern "C" {

/// A landing pad fills in the first two fields, and reads the third.
struct {
  uint32_t pad;
  const uint8_t* table;
  int32_t clause;
} __wasm_lpad_context;

int _Unwind_CallPersonality(void* exception) {
  auto& context = __wasm_lpad_context;
  context.clause = find_clause(context.table, context.pad, *static_cast<Exception*>(exception));
  return 0;
}

void* __cxa_allocate_exception(size_t bytes) noexcept {
  void* memory = std::malloc(sizeof(Exception) + bytes);
  if (memory == nullptr) {
    if (reserve_taken || sizeof(Exception) + bytes > sizeof(reserve)) std::terminate();
    reserve_taken = true;
    memory = reserve;
  }
  return (new (memory) Exception)->object();
}

void __cxa_free_exception(void* object) noexcept {
  void* memory = exception_of(object);
  if (memory == reserve) {
    reserve_taken = false;
  } else {
    std::free(memory);
  }
}

[[noreturn]] void __cxa_throw(void* object, std::type_info* type, void* (*destroy)(void*)) {
  Exception* exception = exception_of(object);
  exception->type = static_cast<const Type*>(type);
  exception->destroy = destroy;
  launch(exception);
}

[[noreturn]] void __cxa_rethrow() {
  if (handled == nullptr) std::terminate();
  launch(handled);
}

void* __cxa_get_exception_ptr(void* exception) noexcept {
  return static_cast<Exception*>(exception)->adjusted;
}

void* __cxa_begin_catch(void* caught) noexcept {
  auto* exception = static_cast<Exception*>(caught);
  exception->in_flight = false;
  if (exception->handlers++ == 0) {
    exception->outer = handled;
    handled = exception;
  }
  return exception->adjusted;
}

void __cxa_end_catch() {
  Exception* exception = handled;
  if (--exception->handlers > 0) return;
  handled = exception->outer;
  if (exception->in_flight) return;
  if (exception->destroy != nullptr) exception->destroy(exception->object());
  __cxa_free_exception(exception->object());
}

}  // extern "C"

// NOLINTEND(readability-identifier-naming)
