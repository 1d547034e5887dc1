#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "converter/samples/samples.h"

namespace rt::converter {

/// In the metadata, beside text::kSamplingRateKey: "true" if the model wants each clip scaled to a
/// mean of 0 and a variance of 1.
inline constexpr char kSoundNormalizeKey[] = "do_normalize";

/// If the calibration data has sound files, fills in both keys from the preprocessor_config.json
/// beside an exported model. What `metadata` has already stays.
void add_sound_metadata(const std::filesystem::path& model,
                        const std::filesystem::path& calibration,
                        std::map<std::string, std::string>& metadata);

/// The samples in sound files, for a model with one waveform among its inputs. Each file is mixed
/// to one channel, resampled, and cut into consecutive clips of a length that the input takes.
/// Warns of files that cannot be read, and leaves them out.
std::unique_ptr<Samples> open_sound_samples(const std::vector<std::filesystem::path>& files,
                                            const Graph& graph);

}  // namespace rt::converter
