#include "runtime/tool/load.h"

#include <unistd.h>

#include <string>

namespace rt::tool {

void check(const Status& status) {
  if (status.ok()) return;
  const char* flags = status.code() == Code::OverLimit ? ", with --max-memory or --max-work" : "";
  throw std::runtime_error(status.message() + std::string(flags));
}

ModelOptions default_limits() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return {.max_memory_bytes = pages > 0 ? static_cast<uint64_t>(pages * sysconf(_SC_PAGESIZE)) : 0,
          .max_work = 10'000'000'000'000};
}

Model open_model(const Options& options) {
  return value_of(Model::open(options.model.c_str(), options.limits));
}

Session create_session(const Model& model, const Options& options) {
  return value_of(Session::create(model, {.threads = options.threads, .isa = options.isa}));
}

}  // namespace rt::tool
