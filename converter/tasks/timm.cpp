#include "converter/tasks/timm.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "converter/error.h"
#include "converter/frontends/hub/folder.h"
#include "converter/labels/labels.h"
#include "converter/program_name.h"
#include "converter/tasks/preprocessor.h"

namespace rt::converter {
namespace timm {
namespace {

/// The numbers of classes for which timm itself has the names.
bool is_imagenet(size_t classes) {
  return classes == 1000 || classes == 11221 || classes == 11821 || classes == 21841 ||
         classes == 21843;
}

/// Channels, height and width.
std::vector<int64_t> input_size(const Json& sizes) {
  std::vector<int64_t> all;
  for (const Json& size : sizes.list()) all.push_back(size.count());
  if (all.size() != 3) sizes.refuse("a list of channels, height and width");
  return all;
}

std::vector<std::string> labels_of(const Json& config) {
  const Json names = config["label_names"].or_else(config["labels"]);
  if (!names) return {};
  std::vector<std::string> labels = labels_in_document(names.dump(), "label_names");
  // A name may be a mere key, such as n01440764.
  for (std::string& label : labels) label = config["label_descriptions"][label].text(label);
  return labels;
}

bool is_plain(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; }

/// As one word for a POSIX shell.
std::string shell_word(const std::string& text) {
  if (std::ranges::all_of(text, [](char c) { return is_plain(c) || c == '/'; })) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

/// Of the files to write. The architecture's name is the model's own text, and ends up in a shell.
std::string file_stem(const Json& config) {
  const std::string name = config["architecture"].text();
  const bool safe = !name.empty() && name[0] != '-' && std::ranges::all_of(name, is_plain);
  return safe ? name : "model";
}

}  // namespace

bool is_config(const Json& config) {
  return config.is_object() && config["architecture"].is_text() &&
         (config.has("pretrained_cfg") || config.has("input_size"));
}

// Older files have its keys at the top.
Json pretrained_cfg(const Json& config) { return config["pretrained_cfg"].or_else(config); }

Description describe(const Json& config, Sides input) {
  const Json cfg = pretrained_cfg(config);
  Description found;
  found.labels = labels_of(config);
  found.classes = static_cast<size_t>(config["num_classes"].or_else(cfg["num_classes"]).natural(0));
  found.task = found.classes != 0 ? "classify" : "";
  ImageOptions& images = found.images;
  images.mean = cfg["mean"] ? channel_numbers(cfg["mean"]) : std::vector{0.485F, 0.456F, 0.406F};
  images.deviation = cfg["std"] ? channel_numbers(cfg["std"]) : std::vector{0.229F, 0.224F, 0.225F};

  double kept = cfg["crop_pct"].positive(0.875);
  if (const Json test = cfg["test_input_size"];
      test && input_size(test)[1] == input.height && test.dump() != cfg["input_size"].dump()) {
    kept = cfg["test_crop_pct"].positive(kept);
  }
  const std::string mode = cfg["crop_mode"].text("center");
  found.approximate = kept > 1 || mode == "border" || (mode == "squash" && kept < 1);
  if (mode == "border") {
    images.resize = Fit::Letterbox;
  } else if (mode == "squash" && kept >= 1) {
    images.resize = Fit::Stretch;
  } else {
    images.resize = Fit::Crop;
    images.short_side = side_before_crop(std::min(input.height, input.width), kept);
  }
  return found;
}

}  // namespace timm

void refuse_timm_folder(const std::filesystem::path& model) {
  if (!hub::is_listed(model / "config.json")) return;
  const Json config = hub::Folder(model).json("config.json");
  if (!timm::is_config(config)) return;
  const Json sizes = timm::pretrained_cfg(config)["input_size"];
  const std::vector<int64_t> size =
      sizes ? timm::input_size(sizes) : std::vector<int64_t>{3, 224, 224};
  const Description found = timm::describe(config, {size[1], size[2]});
  const std::string stem = timm::file_stem(config);

  std::string python = fmt::format(
      "import sys, timm, torch; "
      R"(model = timm.create_model("local-dir:" + sys.argv[1], pretrained=True).eval(); )"
      R"(torch.export.save(torch.export.export(model, (torch.zeros(1, {}),)), "{}.pt2"))",
      fmt::join(size, ", "), stem);
  const ImageOptions& images = found.images;
  const std::string resize = images.resize == Fit::Crop ? fmt::format("crop:{}", images.short_side)
                             : images.resize == Fit::Stretch ? "stretch"
                                                             : "letterbox";
  std::string flags = fmt::format("--resize {} --mean {} --std {}", resize,
                                  fmt::join(images.mean, ","), fmt::join(images.deviation, ","));
  if (!found.task.empty()) flags += " --task " + found.task;
  if (!found.labels.empty()) {
    flags += " --labels " + timm::shell_word((model / "config.json").string());
  } else if (timm::is_imagenet(found.classes)) {
    python += fmt::format(
        "; names = timm.data.ImageNetInfo(timm.data.infer_imagenet_subset(model)); "
        R"(print(*map(names.index_to_description, range({})), sep="\n", )"
        R"(file=open("{}.labels.txt", "w", encoding="utf-8")))",
        found.classes, stem);
    flags += fmt::format(" --labels {}.labels.txt", stem);
  }
  fail(
      "{0} holds the weights of a timm model, whose graph is Python code; export it, and convert "
      "that file, with these two commands:\n  python -c '{1}' {2}\n  {3} {4}.pt2 -o {4}.rtm {5}",
      model.string(), python, timm::shell_word(model.string()), timm::shell_word(program_name()),
      stem, flags);
}

}  // namespace rt::converter
