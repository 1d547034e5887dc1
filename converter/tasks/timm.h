// The config.json of timm.
#pragma once

#include "converter/frontends/json.h"
#include "converter/tasks/description.h"

namespace rt::converter::timm {

bool is_config(const Json& config);

/// The object that holds the preprocessing.
Json pretrained_cfg(const Json& config);

/// For a model that was exported at this size. It leaves the sources empty.
Description describe(const Json& config, Sides input);

}  // namespace rt::converter::timm
