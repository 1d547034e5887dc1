#include "runtime/tool/pass.h"

#include <algorithm>
#include <stdexcept>

#include "runtime/tool/arrays.h"
#include "runtime/tool/inputs.h"
#include "runtime/tool/load.h"
#include "runtime/tool/source.h"

namespace rt::tool {

Pass::Pass(const Model& model, Session& session, std::span<const std::string> arguments)
    : Pass(model, session) {
  const PortInfo port = model.input(0);
  if (model.context() > 0 && model.input_count() == 1 && port.max_shape.rank() == 2 &&
      port.min_shape[1] == 1 && port.max_shape[1] >= 1) {
    io::Array ids = read_array_for(port, assign_files(model, arguments)[0]);
    if (ids.shape.rank() == 2 && ids.shape[0] == 1 && ids.shape[1] > port.max_shape[1]) {
      prompt_ = std::move(ids);
    }
  }
  if (!in_chunks()) {
    read_inputs(model, arguments, session);
  } else if (static_cast<size_t>(prompt_.shape[1]) > model.context()) {
    throw std::runtime_error("the input has " + std::to_string(prompt_.shape[1]) +
                             " tokens, but the cache is full at " +
                             std::to_string(model.context()) + "; convert with a larger --context");
  }
}

void Pass::run(Observer* observer, const std::function<void()>& each) const {
  if (needs_source(model_)) {
    check(session_.rewind(0));
  } else if (model_.context() > 0) {
    session_.reset_state();
  }
  int64_t done = 0;
  do {
    if (in_chunks()) {
      const int64_t count = std::min(model_.input(0).max_shape[1], prompt_.shape[1] - done);
      const std::byte* first = prompt_.bytes.data() + done * size_of(prompt_.dtype);
      check(session_.set_input(0, {prompt_.dtype, {1, count}, first}));
      done += count;
    }
    check(session_.run(observer));
    if (each) each();
  } while (in_chunks() && done < prompt_.shape[1]);
}

}  // namespace rt::tool
