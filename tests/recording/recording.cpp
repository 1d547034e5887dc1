#include "tests/recording/recording.h"

#include <algorithm>
#include <stdexcept>

namespace rt::test {
namespace {

void check(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T unwrap(Result<T> result) {
  check(result.status());
  return std::move(*result);
}

bool same(const TensorView& tensor, const io::Array& saved) {
  return tensor.dtype == saved.dtype && tensor.shape == saved.shape &&
         std::equal(saved.bytes.begin(), saved.bytes.end(),
                    static_cast<const std::byte*>(tensor.data));
}

}  // namespace

// The hash is not checked, so that a damaged copy reaches the verifier and the kernels.
Recording::Recording(const std::filesystem::path& folder)
    : model_(unwrap(Model::open((folder / "model.rtm").string().c_str(), {.check_hash = false}))) {
  const std::vector<std::byte> file = io::read_file(folder / "runs.npy");
  std::span<const std::byte> rest = file;
  do {
    const io::NpyHeader header = io::parse_npy_header(rest, "runs.npy");
    if (header.data_offset + header.data_bytes > rest.size()) {
      throw std::runtime_error("runs.npy is cut off");
    }
    const auto data = rest.subspan(header.data_offset, static_cast<size_t>(header.data_bytes));
    arrays_.push_back(io::decode_npy_data(header, data));
    rest = rest.subspan(header.data_offset + data.size());
  } while (!rest.empty());

  if (model_.output_count() == 0 ||
      arrays_.size() % (model_.input_count() + model_.output_count()) != 0) {
    throw std::runtime_error("runs.npy does not fit the model's inputs and outputs");
  }
}

std::string Recording::replay(const SessionOptions& options) const {
  Session session = unwrap(Session::create(model_, options));
  for (size_t run = 0, next = 0; next < arrays_.size(); ++run) {
    for (size_t i = 0; i < model_.input_count(); ++i) {
      check(session.set_input(i, arrays_[next++].view()));
    }
    check(session.run());
    for (size_t i = 0; i < model_.output_count(); ++i) {
      if (same(session.output(i), arrays_[next++])) continue;
      return "output '" + std::string(model_.output(i).name) + "' of run " + std::to_string(run);
    }
  }
  return {};
}

}  // namespace rt::test
