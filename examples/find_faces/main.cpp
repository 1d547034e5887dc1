// Draws a box around each face that UltraFace finds in a JPEG or PNG photo, and prints the boxes.
//
//   convert version-RFB-320.onnx -o faces.rtm --camera-input --calibration photos
//           --resize stretch --mean 0.498 --std 0.502
//   find_faces faces.rtm photo.jpg boxes.png
#include <rt/image.h>
#include <rt/session.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace {

constexpr float kMinScore = 0.7F;
/// Boxes that overlap more than this show the same face.
constexpr float kMaxOverlap = 0.3F;

/// In pixels of the photo.
struct Face {
  float score, left, top, right, bottom;
  float area() const { return (right - left) * (bottom - top); }
};

/// Intersection over union.
float overlap(const Face& a, const Face& b) {
  const float shared = std::max(0.0F, std::min(a.right, b.right) - std::max(a.left, b.left)) *
                       std::max(0.0F, std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
  return shared / (a.area() + b.area() - shared);
}

/// Each candidate has scores for background and for a face, and four edges that run from 0 to 1.
std::vector<Face> best_faces(std::span<const float> scores, std::span<const float> boxes,
                             const rt::Placement& placed) {
  const auto x = [&](size_t i) { return placed.frame_x(boxes[i] * placed.width); };
  const auto y = [&](size_t i) { return placed.frame_y(boxes[i] * placed.height); };
  std::vector<Face> candidates, faces;
  for (size_t i = 0; i < boxes.size() / 4; ++i) {
    const Face face = {scores[2 * i + 1], x(4 * i), y(4 * i + 1), x(4 * i + 2), y(4 * i + 3)};
    if (face.score > kMinScore) candidates.push_back(face);
  }
  std::ranges::sort(candidates, std::greater(), &Face::score);
  for (const Face& face : candidates) {
    const auto same = [&](const Face& kept) { return overlap(face, kept) > kMaxOverlap; };
    if (std::ranges::none_of(faces, same)) faces.push_back(face);
  }
  return faces;
}

void draw_box(const Face& face, uint8_t* rgb, int width, int height) {
  constexpr uint8_t kGreen[] = {0, 255, 0};
  const auto within = [](float at, int size) -> int {
    return std::min<float>(size, at > 0 ? at : 0);
  };
  const int left = within(face.left, width), right = within(face.right, width);
  const int top = within(face.top, height), bottom = within(face.bottom, height);
  const int line = 2 + width / 1000;
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      if (std::min({x - left, y - top, right - 1 - x, bottom - 1 - y}) >= line) continue;
      std::ranges::copy(kGreen, rgb + 3 * (static_cast<size_t>(y) * width + x));
    }
  }
}

int fail(const std::string& problem) {
  std::fprintf(stderr, "find_faces: %s\n", problem.c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: find_faces MODEL.rtm PHOTO OUT.png\n", stderr);
    return 2;
  }
  const std::string photo = argv[2], drawing = argv[3];
  const rt::Result<rt::Model> model = rt::Model::open(argv[1]);
  if (!model.ok()) return fail(model.status().message());
  rt::Result<rt::Session> session = rt::Session::create(*model);
  if (!session.ok()) return fail(session.status().message());

  int width = 0, height = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> rgb(
      stbi_load(photo.c_str(), &width, &height, nullptr, 3), stbi_image_free);
  if (!rgb) return fail("cannot read " + photo + "; give a JPEG or PNG");

  const auto placed = rt::set_image(*session, {rgb.get(), width, height});
  if (!placed.ok()) return fail(placed.status().message());
  if (const rt::Status ran = session->run(); !ran.ok()) return fail(ran.message());
  const rt::TensorView scores = session->output(0), boxes = session->output(1);
  if (scores.dtype != rt::DType::Float32 || boxes.dtype != rt::DType::Float32 ||
      boxes.elements() != 2 * scores.elements()) {
    return fail("the model does not give scores and boxes as UltraFace does");
  }

  for (const Face& face : best_faces(scores.as<float>(), boxes.as<float>(), *placed)) {
    std::printf("%.3f at (%.0f, %.0f) to (%.0f, %.0f)\n", face.score, face.left, face.top,
                face.right, face.bottom);
    draw_box(face, rgb.get(), width, height);
  }
  if (stbi_write_png(drawing.c_str(), width, height, 3, rgb.get(), 0) == 0) {
    return fail("cannot write " + drawing + "; check that its folder exists");
  }
}
