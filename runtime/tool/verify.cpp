#include <cinttypes>
#include <cstdio>

#include "runtime/files/printable.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"

namespace rt::tool {

void verify(const Options& options) {
  const Model model = open_model(options);
  const size_t memory = value_of(Session::memory_bytes(model, session_options(options)));
  if (options.json) {
    print_json({{"memory_bytes", memory}, {"work", model.work()}});
  } else {
    std::printf("%s is intact. A session takes %zu bytes, and its largest run %" PRIu64
                " steps of work.\n",
                io::printable(options.model).c_str(), memory, model.work());
  }
}

}  // namespace rt::tool
