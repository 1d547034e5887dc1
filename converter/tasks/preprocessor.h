// The preprocessor_config.json of transformers, and what timm's configuration shares with it.
#pragma once

#include "converter/frontends/json.h"
#include "converter/tasks/description.h"

namespace rt::converter {

/// One number, or a list of one for each channel.
std::vector<float> channel_numbers(const Json& numbers);

/// What a short side is scaled to, so that a crop of `side` keeps this share of it.
int64_t side_before_crop(int64_t side, double kept);

/// A file of that name may also be for sound.
bool is_image_processor(const Json& config);

/// Sets the `images` and `approximate` of a description. Gives the size of the processor's results,
/// unless that depends on the photo.
std::optional<Sides> read_image_processor(const Json& config, Description& description);

}  // namespace rt::converter
