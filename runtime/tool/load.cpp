#include "runtime/tool/load.h"

#include <string>

#include "runtime/files/download.h"
#include "runtime/files/path.h"
#include "runtime/platform/process.h"

namespace rt::tool {

void check(const Status& status) {
  if (status.ok()) return;
  const char* flags = status.code() == Code::OverLimit ? ", with --max-memory or --max-work" : "";
  throw std::runtime_error(status.message() + std::string(flags));
}

ModelOptions default_limits() {
  return {.max_memory_bytes = platform::physical_memory_bytes(), .max_work = 10'000'000'000'000};
}

Model open_model(const Options& options) {
  io::refuse_failed_download(io::path_of(options.model));
  ModelOptions chosen = options.limits;
  chosen.graph = options.graph;
  return value_of(Model::open(options.model.c_str(), chosen));
}

SessionOptions session_options(const Options& options) {
  return {.threads = options.threads,
          .isa = options.isa,
          .check_ranges = !options.skip_range_check,
          .check_finite = !options.skip_finite_check,
          .seed = options.seed};
}

Session create_session(const Model& model, const Options& options) {
  return value_of(Session::create(model, session_options(options)));
}

}  // namespace rt::tool
