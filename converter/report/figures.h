// The figures that the summary and the page both give, and how they are worded.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "converter/quantize/outcome.h"
#include "rt/model.h"

namespace rt::converter::report {

/// Such as "11.8 MB".
std::string in_bytes(uint64_t bytes);
/// Such as "1.8 G".
std::string in_thousands(uint64_t count);
/// Such as "1.25 ms".
std::string duration(double nanoseconds);
/// Three significant digits.
std::string number(double value);
/// Only all is 100%, and only none is 0%.
std::string percent(double share);
/// Such as "1 layer" or "2 layers".
std::string counted(size_t count, std::string_view noun);
/// A printable name of at most `length` characters. A longer one loses its middle.
std::string short_name(std::string_view name, size_t length);

/// The multiply-adds of a run with every dimension at its maximum.
struct Work {
  explicit Work(const Model& model);
  double int8_share() const { return int8 / all; }

  double all = 0, int8 = 0;
  /// A decoder's attention when the cache is full. It is no part of `all`, because it depends on
  /// how long the text is, and most texts are far shorter.
  double cached_attention = 0;
};

/// As a multiple of the default bound.
double relative_error(const OutputOutcome& output);
bool misses_bound(const OutputOutcome& output, const Outcome& outcome);
/// The figures that stand beside describe_error(), such as "top-1 agreement 98.4%, plain RMS 11%".
std::string describe_further_figures(const OutputOutcome& output);
/// The share by which the raised layers lengthen the estimated time of all layers.
double added_time_share(const Outcome& outcome);
/// Such as "static, headroom 8".
std::string describe_precision(const LayerOutcome& layer);
/// An error by which one can sort.
double nan_as_worst(double error);

}  // namespace rt::converter::report
