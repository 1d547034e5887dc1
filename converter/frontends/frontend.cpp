#include "converter/frontends/frontend.h"

#include <array>
#include <string_view>

#include "converter/error.h"
#include "converter/frontends/file_start.h"
#include "converter/frontends/fit_bounds.h"
#include "converter/frontends/hub/import.h"
#include "converter/frontends/onnx/import.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/pt2/import.h"
#include "converter/frontends/quantized_ports.h"
#include "converter/frontends/stablehlo/import.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/frontends/tflite/import.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view name;
  /// `start` holds the first bytes of a file, and nothing for a folder.
  bool (*recognizes)(const fs::path& path, std::string_view start);
  void (*import)(const fs::path& path, const InputOptions& options, Graph& graph);
};

/// ONNX has no magic number, so it stays last.
constexpr std::array kFormats = {
    Format{"hub folder (config.json and safetensors)", hub::may_be_model, hub::import},
    Format{"PyTorch (.pt2)",
           [](const fs::path&, std::string_view start) { return pt2::may_be_archive(start); },
           pt2::import},
    Format{"TFLite",
           [](const fs::path&, std::string_view start) { return tflite::is_model(start); },
           tflite::import},
    Format{"StableHLO text",
           [](const fs::path&, std::string_view start) { return stablehlo::may_be_model(start); },
           stablehlo::import},
    Format{"ONNX",
           [](const fs::path&, std::string_view start) { return onnx::may_be_model(start); },
           onnx::import},
};

}  // namespace

std::unique_ptr<Graph> import_model(const fs::path& path, const InputOptions& options,
                                    std::set<fs::path>* files) {
  const std::string start = read_start(path);
  std::string names;
  for (const Format& format : kFormats) {
    if (format.recognizes(path, start)) {
      std::unique_ptr<Graph> graph = import_with_bounds(options, [&] {
        const Budget budget;
        Budget::add_file(path);
        auto imported = std::make_unique<Graph>();
        imported->max_trips = options.max_trips;
        format.import(path, options, *imported);
        if (files != nullptr) *files = budget.files();
        return imported;
      });
      if (!options.signature.empty() && graph->name != options.signature) {
        fail("the model has no signatures; leave out --signature");
      }
      graph->origin.clear();
      describe_quantized_ports(*graph);
      return graph;
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", format.name);
  }
  fail("{} is {} model in a supported format; give a model in one of these: {}", path.string(),
       fs::is_directory(path) ? "a folder, not a" : "not a", names);
}

std::string list_operators() {
  return R"(# Operators

`convert --list-operators` writes this page from the converter's tables.

In every format, an attribute, argument or option that the converter does not read is refused by
name, unless it is known to leave the result unchanged.

## ONNX

Opsets 7 to 29 are read, opset 1 of `com.microsoft`, and opsets 1 to 5 of `ai.onnx.ml`. A number after
a name is the first opset at which it is accepted.

- Every float type is computed in float32. Inputs and outputs keep their own types.
- Strings, complex numbers, and inputs or outputs narrower than a byte or in float8 are refused.
- Of scikit-learn's models, scalers, linear models and MLPs are read, but no trees or kernel SVMs. A
  `ZipMap` gives its tensor, and a class that has a name is given by its index. The names become the
  model's labels.
- A size [may depend on data](converting.md#sizes-that-depend-on-data), but an axis or a step may not.
- Random numbers follow from the session's seed, and a node's `seed` is ignored.
- `RoiAlign` without a `sampling_ratio` is a loop, with a trip for each sample of its largest bin.
- `If`, `Loop` and `Scan` [may depend on data](converting.md#branches-and-loops).
- Sequences and optionals may occur inside a model, but not as its inputs or outputs.
- `count_include_pad` leaves out the overhang of `ceil_mode`, as in PyTorch and ONNX Runtime. A
  dilated pool counts it, as in `onnx.reference`.
- `Resize` decides ties between neighbours, and `Range` counts its elements, as ONNX Runtime does.
- Where the total length of a `GroupQueryAttention` is an input of the model, it sets the length of
  the present keys and values in each run.
- Functions that the model defines are inlined.
)" + onnx::list_operators() +
         pt2::list_operators() + stablehlo::list_operators() + tflite::list_operators();
}

}  // namespace rt::converter
