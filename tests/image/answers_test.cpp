// The C API, and what a damaged file can say. tests/python/test_answers.py compares the layouts
// with other libraries.
#include <doctest/doctest.h>

#include <cmath>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "rt/image.h"
#include "rt/rt_image.h"
#include "runtime/tasks/image/task.h"
#include "tests/support/edit_model.h"
#include "tests/support/guarded.h"
#include "tests/support/random.h"

namespace rt::test {
namespace {

using Metadata = std::map<std::string, std::string>;

/// A frame of 8 × 4 that was stretched to an input of 4 × 4.
constexpr Placement kPlace = {4, 4, 2, 1, 0, 0, 8, 4};

/// A file with no operators, whose float inputs "0", "1"... are its outputs too.
Bytes file_of(const std::vector<Shape>& shapes, const Metadata& metadata) {
  schema::GraphT graph;
  for (size_t i = 0; i < shapes.size(); ++i) {
    schema::TensorT& tensor = *graph.tensors.emplace_back(std::make_unique<schema::TensorT>());
    tensor.shape.assign(shapes[i].begin(), shapes[i].end());
    tensor.offset = graph.arena_bytes;
    tensor.capacity = (static_cast<uint64_t>(shapes[i].elements()) / 4 + 1) * 16;
    graph.arena_bytes += tensor.capacity;
    schema::PortT port;
    port.name = std::to_string(i);
    port.tensor = static_cast<int>(i);
    port.min_shape = tensor.shape;
    for (const int64_t size : shapes[i]) {
      port.shape.push_back(static_cast<int>(graph.expressions.size()));
      graph.expressions.emplace_back(size, 0, 0, schema::SizeOp::Number);
    }
    graph.inputs.push_back(std::make_unique<schema::PortT>(port));
    graph.outputs.push_back(std::make_unique<schema::PortT>(port));
  }
  for (const auto& [key, value] : metadata) {
    schema::MetadataT& entry = *graph.metadata.emplace_back(std::make_unique<schema::MetadataT>());
    entry.key = key;
    entry.value = value;
  }
  return ModelParts(std::move(graph)).joined();
}

/// A session of the C API, after a run that gave these values.
struct Ran {
  Ran(const Shape& shape, const std::vector<float>& values, const Metadata& metadata)
      : file(file_of({shape}, metadata)), aligned(file.size()) {
    std::ranges::copy(file, aligned.data());
    rt_error error = {};
    REQUIRE_MESSAGE(
        rt_model_view(aligned.data(), file.size(), nullptr, nullptr, &model, &error) == RT_OK,
        std::string(error.message));
    REQUIRE(rt_session_create(model, nullptr, &session, nullptr) == RT_OK);
    rt_tensor tensor = {RT_FLOAT32, {}, values.data()};
    for (const int64_t size : shape) tensor.shape.sizes[tensor.shape.rank++] = size;
    REQUIRE(rt_session_set_input(session, 0, &tensor, nullptr) == RT_OK);
    REQUIRE(rt_session_run(session, nullptr) == RT_OK);
  }
  Ran(const Ran&) = delete;
  Ran& operator=(const Ran&) = delete;
  ~Ran() {
    rt_session_destroy(session);
    rt_model_close(model);
  }

  Bytes file;
  GuardedBytes aligned;
  rt_model* model = nullptr;
  rt_session* session = nullptr;
  rt_placement place = {4, 4, 2, 1, 0, 0, 8, 4};
};

std::string text_of(rt_label label) { return {label.text, static_cast<size_t>(label.length)}; }

TEST_CASE("C gives the top classes") {
  const Ran ran({1, 3}, {0, std::log(6.0F), 0},
                {{"task", "classify"}, {"task.layout", "classes"}, {"labels", "a\nbc\nd"}});
  rt_image_task task = RT_TASK_NONE;
  CHECK(rt_model_task(ran.model, &task, nullptr) == RT_OK);
  CHECK(task == RT_TASK_CLASSIFY);
  const Guarded<rt_prediction> best(2);
  size_t count = 0;
  REQUIRE(rt_session_top_classes(ran.session, best.data(), 2, &count, nullptr) == RT_OK);
  CHECK(count == 2);
  CHECK(text_of(best[0].label) == "bc");
  CHECK(best[0].probability == doctest::Approx(0.75));
  CHECK(best[1].class_index == 0);
  CHECK(rt_session_top_classes(ran.session, nullptr, 2, &count, nullptr) == RT_INVALID_ARGUMENT);
}

TEST_CASE("a source model's own key is no task") {
  for (const char* own : {"classify", "detect", "feature-extraction"}) {
    const Ran ran({1, 3}, {0, 1, 0}, {{"task", own}});
    rt_image_task task = RT_TASK_CLASSIFY;
    CHECK(rt_model_task(ran.model, &task, nullptr) == RT_OK);
    CHECK(task == RT_TASK_NONE);
    rt_prediction best;
    size_t count = 0;
    CHECK(rt_session_top_classes(ran.session, &best, 1, &count, nullptr) != RT_OK);
  }
}

TEST_CASE("labels whose number fits no classes are not given") {
  const Ran ran({1, 3}, {0, 1, 0},
                {{"task", "classify"}, {"task.layout", "classes"}, {"labels", "a\nb"}});
  CHECK(text_of(rt_model_class_label(ran.model, 1)).empty());
}

TEST_CASE("C gives boxes in the frame") {
  const Ran ran({2, 5}, {3, 2, 4, 2, 0.5, 3, 2, 4, 3, 0.375},
                {{"task", "detect"}, {"task.layout", "yolov8-rows"}, {"labels", "face"}});
  const Guarded<rt_detection> found(2);
  size_t count = 0;
  const auto detect_with = [&](const rt_detect_options& options, const rt_placement& place) {
    return rt_session_detect(ran.session, &place, &options, found.data(), 2, &count, nullptr);
  };
  REQUIRE(detect_with({}, ran.place) == RT_OK);
  CHECK(count == 1);
  CHECK(std::vector{found[0].left, found[0].top, found[0].right, found[0].bottom} ==
        std::vector<float>{2, 1, 8, 3});
  CHECK(text_of(found[0].label) == "face");
  REQUIRE(detect_with({.iou = 0.7F}, ran.place) == RT_OK);
  CHECK(count == 2);
  CHECK(detect_with({.threshold = NAN}, ran.place) == RT_INVALID_ARGUMENT);
  CHECK(detect_with({}, {}) == RT_INVALID_ARGUMENT);
}

TEST_CASE("C gives a mask, also from infinite scores") {
  const Ran ran({2, 1, 2}, {0, 0, -INFINITY, INFINITY},
                {{"task", "segment"}, {"task.layout", "chw"}, {"labels", "sky\nsea"}});
  const Guarded<uint16_t> mask(32);
  CHECK(rt_session_segment(ran.session, &ran.place, mask.data(), 31, nullptr) ==
        RT_INVALID_ARGUMENT);
  REQUIRE(rt_session_segment(ran.session, &ran.place, mask.data(), 32, nullptr) == RT_OK);
  for (size_t i = 0; i < mask.size(); ++i) CHECK(mask[i] == i % 8 / 4);
  CHECK(text_of(rt_model_class_label(ran.model, 1)) == "sea");
  CHECK(text_of(rt_model_class_label(ran.model, RT_NO_CLASS)).empty());
}

Metadata random_task(Random& random) {
  const auto pick = [&](const auto& names) {
    return std::string(names[random.integer(0, static_cast<int>(names.size()) - 1)]);
  };
  const int layout = random.integer(0, image::kLayoutNames.size() - 1);
  Metadata metadata = {{"task", std::string(task_name(static_cast<image::OutputLayout>(layout)))},
                       {"task.layout", std::string(image::kLayoutNames[layout])},
                       {"task.activation", pick(image::kScoreFunctionNames)},
                       {"task.background", pick(image::kBackgroundNames)},
                       {"labels", std::string(random.integer(0, 6), '\n')}};
  for (const char* key : image::kOutputKeys) metadata[key] = std::to_string(random.integer(0, 2));
  if (random.integer(0, 3) == 0) {
    const std::array keys = {"task", "task.layout", "task.class_count", "task.output.boxes"};
    metadata[pick(keys)] = pick(std::array{"", "2", "-1", "2147483647", "99999999999", "\xFF"});
  }
  return metadata;
}

/// Whether there was an answer, which is then checked.
bool answers(const Session& session, Task task) {
  if (task == Task::Classify) {
    const Guarded<Prediction> best(3);
    const auto result = top_classes(session, {best.data(), best.size()});
    if (!result.ok()) return false;
    for (const Prediction& entry : *result) CHECK(std::isfinite(entry.probability));
    return true;
  }
  if (task == Task::Segment) {
    const Guarded<uint16_t> mask(32);
    return segment(session, kPlace, {mask.data(), mask.size()}).ok();
  }
  const Guarded<Detection> found(3);
  const auto result = detect(session, kPlace, {found.data(), found.size()}, {.threshold = 0});
  if (!result.ok()) return false;
  for (const Detection& box : *result) {
    CHECK((0 <= box.left && box.left < box.right && box.right <= 8));
    CHECK((0 <= box.top && box.top < box.bottom && box.bottom <= 4));
    CHECK((box.class_index >= 0 && std::isfinite(box.probability)));
  }
  return true;
}

TEST_CASE("any metadata, shapes and values give an answer or an error") {
  constexpr std::array kSizes = {0, 1, 1, 1, 4, 4, 4, 6, 8};
  constexpr std::array kOdd = {NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 7e4F};
  Random random;
  std::map<std::string, int> answered;
  for (int trial = 0; trial < 6000; ++trial) {
    std::vector<Shape> shapes(3);
    for (Shape& shape : shapes) {
      for (int axes = random.integer(0, 4); axes > 0; --axes) {
        shape.push_back(kSizes[random.integer(0, kSizes.size() - 1)]);
      }
    }
    const Metadata metadata = random_task(random);
    const Bytes file = file_of(shapes, metadata);
    const GuardedBytes aligned(file.size());
    std::ranges::copy(file, aligned.data());
    const Result<Model> model = Model::view({aligned.data(), file.size()});
    REQUIRE(model.ok());
    const Result<Task> task = task_of(*model);
    if (!task.ok()) {
      CHECK(task.status().code() == Code::InvalidModel);
      continue;
    }
    Result<Session> session = Session::create(*model);
    REQUIRE(session.ok());
    CHECK_FALSE(answers(*session, *task));
    std::list<Guarded<float>> inputs;
    for (size_t i = 0; i < shapes.size(); ++i) {
      // Rounded up, since bound memory is aligned to 16 bytes.
      std::vector<float> values =
          random.reals((static_cast<size_t>(shapes[i].elements()) + 3) / 4 * 4, -1, 3);
      if (!values.empty() && random.integer(0, 1) == 0) {
        const float odd = kOdd[random.integer(0, kOdd.size() - 1)];
        values[random.integer(0, static_cast<int>(values.size()) - 1)] = odd;
      }
      REQUIRE(
          session->bind_input(i, {DType::Float32, shapes[i], inputs.emplace_back(values).data()})
              .ok());
    }
    REQUIRE(session->run().ok());
    if (answers(*session, *task)) ++answered[metadata.at("task.layout")];
  }
  CHECK(answered.size() == image::kLayoutNames.size());
}

}  // namespace
}  // namespace rt::test
