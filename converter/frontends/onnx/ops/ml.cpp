// The features of a sample lie along the last axis. Where ONNX leaves a case open, these follow
// ONNX Runtime.
#include "converter/frontends/onnx/ml.h"

#include "converter/limits.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/reductions.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

/// The vector of an attribute's floats or integers. Absent if it has none.
Value numbers(const Call& call, std::string_view name) {
  const Attribute* list = call.attribute(name);
  if (list == nullptr) return {};
  const auto vector = [&](const auto& all) {
    Budget::spend_steps(all.size());
    return all.empty() ? Value() : call.graph().constant(Constant({std::ssize(all)}, all));
  };
  return list->floats.empty() ? vector(list->ints) : vector(list->floats);
}

/// The same, from the one of two attributes that the node has.
Value numbers(const Call& call, std::string_view name, std::string_view other) {
  const Value first = numbers(call, name);
  const Value given = first ? first : numbers(call, other);
  if (!given) fail("it needs the numbers '{}' or '{}'; strings are not supported", name, other);
  return given;
}

Value integer(const Call& call, std::string_view name, int64_t fallback) {
  return call.graph().constant(Constant({}, Integers{call.integer(name, fallback)}));
}

Value features(const Call& call) { return cast(call.input(0), DType::Float32); }

/// NaN equals NaN here.
Value matches(Value a, Value b) {
  if (!is_float(a.dtype())) return lower::equal(a, b);
  const Value missing = lower::is_nan(a);
  const Value both = binary(BinaryFunction::And, missing, lower::is_nan(b));
  return binary(BinaryFunction::Or, lower::equal(a, b), both);
}

Value scale(const Call& call) {
  Value x = features(call);
  if (const Value offsets = numbers(call, "offset")) x = x - offsets;
  const Value scales = numbers(call, "scale");
  return scales ? x * scales : x;
}

/// A row whose norm is 0 stays as it is.
Value normalize(const Call& call) {
  const Value x = features(call);
  const auto order = static_cast<int64_t>(call.choice("norm", {"MAX", "L1", "L2"}));
  const Value norm =
      order == 0 ? reduce(Reduction::Max, x, {-1}, true) : lower::norm(x, order, {-1}, true);
  return x / select(lower::equal(norm, scalar_like(x, 0)), scalar_like(x, 1), norm);
}

Value binarize(const Call& call) {
  const Value threshold = scalar(call.graph(), call.real("threshold", 0));
  return cast(lower::greater(features(call), threshold), call.input(0).dtype());
}

Value impute(const Call& call) {
  const Value x = call.input(0);
  const Value missing = is_float(x.dtype())
                            ? scalar_like(x, call.real("replaced_value_float", 0))
                            : cast(integer(call, "replaced_value_int64", 0), x.dtype());
  const Value fill = numbers(call, "imputed_value_floats", "imputed_value_int64s");
  return select(matches(x, missing), cast(fill, x.dtype()), x);
}

Value extract(const Call& call) {
  return gather(with_rank(call.input(0), 2), lower::flatten(call.input(1)), -1);
}

Value join_features(const Call& call) {
  Values parts = call.inputs();
  const Integers widths = call.integers("inputdimensions");
  if (widths.size() != parts.size()) fail("it needs one of 'inputdimensions' for each input");
  for (size_t i = 0; i < parts.size(); ++i) {
    const Value x = lower::flatten_at(with_rank(cast(parts[i], DType::Float32), 2), 1);
    parts[i] = lower::pad_or_crop(x, {0, 0}, {0, widths[i] - x.size(1)}, lower::PadMode::Constant);
  }
  return concat(parts, 1);
}

Value one_hot(const Call& call) {
  const Value categories = numbers(call, "cats_int64s");
  if (!categories) fail("its categories are strings; encode them as integers, and train on those");
  const Value x = unsqueeze(cast(call.input(0), DType::Int64), -1);
  const Value hits = cast(lower::equal(x, categories), DType::Float32);
  if (call.flag("zeros", true)) return hits;
  // An unknown category reads past the end of this vector, which fails the run.
  const Value unknown = 1 - reduce(Reduction::Max, hits, {-1}, true);
  return hits * gather(expand(scalar_like(hits, 1), {1}), unknown, 0);
}

Value encode_labels(const Call& call) {
  const Value keys = numbers(call, "keys_int64s", "keys_floats");
  const Value values = numbers(call, "values_int64s", "values_floats");
  const Value fallback = is_float(values.dtype())
                             ? scalar_like(values, call.real("default_float", -0.0F))
                             : integer(call, "default_int64", -1);
  const Value hits =
      cast(matches(unsqueeze(cast(call.input(0), keys.dtype()), -1), keys), DType::Int32);
  const Value found = cast(reduce(Reduction::Max, hits, {-1}, false), DType::Bool);
  return select(found, gather(values, reduce(Reduction::ArgMax, hits, {-1}, false), 0), fallback);
}

/// [samples, rows], for as many rows of coefficients.
Value linear_scores(const Call& call) {
  const Value x = with_rank(features(call), 2);
  const Value coefficients = numbers(call, "coefficients");
  if (!coefficients) fail("the attribute 'coefficients' is missing");
  return linear(x, lower::reshape_inferring(coefficients, {-1, x.size(-1)}),
                numbers(call, "intercepts"));
}

Value regress(const Call& call) {
  const Value scores = linear_scores(call);
  call.choice("post_transform", {"NONE"});
  return reshape(scores, {scores.size(0), call.integer("targets", 1)});
}

/// Gives the class and the scores. A class that has a name is given by its index.
Values classify(const Call& call) {
  Value scores = linear_scores(call);
  const size_t transform = call.choice("post_transform", {"NONE", "LOGISTIC", "SOFTMAX"});
  const Value classes = numbers(call, "classlabels_ints");
  const Attribute* names = call.attribute("classlabels_strings");
  const Size count = classes ? classes.size(0) : names != nullptr ? std::ssize(names->strings) : 0;
  const bool one_row = scores.size(1) == 1 && count == 2;
  if (!one_row && scores.size(1) != count) {
    fail("it has coefficients for {} classes, but lists {}", to_string(scores.size(1)),
         to_string(count));
  }
  const Value best =
      one_row ? cast(squeeze(lower::greater(scores, scalar_like(scores, 0)), 1), DType::Int64)
              : reduce(Reduction::ArgMax, scores, {1}, false);
  if (transform == 1) scores = unary(UnaryFunction::Sigmoid, scores);
  if (transform == 2 && !one_row) scores = softmax(scores, 1);
  if (one_row) scores = concat({1 - scores, scores}, 1);
  return {classes ? gather(classes, best, 0) : best, scores};
}

}  // namespace

Operators ml_preprocessing_operators() {
  return {
      {"ArrayFeatureExtractor", extract},
      {"Binarizer", binarize},
      {"FeatureVectorizer", join_features},
      {"Imputer", impute, Inert{"replaced_value_float replaced_value_int64"}},
      {"LabelEncoder", encode_labels, 2, Inert{"default_float default_int64 default_string"}},
      {"Normalizer", normalize},
      {"OneHotEncoder", one_hot},
      {"Scaler", scale},
  };
}

Operators ml_model_operators() {
  return {
      {"LinearClassifier", classify, Inert{"multi_class"}},
      {"LinearRegressor", regress},
      // The columns stay a tensor, and number_classes() keeps the keys.
      {"ZipMap", features, Inert{"classlabels_int64s classlabels_strings"}},
  };
}

}  // namespace rt::converter::onnx
